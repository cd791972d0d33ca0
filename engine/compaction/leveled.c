/* Leveled compaction. Flushed runs gather in level 0, and every deeper level is one run.
 *
 * A level's target is the last level's actual size divided by a power of size_ratio, down to about
 * memtable_size. So the last level holds nine tenths of the data at any size of database, which is
 * what lets the other levels have far better filters at little cost. The tree deepens by gaining a
 * level at the top. */
#include "compaction/picker.h"

#include <math.h>

/* The target of the level that lies `height` above the last; 0 if there should be no such level. */
static uint64_t target_size(const wn_shape *shape, const wn_version *version, size_t height) {
    uint64_t size = version->runs[version->count - 1].run->totals.bytes;
    for (; height > 0 && size > 0; height--)
        size /= shape->size_ratio;
    return size >= shape->memtable_size ? size : 0;
}

static uint64_t target_of_run(const wn_shape *shape, const wn_version *version, size_t run) {
    return target_size(shape, version, version->count - 1 - run);
}

void wn_plan_leveled_push(const wn_shape *shape, size_t run, size_t table, const char *reason,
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
    if (levels == 0 || target_size(shape, version, levels) > 0)
        plan->level = 1;
    else
        wn_plan_descend(plan, (wn_span){0});
}

/* The table that moves the most bytes down for each byte that it makes the next level rewrite. */
static size_t cheapest_table(const wn_run *run, const wn_run *next) {
    size_t cheapest = 0;
    double lowest_cost = INFINITY;
    for (size_t i = 0; i < run->count; i++) {
        const wn_table *table = run->tables[i].table;
        wn_span span = wn_run_touching(next, table->properties.smallest, table->properties.largest);
        double cost = (double)wn_run_totals(next, span).bytes / (double)table->size;
        if (cost < lowest_cost) {
            lowest_cost = cost;
            cheapest = i;
        }
    }
    return cheapest;
}

void wn_pick_leveled(const wn_shape *shape, wn_plan *plan) {
    const wn_version *version = plan->version;
    size_t l0_runs = wn_version_l0_runs(version);
    size_t fullest = 0;
    double fullness = (double)l0_runs / (double)shape->level0_trigger;
    for (size_t r = l0_runs; r + 1 < version->count; r++) {
        uint64_t bytes = version->runs[r].run->totals.bytes;
        uint64_t target = target_of_run(shape, version, r);
        /* A level that should not exist drains, but without starving the others. */
        double share = target > 0 ? (double)bytes / (double)target : 1.5;
        if (share > fullness) {
            fullness = share;
            fullest = r;
        }
    }
    if (fullness < 1)
        return;
    size_t table = fullest < l0_runs
                       ? 0
                       : cheapest_table(version->runs[fullest].run, version->runs[fullest + 1].run);
    wn_plan_leveled_push(shape, fullest, table, "a level is full", plan);
}
