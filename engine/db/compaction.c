/* Compaction: carries out a plan. */
#include "compaction/heat.h"
#include "db/db.h"
#include "db/jobs.h"
#include "os/thread.h"

#include <inttypes.h>
#include <stdlib.h>

winnow_status wn_rewrite_job_init(wn_rewrite_job *job, winnow_db *db, const wn_version *version,
                                  size_t beneath, const wn_newcomers *newcomers) {
    *job = (wn_rewrite_job){
        .env = &db->tables,
        .next_file_number = &db->catalog.next_file_number,
        .table_size = db->options.of[WN_OPTION_TABLE_SIZE],
        .compress = db->options.of[WN_OPTION_COMPRESSION],
        .retention = {.order = db->tables.order,
                      .sequence = version->sequence,
                      .range_tombstones = version->range_tombstones,
                      .older_runs = version->runs + beneath,
                      .older_run_count = version->count - beneath},
    };
    wn_budget budget = wn_db_budget(db);
    winnow_status status = wn_snapshots_list(&db->snapshots, &job->retention.snapshots);
    return status ? status : wn_budget_recipe_for(&budget, version, newcomers, &job->recipe);
}

static winnow_status install(winnow_db *db, const wn_plan *plan, const wn_table_ref *added,
                             size_t added_count) {
    wn_edit edit = {
        .older_runs = plan->version->count - wn_plan_end(plan),
        .run_count = plan->run_count,
        .removed = plan->spans,
        .added = added,
        .added_count = added_count,
        .level = plan->level,
        .renumber = db->options.of[WN_OPTION_COMPACTION] == WN_LEVELED,
    };
    return wn_catalog_change(
        db, &(wn_change){.edit = &edit, .same_tables = plan->action == WN_PLAN_MOVE});
}

static winnow_status rewrite_inputs(winnow_db *db, const wn_plan *plan, const atomic_bool *cancel,
                                    wn_outputs *outputs) {
    wn_newcomers newcomers = {plan, plan->inputs.keys, plan->smallest, plan->largest};
    wn_iterator *entries = NULL;
    wn_rewrite_job job;
    winnow_status status =
        wn_rewrite_job_init(&job, db, plan->version, wn_plan_end(plan), &newcomers);
    job.cancel = cancel;
    if (!status)
        status = wn_plan_iterator_open(plan, &entries);
    if (!status)
        status = wn_rewrite(&job, entries, outputs);
    wn_iterator_close(entries);
    free(job.retention.snapshots.sequences);
    return status;
}

static winnow_status merge(winnow_db *db, const wn_plan *plan, const atomic_bool *cancel) {
    uint64_t start = wn_now();
    wn_outputs outputs = {0};
    winnow_status status = rewrite_inputs(db, plan, cancel, &outputs);
    if (status)
        return status;
    wn_update_heat(db, plan->version);
    wn_inherit_heat(plan->version, wn_plan_end(plan) - 1, &outputs);
    status = install(db, plan, outputs.tables, outputs.count);
    if (!status) {
        wn_metrics_add(&db->metrics, WN_COMPACTIONS, 1);
        wn_metrics_add(&db->metrics, WN_COMPACTION_BYTES_READ, plan->inputs.bytes);
        wn_metrics_add(&db->metrics, WN_COMPACTION_BYTES_WRITTEN, outputs.bytes);
        wn_metrics_add(&db->metrics, WN_COMPACTION_TIME, wn_now() - start);
        wn_metrics_add(&db->metrics, WN_FILTER_BUILD_TIME, outputs.filter_nanoseconds);
        wn_log_event(&db->options.logger, WINNOW_EVENT_COMPACTION,
                     "merged %" PRIu64 " tables (%" PRIu64 " bytes) from level %" PRIu32
                     " into %zu (%" PRIu64 " bytes): %s",
                     plan->inputs.tables, plan->inputs.bytes,
                     plan->version->runs[plan->first_run].level, outputs.count, outputs.bytes,
                     plan->reason);
    }
    wn_outputs_deinit(&outputs);
    return status;
}

static winnow_status move_or_drop(winnow_db *db, const wn_plan *plan) {
    bool move = plan->action == WN_PLAN_MOVE;
    wn_table_ref *moved = NULL;
    winnow_status status = move ? wn_plan_sorted_inputs(plan, &moved) : WINNOW_OK;
    if (!status)
        status = install(db, plan, moved, move ? plan->inputs.tables : 0);
    free(moved);
    if (status)
        return status;
    wn_metrics_add(&db->metrics, move ? WN_TABLES_MOVED : WN_TABLES_DROPPED, plan->inputs.tables);
    wn_log_event(&db->options.logger, WINNOW_EVENT_COMPACTION,
                 "%s %" PRIu64 " tables (%" PRIu64 " bytes) from level %" PRIu32 " unread: %s",
                 move ? "moved" : "dropped", plan->inputs.tables, plan->inputs.bytes,
                 plan->version->runs[plan->first_run].level, plan->reason);
    return WINNOW_OK;
}

winnow_status wn_compact(winnow_db *db, const wn_plan *plan, const atomic_bool *cancel) {
    return plan->action == WN_PLAN_MERGE ? merge(db, plan, cancel) : move_or_drop(db, plan);
}

/* The current version as it would be if the memtables' range deletes had been flushed. */
static winnow_status version_with_all_ranges(winnow_db *db, wn_version **version) {
    wn_view *view = wn_views_current(&db->views);
    winnow_status status = wn_version_edit(view->version, &(wn_edit){0}, version);
    if (!status)
        status = wn_range_tombstones_absorb(&(*version)->range_tombstones, db->tables.order,
                                            view->sealed.range_tombstones);
    if (!status)
        status = wn_range_tombstones_absorb(&(*version)->range_tombstones, db->tables.order,
                                            view->active.range_tombstones);
    wn_view_release(view);
    return status;
}

winnow_status wn_drop_deleted_tables(winnow_db *db) {
    /* The deletes must outlast a power cut if the tables do not. */
    winnow_status status = wn_wal_sync(&db->wal, atomic_load(&db->views.sequence));
    for (bool dropped = true; dropped && !status;) {
        wn_version *version = NULL;
        wn_snapshot_list snapshots = {0};
        wn_plan plan = {0};
        status = version_with_all_ranges(db, &version);
        if (!status)
            status = wn_snapshots_list(&db->snapshots, &snapshots);
        if (!status)
            status = wn_plan_init(&plan, version);
        if (!status)
            wn_pick_hidden_tables(snapshots, &plan);
        dropped = plan.action != WN_PLAN_NOTHING;
        if (dropped)
            status = move_or_drop(db, &plan);
        wn_plan_deinit(&plan);
        free(snapshots.sequences);
        wn_version_release(version);
        (void)wn_catalog_sweep(db);
    }
    return status;
}
