#include "compaction/rewrite.h"

#include "os/thread.h"
#include "sstable/writer.h"

#include <stdlib.h>

/* A table's filters need 8 bytes of each key until they are built; this keeps that to 8 MiB each.
 */
enum {
    MOST_KEYS_IN_A_TABLE = 1 << 20
};

/* A deleted key was usually there, but one that expired was usually new: so only then is it worth
 * asking the filters. */
static bool may_be_in_older_runs(const wn_compaction_iterator *iterator, winnow_slice key,
                                 bool ask_filters) {
    for (size_t i = 0; i < iterator->older_run_count; i++) {
        const wn_table_ref *ref = wn_run_find(iterator->older_runs[i].run, key);
        const winnow_filter *filter = ref && ask_filters ? wn_filter_set(ref->filter) : NULL;
        if (filter ? winnow_filter_contains(filter, wn_hash_key(iterator->order, key))
                   : ref != NULL)
            return true;
    }
    return false;
}

bool wn_compaction_iterator_keeps(wn_compaction_iterator *iterator, wn_entry *entry) {
    uint64_t sequence = wn_entry_sequence(entry);
    if (sequence > iterator->sequence)
        return false;
    uint64_t stripe = wn_earliest_snapshot(iterator->snapshots, sequence);
    bool overwritten = stripe == iterator->stripe;
    iterator->stripe = stripe;
    if (overwritten)
        return false;

    if (iterator->range_tombstones) {
        uint64_t deleted_at = wn_range_tombstones_find(iterator->range_tombstones, iterator->order,
                                                       entry->key, stripe, &(wn_bounds){0});
        if (deleted_at > sequence)
            return false;
    }
    bool expired = wn_entry_expiry(entry) <= iterator->snapshots.time;
    if (expired)
        *entry = (wn_entry){.key = entry->key, .tag = wn_tag(sequence, WN_TOMBSTONE)};
    return wn_entry_kind(entry) != WN_TOMBSTONE ||
           sequence > wn_earliest_snapshot(iterator->snapshots, 0) ||
           may_be_in_older_runs(iterator, entry->key, expired);
}

typedef struct {
    const wn_rewrite_job *job;
    wn_compaction_iterator survivors;
    wn_table_writer writer;
    bool writing;
    wn_filter_builder filter;
    winnow_buffer key; /* of the last entry read */
    bool key_written;
    wn_outputs *outputs;
} rewriter;

static winnow_status finish_table(rewriter *self) {
    wn_outputs *outputs = self->outputs;
    wn_table_ref *tables = realloc(outputs->tables, (outputs->count + 1) * sizeof *tables);
    if (!tables)
        return wn_no_memory();
    outputs->tables = tables;

    wn_table_ref *ref = &tables[outputs->count];
    *ref = (wn_table_ref){0};
    uint64_t applied =
        wn_min(self->survivors.sequence, wn_earliest_snapshot(self->survivors.snapshots, 0));
    winnow_status status =
        wn_table_writer_finish(&self->writer, applied, self->survivors.snapshots.time, &ref->table);
    wn_table_writer_deinit(&self->writer);
    self->writing = false;
    if (status)
        return status;
    outputs->count++;
    outputs->bytes += ref->table->meta.size;

    uint64_t start = wn_now();
    status = wn_filter_builder_finish(&self->filter, ref->table, &ref->filter);
    outputs->filter_nanoseconds += wn_now() - start;
    if (ref->filter)
        (void)wn_filter_save(ref->table, ref->filter);
    return status;
}

static winnow_status begin_key(rewriter *self, winnow_slice key) {
    const wn_rewrite_job *job = self->job;
    self->outputs->cancelled =
        job->cancel && atomic_load_explicit(job->cancel, memory_order_relaxed);
    self->survivors.stripe = 0;
    self->key_written = false;
    winnow_status status = wn_buffer_assign(&self->key, key);
    if (!status && self->writing &&
        (wn_table_writer_size(&self->writer) >= job->table_size ||
         self->writer.properties.keys >= MOST_KEYS_IN_A_TABLE))
        status = finish_table(self);
    return status;
}

static winnow_status write_entry(rewriter *self, const wn_entry *entry) {
    const wn_rewrite_job *job = self->job;
    winnow_status status = WINNOW_OK;
    if (!self->writing) {
        self->writing = true;
        uint64_t number = wn_dir_take_number(job->env->dir, WN_FILE_TABLE, job->next_file_number);
        status = wn_table_writer_init(&self->writer, job->env, number, job->compress);
    }
    if (!status)
        status = wn_table_writer_add(&self->writer, entry, !self->key_written);
    if (!status && !self->key_written)
        status = wn_filter_builder_add(&self->filter, entry->key, self->writer.properties.blocks);
    self->key_written = true;
    return status;
}

winnow_status wn_rewrite(const wn_rewrite_job *job, wn_iterator *entries, wn_outputs *outputs) {
    const wn_order *order = job->env->order;
    rewriter self = {.job = job,
                     .survivors = job->survivors,
                     .filter = {.order = order, .recipe = job->recipe},
                     .outputs = outputs};
    winnow_status status = entries->ops->seek(entries, job->bounds.from);
    while (!status && !outputs->cancelled && entries->entry &&
           !wn_beyond(order, entries->entry->key, job->bounds)) {
        wn_entry entry = *entries->entry;
        if (!self.key.data || wn_compare(order, entry.key, wn_buffer_slice(&self.key)) != 0)
            status = begin_key(&self, entry.key);
        if (!status && wn_compaction_iterator_keeps(&self.survivors, &entry))
            status = write_entry(&self, &entry);
        if (!status)
            status = entries->ops->next(entries);
    }
    if (!status && !outputs->cancelled && self.writing)
        status = finish_table(&self);

    wn_table_writer_deinit(&self.writer);
    wn_filter_builder_deinit(&self.filter);
    winnow_buffer_free(&self.key);
    if (status || outputs->cancelled)
        wn_outputs_discard(outputs);
    return status;
}

void wn_outputs_deinit(wn_outputs *outputs) {
    wn_table_refs_free(outputs->tables, outputs->count);
    *outputs = (wn_outputs){.cancelled = outputs->cancelled};
}

void wn_outputs_discard(wn_outputs *outputs) {
    for (size_t i = 0; i < outputs->count; i++) {
        const wn_table *table = outputs->tables[i].table;
        wn_dir_discard(table->env->dir, wn_file_name(WN_FILE_FILTER, table->meta.number));
        wn_dir_discard(table->env->dir, table->file.file.name);
    }
    wn_outputs_deinit(outputs);
}
