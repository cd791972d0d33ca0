#include "budget/budget.h"

#include "budget/probe_weights.h"
#include "budget/rebuilds.h"

#include <inttypes.h>
#include <stdlib.h>

/* While writes come in, rebuilds may read this share of the bytes that compaction has read. With no
 * limit they read 127%. With no rebuilds, a leveled load wastes 2% to 3% more reads. */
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

/* Takes the new filters away until they fit `room`, the range filter first. */
static void keep_to_cap(wn_table_ref old, wn_filter **filter, uint64_t room) {
    if (!*filter || wn_filter_memory(*filter) <= room)
        return;
    wn_range_filter_free((*filter)->ranges);
    (*filter)->ranges = NULL;
    if (wn_filter_bytes(*filter) <= room)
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

static void keep_first(wn_failure *failure, winnow_status status) {
    if (status && !failure->status)
        wn_failure_keep(failure, status);
}

/* Builds the filters, publishes them in one version, and saves them. One table's failure does not
 * stop the rest. Unless the user `asked`, a file that cannot be read or written is only logged. */
static void rebuild_batch(wn_budget *budget, wn_rebuild *rebuilds, size_t count, bool asked,
                          wn_failure *failure) {
    const wn_config *config = budget->versions->config;
    wn_table_ref *built = calloc(count, sizeof *built);
    if (!built) {
        keep_first(failure, wn_no_memory());
        return;
    }
    size_t done = 0;
    for (size_t i = 0; i < count; i++) {
        wn_table *table = built[done].table = rebuilds[i].table.table;
        winnow_status status = wn_filter_rebuild(table, rebuilds[i].recipe, &built[done].filter);
        if (!status)
            rebuilds[done++] = rebuilds[i];
        else if (!asked && atomic_load(&table->stats.unreadable))
            wn_log_failure(&config->logger, status);
        else
            keep_first(failure, status);
    }

    uint64_t cap = wn_budget_policy(budget).cap;
    wn_version *version = wn_version_set_version(budget->versions);
    uint64_t memory = wn_totals_filter_memory(&version->totals);
    wn_version_release(version);
    for (size_t i = 0; i < done; i++) {
        if (built[i].filter)
            wn_metrics_add(budget->metrics, WN_REFILTER_BYTES_READ, built[i].table->meta.size);
        memory -= wn_min(memory, wn_filter_memory(rebuilds[i].table.filter));
        keep_to_cap(rebuilds[i].table, &built[i].filter, cap - wn_min(memory, cap));
        memory += wn_filter_memory(built[i].filter);
        rebuilds[i].table = built[i];
    }
    winnow_status status = wn_version_set_swap_filters(budget->versions, built, done);
    keep_first(failure, status);
    free(built);

    for (size_t i = 0; i < done; i++) {
        wn_table_ref ref = rebuilds[i].table;
        if (!status) {
            winnow_status saved =
                config->read_only ? WINNOW_OK : wn_filter_save(ref.table, ref.filter);
            keep_first(failure, asked ? saved : WINNOW_OK);
            uint64_t tenths = 80 * wn_filter_bytes(ref.filter) / ref.table->meta.keys;
            wn_metrics_add(budget->metrics, WN_REFILTERS, 1);
            wn_log_event(&config->logger, WINNOW_EVENT_REFILTER,
                         "rebuilt the filter of table %" PRIu64 " in level %" PRIu32
                         " as %s, %" PRIu64 ".%" PRIu64 " bits per key: %s",
                         ref.table->meta.number, rebuilds[i].level, wn_filter_kind_name(ref.filter),
                         tenths / 10, tenths % 10, rebuilds[i].reason);
        }
        wn_filter_release(ref.filter);
    }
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
    wn_rebuild *due = NULL;
    size_t count = 0;
    wn_failure failure = {0};
    keep_first(&failure, wn_pick_rebuilds(&policy, version, false, &due, &count));
    *outcome =
        count > 0 || policy.allocation == WN_BY_READS ? WN_REBUILD_PUT_OFF : WN_NO_REBUILD_NEEDED;
    size_t batch = wn_rebuild_batch(version, due, count);
    size_t taken = 0;
    for (uint64_t bytes = 0; taken < batch; taken++) {
        bytes += due[taken].table.table->meta.size;
        if (thrifty && !due[taken].urgent && !can_afford(budget, bytes))
            break;
    }
    if (taken > 0) {
        *outcome = WN_REBUILD_TRIED;
        rebuild_batch(budget, due, taken, false, &failure);
    }
    free(due);
    wn_version_release(version);
    return wn_failure_raise(&failure);
}

winnow_status wn_budget_rebuild_all(wn_budget *budget, const winnow_options *changes) {
    wn_mutex_lock(&budget->lock);
    wn_options_change_filter(&budget->options, changes);
    winnow_options options = budget->options;
    wn_mutex_unlock(&budget->lock);
    /* The options are stored first, so that if this is cut short, the next open finishes it. */
    winnow_status status = wn_version_set_change_options(budget->versions, &options);
    if (status)
        return status;
    wn_filter_policy policy = wn_options_filter_policy(&options);
    wn_version *version = wn_version_set_version(budget->versions);
    wn_rebuild *all = NULL;
    size_t count = 0;
    wn_failure failure = {0};
    keep_first(&failure, wn_pick_rebuilds(&policy, version, true, &all, &count));
    for (size_t done = 0, batch; done < count; done += batch) {
        batch = wn_rebuild_batch(version, all + done, count - done);
        rebuild_batch(budget, all + done, batch, true, &failure);
    }
    free(all);
    wn_version_release(version);
    return wn_failure_raise(&failure);
}
