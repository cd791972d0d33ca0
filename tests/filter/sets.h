/* What the filter tests share: sets of hashes, and calls that must succeed. */
#ifndef WINNOW_TESTS_FILTER_SETS_H
#define WINNOW_TESTS_FILTER_SETS_H

#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <winnow/filter.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Bounds for a Check loop over the kinds. */
enum {
    FIRST_KIND = WINNOW_FILTER_CLASSIC,
    END_OF_TABLE_KINDS = WINNOW_FILTER_RIBBON + 1,
    END_OF_KINDS = WINNOW_FILTER_BLOOMIER + 1
};

/* A suite of one case. */
Suite *suite_of_one_case(const char *name, TCase **tests);

/* Distinct hashes, unrelated to those of another `stream`. The caller frees them. */
uint64_t *random_hashes(size_t count, uint64_t stream);

winnow_filter *built(const winnow_filter_spec *spec, const uint64_t *hashes, size_t count);
winnow_filter *empty(const winnow_filter_spec *spec);
winnow_filter_prediction predicted(const winnow_filter_spec *spec);
void add_each(winnow_filter *filter, const uint64_t *hashes, size_t count);
void expect_all(const winnow_filter *filter, const uint64_t *hashes, size_t count);

/* The share of `probes` hashes, in no stream, that pass. */
double measured_rate(const winnow_filter *filter, size_t probes);

typedef struct {
    uint8_t *bytes; /* the caller frees them */
    size_t size;
} saved_filter;

saved_filter saved(const winnow_filter *filter);
bool same_bytes(const winnow_filter *one, const winnow_filter *other);

#endif
