/* Makes filters. A build that does not fit is tried with other seeds, then without repeated
 * hashes, and at last as a classic filter. */
#include "sizing.h"

#include <stdlib.h>

enum {
    /* Bad luck is likelier than repeats, and a second seed is cheaper than a sort. */
    SEEDS_WITH_REPEATS = 3,
    SEEDS_WITHOUT_REPEATS = 20
};

/* Tries the plan's next seeds. WINNOW_FILTER_FULL if none works. */
static winnow_filter_status try_seeds(filter_plan *plan, unsigned seeds, const uint64_t *hashes,
                                      size_t count, winnow_filter **filter) {
    winnow_filter_status status = WINNOW_FILTER_FULL;
    for (; seeds > 0 && status == WINNOW_FILTER_FULL; seeds--, plan->shape.seed++) {
        winnow_filter *built = winnow_handle_new(plan->kind, &plan->shape);
        status = built != NULL ? plan->kind->build(built, hashes, count) : WINNOW_FILTER_NO_MEMORY;
        if (status == WINNOW_FILTER_OK) {
            winnow_handle_note_rate(built);
            *filter = built;
        } else {
            winnow_filter_free(built);
        }
    }
    return status;
}

static int compare_hashes(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* Returns how many are left. */
static size_t drop_repeats(uint64_t *hashes, size_t count) {
    qsort(hashes, count, sizeof *hashes, compare_hashes);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || hashes[i] != hashes[kept - 1]) {
            hashes[kept++] = hashes[i];
        }
    }
    return kept;
}

static winnow_filter_status try_harder(filter_plan *plan, const uint64_t *hashes, size_t count,
                                       winnow_filter **filter) {
    uint64_t *distinct = malloc(count * sizeof *distinct);
    if (distinct == NULL) {
        return WINNOW_FILTER_NO_MEMORY;
    }
    memcpy(distinct, hashes, count * sizeof *distinct);
    count = drop_repeats(distinct, count);
    winnow_filter_status status = try_seeds(plan, SEEDS_WITHOUT_REPEATS, distinct, count, filter);
    if (status == WINNOW_FILTER_FULL) {
        filter_plan fallback = winnow_plan_fallback(plan);
        status = try_seeds(&fallback, 1, distinct, count, filter);
    }
    free(distinct);
    return status;
}

winnow_filter_status winnow_filter_build(const winnow_filter_spec *spec, const uint64_t *hashes,
                                         size_t count, winnow_filter **filter) {
    if (filter == NULL) {
        return WINNOW_FILTER_INVALID;
    }
    *filter = NULL;
    filter_plan plan;
    winnow_filter_status status = hashes != NULL || count == 0
                                      ? winnow_plan_filter(spec, count, &plan)
                                      : WINNOW_FILTER_INVALID;
    if (status != WINNOW_FILTER_OK) {
        return status;
    }
    status = try_seeds(&plan, SEEDS_WITH_REPEATS, hashes, count, filter);
    return status == WINNOW_FILTER_FULL && count > 0 ? try_harder(&plan, hashes, count, filter)
                                                     : status;
}

winnow_filter_status winnow_filter_new(const winnow_filter_spec *spec, winnow_filter **filter) {
    if (filter == NULL) {
        return WINNOW_FILTER_INVALID;
    }
    *filter = NULL;
    filter_plan plan;
    winnow_filter_status status = winnow_plan_filter(spec, 0, &plan);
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
