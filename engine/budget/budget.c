#include "budget/budget.h"

#include "budget/probe_weights.h"

#include <inttypes.h>
#include <stdlib.h>

/* While writes come in, rebuilds may read this share of the bytes that compaction has read. */
#define REBUILD_ALLOWANCE 0.08

void wn_budget_init(wn_budget *budget, const winnow_options *options, wn_version_set *versions,
                    wn_metrics *metrics) {
    wn_tally earlier = wn_counters_read(&versions->counters);
    *budget = (wn_budget){versions,
                          metrics,
                          wn_tally_wasted(&earlier),
                          earlier.of[WN_LOOKUPS],
                          WN_MUTEX(WN_FILTER_OPTIONS_LOCK),
                          *options};
}

winnow_options wn_budget_options(wn_budget *budget) {
    wn_mutex_lock(&budget->lock);
    winnow_options options = budget->options;
    wn_mutex_unlock(&budget->lock);
    return options;
}

wn_filter_policy wn_budget_policy(wn_budget *budget) {
    winnow_options options = wn_budget_options(budget);
    return wn_options_filter_policy(&options);
}

void wn_budget_weigh(wn_budget *budget) {
    wn_version *version = wn_version_set_version(budget->versions);
    uint64_t lookups = wn_counters_read(&budget->versions->counters).of[WN_LOOKUPS];
    wn_probe_weights_update(version, lookups - budget->weighed_lookups);
    budget->weighed_lookups = lookups;
    wn_version_release(version);
}

/* Takes the new filter away if the cap has no room for it now. */
static void keep_to_cap(wn_budget *budget, wn_table_ref old, wn_filter **filter) {
    wn_filter_policy policy = wn_budget_policy(budget);
    wn_version *version = wn_version_set_version(budget->versions);
    uint64_t room = wn_budget_room(&policy, version, old);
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

/* A failure to write the filter's file is only logged, unless it `must_be_saved`. */
static winnow_status rebuild_one(wn_budget *budget, const wn_rebuild *rebuild, bool must_be_saved) {
    const wn_config *config = budget->versions->config;
    wn_table_ref ref = {rebuild->table.table, NULL};
    winnow_status status = wn_filter_rebuild(ref.table, rebuild->recipe, &ref.filter);
    if (status)
        return status;
    uint64_t bytes_read = ref.filter ? ref.table->meta.size : 0;
    keep_to_cap(budget, rebuild->table, &ref.filter);
    status = wn_version_set_swap_filter(budget->versions, ref);
    if (!status) {
        winnow_status saved = config->read_only ? WINNOW_OK : wn_filter_save(ref.table, ref.filter);
        status = must_be_saved ? saved : WINNOW_OK;
        uint64_t tenths = 80 * wn_filter_bytes(ref.filter) / ref.table->meta.keys;
        wn_metrics_add(budget->metrics, WN_REFILTERS, 1);
        wn_metrics_add(budget->metrics, WN_REFILTER_BYTES_READ, bytes_read);
        wn_log_event(&config->logger, WINNOW_EVENT_REFILTER,
                     "rebuilt the filter of table %" PRIu64 " in level %" PRIu32 " as %s, %" PRIu64
                     ".%" PRIu64 " bits per key: %s",
                     ref.table->meta.number, rebuild->level, wn_filter_kind_name(ref.filter),
                     tenths / 10, tenths % 10, rebuild->reason);
    }
    wn_filter_release(ref.filter);
    return status;
}

/* Rebuilds may also read as much as lookups have wasted, since waiting has then cost as much. */
static bool can_afford(const wn_budget *budget, uint64_t bytes) {
    wn_tally now = wn_counters_read(&budget->versions->counters);
    uint64_t wasted = wn_tally_wasted(&now) - budget->wasted_before;
    double compacted = (double)wn_metrics_read(budget->metrics, WN_COMPACTION_BYTES_READ);
    return wn_metrics_read(budget->metrics, WN_REFILTER_BYTES_READ) + bytes <=
           (uint64_t)(REBUILD_ALLOWANCE * compacted) + wasted * WN_BLOCK_SIZE;
}

winnow_status wn_budget_rebuild_next(wn_budget *budget, bool thrifty, wn_rebuild_outcome *outcome) {
    wn_filter_policy policy = wn_budget_policy(budget);
    wn_version *version = wn_version_set_version(budget->versions);
    wn_rebuild rebuild = {0};
    winnow_status status = wn_budget_pick_rebuild(&policy, version, &rebuild);
    wn_table *table = rebuild.table.table;
    *outcome =
        table || policy.allocation == WN_BY_READS ? WN_REBUILD_PUT_OFF : WN_NO_REBUILD_NEEDED;
    if (table && (!thrifty || rebuild.urgent || can_afford(budget, table->meta.size))) {
        *outcome = WN_REBUILD_TRIED;
        status = rebuild_one(budget, &rebuild, false);
        if (status && atomic_load(&table->stats.unreadable)) {
            wn_log_failure(&budget->versions->config->logger, status);
            status = WINNOW_OK;
        }
    }
    wn_version_release(version);
    return status;
}

/* Rebuilds the filters that their shares make smaller, or all the others. One table's failure does
 * not keep the rest from being rebuilt. */
static void rebuild_pass(wn_budget *budget, const wn_version *version, const double *shares,
                         bool shrinking, wn_failure *first_failure) {
    wn_rebuild rebuild = {.recipe = wn_budget_policy(budget).average, .reason = "asked for"};
    for (size_t r = 0; r < version->count; r++) {
        for (size_t i = 0; i < version->runs[r].run->count; i++) {
            rebuild.table = version->runs[r].run->tables[i];
            rebuild.level = version->runs[r].level;
            rebuild.recipe.bits_per_key = *shares++;
            double bits = rebuild.recipe.bits_per_key * (double)rebuild.table.table->meta.keys;
            if ((bits < 8 * (double)wn_filter_bytes(rebuild.table.filter)) != shrinking)
                continue;
            winnow_status status = rebuild_one(budget, &rebuild, true);
            if (status && !first_failure->status)
                wn_failure_keep(first_failure, status);
        }
    }
}

winnow_status wn_budget_rebuild_all(wn_budget *budget, const winnow_options *changes) {
    wn_mutex_lock(&budget->lock);
    wn_options_change_filter(&budget->options, changes);
    winnow_options options = budget->options;
    wn_mutex_unlock(&budget->lock);
    /* The options are stored first, so that if this is cut short, the next open finishes it. */
    winnow_status status = wn_version_set_change_options(budget->versions, &options);
    wn_filter_policy policy = wn_options_filter_policy(&options);
    wn_version *version = wn_version_set_version(budget->versions);
    double *shares = NULL;
    if (!status)
        status = wn_budget_shares(&policy, version, &shares);
    if (!status) {
        /* Under a cap, some must shrink before others can grow. */
        wn_failure failure = {0};
        rebuild_pass(budget, version, shares, true, &failure);
        rebuild_pass(budget, version, shares, false, &failure);
        status = wn_failure_raise(&failure);
    }
    free(shares);
    wn_version_release(version);
    return status;
}
