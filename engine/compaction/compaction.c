/* Compaction: choosing a plan, and carrying it out. */
#include "base/iterator.h"
#include "budget/probe_weights.h"
#include "compaction/jobs.h"
#include "compaction/picker.h"
#include "os/thread.h"

#include <inttypes.h>
#include <stdlib.h>

/* A close waits for a compaction of up to this many bytes. If it waited for none, a program that
 * opens, writes and closes would never get one done. */
#define SHORT_COMPACTION (16 * WN_MIB)

/* ---- Carrying out a plan ---- */

winnow_status wn_write_outputs(wn_compactor *compactor, const wn_version *version,
                               const wn_selection *inputs, wn_rewrite_job job, wn_iterator *entries,
                               wn_outputs *outputs) {
    wn_version_set *versions = compactor->versions;
    size_t end = wn_selection_end(inputs);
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
        status = wn_rewrite(&job, entries, outputs);
    free(job.survivors.snapshots.sequences);
    if (end > 0)
        wn_budget_weigh(compactor->budget); /* a flush does not hold the compaction slot */
    wn_probe_weights_inherit(version, end > 0 ? end - 1 : 0, outputs->tables, outputs->count);
    return status;
}

/* Replaces the plan's inputs by `added`. */
static winnow_status install(wn_compactor *compactor, const wn_plan *plan,
                             const wn_table_ref *added, size_t added_count) {
    const wn_selection *inputs = &plan->inputs;
    const wn_leveled_run *runs = plan->version->runs + inputs->first_run;
    uint64_t *removed = malloc(inputs->totals.tables * sizeof *removed);
    if (!removed)
        return wn_no_memory();
    wn_edit edit = {removed,
                    0,
                    added,
                    added_count,
                    runs[inputs->run_count - 1].id,
                    plan->level,
                    compactor->versions->config->compaction == WN_LEVELED};
    for (size_t r = 0; r < inputs->run_count; r++) {
        for (size_t i = inputs->spans[r].begin; i < inputs->spans[r].end; i++)
            removed[edit.removed_count++] = runs[r].run->tables[i].table->meta.number;
    }
    qsort(removed, edit.removed_count, sizeof *removed, wn_compare_numbers);
    winnow_status status = wn_version_set_install(compactor->versions, &edit, NULL);
    free(removed);
    return status;
}

static winnow_status rewrite_inputs(wn_compactor *compactor, const wn_plan *plan,
                                    const atomic_bool *cancel, wn_outputs *outputs) {
    const wn_version *version = plan->version;
    const wn_selection *inputs = &plan->inputs;
    wn_scan scan = {.read_ahead = wn_read_ahead_for(inputs->run_count), .whole = true};
    wn_iterator *entries = NULL;
    winnow_status status =
        wn_merge_open(compactor->versions->tables->order, inputs->run_count, &entries);
    for (size_t r = 0; r < inputs->run_count && !status; r++)
        status = wn_merge_add_run(entries, version->runs[inputs->first_run + r].run,
                                  inputs->spans[r], scan);
    wn_rewrite_job job = {
        .survivors = {.sequence = version->sequence, .range_tombstones = version->range_tombstones},
        .cancel = cancel};
    if (!status)
        status = wn_write_outputs(compactor, version, inputs, job, entries, outputs);
    wn_iterator_close(entries);
    return status;
}

static winnow_status merge(wn_compactor *compactor, const wn_plan *plan,
                           const atomic_bool *cancel) {
    uint64_t start = wn_now();
    const wn_totals *inputs = &plan->inputs.totals;
    wn_outputs outputs = {0};
    winnow_status status = rewrite_inputs(compactor, plan, cancel, &outputs);
    if (status || outputs.cancelled)
        return status;
    status = install(compactor, plan, outputs.tables, outputs.count);
    if (!status) {
        wn_metrics *metrics = compactor->metrics;
        wn_metrics_add(metrics, WN_COMPACTIONS, 1);
        wn_metrics_add(metrics, WN_COMPACTION_BYTES_READ, inputs->bytes);
        wn_metrics_add(metrics, WN_COMPACTION_BYTES_WRITTEN, outputs.bytes);
        wn_metrics_add(metrics, WN_COMPACTION_TIME, wn_now() - start);
        wn_metrics_add(metrics, WN_FILTER_BUILD_TIME, outputs.filter_nanoseconds);
        wn_log_event(&compactor->versions->config->logger, WINNOW_EVENT_COMPACTION,
                     "merged %" PRIu64 " tables (%" PRIu64 " bytes) from level %" PRIu32
                     " into %zu (%" PRIu64 " bytes): %s",
                     inputs->tables, inputs->bytes,
                     plan->version->runs[plan->inputs.first_run].level, outputs.count,
                     outputs.bytes, plan->reason);
    }
    wn_outputs_deinit(&outputs);
    return status;
}

static winnow_status move_or_drop(wn_compactor *compactor, const wn_plan *plan) {
    const wn_totals *inputs = &plan->inputs.totals;
    bool move = plan->action == WN_PLAN_MOVE;
    wn_table_ref *moved = NULL;
    winnow_status status = move ? wn_plan_sorted_inputs(plan, &moved) : WINNOW_OK;
    if (!status)
        status = install(compactor, plan, moved, move ? inputs->tables : 0);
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

/* ---- Choosing one ---- */

/* A version with the snapshots that were open once it had been taken, and an empty plan for it. */
typedef struct {
    wn_version *version;
    wn_snapshot_list snapshots;
    wn_plan plan;
} planning;

/* With `unflushed`, the version is as it would be if the memtables' range tombstones were in it.
 * End the planning even after a failure. */
static winnow_status begin_planning(planning *self, wn_version_set *versions, bool unflushed) {
    *self = (planning){0};
    wn_read_state *state = wn_version_set_state(versions);
    const wn_order *order = versions->tables->order;
    winnow_status status = wn_version_edit(state->version, &(wn_edit){0}, &self->version);
    if (!status && unflushed)
        status = wn_range_tombstones_absorb(&self->version->range_tombstones, order,
                                            state->immutable.range_tombstones);
    if (!status && unflushed)
        status = wn_range_tombstones_absorb(&self->version->range_tombstones, order,
                                            state->active.range_tombstones);
    wn_read_state_release(state);
    if (!status)
        status = wn_snapshots_list(&versions->snapshots, &self->snapshots);
    return status ? status : wn_plan_init(&self->plan, self->version);
}

static void end_planning(planning *self) {
    wn_plan_deinit(&self->plan);
    free(self->snapshots.sequences);
    wn_version_release(self->version);
}

winnow_status wn_compact_range(wn_compactor *compactor, wn_bounds bounds) {
    planning job;
    winnow_status status = begin_planning(&job, compactor->versions, false);
    if (!status)
        wn_pick_range(bounds, &job.plan);
    if (job.plan.action)
        status = merge(compactor, &job.plan, NULL);
    end_planning(&job);
    return status;
}

winnow_status wn_drop_deleted_tables(wn_compactor *compactor) {
    wn_version_set *versions = compactor->versions;
    winnow_status status = WINNOW_OK;
    for (bool dropped = true; dropped && !status;) {
        planning job;
        status = begin_planning(&job, versions, true);
        if (!status)
            wn_pick_hidden_tables(job.snapshots, &job.plan);
        dropped = job.plan.action != WN_PLAN_NOTHING;
        /* The deletes must outlast a power cut if the tables do not. */
        if (dropped)
            status = wn_wal_sync(versions->wal, atomic_load(&versions->wal->written));
        if (dropped && !status)
            status = move_or_drop(compactor, &job.plan);
        end_planning(&job);
        (void)wn_version_set_purge(versions);
    }
    return status;
}

static bool is_optional_work_paused(const wn_compactor *compactor) {
    return atomic_load(&compactor->optional_work_failed_in) ==
           atomic_load(&compactor->versions->durable_generation);
}

/* Optional work never stops writes. If a table was to blame, the pickers now leave it alone. After
 * any other failure, such as a full disk, all optional work waits until the tree has changed. */
static void give_up_optional_job(wn_compactor *compactor, winnow_status status,
                                 bool table_to_blame) {
    wn_log_failure(&compactor->versions->config->logger, status);
    if (!table_to_blame)
        atomic_store(&compactor->optional_work_failed_in,
                     atomic_load(&compactor->versions->durable_generation));
}

static winnow_status try_compaction(wn_compactor *compactor, wn_occasion occasion,
                                    const atomic_bool *closing, wn_work_left *left) {
    const wn_config *config = compactor->versions->config;
    bool paused = is_optional_work_paused(compactor);
    planning job;
    wn_plan *plan = &job.plan;
    winnow_status status = begin_planning(&job, compactor->versions, false);
    if (!status)
        status = wn_pick(config, job.snapshots, paused, plan);
    if (!status && !plan->action && !paused && occasion != WN_WHILE_CLOSING)
        wn_pick_for_seeks(config, plan);
    if (job.snapshots.count > 0)
        *left = WN_NO_WORK_FOR_NOW;

    bool merges = plan->action == WN_PLAN_MERGE;
    bool is_long = merges && plan->inputs.totals.bytes > SHORT_COMPACTION;
    if (!status && plan->action && !(is_long && occasion == WN_WHILE_CLOSING)) {
        *left = WN_MORE_WORK;
        status = merges ? merge(compactor, plan, is_long ? closing : NULL)
                        : move_or_drop(compactor, plan);
        if (status && !plan->required) {
            give_up_optional_job(compactor, status, merges && wn_plan_has_unreadable_input(plan));
            status = WINNOW_OK;
        }
    }
    end_planning(&job);
    return status;
}

winnow_status wn_do_background_job(wn_compactor *compactor, wn_occasion occasion,
                                   const atomic_bool *closing, wn_work_left *left) {
    wn_budget_weigh(compactor->budget);
    *left = WN_NO_WORK;
    winnow_status status = try_compaction(compactor, occasion, closing, left);
    if (status || *left == WN_MORE_WORK || occasion == WN_WHILE_CLOSING ||
        is_optional_work_paused(compactor))
        return status;
    wn_rebuild_outcome rebuild;
    status = wn_budget_rebuild_next(compactor->budget, occasion == WN_WHILE_WRITING, &rebuild);
    if (status)
        give_up_optional_job(compactor, status, false);
    if (rebuild != WN_NO_REBUILD_NEEDED)
        *left = rebuild == WN_REBUILD_TRIED ? WN_MORE_WORK : WN_NO_WORK_FOR_NOW;
    return WINNOW_OK;
}
