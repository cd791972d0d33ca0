#include "read/walk.h"

enum {
    /* A leap costs about as much as this many steps, so at worst it doubles a move's cost. */
    STEPS_PER_LEAP = 8,
    /* A leap can stop a memtable leaf short of its target, and recording costs a few steps. */
    STEPS_WORTH_RECORDING = 40,
    /* Dead ranges are all forgotten when they take this share of a memtable's memory. */
    DEAD_RANGES_SHARE = 16,
};

static bool is_on(const wn_walk *walk, const wn_entry *entry, const winnow_buffer *key) {
    return wn_compare(walk->order, entry->key, wn_buffer_slice(key)) == 0;
}

/* Reading one costs more than any leap, so a walk tries to leap at each placeholder. */
static bool is_large(const wn_entry *entry) {
    return entry->value.size >= WN_LARGE_VALUE;
}

static void report_counts(wn_walk *walk) {
    if (walk->tombstones + walk->versions == 0)
        return;
    wn_metrics_add(walk->path->metrics, WN_TOMBSTONES_PASSED, walk->tombstones);
    wn_metrics_add(walk->path->metrics, WN_VERSIONS_PASSED, walk->versions);
    walk->tombstones = walk->versions = 0;
}

static inline void count_passed(wn_walk *walk, const wn_entry *entry) {
    if (!wn_is_placeholder(entry))
        ++*(wn_entry_kind(entry) == WN_TOMBSTONE ? &walk->tombstones : &walk->versions);
}

/* ---- Dead ranges ---- */

static void leave_dead_ranges(wn_walk *walk) {
    for (size_t i = 0; i < 2; i++) {
        if (walk->in_use[i])
            wn_range_tombstones_release(walk->in_use[i]);
        walk->in_use[i] = NULL;
    }
    walk->dead_before = 0;
}

wn_dead_ranges wn_dead_ranges_borrow(wn_read_path *path) {
    if (!path || atomic_load(&path->dead_ranges_memory) == 0)
        return (wn_dead_ranges){0};
    wn_mutex_lock(&path->lock);
    wn_dead_ranges dead = {wn_range_tombstones_retain(path->dead.ranges), path->dead.time};
    wn_mutex_unlock(&path->lock);
    return dead;
}

wn_range_tombstones *wn_dead_ranges_keep(wn_dead_ranges dead, const wn_read_snapshot *reader) {
    if (reader && dead.time <= reader->time)
        return dead.ranges;
    wn_range_tombstones_release(dead.ranges);
    return NULL;
}

static wn_range_tombstones **own_dead_ranges(wn_walk *walk) {
    return walk->origin ? &walk->origin->dead_ranges : &walk->dead_ranges;
}

static bool is_inside(const wn_walk *walk, winnow_slice key) {
    return !wn_below(walk->order, key, walk->inside) && !wn_beyond(walk->order, key, walk->inside);
}

static inline wn_meaning resolve(wn_walk *walk, const wn_entry *entry) {
    if (wn_entry_sequence(entry) < walk->dead_before) {
        if (is_inside(walk, entry->key))
            return WN_RANGE_DELETED;
        walk->dead_before = 0;
    }
    return wn_resolve(&walk->snapshot, walk->order, entry);
}

static void enter_dead_range(wn_walk *walk, winnow_slice key) {
    wn_read_path *path = walk->path;
    if (walk->dead_before > 0 && is_inside(walk, key))
        return;
    if (!walk->in_use[0] && !walk->in_use[1] && atomic_load(&path->dead_ranges_memory) > 0) {
        wn_mutex_lock(&path->lock);
        walk->in_use[0] = wn_range_tombstones_retain(*own_dead_ranges(walk));
        if (path->dead.time <= walk->snapshot.time)
            walk->in_use[1] = wn_range_tombstones_retain(path->dead.ranges);
        wn_mutex_unlock(&path->lock);
    }
    walk->dead_before = 0;
    for (size_t i = 0; i < 2; i++) {
        if (!walk->in_use[i])
            continue;
        wn_bounds range;
        uint64_t before = wn_range_tombstones_find(walk->in_use[i], walk->order, key,
                                                   walk->snapshot.sequence + 1, &range);
        if (before > walk->dead_before) {
            walk->dead_before = before;
            walk->inside = range;
        }
    }
}

/* Tells the compaction picker what the steps cost, since only a compaction ends them for good. */
static void charge_tables(const wn_walk *walk, wn_bounds range, uint64_t steps) {
    wn_version *version = wn_version_set_version(walk->path->versions);
    bool due = false;
    for (size_t r = 0; r < version->count; r++) {
        const wn_run *run = version->runs[r].run;
        wn_span span = wn_run_within(run, range);
        for (size_t i = span.begin; i < span.end; i++) {
            wn_table *table = run->tables[i].table;
            uint64_t share = wn_min(steps / (span.end - span.begin), 2 * table->meta.tombstones);
            uint64_t before = atomic_fetch_add(&table->stats.dead_steps, share);
            due |= (before + share) / table->meta.entries > before / table->meta.entries;
        }
    }
    wn_version_release(version);
    if (due)
        walk->path->wake_compaction(walk->path->context);
}

static void forget(wn_range_tombstones **ranges) {
    wn_range_tombstones_release(*ranges);
    *ranges = NULL;
}

/* Without memory, the next walk only has to take the same steps. */
static void remember(const wn_walk *walk, wn_range_tombstones **ranges, wn_bounds range) {
    if (wn_range_tombstones_memory(*ranges) >
        wn_max(walk->path->versions->config->memtable_size, WN_MIB) / DEAD_RANGES_SHARE)
        forget(ranges);
    if (wn_range_tombstones_add(ranges, walk->order, range, walk->snapshot.sequence + 1))
        forget(ranges);
}

static void record_dead_range(wn_walk *walk, wn_bounds range, uint64_t steps) {
    wn_read_path *path = walk->path;
    wn_mutex_lock(&path->lock);
    remember(walk, own_dead_ranges(walk), range);
    uint64_t now = wn_version_set_time(path->versions);
    if (now < path->dead.time) /* the clock has stepped back */
        forget(&path->dead.ranges);
    path->dead.time = now > 0 ? wn_max(now, walk->snapshot.time) : 0;
    remember(walk, &path->dead.ranges, range);
    atomic_store(&path->dead_ranges_memory, wn_range_tombstones_memory(path->dead.ranges));
    wn_mutex_unlock(&path->lock);
    charge_tables(walk, range, steps);
    report_counts(walk);
}

/* ---- Leaps. The key that they are given must not point into the sources. ---- */

static winnow_status skip_range(wn_walk *walk, wn_bounds range, uint64_t newest, bool forward) {
    const winnow_slice *end = forward ? range.to : range.from;
    wn_entry target = {.key = end ? *end : (winnow_slice){0}, .tag = UINT64_MAX};
    /* If the rest are too new to be seen, they can go as well. */
    wn_skip skip = {end ? &target : NULL,
                    newest < walk->snapshot.sequence ? newest : WN_MAX_SEQUENCE, forward};
    return walk->entries->ops->skip(walk->entries, &skip);
}

static winnow_status leap_over_ranges(wn_walk *walk, winnow_slice key, bool forward) {
    winnow_status status = WINNOW_OK;
    wn_bounds step;
    for (size_t i = 0; i < WN_RANGE_TOMBSTONE_SOURCES && !status; i++) {
        if (!walk->snapshot.range_tombstones[i])
            continue;
        uint64_t deleted_at = wn_range_tombstones_find(walk->snapshot.range_tombstones[i],
                                                       walk->order, key, UINT64_MAX, &step);
        if (deleted_at > 0)
            status = skip_range(walk, step, deleted_at, forward);
    }
    enter_dead_range(walk, key);
    if (!status && walk->dead_before > 0)
        status = skip_range(walk, walk->inside, walk->dead_before - 1, forward);
    return status;
}

/* Goes forward past the key's entries that are newer than `sequence`. */
static winnow_status leap_over_versions(wn_walk *walk, winnow_slice key, uint64_t sequence) {
    wn_entry target = {.key = key, .tag = wn_tag(sequence + 1, 0) - 1};
    return walk->entries->ops->skip(walk->entries, &(wn_skip){&target, WN_MAX_SEQUENCE, true});
}

/* ---- Forward ---- */

/* What is known of walk->key, the last key that was met. */
typedef enum {
    UNDECIDED,
    SHOWN,
    DEAD
} verdict;

/* Judges the entry that the sources are on. WINNOW_OK if it is to be shown; WINNOW_NOT_FOUND if it
 * is to be passed. */
static inline winnow_status judge(wn_walk *walk, const wn_entry *entry, verdict *last) {
    if (*last != UNDECIDED && is_on(walk, entry, &walk->key))
        return WINNOW_NOT_FOUND;
    wn_meaning meaning = resolve(walk, entry);
    winnow_status status = wn_buffer_assign(&walk->key, entry->key);
    walk->value = wn_entry_value(entry);
    walk->expiry = wn_entry_expiry(entry);
    *last = meaning == WN_TOO_NEW ? UNDECIDED : DEAD;
    return status || meaning == WN_PRESENT ? status : WINNOW_NOT_FOUND;
}

static bool has_entry(const wn_walk *walk) {
    return walk->entries->entry && !wn_beyond(walk->order, walk->entries->entry->key, walk->bounds);
}

/* Goes past the entries of walk->key that cannot be shown. */
static winnow_status pass_versions(wn_walk *walk, verdict last) {
    const wn_entry *entry = walk->entries->entry;
    /* If no table is too new, a leap could only read the placeholder, as a step does for less. */
    if (last == UNDECIDED && walk->sees_all_tables && entry && wn_is_placeholder(entry) &&
        is_on(walk, entry, &walk->key))
        return wn_merge_next(walk->entries);
    return leap_over_versions(walk, wn_buffer_slice(&walk->key),
                              last == UNDECIDED ? walk->snapshot.sequence : 0);
}

/* From an entry that is to be passed. */
static winnow_status pass_forward(wn_walk *walk, verdict last) {
    winnow_status status = WINNOW_NOT_FOUND;
    uint64_t steps = 0;
    bool has_first_dead = false;
    bool read_large = false;
    while (status == WINNOW_NOT_FOUND) {
        count_passed(walk, walk->entries->entry);
        winnow_slice key = wn_buffer_slice(&walk->key);
        bool unread = wn_is_placeholder(walk->entries->entry);
        read_large |= is_large(walk->entries->entry);
        if (++steps % STEPS_PER_LEAP != 0 && !unread) {
            status = wn_merge_next(walk->entries);
        } else {
            status = unread ? leap_over_ranges(walk, key, true) : WINNOW_OK;
            if (!status)
                status = pass_versions(walk, last);
            if (!status && last != SHOWN && !has_first_dead)
                status = wn_buffer_assign(&walk->first_dead, key);
            has_first_dead |= last != SHOWN;
            if (!status && last != SHOWN)
                status = leap_over_ranges(walk, key, true);
        }
        if (status)
            return status;
        if (!has_entry(walk)) {
            status = WINNOW_NOT_FOUND;
            break;
        }
        status = judge(walk, walk->entries->entry, &last);
    }
    if (has_first_dead && (steps >= STEPS_WORTH_RECORDING || read_large) &&
        status <= WINNOW_NOT_FOUND) {
        winnow_slice from = wn_buffer_slice(&walk->first_dead);
        winnow_slice found = wn_buffer_slice(&walk->key);
        record_dead_range(walk, (wn_bounds){&from, status ? walk->bounds.to : &found}, steps);
    }
    return status;
}

__attribute__((noinline)) static winnow_status find_forward(wn_walk *walk, verdict last) {
    if (!has_entry(walk))
        return WINNOW_NOT_FOUND;
    winnow_status status = judge(walk, walk->entries->entry, &last);
    return status == WINNOW_NOT_FOUND ? pass_forward(walk, last) : status;
}

winnow_status wn_walk_seek(wn_walk *walk, const winnow_slice *key, bool after) {
    leave_dead_ranges(walk);
    winnow_status status = walk->entries->ops->seek(walk->entries, key);
    if (!status)
        status = find_forward(walk, after ? SHOWN : UNDECIDED);
    report_counts(walk);
    return status;
}

/* A shortcut for most steps of a scan: whether find_forward would surely show this entry. */
static inline bool is_plainly_next(const wn_walk *walk, const wn_entry *entry) {
    return walk->is_plain && walk->dead_before == 0 && entry && wn_entry_kind(entry) == WN_VALUE &&
           wn_entry_sequence(entry) <= walk->snapshot.sequence &&
           (!walk->bounds.to || wn_compare_bytes(entry->key, *walk->bounds.to) < 0) &&
           wn_compare_bytes(entry->key, wn_buffer_slice(&walk->key)) != 0;
}

winnow_status wn_walk_next(wn_walk *walk) {
    winnow_status status = wn_merge_next(walk->entries);
    if (status)
        return status;
    const wn_entry *entry = walk->entries->entry;
    if (!is_plainly_next(walk, entry))
        return find_forward(walk, SHOWN);
    walk->value = entry->value;
    walk->expiry = WINNOW_NEVER;
    return wn_buffer_assign(&walk->key, entry->key);
}

/* ---- Backward ---- */

/* A key's entries come oldest first, so each that may be seen overrules those before it. */
static winnow_status take(wn_walk *walk, const wn_entry *entry, bool *showing) {
    wn_meaning meaning = resolve(walk, entry);
    if (meaning != WN_PRESENT)
        count_passed(walk, entry);
    if (meaning == WN_TOO_NEW)
        return WINNOW_OK;
    walk->versions += *showing;
    *showing = meaning == WN_PRESENT;
    if (!*showing)
        return WINNOW_OK;
    walk->expiry = wn_entry_expiry(entry);
    winnow_status status = wn_buffer_assign(&walk->key, entry->key);
    return status ? status : wn_buffer_assign(&walk->value_copy, wn_entry_value(entry));
}

/* Comes at a key with many versions from the front, and then goes on before it. */
static winnow_status take_newest(wn_walk *walk, bool *showing) {
    wn_iterator *entries = walk->entries;
    winnow_slice key = wn_buffer_slice(&walk->current);
    winnow_status status = entries->ops->seek(entries, &key);
    if (!status)
        status = leap_over_versions(walk, key, walk->snapshot.sequence);
    if (!status && entries->entry && is_on(walk, entries->entry, &walk->current))
        status = take(walk, entries->entry, showing);
    return status ? status : entries->ops->seek_before(entries, &key);
}

/* What a long move backward has passed. */
typedef struct {
    uint64_t steps, next_leap;
    uint64_t versions; /* of walk->current */
    uint64_t keys;     /* that have been walk->current */
    bool read_large;
} progress;

/* Follows the keys, since only the next one shows that a key is dead. */
static winnow_status note_key(wn_walk *walk, const wn_entry *entry, progress *made) {
    if (made->keys > 0 && is_on(walk, entry, &walk->current)) {
        made->versions++;
        return WINNOW_OK;
    }
    winnow_buffer spare = walk->last_dead;
    walk->last_dead = walk->current;
    walk->current = spare;
    made->versions = 1;
    winnow_status status =
        made->keys++ == 0 ? wn_buffer_assign(&walk->first_dead, entry->key) : WINNOW_OK;
    return status ? status : wn_buffer_assign(&walk->current, entry->key);
}

/* Moves on from an entry that has been taken. */
static winnow_status go_back(wn_walk *walk, progress *made, bool *showing) {
    wn_iterator *entries = walk->entries;
    bool unread = wn_is_placeholder(entries->entry);
    made->read_large |= is_large(entries->entry);
    if (++made->steps < STEPS_PER_LEAP && made->keys == 0 && !unread)
        return entries->ops->prev(entries);
    winnow_status status = note_key(walk, entries->entry, made);
    if (!status && unread) {
        status = leap_over_ranges(walk, wn_buffer_slice(&walk->current), false);
        if (status || !entries->entry || !wn_is_placeholder(entries->entry) ||
            !is_on(walk, entries->entry, &walk->current))
            return status;
    }
    if (!status && made->versions >= STEPS_PER_LEAP)
        return take_newest(walk, showing);
    if (!status)
        status = entries->ops->prev(entries);
    /* A leap could pass the tombstone of a value that is showing. */
    if (status || *showing || made->steps < made->next_leap)
        return status;
    made->next_leap = made->steps + STEPS_PER_LEAP;
    return leap_over_ranges(walk, wn_buffer_slice(&walk->current), false);
}

winnow_status wn_walk_prev(wn_walk *walk) {
    winnow_status status = WINNOW_OK;
    progress made = {0};
    bool showing = false; /* the newest entry so far of walk->key */
    for (const wn_entry *entry; !status && (entry = walk->entries->entry) != NULL;) {
        if (showing ? !is_on(walk, entry, &walk->key)
                    : wn_below(walk->order, entry->key, walk->bounds))
            break;
        status = take(walk, entry, &showing);
        if (!status)
            status = go_back(walk, &made, &showing);
    }
    walk->value = wn_buffer_slice(&walk->value_copy);
    if (!status && (made.steps >= STEPS_WORTH_RECORDING || made.read_large) && made.keys > 1) {
        winnow_slice from = wn_buffer_slice(&walk->last_dead);
        winnow_slice to = wn_buffer_slice(&walk->first_dead);
        record_dead_range(walk, (wn_bounds){showing ? &from : walk->bounds.from, &to}, made.steps);
    }
    return status || showing ? status : WINNOW_NOT_FOUND;
}

winnow_status wn_walk_seek_before(wn_walk *walk, const winnow_slice *key) {
    leave_dead_ranges(walk);
    winnow_status status = walk->entries->ops->seek_before(walk->entries, key);
    if (!status)
        status = wn_walk_prev(walk);
    report_counts(walk);
    return status;
}

void wn_walk_deinit(wn_walk *walk) {
    report_counts(walk);
    leave_dead_ranges(walk);
    wn_range_tombstones_release(walk->dead_ranges);
    wn_snapshot_release(walk->origin);
    wn_iterator_close(walk->entries);
    wn_read_snapshot_release(&walk->snapshot);
    winnow_buffer_free(&walk->key);
    winnow_buffer_free(&walk->value_copy);
    winnow_buffer_free(&walk->first_dead);
    winnow_buffer_free(&walk->last_dead);
    winnow_buffer_free(&walk->current);
}
