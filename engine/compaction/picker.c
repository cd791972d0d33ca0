#include "compaction/picker.h"

/* Moving is free, but it keeps small tables small and dead entries in place. */
static winnow_status choose_merge_or_move(const wn_shape *shape, wn_plan *plan) {
    const wn_totals *inputs = &plan->inputs;
    if (inputs->bytes / inputs->tables >= wn_small_table(shape) &&
        inputs->tombstones < inputs->entries / 4 + 1) {
        winnow_status status = wn_plan_try_move(plan);
        if (status || plan->action == WN_PLAN_MOVE)
            return status;
    }
    wn_plan_absorb_neighbours(plan, wn_small_table(shape));
    return WINNOW_OK;
}

winnow_status wn_pick(const wn_shape *shape, wn_snapshot_list snapshots, bool only_required,
                      wn_plan *plan) {
    if (shape->style == WN_NO_COMPACTION || plan->version->count == 0)
        return WINNOW_OK;
    if (!only_required)
        wn_pick_hidden_tables(snapshots, plan);
    if (plan->action)
        return WINNOW_OK;
    if (shape->style == WN_LEVELED)
        wn_pick_leveled(shape, plan);
    else
        wn_pick_tiered(shape, plan);
    plan->required = plan->action != WN_PLAN_NOTHING;
    if (plan->required)
        return choose_merge_or_move(shape, plan);
    if (!only_required)
        wn_pick_garbage(shape, snapshots, plan);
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

/* The fullest level is always served first, so any backlog soon shows as runs waiting in level 0.
 */
double wn_backlog(const wn_shape *shape, const wn_version *version) {
    enum {
        EXTRA_RUNS_TO_SLOW = 4,
        EXTRA_RUNS_TO_STOP = 16
    };
    if (shape->style == WN_NO_COMPACTION)
        return 0;
    uint64_t usual = shape->style == WN_LEVELED ? shape->level0_trigger : shape->size_ratio;
    double extra = (double)wn_version_l0_runs(version) - (double)usual;
    return (extra - EXTRA_RUNS_TO_SLOW) / (EXTRA_RUNS_TO_STOP - EXTRA_RUNS_TO_SLOW);
}
