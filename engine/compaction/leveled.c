/* Leveled compaction. Flushed runs gather in level 0, and every deeper level is one run.
 *
 * A level's target is the last level's actual size divided by a power of size_ratio, down to about
 * memtable_size. So the last level holds nine tenths of the data at any size of database, which is
 * what lets the other levels have far better filters at little cost. The tree deepens by gaining a
 * level at the top.
 *
 * Most levels stay at their target, and shed one table at a time. But the top level is rewritten by
 * every merge of level 0, so it is better empty than full. It fills to about twice its target, and
 * the next merge of level 0 takes it along into the next level:
 *
 *     merge of level 0     1st   2nd   3rd   4th        5th
 *     top level, after      1     2     3     0          1      in merges of level 0
 *     it writes             1     2     3     4 + 16     1      with 16 in the next level
 *
 * Its mean size is about the same as if it stayed at its target. A load then writes 10 to 20% less,
 * and lookups waste about 5% more reads. Only tables that overlap little are shed early. */
#include "compaction/picker.h"

#include <math.h>

/* The top level goes along with level 0 once it has this many times its target. */
#define TOP_LEVEL_FULL 1.5
/* The smallest target, in memtables. Without a top level, level 0 merges into a level of up to ten
 * times this. At 1, overwrites can write 5.1 times their bytes; at 0.7, 4.5. */
#define SMALLEST_TARGET 0.7

/* The target of the level that lies `height` above the last; 0 if there should be no such level. */
static uint64_t target_size(const wn_config *config, const wn_version *version, size_t height) {
    uint64_t size = version->runs[version->count - 1].run->totals.bytes;
    for (; height > 0 && size > 0; height--)
        size /= config->size_ratio;
    return (double)size >= SMALLEST_TARGET * (double)config->memtable_size ? size : 0;
}

static uint64_t target_of_run(const wn_config *config, const wn_version *version, size_t run) {
    return target_size(config, version, version->count - 1 - run);
}

static bool is_top_level(const wn_config *config, const wn_version *version, size_t run) {
    return run == wn_version_l0_runs(version) && run + 1 < version->count &&
           target_size(config, version, version->count - run) == 0;
}

/* Adds the whole top level to a plan for level 0, and what they both touch in the next level. */
static void take_top_level_along(wn_plan *plan) {
    wn_plan_start_whole(plan, 0, wn_version_l0_runs(plan->version) + 1, plan->reason);
    wn_plan_descend(plan, (wn_span){0});
}

void wn_plan_leveled_push(const wn_config *config, size_t run, size_t table, const char *reason,
                          wn_plan *plan) {
    const wn_version *version = plan->version;
    size_t l0_runs = wn_version_l0_runs(version);
    if (run >= l0_runs) {
        wn_plan_start(plan, run, (wn_span){table, table + 1}, reason);
        wn_plan_descend(plan, (wn_span){0});
        return;
    }
    wn_plan_start_whole(plan, 0, l0_runs, reason);
    size_t levels = version->count - l0_runs;
    uint64_t next = levels > 0 ? version->runs[l0_runs].run->totals.bytes : 0;
    if (levels == 0 || target_size(config, version, levels) > 0)
        plan->level = 1;
    else if (is_top_level(config, version, l0_runs) &&
             (double)next >= TOP_LEVEL_FULL * (double)target_of_run(config, version, l0_runs))
        take_top_level_along(plan);
    else
        wn_plan_descend(plan, (wn_span){0});
}

static double cost_of_push(const wn_table *table, const wn_run *next) {
    wn_span span = wn_run_touching(next, table->meta.smallest, table->meta.largest);
    return (double)wn_run_totals(next, span).bytes / (double)table->meta.size;
}

/* The table that moves the most bytes down for each byte that it makes the next level rewrite. */
static size_t cheapest_table(const wn_run *run, const wn_run *next) {
    size_t cheapest = 0;
    double lowest_cost = INFINITY;
    for (size_t i = 0; i < run->count; i++) {
        double cost = cost_of_push(run->tables[i].table, next);
        if (cost < lowest_cost) {
            lowest_cost = cost;
            cheapest = i;
        }
    }
    return cheapest;
}

/* Going along with level 0 will cost about half of size_ratio for each byte. */
static bool waits_for_level0(const wn_config *config, const wn_version *version, size_t run) {
    if (!is_top_level(config, version, run) || target_of_run(config, version, run) == 0)
        return false;
    const wn_run *top = version->runs[run].run;
    const wn_run *next = version->runs[run + 1].run;
    return cost_of_push(top->tables[cheapest_table(top, next)].table, next) >
           (double)config->size_ratio / 5;
}

/* Of the levels below level 0, looks only at those that push into one of the newest `runs`. */
static void pick_fullest_level(const wn_config *config, size_t runs, wn_plan *plan) {
    const wn_version *version = plan->version;
    size_t l0_runs = wn_version_l0_runs(version);
    size_t fullest = 0;
    double fullness = (double)l0_runs / (double)config->level0_trigger;
    for (size_t r = l0_runs; r + 1 < runs; r++) {
        uint64_t bytes = version->runs[r].run->totals.bytes;
        uint64_t target = target_of_run(config, version, r);
        /* A level that should not exist drains, but without starving the others. */
        double share = target > 0 ? (double)bytes / (double)target : 1.5;
        if (share > fullness && !waits_for_level0(config, version, r)) {
            fullness = share;
            fullest = r;
        }
    }
    if (fullness < 1)
        return;
    size_t table = fullest < l0_runs
                       ? 0
                       : cheapest_table(version->runs[fullest].run, version->runs[fullest + 1].run);
    wn_plan_leveled_push(config, fullest, table, "a level is full", plan);
}

void wn_pick_leveled(const wn_config *config, wn_plan *plan) {
    pick_fullest_level(config, plan->version->count, plan);
}

void wn_pick_leveled_above(const wn_config *config, size_t runs, wn_plan *plan) {
    pick_fullest_level(config, runs, plan);
    if (!plan->action || wn_selection_end(&plan->inputs) <= runs)
        return;
    /* The way down from level 0 is taken, so its newest runs can only merge with each other. */
    plan->action = WN_PLAN_NOTHING;
    if (runs > config->level0_trigger)
        wn_plan_start_whole(plan, 0, runs, "a level is full");
}

/* ---- Merges that seeks have paid for ----
 * A seek searches every run, and reads a block in those that range filters cannot spare. Runs are
 * merged once the seeks that this would have saved have cost as much as the merge. */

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
        cost +=
            SEEK_COST * atomic_load_explicit(&table->stats.seeks, memory_order_relaxed) +
            FILE_READ_COST * atomic_load_explicit(&table->stats.seek_reads, memory_order_relaxed);
    }
    return cost;
}

/* The one run that is left will cost about as much as the dearest of those that took part. */
static bool is_paid_for(const wn_plan *plan) {
    uint64_t all = 0;
    uint64_t dearest = 0;
    for (size_t i = 0; i < plan->inputs.run_count; i++) {
        uint64_t cost = cost_of_seeks(plan->version->runs[plan->inputs.first_run + i].run);
        all += cost;
        dearest = wn_max(dearest, cost);
    }
    return all - dearest >= plan->inputs.totals.bytes + MERGE_OVERHEAD &&
           !wn_plan_has_unreadable_input(plan);
}

void wn_pick_for_seeks(const wn_config *config, wn_plan *plan) {
    static const char reason[] = "cursors read too many runs";
    size_t l0_runs = wn_version_l0_runs(plan->version);
    if (config->compaction != WN_LEVELED || l0_runs == 0)
        return;
    wn_plan_leveled_push(config, 0, 0, reason, plan);
    bool paid = is_paid_for(plan);
    /* Merging runs within level 0 only puts the push off, so it has to be much cheaper. */
    uint64_t most_bytes = plan->inputs.totals.bytes / 4;
    for (size_t runs = l0_runs; runs > 1 && !paid; runs--) {
        wn_plan_start_whole(plan, 0, runs, reason);
        paid = plan->inputs.totals.bytes <= most_bytes && is_paid_for(plan);
    }
    plan->for_seeks = paid;
    if (!paid)
        plan->action = WN_PLAN_NOTHING;
}
