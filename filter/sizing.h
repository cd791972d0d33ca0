/* From what the caller asks for to a kind and a shape. */
#ifndef WINNOW_FILTER_SIZING_H
#define WINNOW_FILTER_SIZING_H

#include "kind.h"

typedef struct {
    const filter_kind *kind;
    filter_shape shape;
    uint64_t keys; /* that it is sized for */
} filter_plan;

/* Checks the spec, and plans a filter that will be built of `count` hashes. Where the kind cannot
 * hold them, or yields to a better rate, the plan is the fallback. */
winnow_filter_status winnow_plan_filter(const winnow_filter_spec *spec, uint64_t count,
                                        filter_plan *plan);

/* A classic filter of the same bytes, which holds any hashes at all. */
filter_plan winnow_plan_fallback(const filter_plan *plan);

#endif
