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

/* Picking and publishing take time for each table of the version. So a batch reads this many bytes
 * for each, and the cost stays linear: 9 times the tables take 9 times the CPU, not 33 times. */
#define BATCH_BYTES_PER_TABLE 256

static bool is_wrong(const wn_filter *filter, wn_filter_recipe recipe) {
    if (!filter)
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
    bool short_of_room; /* the cap has kept a filter from being rebuilt */
} filter_memory;

/* Why this filter should be rebuilt, or NULL. */
static const char *reason_for(const wn_filter_policy *policy, const wn_rebuild *rebuild,
                              const filter_memory *memory) {
    double share = rebuild->recipe.bits_per_key;
    double excess = rebuild->excess;
    if (rebuild->urgent)
        return rebuild->table.filter ? "the filter options have changed" : "it had none";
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

/* Keeps, in order, the rebuilds that have a reason and fit under the cap. Returns how many. */
static size_t keep_due(const wn_filter_policy *policy, const wn_version *version,
                       wn_rebuild *rebuilds, size_t count) {
    filter_memory memory = {(double)version->totals.filter_bytes,
                            (double)wn_budget_bytes(policy, version->totals.keys), false};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        wn_rebuild next = rebuilds[i];
        wn_table_ref old = next.table;
        next.reason = reason_for(policy, &next, &memory);
        if (!next.reason || atomic_load(&old.table->stats.unreadable))
            continue;
        double others = memory.bytes - (double)wn_filter_bytes(old.filter);
        double bytes = policy->cap == UINT64_MAX
                           ? next.recipe.bits_per_key * (double)old.table->meta.keys / 8
                           : (double)wn_filter_predict(old.table, old.filter, next.recipe).bytes;
        if ((next.urgent || next.excess < 0) && others + bytes > (double)policy->cap) {
            memory.short_of_room |= next.urgent || -next.excess > FAR_OFF_BITS;
            if (!next.urgent || !old.filter)
                continue;
            next.recipe.bits_per_key = bytes = 0; /* it cannot be replaced yet, but it can go */
        }
        memory.bytes = others + bytes;
        rebuilds[kept++] = next;
    }
    return kept;
}

winnow_status wn_pick_rebuilds(const wn_filter_policy *policy, const wn_version *version, bool all,
                               wn_rebuild **rebuilds, size_t *count) {
    double *shares;
    winnow_status status = wn_budget_shares(policy, version, &shares);
    if (status)
        return status;
    wn_rebuild *list = calloc(version->totals.tables + 1, sizeof *list);
    size_t listed = 0;
    for (size_t r = 0; list && r < version->count; r++) {
        for (size_t i = 0; i < version->runs[r].run->count; i++, listed++) {
            wn_table_ref ref = version->runs[r].run->tables[i];
            wn_filter_recipe recipe = policy->average;
            recipe.bits_per_key = shares[listed];
            double excess = (ref.filter ? ref.filter->recipe.bits_per_key : 0) - shares[listed];
            bool urgent = is_wrong(ref.filter, recipe);
            /* With `all`, shrinking comes first, to make room under a cap. */
            double priority = all      ? excess
                              : urgent ? WINNOW_FILTER_MAX_BITS + shares[listed]
                                       : fabs(excess);
            list[listed] = (wn_rebuild){
                ref, version->runs[r].level, recipe, excess, priority, urgent, "asked for"};
        }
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
