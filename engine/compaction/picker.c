#include "compaction/picker.h"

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
        wn_pick_garbage(config, snapshots, plan);
    return WINNOW_OK;
}

void wn_pick_range(wn_bounds bounds, wn_plan *plan) {
    const wn_version *version = plan->version;
    for (size_t r = 0; r < version->count; r++) {
        wn_span span = wn_run_within(version->runs[r].run, bounds);
        if (plan->action)
            wn_plan_descend(plan, span);
        else if (span.begin < span.end)
            wn_plan_start(plan, r, span, "asked for");
    }
    plan->level = (uint32_t)wn_max(plan->level, 1);
}
