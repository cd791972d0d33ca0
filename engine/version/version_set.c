#include "version/version_set.h"

#include "memtable/batch.h"

#include <stdlib.h>

/* ---- Read states ---- */

static wn_unflushed retain_unflushed(wn_unflushed unflushed) {
    return (wn_unflushed){wn_memtable_retain(unflushed.memtable),
                          wn_range_tombstones_retain(unflushed.range_tombstones)};
}

static void release_unflushed(wn_unflushed unflushed) {
    wn_memtable_release(unflushed.memtable);
    wn_range_tombstones_release(unflushed.range_tombstones);
}

void wn_read_state_release(wn_read_state *state) {
    if (!state || !wn_refs_release(&state->refs))
        return;
    release_unflushed(state->active);
    release_unflushed(state->immutable);
    wn_version_release(state->version);
    free(state);
}

wn_read_state *wn_version_set_state(wn_version_set *set) {
    wn_mutex_lock(&set->state_lock);
    wn_read_state *state = atomic_load(&set->current);
    wn_refs_retain(&state->refs);
    wn_mutex_unlock(&set->state_lock);
    return state;
}

wn_version *wn_version_set_version(wn_version_set *set) {
    wn_read_state *state = wn_version_set_state(set);
    wn_version *version = wn_version_retain(state->version);
    wn_read_state_release(state);
    return version;
}

/* An idle slot must not keep an old state, and with it memtables and tables, alive. If the slot is
 * busy, whoever has it sees the new state when giving it back, and does this. */
static void clear_if_idle(wn_slot *slot) {
    if (atomic_exchange(&slot->busy, true))
        return;
    wn_read_state *old = slot->state;
    slot->state = NULL;
    atomic_store(&slot->busy, false);
    wn_read_state_release(old);
}

wn_slot *wn_version_set_borrow(wn_version_set *set, unsigned thread, wn_slot *spare) {
    enum {
        SLOTS_TRIED = 4
    };
    for (unsigned tried = 0; tried < SLOTS_TRIED; tried++) {
        wn_slot *slot = &set->slots[(thread + tried * 7) % WN_SLOTS];
        if (atomic_exchange(&slot->busy, true))
            continue;
        if (slot->state != atomic_load(&set->current)) {
            wn_read_state_release(slot->state);
            slot->state = wn_version_set_state(set);
        }
        return slot;
    }
    *spare = (wn_slot){.state = wn_version_set_state(set)};
    return spare;
}

static void empty_slot(wn_slot *slot) {
    wn_read_state_release(slot->state);
    wn_block_reader_deinit(&slot->reader);
}

void wn_version_set_return(wn_version_set *set, wn_slot *slot, const wn_slot *spare) {
    if (slot == spare) {
        empty_slot(slot);
        return;
    }
    wn_block_reader_drop(&slot->reader);
    uintptr_t held = (uintptr_t)slot->state;
    atomic_store(&slot->busy, false);
    if (held != (uintptr_t)atomic_load(&set->current))
        clear_if_idle(slot);
}

/* The parts of a read state to replace. NULL keeps one as it is. */
typedef struct {
    uint64_t sequence;
    const wn_unflushed *active, *immutable;
    wn_version *version;
} state_change;

/* Publishing must not fail halfway, so its memory is allocated before anything changes. */
static winnow_status allocate_state(wn_read_state **state) {
    *state = calloc(1, sizeof **state);
    return *state ? WINNOW_OK : wn_no_memory();
}

/* The only place where the read state changes. Takes over `next`. */
static void publish(wn_version_set *set, wn_read_state *next, state_change change) {
    wn_mutex_lock(&set->state_lock);
    wn_read_state *old = atomic_load(&set->current);
    uint64_t visible = atomic_load(&set->sequence);
    *next = (wn_read_state){
        .sequence = wn_max(wn_max(change.sequence, visible), old ? old->sequence : 0),
        .active = retain_unflushed(change.active ? *change.active : old->active),
        .immutable = retain_unflushed(change.immutable ? *change.immutable : old->immutable),
        .immutable_sequence = change.immutable ? visible : old->immutable_sequence,
        .version = wn_version_retain(change.version ? change.version : old->version),
        .refs = 1,
    };
    atomic_store(&set->l0_runs, wn_version_l0_runs(next->version));
    atomic_store(&set->current, next);
    wn_mutex_unlock(&set->state_lock);
    for (size_t i = 0; i < WN_SLOTS; i++)
        clear_if_idle(&set->slots[i]);
    wn_read_state_release(old);
}

winnow_status wn_version_set_snapshot(wn_version_set *set, winnow_snapshot **snapshot) {
    winnow_snapshot *opened = *snapshot = malloc(sizeof *opened);
    if (!opened)
        return wn_no_memory();
    wn_snapshots *list = &set->snapshots;
    wn_mutex_lock(&list->lock);
    uint64_t time = wn_max(list->clock(), list->judged_time);
    uint64_t sequence = atomic_load(&set->sequence);
    wn_read_state *state = wn_version_set_state(set);
    *opened = (winnow_snapshot){wn_present(state, sequence, time), list, list->newest, .refs = 1};
    if (list->newest)
        list->newest->newer = opened;
    list->newest = opened;
    list->count++;
    wn_mutex_unlock(&list->lock);
    wn_read_snapshot_retain(&opened->sees);
    wn_read_state_release(state);
    return WINNOW_OK;
}

/* ---- Starting and ending ---- */

void wn_version_set_init(wn_version_set *set, const wn_config *config, const wn_table_env *tables,
                         const wn_lock *lock, wn_wal *wal) {
    set->config = config;
    set->tables = tables;
    set->lock = lock;
    set->wal = wal;
    set->state_lock = (wn_mutex)WN_MUTEX(WN_READ_STATE_LOCK);
    set->edit_lock = (wn_mutex)WN_MUTEX(WN_VERSION_EDIT_LOCK);
    set->snapshots.lock = (wn_mutex)WN_MUTEX(WN_SNAPSHOTS_LOCK);
    set->snapshots.clock = config->clock;
    set->obsolete.lock = (wn_mutex)WN_MUTEX(WN_OBSOLETE_FILES_LOCK);
    set->reserve_lock = (wn_mutex)WN_MUTEX(WN_RESERVE_LOCK);
}

void wn_version_set_deinit(wn_version_set *set) {
    wn_obsolete_files_deinit(&set->obsolete);
    for (size_t i = 0; i < WN_SLOTS; i++)
        empty_slot(&set->slots[i]);
    wn_read_state_release(atomic_load(&set->current));
    release_unflushed(set->active);
    free(set->live.files);
}

static void remember_wals(wn_version_set *set, const wn_manifest *manifest) {
    memcpy(set->wals, manifest->wals, sizeof set->wals);
    set->wal_count = manifest->wal_count;
}

static winnow_status insert_batch(void *context, uint64_t sequence, winnow_slice batch,
                                  uint64_t *count) {
    wn_unflushed *into = context;
    return wn_memtable_apply(into->memtable, &into->range_tombstones, sequence, batch, count);
}

winnow_status wn_version_set_load(wn_version_set *set, const winnow_options *options,
                                  wn_manifest *manifest, wn_replay *replay,
                                  bool *filters_left_out) {
    wn_filter_policy policy = wn_options_filter_policy(options);
    wn_filter_room room = {policy.average, policy.cap, false};
    wn_version *version = NULL;
    wn_read_state *state = NULL;
    winnow_status status =
        wn_memtable_new(set->tables->order, set->config->memtable_size, &set->active.memtable);
    if (!status)
        status = wn_wal_replay(set->tables->dir, manifest->wals, manifest->wal_count,
                               manifest->sequence, insert_batch, &set->active, replay);
    if (!status)
        status = wn_version_load(set->tables, manifest, &room, &version);
    if (!status)
        status = wn_file_list_of(manifest, NULL, &set->live);
    if (!status)
        status = allocate_state(&state);
    if (!status) {
        set->options = *options;
        set->generation = manifest->generation;
        set->active_since = manifest->sequence;
        remember_wals(set, manifest);
        atomic_store(&set->next_file_number, manifest->next_file_number);
        atomic_store(&set->sequence, replay->sequence);
        atomic_store(&set->has_expiry,
                     version->totals.expiring_tables + set->active.memtable->expiring_bytes > 0);
        wn_counters_add(&set->counters, 0, &manifest->tally);
        publish(set, state, (state_change){0, &set->active, &(wn_unflushed){0}, version});
    }
    *filters_left_out = room.ran_out;
    wn_version_release(version);
    return status;
}

/* ---- Memtables ---- */

winnow_status wn_version_set_insert(wn_version_set *set, wn_insertion *insertion) {
    uint64_t sequence = atomic_load_explicit(&set->sequence, memory_order_relaxed);
    uint64_t count = 0;
    wn_read_state *state = NULL;
    winnow_status status = wn_insertion_finish(insertion, &set->active.range_tombstones, &count);
    /* Readers find new entries in the memtable that they have. Range tombstones are immutable. */
    if (!status && insertion->has_range_deletes)
        status = allocate_state(&state);
    if (status)
        return status;
    if (set->active.memtable->expiring_bytes > 0 && !atomic_load(&set->has_expiry))
        atomic_store(&set->has_expiry, true);
    sequence += count;
    atomic_store_explicit(&set->wal->written, sequence, memory_order_release);
    if (state)
        publish(set, state, (state_change){.sequence = sequence, .active = &set->active});
    atomic_store_explicit(&set->sequence, sequence, memory_order_release);
    return WINNOW_OK;
}

/* Returns the old one, to be released. */
static wn_unflushed replace_active(wn_version_set *set, wn_memtable *memtable) {
    wn_unflushed old = set->active;
    set->active = (wn_unflushed){wn_memtable_retain(memtable), NULL};
    set->active_since = atomic_load(&set->sequence);
    return old;
}

winnow_status wn_version_set_rotate(wn_version_set *set) {
    wn_memtable *memtable = NULL;
    wn_read_state *state = NULL;
    winnow_status status =
        wn_memtable_new(set->tables->order, set->config->memtable_size, &memtable);
    if (!status)
        status = allocate_state(&state);
    if (!status) {
        wn_wal_rotate(set->wal);
        wn_unflushed full = replace_active(set, memtable);
        publish(set, state, (state_change){.active = &set->active, .immutable = &full});
        release_unflushed(full);
    }
    wn_memtable_release(memtable);
    return status;
}

/* ---- Edits ---- */

/* One change to the version: what was asked for, then what is made of it. */
typedef struct {
    const wn_edit *edit;       /* NULL changes no table */
    const wn_flushed *flushed; /* NULL unless it is a flush */
    wn_table_ref *swapped;     /* tables that get other filters */
    size_t swapped_count;
    uint64_t wal_size;
    bool in_memory_only;

    wn_version *before, *after;
    wn_manifest manifest;
    wn_file_list live;
    bool in_doubt;
} transaction;

static winnow_status make_version(const wn_version_set *set, transaction *self) {
    winnow_status status =
        wn_version_edit(self->before, self->edit ? self->edit : &(wn_edit){0}, &self->after);
    if (!status && self->swapped)
        status = wn_version_swap_filters(self->after, self->swapped, self->swapped_count);
    if (!status)
        status = wn_version_cap_filters(self->after, wn_options_filter_policy(&set->options).cap,
                                        !set->config->read_only);
    if (!status && self->flushed) {
        self->after->sequence = self->flushed->sequence;
        status = wn_range_tombstones_push(&self->after->range_tombstones, set->tables->order,
                                          self->flushed->range_tombstones);
    }
    if (!status && self->edit)
        status = wn_version_prune_range_tombstones(self->after, set->tables->order);
    return status;
}

static winnow_status make_manifest(wn_version_set *set, transaction *self) {
    wn_manifest *manifest = &self->manifest;
    *manifest = (wn_manifest){.wals = {set->wals[0], set->wals[1]}, .wal_count = set->wal_count};
    for (size_t i = 0; self->flushed && i < self->flushed->new_wal_count; i++) {
        manifest->wals[0] = manifest->wals[1];
        manifest->wals[1] = (wn_wal_ref){self->flushed->new_wals[i]->number, WN_WAL_START};
        manifest->wal_count = WN_LIVE_WALS;
    }
    if (self->wal_size > 0)
        manifest->wals[0].durable_size = self->wal_size;
    wn_range_files_name(set->tables->dir, self->after->range_tombstones, &set->next_file_number,
                        manifest);
    manifest->generation = ++set->generation;
    manifest->next_file_number = atomic_load(&set->next_file_number);
    manifest->tally = wn_counters_read(&set->counters);
    winnow_status status = wn_manifest_set_options(manifest, &set->options);
    if (!status)
        status = wn_version_describe(self->after, manifest);
    return status ? status : wn_file_list_of(manifest, &set->live, &self->live);
}

static winnow_status write_files(wn_version_set *set, transaction *self) {
    const wn_dir *dir = set->tables->dir;
    wn_manifest *manifest = &self->manifest;
    winnow_status status = wn_range_files_write(dir, self->after->range_tombstones,
                                                self->before->range_tombstones, manifest);
    return status ? status : wn_manifest_write(dir, manifest, &self->in_doubt);
}

static winnow_status persist(wn_version_set *set, transaction *self) {
    winnow_status status = make_manifest(set, self);
    if (!status)
        status = write_files(set, self);
    if (wn_is_out_of_space(status) && !self->in_doubt && wn_reserve_spend(set, false))
        status = write_files(set, self);
    if (!status)
        return WINNOW_OK;
    /* After a full disk, deletes still go into the WAL. That is unsafe if the manifest may have
     * been replaced by one that does not name it, so this must not count as a full disk. */
    if (self->in_doubt)
        wn_set_error_cause(0);
    wn_failure failure;
    wn_failure_keep(&failure, status);
    /* If the manifest may have been replaced, its files must stay until another surely is. */
    wn_obsolete_files_add_all(&set->obsolete, &self->live, &set->live,
                              self->in_doubt ? set->generation : 0);
    return wn_failure_raise(&failure);
}

static void publish_edit(wn_version_set *set, const transaction *self, wn_read_state *state) {
    const wn_flushed *flushed = self->flushed;
    wn_unflushed none = {0};
    state_change change = {.immutable = flushed ? &none : NULL, .version = self->after};
    if (flushed && flushed->new_memtable) {
        release_unflushed(replace_active(set, flushed->new_memtable));
        wn_wal_reset(set->wal, flushed->new_wals[0], flushed->new_wals[1], flushed->sequence);
        change.active = &set->active;
    } else if (flushed) {
        wn_wal_flushed(set->wal, flushed->new_wals[0]);
    }
    publish(set, state, change);
}

/* Called with the edit lock. */
static winnow_status apply(wn_version_set *set, transaction self) {
    wn_read_state *state = NULL;
    self.before = wn_version_set_version(set);
    winnow_status status = allocate_state(&state);
    if (!status)
        status = make_version(set, &self);
    if (!status && !self.in_memory_only)
        status = persist(set, &self);
    if (status)
        free(state);
    else
        publish_edit(set, &self, state);
    if (!status && !self.in_memory_only) {
        wn_obsolete_files_add_all(&set->obsolete, &set->live, &self.live, set->generation - 1);
        free(set->live.files);
        set->live = self.live;
        self.live.files = NULL;
        remember_wals(set, &self.manifest);
        atomic_store(&set->durable_generation, set->generation);
    }
    free(self.live.files);
    wn_manifest_deinit(&self.manifest);
    wn_version_release(self.after);
    wn_version_release(self.before);
    return status;
}

static winnow_status lock_and_apply(wn_version_set *set, transaction self) {
    wn_mutex_lock(&set->edit_lock);
    winnow_status status = apply(set, self);
    wn_mutex_unlock(&set->edit_lock);
    return status;
}

winnow_status wn_version_set_install(wn_version_set *set, const wn_edit *edit,
                                     const wn_flushed *flushed) {
    return lock_and_apply(set, (transaction){.edit = edit, .flushed = flushed});
}

winnow_status wn_version_set_save(wn_version_set *set, uint64_t wal_size) {
    return lock_and_apply(set, (transaction){.wal_size = wal_size});
}

winnow_status wn_version_set_swap_filters(wn_version_set *set, wn_table_ref *tables, size_t count) {
    return lock_and_apply(
        set, (transaction){.swapped = tables, .swapped_count = count, .in_memory_only = true});
}

winnow_status wn_version_set_change_options(wn_version_set *set, const winnow_options *options) {
    wn_mutex_lock(&set->edit_lock);
    set->options = *options;
    winnow_status status = apply(set, (transaction){.in_memory_only = set->config->read_only});
    wn_mutex_unlock(&set->edit_lock);
    return status;
}

/* ---- Files ---- */

/* None of them goes before this handle has written a manifest: the one that it loaded may never
 * have reached the disk. */
void wn_version_set_adopt_leftovers(wn_version_set *set, const wn_listing *listing) {
    for (size_t i = 0; i < listing->count; i++) {
        const wn_listed_file *file = &listing->files[i];
        if (file->number == 0 || file->named || !file->ours)
            continue;
        atomic_store(&set->next_file_number,
                     wn_max(atomic_load(&set->next_file_number), file->number + 1));
        wn_obsolete_files_add(
            &set->obsolete,
            (wn_tracked_file){{file->number, file->type, NULL}, 1, set->generation - 1});
    }
}

bool wn_version_set_purge(wn_version_set *set) {
    return wn_files_purge(&set->obsolete, set->tables->dir, set->lock,
                          atomic_load(&set->durable_generation));
}

winnow_status wn_version_set_check_files(wn_version_set *set) {
    winnow_status status = WINNOW_OK;
    wn_mutex_lock(&set->edit_lock);
    for (size_t i = 0; i < set->live.count && !status; i++) {
        wn_live_file file = set->live.files[i].file;
        status = wn_dir_stat(set->tables->dir, wn_file_name(file.type, file.number), &(wn_stat){0});
    }
    wn_mutex_unlock(&set->edit_lock);
    return status;
}
