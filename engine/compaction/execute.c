/* Carries out one plan: writes its outputs, and installs them in the place of its inputs. */
#include "budget/probe_weights.h"
#include "compaction/jobs.h"
#include "os/thread.h"

#include <inttypes.h>
#include <stdlib.h>

winnow_status wn_write_outputs(wn_compactor *compactor, const wn_version *version,
                               const wn_selection *inputs, wn_rewrite_job job,
                               const wn_subcompaction *ranges, size_t count, wn_outputs *outputs) {
    wn_version_set *versions = compactor->versions;
    size_t end = wn_selection_end(inputs);
    size_t earlier = outputs->count;
    job.env = versions->tables;
    job.next_file_number = &versions->next_file_number;
    job.table_size = versions->config->table_size;
    job.compress = versions->config->compress;
    job.survivors.order = versions->tables->order;
    job.survivors.older_runs = version->runs + end;
    job.survivors.older_run_count = version->count - end;
    wn_filter_policy policy = wn_budget_policy(compactor->budget);
    winnow_status status = wn_snapshots_list(&versions->snapshots, &job.survivors.snapshots);
    if (!status)
        status = wn_budget_recipe_for(&policy, version, inputs, &job.recipe);
    if (!status)
        status = wn_rewrite_ranges(&job, ranges, count, outputs);
    free(job.survivors.snapshots.sequences);
    if (end > 0) /* not in a flush, which does not hold the compaction slot */
        wn_budget_weigh(compactor->budget);
    if (outputs->count > earlier)
        wn_probe_weights_inherit(version, end > 0 ? end - 1 : 0, outputs->tables + earlier,
                                 outputs->count - earlier);
    return status;
}

/* Replaces the plan's inputs by the tables that the edit adds. */
static winnow_status install(wn_compactor *compactor, const wn_plan *plan, wn_edit edit) {
    const wn_selection *inputs = &plan->inputs;
    const wn_leveled_run *runs = plan->version->runs + inputs->first_run;
    uint64_t *removed = malloc(inputs->totals.tables * sizeof *removed);
    if (!removed)
        return wn_no_memory();
    edit.removed = removed;
    edit.into_run = runs[inputs->run_count - 1].id;
    edit.level = plan->level;
    edit.renumber = compactor->versions->config->compaction == WN_LEVELED;
    for (size_t r = 0; r < inputs->run_count; r++) {
        for (size_t i = inputs->spans[r].begin; i < inputs->spans[r].end; i++)
            removed[edit.removed_count++] = runs[r].run->tables[i].table->meta.number;
    }
    qsort(removed, edit.removed_count, sizeof *removed, wn_compare_numbers);
    winnow_status status = wn_version_set_install(compactor->versions, &edit, NULL);
    free(removed);
    return status;
}

static winnow_status open_inputs(const wn_order *order, const wn_version *version,
                                 const wn_selection *inputs, wn_iterator **entries) {
    wn_scan scan = {.read_ahead = wn_read_ahead_for(inputs->run_count), .whole = true};
    winnow_status status = wn_merge_open(order, inputs->run_count, entries);
    for (size_t r = 0; r < inputs->run_count && !status; r++)
        status = wn_merge_add_run(*entries, version->runs[inputs->first_run + r].run,
                                  inputs->spans[r], scan);
    return status;
}

typedef struct {
    wn_compactor *compactor;
    const wn_plan *plan;
    const atomic_bool *cancel;
    wn_outputs outputs; /* the new tables of all the input runs, run after run */
} merger;

/* Adds to the outputs, unless the merge has been cancelled. */
static winnow_status rewrite_inputs(merger *self, const wn_selection *inputs, wn_bounds bounds) {
    if (self->outputs.cancelled)
        return WINNOW_OK;
    const wn_version *version = self->plan->version;
    const wn_config *config = self->compactor->versions->config;
    size_t threads = wn_max(config->background_threads, 2) - 1; /* one is for flushes */
    if (self->plan->for_seeks)
        threads = wn_min(threads, wn_max(wn_core_count(), 2) - 1);
    wn_subcompaction ranges[WN_MOST_SUBCOMPACTIONS] = {{0}};
    size_t count = wn_cut_into_subcompactions(version, inputs, bounds, config->table_size,
                                              wn_min(threads, WN_MOST_SUBCOMPACTIONS), ranges);
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = open_inputs(&config->order, version, inputs, &ranges[i].entries);
    wn_rewrite_job job = {
        .survivors = {.sequence = version->sequence, .range_tombstones = version->range_tombstones},
        .cancel = self->cancel};
    if (!status)
        status =
            wn_write_outputs(self->compactor, version, inputs, job, ranges, count, &self->outputs);
    for (size_t i = 0; i < count; i++)
        wn_iterator_close(ranges[i].entries);
    return status;
}

/* Rewrites what one input run has before the slice, or after it. That is part of one table. */
static winnow_status rewrite_remainder(merger *self, size_t r, bool before) {
    const wn_plan *plan = self->plan;
    wn_span span = plan->inputs.spans[r];
    if (span.begin == span.end || !(before ? plan->cut_before : plan->cut_after))
        return WINNOW_OK;
    span = before ? (wn_span){span.begin, span.begin + 1} : (wn_span){span.end - 1, span.end};
    const wn_run *run = plan->version->runs[plan->inputs.first_run + r].run;
    const wn_table *table = run->tables[span.begin].table;
    wn_selection cut = {
        plan->inputs.first_run + r, 1, &span, wn_run_totals(run, span), table->meta.smallest,
        table->meta.largest};
    if (before ? !wn_below(table->env->order, cut.smallest, wn_plan_bounds(plan))
               : !wn_beyond(table->env->order, cut.largest, wn_plan_bounds(plan)))
        return WINNOW_OK;
    wn_bounds bounds = before ? (wn_bounds){NULL, &plan->from} : (wn_bounds){&plan->to, NULL};
    return rewrite_inputs(self, &cut, bounds);
}

static winnow_status rewrite_and_install(merger *self) {
    const wn_plan *plan = self->plan;
    wn_outputs *outputs = &self->outputs;
    size_t runs = plan->inputs.run_count;
    wn_addition *added = calloc(runs, sizeof *added);
    if (!added)
        return wn_no_memory();
    /* Each run keeps its remainders, and the last also gets all that is merged. */
    winnow_status status = WINNOW_OK;
    for (size_t r = 0; r < runs && !status; r++) {
        size_t earlier = outputs->count;
        status = rewrite_remainder(self, r, true);
        if (!status && r + 1 == runs)
            status = rewrite_inputs(self, &plan->inputs, wn_plan_bounds(plan));
        if (!status)
            status = rewrite_remainder(self, r, false);
        added[r].run = plan->version->runs[plan->inputs.first_run + r].id;
        added[r].count = outputs->count - earlier;
    }
    if (status || outputs->cancelled) {
        wn_outputs_discard(outputs);
    } else {
        for (size_t r = 0, first = 0; r < runs; first += added[r++].count)
            added[r].tables = added[r].count > 0 ? outputs->tables + first : NULL;
        status = install(self->compactor, plan,
                         (wn_edit){.added = added[runs - 1].tables,
                                   .added_count = added[runs - 1].count,
                                   .remainders = added,
                                   .remainder_count = runs - 1});
    }
    free(added);
    return status;
}

static winnow_status merge(wn_compactor *compactor, const wn_plan *plan,
                           const atomic_bool *cancel) {
    uint64_t start = wn_now();
    const wn_totals *inputs = &plan->inputs.totals;
    merger self = {compactor, plan, .cancel = cancel};
    winnow_status status = rewrite_and_install(&self);
    if (!status && !self.outputs.cancelled) {
        wn_metrics *metrics = compactor->metrics;
        wn_metrics_add(metrics, WN_COMPACTIONS, 1);
        wn_metrics_add(metrics, WN_COMPACTION_BYTES_READ, inputs->bytes);
        wn_metrics_add(metrics, WN_COMPACTION_BYTES_WRITTEN, self.outputs.bytes);
        wn_metrics_add(metrics, WN_COMPACTION_TIME, wn_now() - start);
        wn_metrics_add(metrics, WN_FILTER_BUILD_TIME, self.outputs.filter_nanoseconds);
        wn_log_event(&compactor->versions->config->logger, WINNOW_EVENT_COMPACTION,
                     "merged %" PRIu64 " tables (%" PRIu64 " bytes) from level %" PRIu32
                     " into %zu (%" PRIu64 " bytes): %s",
                     inputs->tables, inputs->bytes,
                     plan->version->runs[plan->inputs.first_run].level, self.outputs.count,
                     self.outputs.bytes, plan->reason);
    }
    wn_outputs_deinit(&self.outputs);
    return status;
}

static winnow_status move_or_drop(wn_compactor *compactor, const wn_plan *plan) {
    const wn_totals *inputs = &plan->inputs.totals;
    bool move = plan->action == WN_PLAN_MOVE;
    wn_table_ref *moved = NULL;
    winnow_status status = move ? wn_plan_sorted_inputs(plan, &moved) : WINNOW_OK;
    if (!status)
        status = install(compactor, plan,
                         (wn_edit){.added = moved, .added_count = move ? inputs->tables : 0});
    free(moved);
    if (status)
        return status;
    wn_metrics_add(compactor->metrics, move ? WN_TABLES_MOVED : WN_TABLES_DROPPED, inputs->tables);
    wn_log_event(&compactor->versions->config->logger, WINNOW_EVENT_COMPACTION,
                 "%s %" PRIu64 " tables (%" PRIu64 " bytes) from level %" PRIu32 " unread: %s",
                 move ? "moved" : "dropped", inputs->tables, inputs->bytes,
                 plan->version->runs[plan->inputs.first_run].level, plan->reason);
    return WINNOW_OK;
}

winnow_status wn_execute(wn_compactor *compactor, const wn_plan *plan, const atomic_bool *cancel) {
    return plan->action == WN_PLAN_MERGE ? merge(compactor, plan, cancel)
                                         : move_or_drop(compactor, plan);
}
