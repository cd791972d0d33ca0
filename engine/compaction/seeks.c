/* Merges that seeks have paid for. A seek reads a block in every run, and no filter can spare it,
 * so only fewer runs can. Runs are merged once the seeks that this would have saved have cost as
 * much as the merge. */
#include "compaction/picker.h"

/* Costs are in bytes: how many a merge gets through in the same time, on flash. */
enum {
    SEEK_COST = 256,
    FILE_READ_COST = 16 << 10,
    MERGE_OVERHEAD = 2 << 20, /* its syncs */
};

static uint64_t cost_of_seeks(const wn_run *run) {
    uint64_t cost = 0;
    for (size_t i = 0; i < run->count; i++) {
        wn_table *table = run->tables[i].table;
        cost += SEEK_COST * atomic_load_explicit(&table->seeks, memory_order_relaxed) +
                FILE_READ_COST * atomic_load_explicit(&table->seek_reads, memory_order_relaxed);
    }
    return cost;
}

/* The one run that is left will cost about as much as the dearest of those that took part. */
static bool is_paid_for(const wn_plan *plan) {
    uint64_t all = 0;
    uint64_t dearest = 0;
    for (size_t i = 0; i < plan->run_count; i++) {
        uint64_t cost = cost_of_seeks(plan->version->runs[plan->first_run + i].run);
        all += cost;
        dearest = wn_max(dearest, cost);
    }
    return all - dearest >= plan->inputs.bytes + MERGE_OVERHEAD &&
           !wn_plan_has_unreadable_input(plan);
}

void wn_pick_for_seeks(const wn_shape *shape, wn_plan *plan) {
    static const char reason[] = "cursors read too many runs";
    size_t l0_runs = wn_version_l0_runs(plan->version);
    if (shape->style != WN_LEVELED || l0_runs == 0)
        return;
    wn_plan_leveled_push(shape, 0, 0, reason, plan);
    if (is_paid_for(plan))
        return;
    /* Merging runs within level 0 only puts the push off, so it has to be much cheaper. */
    uint64_t most_bytes = plan->inputs.bytes / 4;
    for (size_t runs = l0_runs; runs > 1; runs--) {
        wn_plan_start_whole(plan, 0, runs, reason);
        if (plan->inputs.bytes <= most_bytes && is_paid_for(plan))
            return;
    }
    plan->action = WN_PLAN_NOTHING;
}
