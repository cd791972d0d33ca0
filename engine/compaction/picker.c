#include "compaction/picker.h"

/* Tiered compaction. A level gathers size_ratio runs, which then merge into one run of the next.
 * Each entry is rewritten once a level, at the price of many runs for a lookup to probe. */

/* New keys fill the last level before the tree reaches size_ratio times its oldest run. A tree that
 * gets there first is being overwritten, and every level would come to hold copies of the same
 * keys. */
static void pick_overwritten_tree(const wn_config *config, wn_plan *plan) {
    const wn_version *version = plan->version;
    uint64_t oldest = version->runs[version->count - 1].run->totals.bytes;
    if (version->count >= config->size_ratio &&
        version->totals.bytes / config->size_ratio > oldest) {
        wn_plan_start_whole(plan, 0, version->count, "newer runs outweigh the oldest");
        plan->level = (uint32_t)wn_max(plan->level, 1);
    }
}

/* Looks only at the newest `runs`. */
static void pick_full_tier(const wn_config *config, size_t runs, wn_plan *plan) {
    const wn_version *version = plan->version;
    size_t fullest = 0;
    size_t most_runs = 0;
    for (size_t first = 0, end = 1; end <= runs; end++) {
        if (end < runs && version->runs[end].level == version->runs[first].level)
            continue;
        if (end - first > most_runs) {
            most_runs = end - first;
            fullest = first;
        }
        first = end;
    }
    if (most_runs < config->size_ratio)
        return;
    wn_plan_start_whole(plan, fullest, most_runs, "a level is full");
    size_t older = fullest + most_runs;
    if (older == version->count || version->runs[older].level > plan->level)
        plan->level++;
}

void wn_pick_tiered(const wn_config *config, wn_plan *plan) {
    pick_full_tier(config, plan->version->count, plan);
    if (!plan->action)
        pick_overwritten_tree(config, plan);
}

/* Moving is free, but it keeps small tables small and dead entries in place. */
static winnow_status choose_merge_or_move(const wn_config *config, wn_plan *plan) {
    const wn_totals *inputs = &plan->inputs.totals;
    if (inputs->bytes / inputs->tables >= wn_small_table(config) &&
        inputs->tombstones < inputs->entries / 4 + 1) {
        winnow_status status = wn_plan_try_move(plan);
        if (status || plan->action == WN_PLAN_MOVE)
            return status;
    }
    wn_plan_absorb_neighbours(plan, wn_small_table(config));
    return WINNOW_OK;
}

winnow_status wn_pick(const wn_config *config, wn_snapshot_list snapshots, bool only_required,
                      wn_plan *plan) {
    if (config->compaction == WN_NO_COMPACTION || plan->version->count == 0)
        return WINNOW_OK;
    if (!only_required)
        wn_pick_hidden_tables(snapshots, plan);
    if (!only_required)
        wn_pick_expired_tables(snapshots, plan);
    if (plan->action)
        return WINNOW_OK;
    if (config->compaction == WN_LEVELED)
        wn_pick_leveled(config, plan);
    else
        wn_pick_tiered(config, plan);
    plan->required = plan->action != WN_PLAN_NOTHING;
    if (plan->required)
        return choose_merge_or_move(config, plan);
    if (!only_required)
        wn_pick_partly_expired(snapshots, plan);
    if (!only_required && !plan->action)
        wn_pick_garbage(config, snapshots, plan);
    if (!only_required && !plan->action)
        wn_pick_for_victims(snapshots, plan);
    return WINNOW_OK;
}

winnow_status wn_pick_above(const wn_config *config, size_t runs, wn_plan *plan) {
    if (config->compaction == WN_NO_COMPACTION || runs == 0)
        return WINNOW_OK;
    if (runs == plan->version->count)
        return wn_pick(config, (wn_snapshot_list){0}, true, plan);
    if (config->compaction == WN_LEVELED)
        wn_pick_leveled_above(config, runs, plan);
    else
        pick_full_tier(config, runs, plan);
    return plan->action ? choose_merge_or_move(config, plan) : WINNOW_OK;
}

void wn_pick_range(wn_span runs, wn_bounds bounds, const winnow_slice *last, wn_plan *plan) {
    for (size_t r = runs.begin; r < runs.end; r++) {
        const wn_run *run = plan->version->runs[r].run;
        wn_span span = wn_run_within(run, bounds);
        if (last)
            span.end = wn_max(span.begin, wn_min(span.end, wn_run_touching(run, *last, *last).end));
        if (plan->action)
            wn_plan_descend(plan, span);
        else if (span.begin < span.end)
            wn_plan_start(plan, r, span, "asked for");
    }
    plan->level = (uint32_t)wn_max(plan->level, 1);
}
