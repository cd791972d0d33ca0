/* Sizes in this file are in flushes: a run of size 4 holds the keys of four. */
#include "model/model.h"

#include "support/options.h"
#include "support/random.h"

#include <math.h>
#include <string.h>

enum {
    SAMPLES = 2048,  /* places in the load at which the tree is worked out */
    MAX_LEVELS = 66, /* enough for 2^64 flushes at a size ratio of 2 */
    ENTRY_HEADER_BYTES = 6
};

/* A level has `runs` runs of `size` each. Levels are listed newest first. */
typedef struct {
    struct {
        double runs, size;
    } of[MAX_LEVELS];
    size_t count;
} level_list;

static void add_level(level_list *levels, double runs, double size) {
    if (runs > 0 && size > 0) {
        levels->of[levels->count].runs = runs;
        levels->of[levels->count++].size = size;
    }
}

static double keys_per_flush(const model_tree *tree) {
    return (double)tree->keys / (double)tree->shape.flushes;
}

static double in_flushes(const model_tree *tree, uint64_t bytes) {
    return (double)bytes / (keys_per_flush(tree) * tree->stored_entry_bytes);
}

/* ---- Tiered: digit i of the number of flushes, in base size_ratio, is the runs in level i ---- */

static level_list tiered_levels(const model_tree *tree, uint64_t flushes) {
    const uint64_t ratio = tree->shape.size_ratio;
    level_list levels = {0};
    double size = 1;
    for (; flushes > 0; flushes /= ratio) {
        add_level(&levels, (double)(flushes % ratio), size);
        size *= (double)ratio;
    }
    return levels;
}

/* An entry in level i has been written i + 1 times. */
static double tiered_writes(const model_tree *tree, uint64_t flushes) {
    const level_list levels = tiered_levels(tree, flushes);
    double writes = 0;
    for (size_t i = 0; i < levels.count; i++)
        writes += levels.of[i].runs * levels.of[i].size *
                  (1 + log(levels.of[i].size) / log((double)tree->shape.size_ratio));
    return writes;
}

/* ---- Leveled: a level's target is the next one's over size_ratio, down to 0.7 memtables ---- */

/* The levels below level 0. The top one takes in `period` - 1 merges of level 0, and goes along
 * with the next. It is not among the `steady` ones, which stay at their targets. */
typedef struct {
    double top, period;
    level_list steady;
} deep_levels;

static deep_levels deep_levels_after(const model_tree *tree, uint64_t flushes) {
    const double ratio = (double)tree->shape.size_ratio;
    const double trigger = (double)tree->shape.level0_trigger;
    const double table = in_flushes(tree, tree->shape.table_size);
    const double merges = floor((double)flushes / trigger);
    double total = merges * trigger;
    const double last = total * (1 - 1 / ratio);
    const double smallest = 0.7 * in_flushes(tree, tree->shape.memtable_size);
    int height = (int)fmin(log(fmax(last / smallest, 1)) / log(ratio), MAX_LEVELS - 3);
    deep_levels deep = {.period = 1};
    if (height > 0) {
        deep.period = 1 + ceil(1.5 * last / pow(ratio, height--) / trigger);
        deep.top = fmod(merges, deep.period) * trigger;
        total -= deep.top;
    }
    for (; height > 0; height--) {
        /* A level sheds whole tables until it is under its target, so it lies half a table under.
         */
        const double target = last / pow(ratio, height);
        const double size = fmax(target - table / 2, target / 2);
        add_level(&deep.steady, 1, size);
        total -= size;
    }
    add_level(&deep.steady, 1, total);
    return deep;
}

static level_list leveled_levels(const model_tree *tree, uint64_t flushes) {
    const deep_levels deep = deep_levels_after(tree, flushes);
    level_list levels = {0};
    add_level(&levels, (double)(flushes % tree->shape.level0_trigger), 1);
    add_level(&levels, 1, deep.top);
    for (size_t i = 0; i < deep.steady.count; i++)
        add_level(&levels, 1, deep.steady.of[i].size);
    return levels;
}

/* The compaction that one more flush leads to: its share of a period's rewrites of the top level,
 * and of the merge with the whole level beneath that ends it; and a merge for each level after
 * that. The table that moves down is the densest of its level, at twice the mean, so it overlaps
 * size_ratio / 2 times its own size. It overlaps less while a period's merges swell its level. */
static double merging_per_flush(const model_tree *tree, uint64_t flushes) {
    const deep_levels deep = deep_levels_after(tree, flushes);
    const double merged = deep.period * (double)tree->shape.level0_trigger;
    double writes = (deep.period + 1) / 2 + deep.steady.of[0].size / merged;
    for (size_t i = 1; i < deep.steady.count; i++) {
        const double above = deep.steady.of[i - 1].size;
        writes += 1 + (double)tree->shape.size_ratio / 2 * above / (above + merged);
    }
    return writes;
}

/* `merging` is what all the flushes so far lead to. Those still in level 0 have yet to pay. */
static double leveled_writes(const model_tree *tree, uint64_t flushes, double merging) {
    const double unpaid =
        (double)(flushes % tree->shape.level0_trigger) * merging_per_flush(tree, flushes);
    return (double)flushes + fmax(merging - unpaid, 0);
}

/* ---- Lookups ---- */

static double rate_of(const model_tree *tree, const winnow_filter_group *group) {
    winnow_filter_prediction filter = {.rate = 1};
    if (group->bits_per_key > 0 &&
        winnow_filter_predict(
            WINNOW_FILTER_SPEC(.kind = tree->kind,
                               .keys = (uint64_t)ceil(group->keys / group->filters),
                               .bits_per_key = group->bits_per_key),
            &filter) != WINNOW_FILTER_OK)
        die("the model has no rate for a filter of %g keys", group->keys / group->filters);
    return filter.rate;
}

/* A lookup probes the runs newest first. It reads a block for each false positive, and one for the
 * key if it finds it. */
static model_costs lookup_costs(const model_tree *tree, const level_list *levels) {
    winnow_filter_group groups[MAX_LEVELS];
    double keys = 0;
    for (size_t i = 0; i < levels->count; i++) {
        const double runs = levels->of[i].runs;
        const double tables = ceil(levels->of[i].size / in_flushes(tree, tree->shape.table_size));
        groups[i] = (winnow_filter_group){.keys = runs * levels->of[i].size * keys_per_flush(tree),
                                          .filters = runs * tables,
                                          .probes = runs,
                                          .bits_per_key = tree->bits_per_key};
        keys += groups[i].keys;
    }
    if (tree->by_size && tree->bits_per_key > 0 &&
        winnow_filter_solve(tree->kind, tree->bits_per_key * keys, groups, levels->count) !=
            WINNOW_FILTER_OK)
        die("the model cannot share out the filter budget");

    model_costs costs = {0};
    for (size_t i = 0; i < levels->count; i++) {
        const double runs = levels->of[i].runs;
        const double rate = rate_of(tree, &groups[i]);
        const double share = groups[i].keys / keys;
        costs.probes_per_present += share * (costs.runs + (runs + 1) / 2);
        costs.reads_per_present += share * (costs.reads_per_absent + rate * (runs - 1) / 2 + 1);
        costs.runs += runs;
        costs.reads_per_absent += runs * rate;
    }
    return costs;
}

/* ---- The whole cycle ---- */

static void add_share(model_costs *mean, const model_costs *now, double share) {
    mean->runs += share * now->runs;
    mean->reads_per_absent += share * now->reads_per_absent;
    mean->probes_per_present += share * now->probes_per_present;
    mean->reads_per_present += share * now->reads_per_present;
    mean->writes_per_entry += share * now->writes_per_entry;
    mean->reads_per_absent_min = fmin(mean->reads_per_absent_min, now->reads_per_absent);
    mean->reads_per_absent_max = fmax(mean->reads_per_absent_max, now->reads_per_absent);
}

/* A short load is worked out at every flush, and a long one at a random flush in each stretch. */
model_costs model_costs_of(const model_tree *tree) {
    const bool tiered = is_tiered(&tree->shape);
    const uint64_t last = tree->shape.flushes;
    const uint64_t before = flushes_before_cycle(&tree->shape);
    const uint64_t stride = last / SAMPLES + 1;
    model_costs mean = {.reads_per_absent_min = INFINITY};
    random_source source = {0};
    double merging = 0;
    for (uint64_t done = 0, stretch; done < last; done += stretch) {
        const uint64_t left = (done < before ? before : last) - done;
        stretch = stride < left ? stride : left;
        const uint64_t flushes = done + 1 + random_below(&source, stretch);
        if (!tiered)
            merging += (double)stretch * merging_per_flush(tree, flushes - 1);
        if (flushes <= before)
            continue;
        const level_list levels =
            tiered ? tiered_levels(tree, flushes) : leveled_levels(tree, flushes);
        model_costs now = lookup_costs(tree, &levels);
        now.writes_per_entry =
            (tiered ? tiered_writes(tree, flushes) : leveled_writes(tree, flushes, merging)) /
            (double)flushes;
        add_share(&mean, &now, (double)stretch / (double)(last - before));
    }
    return mean;
}

double model_entry_bytes(const invocation *call, size_t key_size, size_t value_size) {
    const bool compressed = strcmp(option_in_force(call, "compression"), "none") != 0;
    return (double)(key_size + ENTRY_HEADER_BYTES) + (double)value_size * (compressed ? 0.5 : 1);
}
