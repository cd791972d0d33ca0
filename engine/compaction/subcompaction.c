#include "compaction/subcompaction.h"

#include "os/thread_pool.h"

#include <stdlib.h>

/* The cuts fall between tables of the run that has the most. */
size_t wn_cut_into_subcompactions(const wn_version *version, const wn_selection *inputs,
                                  wn_bounds bounds, uint64_t table_size, size_t most,
                                  wn_subcompaction *ranges) {
    const wn_table_ref *tables = NULL;
    size_t table_count = 0;
    for (size_t r = 0; r < inputs->run_count; r++) {
        wn_span span = inputs->spans[r];
        if (span.end - span.begin > table_count) {
            tables = version->runs[inputs->first_run + r].run->tables + span.begin;
            table_count = span.end - span.begin;
        }
    }
    size_t wanted = wn_min(wn_min(most, table_count), (inputs->totals.bytes / table_size + 1) / 2);
    size_t count = 1;
    ranges[0].bounds = bounds;
    for (size_t i = 1; i < wanted; i++) {
        const wn_table *table = tables[i * table_count / wanted].table;
        const winnow_slice *cut = &table->meta.smallest;
        if (wn_below(table->env->order, *cut, bounds) || wn_beyond(table->env->order, *cut, bounds))
            continue;
        ranges[count - 1].bounds.to = cut;
        ranges[count++].bounds = (wn_bounds){cut, bounds.to};
    }
    return count;
}

typedef struct {
    wn_task task;
    wn_rewrite_job job;
    wn_iterator *entries;
    bool done;
    wn_outputs outputs;
    wn_failure failure;
} worker;

static void rewrite_range(void *argument) {
    worker *self = argument;
    wn_failure_keep(&self->failure, wn_rewrite(&self->job, self->entries, &self->outputs));
    self->done = true;
}

static winnow_status move_outputs(wn_outputs *to, wn_outputs *from) {
    to->cancelled |= from->cancelled;
    if (from->count == 0)
        return WINNOW_OK;
    wn_table_ref *tables = realloc(to->tables, (to->count + from->count) * sizeof *tables);
    if (!tables)
        return wn_no_memory();
    to->tables = tables;
    memcpy(tables + to->count, from->tables, from->count * sizeof *tables);
    to->count += from->count;
    to->bytes += from->bytes;
    to->filter_nanoseconds += from->filter_nanoseconds;
    from->count = 0;
    return WINNOW_OK;
}

winnow_status wn_rewrite_ranges(const wn_rewrite_job *job, const wn_subcompaction *ranges,
                                size_t count, wn_outputs *outputs) {
    worker *workers = calloc(count, sizeof *workers);
    if (!workers)
        return wn_no_memory();
    for (size_t i = 0; i < count; i++) {
        workers[i].task = (wn_task){.run = rewrite_range, .argument = &workers[i]};
        workers[i].job = *job;
        workers[i].job.bounds = ranges[i].bounds;
        workers[i].entries = ranges[i].entries;
        if (i > 0)
            wn_task_submit(&workers[i].task, 0);
    }
    /* This thread takes every range that the pool has not begun, so it never waits for a place. */
    winnow_status status = WINNOW_OK;
    for (worker *next = workers; next < workers + count; next++) {
        if (next > workers)
            wn_task_withdraw(&next->task);
        if (!next->done && !status && !outputs->cancelled)
            rewrite_range(next);
        if (!status && next->failure.status)
            status = wn_failure_raise(&next->failure);
        if (!status)
            status = move_outputs(outputs, &next->outputs);
        wn_outputs_discard(&next->outputs);
    }
    free(workers);
    if (status || outputs->cancelled)
        wn_outputs_discard(outputs);
    return status;
}
