/* The calls that ask about, or ask for, the tree's shape. */
#include "db/db.h"
#include "db/jobs.h"
#include "db/range_delete.h"

winnow_status winnow_settle(winnow_db *db) {
    if (!db)
        return wn_null_argument();
    if (db->options.of[WN_OPTION_READ_ONLY])
        return WINNOW_OK;
    winnow_status status = wn_commit_ready(db);
    atomic_store(&db->optional_work_failed_in, 0);
    if (status)
        return status;
    status = wn_work_settle(db);
    return status && !wn_commit_reclaim_after(db, status) ? wn_work_settle(db) : status;
}

winnow_status winnow_compact(winnow_db *db, const winnow_slice *from, const winnow_slice *to) {
    winnow_status status = db ? wn_check_range(db, from, to) : wn_null_argument();
    if (!status)
        status = winnow_flush(db);
    if (!status)
        status = wn_work_take_turn(db);
    if (status)
        return status;
    wn_version *version = wn_db_version(db);
    wn_plan plan;
    status = wn_plan_init(&plan, version);
    if (!status)
        wn_pick_range((wn_bounds){from, to}, &plan);
    if (!status && plan.action)
        status = wn_compact(db, &plan, NULL);
    wn_plan_deinit(&plan);
    wn_version_release(version);
    return wn_work_end_turn(db, status);
}

winnow_status winnow_approximate_size(winnow_db *db, const winnow_slice *from,
                                      const winnow_slice *to, uint64_t *bytes) {
    if (!db || !bytes)
        return wn_null_argument();
    *bytes = 0;
    winnow_status status = wn_db_check_ordered(db);
    if (!status)
        status = wn_check_bounds((wn_bounds){from, to});
    if (status)
        return status;
    wn_version *version = wn_db_version(db);
    *bytes = wn_version_bytes_within(version, (wn_bounds){from, to});
    wn_version_release(version);
    return WINNOW_OK;
}
