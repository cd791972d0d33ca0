/* Chooses the next background job other than a flush: a compaction, or else a filter rebuild. */
#include "compaction/heat.h"
#include "db/db.h"
#include "db/jobs.h"

#include <stdlib.h>

/* A close waits for a compaction of up to this many bytes. If it waited for none, a program that
 * opens, writes and closes would never get one done. */
#define SHORT_COMPACTION (16 * WN_MIB)

/* While writes come in, rebuilds may read this share of the bytes that compaction has read. */
#define REBUILD_ALLOWANCE 0.08

void wn_update_heat(winnow_db *db, const wn_version *version) {
    uint64_t lookups = wn_counters_read(&db->counters).of[WN_LOOKUPS];
    wn_heat_update(version, lookups - db->heated_lookups);
    db->heated_lookups = lookups;
}

static bool is_optional_work_paused(winnow_db *db) {
    return atomic_load(&db->optional_work_failed_in) ==
           atomic_load(&db->catalog.durable_generation);
}

/* Optional work never stops writes. If a table was to blame, the pickers now leave it alone. After
 * any other failure, such as a full disk, all optional work waits until the tree has changed. */
static void give_up_optional_job(winnow_db *db, winnow_status status, bool table_is_to_blame) {
    wn_log_failure(&db->options.logger, status);
    if (!table_is_to_blame)
        atomic_store(&db->optional_work_failed_in, atomic_load(&db->catalog.durable_generation));
}

static winnow_status try_compaction(winnow_db *db, const wn_version *version, wn_tidy_mode mode,
                                    wn_tidiness *tidiness) {
    wn_shape shape = wn_options_shape(&db->options);
    bool paused = is_optional_work_paused(db);
    wn_snapshot_list snapshots = {0};
    wn_plan plan;
    winnow_status status = wn_plan_init(&plan, version);
    if (!status)
        status = wn_snapshots_list(&db->snapshots, &snapshots);
    if (!status)
        status = wn_pick(&shape, snapshots, paused, &plan);
    if (!status && !plan.action && !paused && mode != WN_TIDY_QUICKLY)
        wn_pick_for_seeks(&shape, &plan);
    if (snapshots.count > 0)
        *tidiness = WN_TIDY_FOR_NOW;

    bool is_long = plan.action == WN_PLAN_MERGE && plan.inputs.bytes > SHORT_COMPACTION;
    if (!status && plan.action && !(is_long && mode == WN_TIDY_QUICKLY)) {
        status = wn_compact(db, &plan, is_long ? &db->work.closing : NULL);
        *tidiness = WN_UNTIDY;
        if (status && status != WINNOW_NOT_FOUND && !plan.required) {
            give_up_optional_job(
                db, status, plan.action == WN_PLAN_MERGE && wn_plan_has_unreadable_input(&plan));
            status = WINNOW_OK;
        }
    }
    free(snapshots.sequences);
    wn_plan_deinit(&plan);
    return status == WINNOW_NOT_FOUND ? WINNOW_OK : status;
}

/* Rebuilds may also read as much as lookups have wasted, since waiting has then cost as much. */
static bool can_afford(winnow_db *db, uint64_t bytes) {
    wn_tally now = wn_counters_read(&db->counters);
    uint64_t wasted = wn_tally_wasted(&now) - wn_tally_wasted(&db->opened.manifest.tally);
    double compacted = (double)wn_metrics_read(&db->metrics, WN_COMPACTION_BYTES_READ);
    return wn_metrics_read(&db->metrics, WN_REFILTER_BYTES_READ) + bytes <=
           (uint64_t)(REBUILD_ALLOWANCE * compacted) + wasted * WN_BLOCK_SIZE;
}

static void try_rebuild(winnow_db *db, const wn_version *version, wn_tidy_mode mode,
                        wn_tidiness *tidiness) {
    wn_budget budget = wn_db_budget(db);
    wn_rebuild rebuild = {0};
    winnow_status status = wn_budget_pick_rebuild(&budget, version, &rebuild);
    if (status)
        give_up_optional_job(db, status, false);
    if (rebuild.found || budget.allocation == WN_BY_READS)
        *tidiness = WN_TIDY_FOR_NOW;
    if (!rebuild.found)
        return;
    const wn_table *table = version->runs[rebuild.run].run->tables[rebuild.index].table;
    if (mode == WN_TIDY_THRIFTY && !rebuild.urgent && !can_afford(db, table->size))
        return;
    *tidiness = WN_UNTIDY;
    status = wn_refilter_table(db, version, &rebuild, false);
    if (status)
        give_up_optional_job(db, status, atomic_load(&table->unreadable));
}

winnow_status wn_tidy(winnow_db *db, wn_tidy_mode mode, wn_tidiness *tidiness) {
    wn_version *version = wn_db_version(db);
    wn_update_heat(db, version);
    *tidiness = WN_TIDY;
    winnow_status status = try_compaction(db, version, mode, tidiness);
    if (!status && *tidiness != WN_UNTIDY && mode != WN_TIDY_QUICKLY &&
        !is_optional_work_paused(db))
        try_rebuild(db, version, mode, tidiness);
    wn_version_release(version);
    return status;
}
