/* Runs grow and shrink after their filters are built, so filters drift from their share. Near the
 * optimum a drift costs little, and a rebuild reads the whole table; so a filter is left alone
 * until it is far off, or until the drifts add up to a total that is off the budget. */
#include "compaction/budget.h"

#include <math.h>
#include <stdlib.h>

#define FAR_OFF_BITS 1.0
#define FAR_OFF_SHARE 0.08 /* high rates of bits gain less from one more */
#define NEGLIGIBLE_BITS 0.005
#define TOTAL_TOLERANCE 0.007

typedef struct {
    wn_rebuild rebuild;
    double drift; /* in bits per key, and not negative */
} candidate;

/* The worst filter of each description. */
typedef struct {
    candidate wrong, far_off, too_large, too_small;
    bool short_of_room;
} survey;

static void consider(candidate *worst, wn_rebuild rebuild, double drift) {
    if (!worst->rebuild.found || drift > worst->drift)
        *worst = (candidate){rebuild, drift};
}

static bool is_wrong(const wn_filter *filter, wn_filter_recipe recipe) {
    if (!filter)
        return recipe.bits_per_key > 0;
    return recipe.kind == WINNOW_FILTER_NONE || filter->recipe.kind != recipe.kind ||
           filter->recipe.prefix != recipe.prefix;
}

static void examine(const wn_budget *budget, const wn_version *version, wn_rebuild rebuild,
                    survey *found) {
    wn_table_ref ref = version->runs[rebuild.run].run->tables[rebuild.index];
    if (atomic_load(&ref.table->unreadable))
        return;
    double share = rebuild.recipe.bits_per_key;
    double excess = (ref.filter ? ref.filter->recipe.bits_per_key : 0) - share;
    bool wrong = is_wrong(ref.filter, rebuild.recipe);
    if (!wrong && fabs(excess) < NEGLIGIBLE_BITS)
        return;
    if (budget->cap != UINT64_MAX && (wrong || excess < 0) &&
        wn_filter_predict(ref.table, ref.filter, rebuild.recipe).bytes >
            wn_budget_room(budget, version, ref)) {
        found->short_of_room |= wrong || -excess > FAR_OFF_BITS;
        if (!wrong || !ref.filter)
            return;
        rebuild.recipe.bits_per_key = 0; /* it cannot be replaced yet, but it can go */
    }

    if (wrong)
        consider(&found->wrong, rebuild, share);
    /* A uniform share is kept exactly, unless a cap makes it move with every flush. */
    bool exact = budget->allocation == WN_UNIFORM && share >= budget->average.bits_per_key;
    if (exact || fabs(excess) > fmax(FAR_OFF_BITS, FAR_OFF_SHARE * share))
        consider(&found->far_off, rebuild, fabs(excess));
    consider(excess > 0 ? &found->too_large : &found->too_small, rebuild, fabs(excess));
}

winnow_status wn_budget_pick_rebuild(const wn_budget *budget, const wn_version *version,
                                     wn_rebuild *rebuild) {
    double *shares;
    winnow_status status = wn_budget_shares(budget, version, &shares);
    if (status)
        return status;
    survey found = {0};
    for (size_t r = 0, table = 0; r < version->count; r++) {
        for (size_t i = 0; i < version->runs[r].run->count; i++) {
            wn_rebuild option = {.found = true, .run = r, .index = i, .recipe = budget->average};
            option.recipe.bits_per_key = shares[table++];
            examine(budget, version, option, &found);
        }
    }
    free(shares);

    double memory = (double)version->totals.filter_bytes;
    double aim = (double)wn_budget_bytes(budget, version->totals.keys);
    bool over = memory > aim * (1 + TOTAL_TOLERANCE) || found.short_of_room;
    *rebuild = found.wrong.rebuild;
    rebuild->urgent = rebuild->found;
    if (!rebuild->found)
        *rebuild = found.far_off.rebuild;
    if (!rebuild->found && over)
        *rebuild = found.too_large.rebuild;
    if (!rebuild->found && memory < aim * (1 - TOTAL_TOLERANCE))
        *rebuild = found.too_small.rebuild;
    return WINNOW_OK;
}
