/* Makes filters. A build that does not fit is tried with other seeds, then without repeated
 * hashes, and at last as a classic filter. */
#include "partition.h"
#include "sizing.h"

#include <stdlib.h>

enum {
    /* Bad luck is likelier than repeats, and a second seed is cheaper than a sort. */
    SEEDS_WITH_REPEATS = 3,
    SEEDS_WITHOUT_REPEATS = 20
};

/* Tries the plan's next seeds. WINNOW_FILTER_FULL if none works. `values` is NULL for a set. */
static winnow_filter_status try_seeds(filter_plan *plan, unsigned seeds, const uint64_t *hashes,
                                      const uint64_t *values, size_t count,
                                      winnow_filter **filter) {
    winnow_filter_status status = WINNOW_FILTER_FULL;
    for (; seeds > 0 && status == WINNOW_FILTER_FULL; seeds--, plan->shape.seed++) {
        winnow_filter *built = winnow_handle_new(plan->kind, &plan->shape);
        if (built == NULL) {
            return WINNOW_FILTER_NO_MEMORY;
        }
        status = values != NULL ? plan->kind->build_map(built, hashes, values, count)
                                : plan->kind->build(built, hashes, count);
        if (status == WINNOW_FILTER_OK) {
            winnow_handle_note_rate(built);
            *filter = built;
        } else {
            winnow_filter_free(built);
        }
    }
    return status;
}

static winnow_filter_status try_harder(filter_plan *plan, const uint64_t *hashes, size_t count,
                                       winnow_filter **filter) {
    uint64_t *distinct = malloc(count * sizeof *distinct);
    if (distinct == NULL) {
        return WINNOW_FILTER_NO_MEMORY;
    }
    memcpy(distinct, hashes, count * sizeof *distinct);
    count = winnow_sort_distinct(distinct, count);
    winnow_filter_status status =
        try_seeds(plan, SEEDS_WITHOUT_REPEATS, distinct, NULL, count, filter);
    if (status == WINNOW_FILTER_FULL) {
        filter_plan fallback = winnow_plan_fallback(plan);
        status = try_seeds(&fallback, 1, distinct, NULL, count, filter);
    }
    free(distinct);
    return status;
}

/* How every call below begins. `given` is whether it has the arrays that `count` needs. */
static winnow_filter_status begin(const winnow_filter_spec *spec, bool given, size_t count,
                                  filter_plan *plan, winnow_filter **filter) {
    if (filter == NULL) {
        return WINNOW_FILTER_INVALID;
    }
    *filter = NULL;
    return given || count == 0 ? winnow_plan_filter(spec, count, plan) : WINNOW_FILTER_INVALID;
}

winnow_filter_status winnow_filter_build(const winnow_filter_spec *spec, const uint64_t *hashes,
                                         size_t count, winnow_filter **filter) {
    filter_plan plan;
    winnow_filter_status status = begin(spec, hashes != NULL, count, &plan, filter);
    if (status != WINNOW_FILTER_OK) {
        return status;
    }
    status = try_seeds(&plan, SEEDS_WITH_REPEATS, hashes, NULL, count, filter);
    return status == WINNOW_FILTER_FULL && count > 0 ? try_harder(&plan, hashes, count, filter)
                                                     : status;
}

winnow_filter_status winnow_filter_build_map(const winnow_filter_spec *spec, const uint64_t *hashes,
                                             const uint64_t *values, size_t count,
                                             winnow_filter **filter) {
    filter_plan plan;
    winnow_filter_status status =
        begin(spec, hashes != NULL && values != NULL, count, &plan, filter);
    if (status != WINNOW_FILTER_OK) {
        return status;
    }
    if (winnow_kind_find(spec->kind)->build_map == NULL) {
        return WINNOW_FILTER_UNSUPPORTED;
    }
    if (plan.kind->id != spec->kind) {
        return WINNOW_FILTER_INVALID;
    }
    /* Repeats do these kinds no harm. When every seed fails, some hash has two values. */
    status = try_seeds(&plan, SEEDS_WITHOUT_REPEATS, hashes, values, count, filter);
    return status == WINNOW_FILTER_FULL ? WINNOW_FILTER_INVALID : status;
}

winnow_filter_status winnow_filter_new(const winnow_filter_spec *spec, winnow_filter **filter) {
    filter_plan plan;
    winnow_filter_status status = begin(spec, false, 0, &plan, filter);
    if (status != WINNOW_FILTER_OK) {
        return status;
    }
    if (winnow_kind_find(spec->kind)->add == NULL) {
        return WINNOW_FILTER_UNSUPPORTED;
    }
    if (plan.kind->id != spec->kind) {
        return WINNOW_FILTER_INVALID;
    }
    *filter = winnow_handle_new(plan.kind, &plan.shape);
    return *filter != NULL ? WINNOW_FILTER_OK : WINNOW_FILTER_NO_MEMORY;
}
