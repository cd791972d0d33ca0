#include "budget/rebuilds.h"

#include <math.h>
#include <stdlib.h>

/* Near the optimum an error costs little, and a rebuild reads the whole table. So a filter is left
 * alone until it is this many bits per key off its share. Without this rule, by_reads never adapts
 * and a capped load wastes 2.4 times the reads. Half a bit gains nothing. */
#define FAR_OFF_BITS 1.0
/* It must also be off by this part of its share: at 20 bits per key, that saves 25% of rebuilds. */
#define FAR_OFF_SHARE 0.08

/* Smaller errors are mended once they put the total this far off the budget. Left alone, they reach
 * 7.7% in a settled load. Holding them to 0.7% takes twice the rebuilds, and saves no reads. */
#define TOTAL_TOLERANCE 0.015

/* Range filters' shares move with every flush, since they are few bits spent on few keys. So one
 * grows only by this many bits and a quarter of its share. One shrinks only when all together are
 * over their budget, by a tenth or by the bits per key that TOTAL_TOLERANCE allows by default. */
#define RANGE_FAR_OFF_BITS 2.0
#define RANGE_FAR_OFF_SHARE 0.25
#define RANGE_TOLERANCE 0.1
#define RANGE_TOLERANCE_BITS 0.15

/* Picking and publishing take time for each table of the version. So a batch reads this many bytes
 * for each, and the cost stays linear: 9 times the tables take 9 times the CPU, not 33 times. */
#define BATCH_BYTES_PER_TABLE 256

static bool has_point_filter(const wn_filter *filter) {
    return filter && filter->recipe.bits_per_key > 0;
}

static double range_bits_of(const wn_filter *filter) {
    return filter ? filter->recipe.range_bits : 0;
}

static bool is_wrong(const wn_filter *filter, wn_filter_recipe recipe) {
    if (!has_point_filter(filter))
        return recipe.bits_per_key > 0;
    return recipe.kind == WINNOW_FILTER_NONE || filter->recipe.kind != recipe.kind ||
           filter->recipe.prefix != recipe.prefix;
}

static int by_priority(const void *left, const void *right) {
    const wn_rebuild *a = left;
    const wn_rebuild *b = right;
    int sign = (a->priority < b->priority) - (a->priority > b->priority);
    return sign ? sign
                : wn_compare_numbers(&a->table.table->meta.number, &b->table.table->meta.number);
}

/* The filters' bytes, as they will be after the rebuilds that have been picked so far. */
typedef struct {
    double bytes, budget;
    double range_bytes, most_range_bytes;
    bool short_of_room; /* the cap has kept a filter from being rebuilt */
} filter_memory;

/* Why this filter should be rebuilt, or NULL. */
static const char *reason_for(const wn_filter_policy *policy, const wn_rebuild *rebuild,
                              const filter_memory *memory) {
    double share = rebuild->recipe.bits_per_key;
    double excess = rebuild->excess;
    if (rebuild->urgent)
        return has_point_filter(rebuild->table.filter) ? "the filter options have changed"
                                                       : "it had none";
    /* A uniform share is kept exactly, unless a cap makes it move with every flush. */
    bool exact = policy->allocation == WN_UNIFORM && share >= policy->average.bits_per_key;
    if (fabs(excess) > (exact ? 0 : fmax(FAR_OFF_BITS, FAR_OFF_SHARE * share)))
        return excess > 0 ? "its share has shrunk" : "its share has grown";
    if (fabs(excess) <= TOTAL_TOLERANCE * share)
        return NULL; /* if the total is off, other filters are to blame */
    if (excess > 0 &&
        (memory->short_of_room || memory->bytes > memory->budget * (1 + TOTAL_TOLERANCE)))
        return "the filters are over the budget";
    if (excess < 0 && memory->bytes < memory->budget * (1 - TOTAL_TOLERANCE))
        return "the filters are under the budget";
    return NULL;
}

static const char *range_reason_for(const wn_rebuild *rebuild, const filter_memory *memory) {
    double share = rebuild->recipe.range_bits;
    double excess = range_bits_of(rebuild->table.filter) - share;
    if (-excess > fmax(RANGE_FAR_OFF_BITS, RANGE_FAR_OFF_SHARE * share))
        return "its range filter's share has grown";
    if (excess > TOTAL_TOLERANCE * share &&
        (memory->short_of_room || memory->range_bytes > memory->most_range_bytes))
        return "the range filters are over the budget";
    return NULL;
}

/* Keeps, in order, the rebuilds that have a reason and fit under the cap. Returns how many. */
static size_t keep_due(const wn_filter_policy *policy, const wn_version *version,
                       wn_rebuild *rebuilds, size_t count) {
    const wn_totals *totals = &version->totals;
    double range_budget = (double)wn_range_budget_bytes(policy, totals->keys);
    filter_memory memory = {
        .bytes = (double)totals->filter_bytes,
        .budget = (double)wn_budget_bytes(policy, totals->keys),
        .range_bytes = (double)totals->range_filter_bytes,
        .most_range_bytes = range_budget + fmin(RANGE_TOLERANCE * range_budget,
                                                RANGE_TOLERANCE_BITS * (double)totals->keys / 8)};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        wn_rebuild next = rebuilds[i];
        wn_table_ref old = next.table;
        const char *point_reason = reason_for(policy, &next, &memory);
        next.reason = point_reason ? point_reason : range_reason_for(&next, &memory);
        if (!next.reason || atomic_load(&old.table->stats.unreadable))
            continue;
        double others = memory.bytes - (double)wn_filter_bytes(old.filter);
        double bytes = policy->cap == UINT64_MAX
                           ? next.recipe.bits_per_key * (double)old.table->meta.keys / 8
                           : (double)wn_filter_predict(old.table, old.filter, next.recipe).bytes;
        double other_ranges =
            memory.range_bytes - (double)wn_range_filter_bytes(wn_filter_ranges(old.filter));
        double room = (double)policy->cap - others - other_ranges;
        if (bytes + (double)wn_range_bytes_for(old.table, next.recipe) > room &&
            next.recipe.range_bits > range_bits_of(old.filter)) {
            if (!point_reason)
                continue;
            next.recipe.range_bits = range_bits_of(old.filter);
        }
        double range_bytes = (double)wn_range_bytes_for(old.table, next.recipe);
        if (point_reason && (next.urgent || next.excess < 0) && bytes + range_bytes > room) {
            memory.short_of_room |= next.urgent || -next.excess > FAR_OFF_BITS;
            if (!next.urgent || !has_point_filter(old.filter))
                continue;
            next.recipe.bits_per_key = bytes = 0; /* it cannot be replaced yet, but it can go */
        }
        /* If this waited for the allowance, a growing load would waste twice the reads. Not to wait
         * for smaller excesses either would halve the waste again, and double the rebuilds. */
        next.urgent |= memory.short_of_room && next.excess > FAR_OFF_BITS;
        memory.bytes = others + bytes;
        memory.range_bytes = other_ranges + range_bytes;
        rebuilds[kept++] = next;
    }
    return kept;
}

winnow_status wn_pick_rebuilds(const wn_filter_policy *policy, const wn_version *version, bool all,
                               wn_rebuild **rebuilds, size_t *count) {
    wn_filter_recipe *shares;
    winnow_status status = wn_budget_shares(policy, version, &shares);
    if (status)
        return status;
    wn_rebuild *list = calloc(version->totals.tables + 1, sizeof *list);
    size_t listed = 0;
    for (wn_table_walk at = {0}; list && wn_version_next_table(version, &at); listed++) {
        const wn_filter *filter = at.ref.filter;
        wn_filter_recipe recipe = shares[listed];
        double excess = (filter ? filter->recipe.bits_per_key : 0) - recipe.bits_per_key;
        bool urgent = is_wrong(filter, recipe);
        /* With `all`, shrinking comes first, to make room under a cap. */
        double priority = all      ? excess + range_bits_of(filter) - recipe.range_bits
                          : urgent ? WINNOW_FILTER_MAX_BITS + recipe.bits_per_key
                                   : fabs(excess);
        list[listed] = (wn_rebuild){
            at.ref, version->runs[at.run].level, recipe, excess, priority, urgent, "asked for"};
    }
    free(shares);
    if (!list)
        return wn_no_memory();
    qsort(list, listed, sizeof *list, by_priority);
    *count = all ? listed : keep_due(policy, version, list, listed);
    *rebuilds = list;
    return WINNOW_OK;
}

size_t wn_rebuild_batch(const wn_version *version, const wn_rebuild *rebuilds, size_t count) {
    size_t taken = 0;
    for (uint64_t bytes = 0;
         taken < count && bytes < BATCH_BYTES_PER_TABLE * version->totals.tables;)
        bytes += rebuilds[taken++].table.table->meta.size;
    return taken;
}
