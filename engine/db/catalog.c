#include "db/catalog.h"

#include "db/db.h"
#include "os/thread.h"
#include "version/load.h"

#include <stdlib.h>

void wn_catalog_init(wn_catalog *catalog) {
    pthread_mutex_init(&catalog->lock, NULL);
    wn_retired_init(&catalog->retired);
}

void wn_catalog_deinit(wn_catalog *catalog) {
    wn_retired_deinit(&catalog->retired);
    pthread_mutex_destroy(&catalog->lock);
}

void wn_catalog_resume(wn_catalog *catalog, const wn_manifest *manifest,
                       const wn_listing *listing) {
    catalog->named = (wn_named_files){.wals = {manifest->wals[0], manifest->wals[1]},
                                      .wal_count = manifest->wal_count,
                                      .range_file = manifest->range_file,
                                      .range_file_checksum = manifest->range_file_checksum};
    catalog->generation = manifest->generation;

    /* durable_generation stays 0, so nothing is deleted until this handle has written a manifest:
     * the one it found may never have reached the disk. */
    uint64_t next_number = manifest->next_file_number;
    for (size_t i = 0; i < listing->count; i++) {
        const wn_listed_file *file = &listing->files[i];
        if (file->number == 0 || file->named || !file->ours)
            continue;
        next_number = wn_max(next_number, file->number + 1);
        wn_retire(&catalog->retired,
                  (wn_retired_file){file->type, file->number, 0, manifest->generation - 1, NULL});
    }
    atomic_store(&catalog->next_file_number, next_number);
}

/* One change on its way. */
typedef struct {
    winnow_db *db;
    const wn_change *change;
    winnow_options options;
    wn_view *before, *draft;
    wn_version *after;
    wn_named_files named;
    uint64_t generation;
    bool in_doubt;
} transaction;

static winnow_status edit_version(transaction *self) {
    const wn_edit *edit = self->change->edit;
    winnow_status status =
        wn_version_edit(self->before->version, edit ? edit : &(wn_edit){0}, &self->after);
    if (!status)
        status = wn_version_cap_filters(self->after, wn_options_budget(&self->options).cap);
    return status;
}

static winnow_status update_ranges(transaction *self) {
    winnow_db *db = self->db;
    const wn_flushed *flushed = self->change->flushed;
    winnow_status status = WINNOW_OK;
    if (flushed) {
        self->after->sequence = flushed->sequence;
        status = wn_range_tombstones_absorb(&self->after->range_tombstones, db->tables.order,
                                            flushed->range_tombstones);
    }
    if (!status && self->change->edit)
        status = wn_version_prune_ranges(self->after);
    if (status || self->after->range_tombstones == self->before->version->range_tombstones)
        return status;
    self->named.range_file = self->named.range_file_checksum = 0;
    if (!self->after->range_tombstones)
        return WINNOW_OK;
    self->named.range_file =
        wn_dir_take_number(&db->dir, WN_FILE_RANGES, &db->catalog.next_file_number);
    self->named.ranges_since = self->generation;
    return wn_range_file_write(&db->dir, self->named.range_file, self->after->range_tombstones,
                               &self->named.range_file_checksum);
}

static void update_wal(transaction *self) {
    const wn_flushed *flushed = self->change->flushed;
    wn_named_files *named = &self->named;
    for (size_t i = 0; flushed && i < flushed->new_log_count; i++) {
        named->wals[0] = named->wals[1];
        named->logs_since[0] = named->logs_since[1];
        named->wals[1] = (wn_wal_ref){flushed->new_wal[i]->number, WN_WAL_START};
        named->logs_since[1] = self->generation;
        named->wal_count = WN_LIVE_WALS;
    }
    if (self->change->closed_log_size > 0)
        named->wals[0].durable_size = self->change->closed_log_size;
}

static winnow_status persist(transaction *self) {
    winnow_db *db = self->db;
    wn_encoder kept = {0};
    wn_options_encode_kept(&self->options, &kept);
    wn_manifest manifest = {
        .generation = self->generation,
        .next_file_number = atomic_load(&db->catalog.next_file_number),
        .written_at = wn_unix_time(),
        .comparator = winnow_str(db->tables.order->name),
        .options = wn_buffer_slice(&kept.bytes),
        .tally = wn_counters_read(&db->counters),
        .wals = {self->named.wals[0], self->named.wals[1]},
        .wal_count = self->named.wal_count,
        .range_file = self->named.range_file,
        .range_file_checksum = self->named.range_file_checksum,
    };
    winnow_status status = kept.status ? kept.status : wn_version_describe(self->after, &manifest);
    if (!status)
        status = wn_manifest_write(&db->dir, &manifest, &self->in_doubt);
    if (wn_is_out_of_space(status) && !self->in_doubt && wn_reserve_spend(&db->reserve))
        status = wn_manifest_write(&db->dir, &manifest, &self->in_doubt);
    /* A full disk leaves the WALs in use, which is safe only if the manifest surely names them. */
    if (self->in_doubt)
        wn_set_error_cause(0);
    wn_manifest_deinit(&manifest);
    winnow_buffer_free(&kept.bytes);
    return status;
}

static void publish(transaction *self) {
    const wn_flushed *flushed = self->change->flushed;
    wn_view *view = self->draft;
    self->draft = NULL;
    wn_shape shape = wn_options_shape(&self->options);
    atomic_store(&self->db->catalog.backlog, wn_backlog(&shape, self->after));

    wn_views_begin(&self->db->views, view);
    wn_version_release(view->version);
    view->version = wn_version_retain(self->after);
    if (flushed)
        wn_unflushed_set(&view->sealed, (wn_unflushed){0});
    if (flushed && flushed->new_memtable)
        wn_unflushed_set(&view->active, (wn_unflushed){flushed->new_memtable, NULL});
    wn_views_publish(&self->db->views, view);
}

static void retire_table(wn_catalog *catalog, wn_table *table, uint64_t last_generation) {
    wn_retire(&catalog->retired,
              (wn_retired_file){WN_FILE_TABLE, table->number, table->first_generation,
                                last_generation, table});
}

/* Retires the WALs and the range tombstones file that are in `from` and not in `kept`. */
static void retire_named(wn_catalog *catalog, const wn_named_files *from,
                         const wn_named_files *kept, uint64_t last_generation) {
    for (size_t i = 0; i < from->wal_count; i++) {
        uint64_t number = from->wals[i].number;
        if (number != kept->wals[0].number && number != kept->wals[1].number)
            wn_retire(&catalog->retired, (wn_retired_file){WN_FILE_WAL, number, from->logs_since[i],
                                                           last_generation, NULL});
    }
    if (from->range_file > 0 && from->range_file != kept->range_file)
        wn_retire(&catalog->retired, (wn_retired_file){WN_FILE_RANGES, from->range_file,
                                                       from->ranges_since, last_generation, NULL});
}

static void retire_old_files(const transaction *self) {
    wn_catalog *catalog = &self->db->catalog;
    const wn_edit *edit = self->change->edit;
    const wn_version *before = self->before->version;
    retire_named(catalog, &catalog->named, &self->named, self->generation - 1);
    for (size_t r = 0; edit && !self->change->same_tables && r < edit->run_count; r++) {
        const wn_run *run =
            before->runs[before->count - edit->older_runs - edit->run_count + r].run;
        for (size_t i = edit->removed[r].begin; i < edit->removed[r].end; i++)
            retire_table(catalog, run->tables[i].table, self->generation - 1);
    }
}

static size_t new_table_count(const wn_change *change) {
    return change->edit && !change->same_tables ? change->edit->added_count : 0;
}

/* If the manifest may have been replaced after all, its files must stay until another surely is. */
static void retire_new_files(const transaction *self) {
    wn_catalog *catalog = &self->db->catalog;
    uint64_t last_generation = self->in_doubt ? self->generation : 0;
    retire_named(catalog, &self->named, &catalog->named, last_generation);
    for (size_t i = 0; i < new_table_count(self->change); i++)
        retire_table(catalog, self->change->edit->added[i].table, last_generation);
}

static winnow_status begin(transaction *self, winnow_db *db, const wn_change *change) {
    pthread_mutex_lock(&db->catalog.lock);
    *self = (transaction){.db = db,
                          .change = change,
                          .options = wn_db_options(db),
                          .before = wn_views_current(&db->views),
                          .named = db->catalog.named};
    winnow_status status = wn_view_draft(&self->draft);
    return status ? status : edit_version(self);
}

static void end(transaction *self) {
    pthread_mutex_unlock(&self->db->catalog.lock);
    free(self->draft);
    wn_version_release(self->after);
    wn_view_release(self->before);
}

winnow_status wn_catalog_change(winnow_db *db, const wn_change *change) {
    transaction self;
    winnow_status status = begin(&self, db, change);
    self.generation = ++db->catalog.generation;
    for (size_t i = 0; i < new_table_count(change); i++)
        change->edit->added[i].table->first_generation = self.generation;
    update_wal(&self);
    if (!status)
        status = update_ranges(&self);
    if (!status)
        status = persist(&self);
    if (status) {
        wn_failure failure;
        wn_failure_keep(&failure, status);
        retire_new_files(&self);
        (void)wn_failure_raise(&failure);
    } else {
        publish(&self);
        retire_old_files(&self);
        db->catalog.named = self.named;
        atomic_store(&db->catalog.durable_generation, self.generation);
    }
    end(&self);
    return status;
}

winnow_status wn_catalog_swap_filters(winnow_db *db, const wn_edit *edit) {
    transaction self;
    wn_change change = {.edit = edit, .same_tables = true};
    winnow_status status = begin(&self, db, &change);
    if (!status)
        publish(&self);
    end(&self);
    return status;
}

bool wn_catalog_sweep(winnow_db *db) {
    return wn_retired_sweep(&db->catalog.retired, &db->lock,
                            atomic_load(&db->catalog.durable_generation), &db->wal);
}
