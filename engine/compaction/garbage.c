/* The pickers that give space back without being asked. Deletes and expiry make a tree no fuller,
 * so the pickers that go by size would leave dead data where it is, and cursors would go on
 * stepping over it. */
#include "compaction/picker.h"

/* A table is worth rewriting when a quarter of it is dead, and pushing down when that rewrites at
 * most this many entries for each dead one. */
enum {
    DEAD_SHARE = 4,
    MOST_ENTRIES_PER_DEAD = 30
};

/* Range tombstones may take this share of the tables' bytes in memory. Applying them rewrites
 * tables, so only a limit that grows with those keeps the cost of each delete constant. */
enum {
    RANGE_TOMBSTONE_SHARE = 64
};

/* ---- Tables that can be dropped unread ---- */

typedef bool drop_test(const wn_version *version, size_t run, const wn_table_meta *table,
                       wn_snapshot_list snapshots);

/* Plans to drop the first stretch of a run's tables that pass the test, if any do. */
static void drop_from_run(size_t r, drop_test *can_drop, wn_snapshot_list snapshots,
                          const char *reason, wn_plan *plan) {
    const wn_version *version = plan->version;
    const wn_run *run = version->runs[r].run;
    wn_span span = {0, 0};
    for (; span.end < run->count; span.end++) {
        if (can_drop(version, r, &run->tables[span.end].table->meta, snapshots))
            continue;
        if (span.begin < span.end)
            break;
        span.begin = span.end + 1;
    }
    if (span.begin < span.end) {
        wn_plan_start(plan, r, span, reason);
        plan->action = WN_PLAN_DROP;
    }
}

static bool is_hidden(const wn_version *version, size_t run, const wn_table_meta *table,
                      wn_snapshot_list snapshots) {
    const wn_order *order = version->runs[run].run->largest_keys.order;
    uint64_t earliest_snapshot = wn_earliest_snapshot(snapshots, table->oldest_sequence);
    wn_bounds step = {.to = &table->smallest};
    while (wn_beyond(order, table->largest, step)) {
        if (wn_range_tombstones_find(version->range_tombstones, order, *step.to, earliest_snapshot,
                                     &step) <= table->newest_sequence)
            return false;
    }
    return true;
}

void wn_pick_hidden_tables(wn_snapshot_list snapshots, wn_plan *plan) {
    const wn_version *version = plan->version;
    for (size_t r = 0; version->range_tombstones && r < version->count && !plan->action; r++)
        drop_from_run(r, is_hidden, snapshots, "covered by a range delete", plan);
}

static bool has_come(uint64_t time, uint64_t now) {
    return time > 0 && time <= now;
}

/* An expired entry still hides older ones, so its table must overlap no table of an older run. */
static bool has_expired(const wn_version *version, size_t run, const wn_table_meta *table,
                        wn_snapshot_list snapshots) {
    if (!has_come(table->expiry.gone, snapshots.time))
        return false;
    for (size_t older = run + 1; older < version->count; older++) {
        wn_span span = wn_run_touching(version->runs[older].run, table->smallest, table->largest);
        if (span.begin < span.end)
            return false;
    }
    return true;
}

/* Oldest run first, since each drop may allow others in newer runs. */
void wn_pick_expired_tables(wn_snapshot_list snapshots, wn_plan *plan) {
    for (size_t r = plan->version->count; r-- > 0 && !plan->action;)
        drop_from_run(r, has_expired, snapshots, "every key has expired", plan);
}

/* ---- Tables that are worth rewriting ---- */

/* No write announces that keys have expired, so each table says when it is due (base/expiry.h). */
void wn_pick_partly_expired(wn_snapshot_list snapshots, wn_plan *plan) {
    const wn_version *version = plan->version;
    for (size_t r = version->count; r-- > 0 && !plan->action;) {
        const wn_run *run = version->runs[r].run;
        for (size_t i = 0; i < run->count && !plan->action; i++) {
            const wn_table *table = run->tables[i].table;
            if (has_come(table->meta.expiry.due, snapshots.time) &&
                !atomic_load(&table->stats.unreadable))
                wn_plan_start(plan, r, (wn_span){i, i + 1}, "many keys have expired");
        }
    }
}

/* Brings the table's gain up to date with the deletes that every reader sees. Bytes that are
 * deleted again count again, which at worst makes a rewrite come early. */
static wn_rewrite_gain gain_from(const wn_range_tombstones *range_tombstones,
                                 uint64_t oldest_reader, wn_table *table) {
    const wn_order *order = table->env->order;
    wn_rewrite_gain *gain = &table->stats.gain;
    uint64_t counted =
        wn_max(gain->sequence, wn_max(table->meta.oldest_sequence, table->meta.applied_sequence));
    uint64_t seen = wn_min(oldest_reader, range_tombstones->newest);
    for (const wn_range_tombstones *layer = range_tombstones;
         layer && counted < wn_min(seen, layer->newest); layer = layer->older) {
        if (layer->oldest > seen)
            continue;
        size_t last = wn_range_tombstones_step_at(layer, order, table->meta.largest);
        for (size_t i = wn_range_tombstones_step_at(layer, order, table->meta.smallest); i <= last;
             i++) {
            if (layer->sequences[i] <= counted || layer->sequences[i] > seen)
                continue;
            gain->steps++;
            gain->dead_bytes +=
                wn_table_bytes_within(table, wn_range_tombstones_step_bounds(layer, i));
        }
    }
    gain->sequence = wn_max(counted, seen);
    return *gain;
}

/* Picks a table of which range deletes hide enough. When the deletes themselves take too much
 * room, the table with the most of them for its size will do. Taking just any would rewrite the
 * same tables again for every new delete. */
static void pick_partly_deleted(const wn_config *config, uint64_t oldest_reader, wn_plan *plan) {
    const wn_version *version = plan->version;
    bool crowded = wn_range_tombstones_memory(version->range_tombstones) >
                   wn_max(config->memtable_size / 4, version->totals.bytes / RANGE_TOMBSTONE_SHARE);
    double highest_density = 0;
    for (wn_table_walk at = {0}; wn_version_next_table(version, &at);) {
        wn_table *table = at.ref.table;
        wn_span span = {at.index, at.index + 1};
        if (atomic_load(&table->stats.unreadable))
            continue;
        wn_rewrite_gain gain = gain_from(version->range_tombstones, oldest_reader, table);
        if (gain.dead_bytes * DEAD_SHARE >= table->meta.size) {
            wn_plan_start(plan, at.run, span, "partly covered by range deletes");
            return;
        }
        double density = (double)gain.steps / (double)table->meta.size;
        if (crowded && density > highest_density) {
            highest_density = density;
            wn_plan_start(plan, at.run, span, "range deletes take too much memory");
        }
    }
}

/* Tombstones and old versions. Cursors pay for a compaction with one step over such an entry for
 * each entry that it would rewrite. */
static void pick_for_dead_entries(const wn_config *config, wn_table_walk at, wn_plan *plan) {
    const wn_version *version = plan->version;
    const wn_table_meta *table = &at.ref.table->meta;
    const char *reason = "many entries are dead";
    uint64_t cursor_steps = atomic_load(&at.ref.table->stats.dead_steps);
    uint64_t dead = table->tombstones + table->entries - table->keys;
    if (dead * DEAD_SHARE < table->entries && cursor_steps < table->entries)
        return;
    wn_plan_start(plan, at.run, (wn_span){at.index, at.index + 1}, reason);
    if (at.run + 1 == version->count || table->tombstones == 0)
        return;

    /* A tombstone can go only once it has met the entries that it hides in older runs. */
    if (config->compaction == WN_LEVELED) {
        wn_plan_leveled_push(config, at.run, at.index, reason, plan);
    } else {
        while (wn_selection_end(&plan->inputs) < version->count)
            wn_plan_descend(plan, (wn_span){0});
    }
    const wn_totals *inputs = &plan->inputs.totals;
    dead = inputs->tombstones + inputs->entries - inputs->keys;
    if (inputs->entries > wn_max(MOST_ENTRIES_PER_DEAD * dead, cursor_steps))
        plan->action = WN_PLAN_NOTHING;
}

void wn_pick_garbage(const wn_config *config, wn_snapshot_list snapshots, wn_plan *plan) {
    const wn_version *version = plan->version;
    uint64_t oldest_reader = wn_earliest_snapshot(snapshots, 0);
    for (wn_table_walk at = {0}; !plan->action && wn_version_next_table(version, &at);) {
        /* Only a table that every reader sees whole is sure to lose its dead entries. */
        if (at.ref.table->meta.newest_sequence <= oldest_reader)
            pick_for_dead_entries(config, at, plan);
        if (plan->action && wn_plan_has_unreadable_input(plan))
            plan->action = WN_PLAN_NOTHING;
    }
    if (!plan->action && version->range_tombstones)
        pick_partly_deleted(config, oldest_reader, plan);
}
