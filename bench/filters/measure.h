/* Builds filters, measures them, and adds the figures to rows. Each of these dies on a false
 * negative. */
#ifndef WINNOW_BENCH_FILTERS_MEASURE_H
#define WINNOW_BENCH_FILTERS_MEASURE_H

#include "filters/keys.h"

#include <jansson.h>
#include <stdbool.h>
#include <winnow/filter.h>

typedef struct {
    key_sequence keys;
    const uint64_t *stored; /* the hashes of the sequence's first `count` keys */
    size_t count;           /* every later key is absent */
    uint64_t lookups;       /* the fewest absent keys to probe */
    bool timed;
} trial;

/* One row for each spec. The filters are all kept, and then timed in turns. */
void measure_built(const trial *test, const winnow_filter_spec *specs, json_t *const *rows,
                   size_t count);

/* Starts from an empty filter, and adds keys until they are all in or it refuses one. Untimed. */
void measure_filled(const trial *test, const winnow_filter_spec *spec, json_t *row);

/* The sorted array, in place of a filter. */
void measure_exact(const trial *test, json_t *row);

#endif
