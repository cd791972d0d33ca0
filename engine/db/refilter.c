/* Gives tables new filters without rewriting them. A swap publishes a new version, so a reader has
 * the old filter or the new one, and either is right. */
#include "base/report.h"
#include "db/db.h"
#include "db/jobs.h"
#include "db/levels.h"

#include <inttypes.h>
#include <stdlib.h>

/* Takes the new filter away if the cap has no room for it now. */
static void keep_to_cap(winnow_db *db, wn_table_ref old, wn_filter **filter) {
    wn_budget budget = wn_db_budget(db);
    wn_version *version = wn_db_version(db);
    uint64_t room = wn_budget_room(&budget, version, old);
    wn_version_release(version);
    if (!*filter || wn_filter_bytes(*filter) <= room)
        return;
    if (wn_filter_predict(old.table, old.filter, (*filter)->recipe).bytes > room) {
        /* A flush took the room. A filter that is missing is rebuilt once room has been made. */
        wn_filter_release(*filter);
        *filter = NULL;
    } else {
        /* It is larger than predicted. The recipe stays, or it would be tried again and again. */
        winnow_filter_free((*filter)->set);
        (*filter)->set = NULL;
    }
}

static void announce(winnow_db *db, wn_table_ref ref, uint32_t level, bool was_read) {
    uint64_t tenths = 80 * wn_filter_bytes(ref.filter) / ref.table->properties.keys;
    wn_metrics_add(&db->metrics, WN_REFILTERS, 1);
    wn_metrics_add(&db->metrics, WN_REFILTER_BYTES_READ, was_read ? ref.table->size : 0);
    wn_log_event(&db->options.logger, WINNOW_EVENT_REFILTER,
                 "rebuilt the filter of table %" PRIu64 " in level %" PRIu32 ": %s, %" PRIu64
                 ".%" PRIu64 " bits per key",
                 ref.table->number, level, wn_filter_kind_name(ref.filter), tenths / 10,
                 tenths % 10);
}

winnow_status wn_refilter_table(winnow_db *db, const wn_version *version, const wn_rebuild *rebuild,
                                bool must_be_saved) {
    wn_leveled_run home = version->runs[rebuild->run];
    wn_table_ref old = home.run->tables[rebuild->index];
    wn_table_ref ref = {old.table, NULL};
    winnow_status status = wn_filter_rebuild(ref.table, rebuild->recipe, &ref.filter);
    if (status)
        return status;
    bool was_read = ref.filter != NULL;
    keep_to_cap(db, old, &ref.filter);
    wn_edit edit = {.older_runs = version->count - 1 - rebuild->run,
                    .run_count = 1,
                    .removed = &(wn_span){rebuild->index, rebuild->index + 1},
                    .added = &ref,
                    .added_count = 1,
                    .level = home.level};
    status = wn_catalog_swap_filters(db, &edit);
    winnow_status saved = WINNOW_OK;
    if (!status && !db->options.of[WN_OPTION_READ_ONLY])
        saved = wn_filter_save(ref.table, ref.filter);
    if (!status)
        announce(db, ref, home.level, was_read);
    wn_filter_release(ref.filter);
    return status || !must_be_saved ? status : saved;
}

void wn_refilter_to_budget(winnow_db *db) {
    wn_budget budget = wn_db_budget(db);
    for (bool more = true; more;) {
        wn_version *version = wn_db_version(db);
        wn_rebuild rebuild = {0};
        winnow_status status = wn_budget_pick_rebuild(&budget, version, &rebuild);
        if (rebuild.found)
            status = wn_refilter_table(db, version, &rebuild, false);
        const wn_run *run = rebuild.found ? version->runs[rebuild.run].run : NULL;
        more = run && (!status || atomic_load(&run->tables[rebuild.index].table->unreadable));
        wn_log_failure(&db->options.logger, status);
        wn_version_release(version);
    }
}

/* Rebuilds the filters that the shares make smaller, or all the others. `planned` is the version
 * that the shares are for; since then, flushes may have added runs. One table's failure does not
 * keep the others from being rebuilt. */
static void rebuild_pass(winnow_db *db, const wn_version *planned, const wn_budget *budget,
                         const double *shares, bool shrinking, wn_failure *first_failure) {
    for (size_t r = 0, table = 0; r < planned->count; r++) {
        const wn_run *run = planned->runs[r].run;
        for (size_t i = 0; i < run->count; i++) {
            wn_rebuild rebuild = {.index = i, .recipe = budget->average};
            rebuild.recipe.bits_per_key = shares[table++];
            double bits = 8 * (double)wn_filter_bytes(run->tables[i].filter);
            double keys = (double)run->tables[i].table->properties.keys;
            if ((rebuild.recipe.bits_per_key * keys < bits) != shrinking)
                continue;
            wn_version *current = wn_db_version(db);
            rebuild.run = r + current->count - planned->count;
            winnow_status status = wn_refilter_table(db, current, &rebuild, true);
            if (status && !first_failure->status)
                wn_failure_keep(first_failure, status);
            wn_version_release(current);
        }
    }
}

static winnow_status rebuild_all(winnow_db *db, const winnow_options *changes) {
    pthread_mutex_lock(&db->options_lock);
    wn_options_change_filter(&db->options, changes);
    pthread_mutex_unlock(&db->options_lock);
    /* Either way the new cap takes hold. A writer also stores the options, so that if it is cut
     * short, the next open finishes the work. */
    winnow_status status = db->options.of[WN_OPTION_READ_ONLY]
                               ? wn_catalog_swap_filters(db, NULL)
                               : wn_catalog_change(db, &(wn_change){0});
    wn_budget budget = wn_db_budget(db);
    wn_version *version = wn_db_version(db);
    double *shares = NULL;
    if (!status)
        status = wn_budget_shares(&budget, version, &shares);
    /* Under a cap, some must shrink before others can grow. */
    if (!status) {
        wn_failure failure = {0};
        rebuild_pass(db, version, &budget, shares, true, &failure);
        rebuild_pass(db, version, &budget, shares, false, &failure);
        status = wn_failure_raise(&failure);
    }
    free(shares);
    wn_version_release(version);
    return status;
}

static winnow_status report_filters(winnow_db *db, const winnow_options *changes, bool dry_run,
                                    winnow_report **out) {
    winnow_options options = wn_db_options(db);
    wn_options_change_filter(&options, changes);
    wn_budget budget = wn_options_budget(&options);
    wn_version *version = wn_db_version(db);
    wn_levels levels;
    winnow_status status = wn_levels_sum(version, dry_run ? &budget : NULL, &levels);
    wn_version_release(version);
    if (!status) {
        winnow_report *report = wn_report_new();
        wn_report_row(report, "total");
        wn_report_text(report, "filter", winnow_filter_kind_name(budget.average.kind));
        wn_report_text(report, "filter_allocation", wn_allocation_name(budget.allocation));
        wn_level_report_filters(&levels.all, report);
        wn_report_real(report, "predicted_wasted_reads", levels.all.wasted_reads);
        for (size_t i = 0; i < levels.count; i++) {
            wn_level_report(&levels.levels[i], report);
            wn_report_real(report, "predicted_wasted_reads", levels.levels[i].wasted_reads);
        }
        status = wn_report_finish(report, out);
    }
    free(levels.levels);
    return status;
}

winnow_status winnow_refilter(winnow_db *db, const winnow_options *options, unsigned flags,
                              winnow_report **report) {
    if (report)
        *report = NULL;
    if (!db)
        return wn_null_argument();
    if (flags & ~WINNOW_DRY_RUN)
        return wn_fail(WINNOW_INVALID, "a refilter's flags are 0 or WINNOW_DRY_RUN, not %u", flags);
    bool dry_run = flags & WINNOW_DRY_RUN;
    winnow_status status = wn_db_check_ordered(db);
    if (!status && !dry_run && !db->options.of[WN_OPTION_READ_ONLY])
        status = wn_commit_ready(db);
    if (!status)
        status = wn_work_take_turn(db);
    if (status)
        return status;
    wn_version *version = wn_db_version(db);
    wn_update_heat(db, version);
    wn_version_release(version);
    status = wn_work_end_turn(db, dry_run ? WINNOW_OK : rebuild_all(db, options));
    return status || !report ? status : report_filters(db, options, dry_run, report);
}
