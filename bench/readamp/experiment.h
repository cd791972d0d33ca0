/* All the measurements on one tree. */
#ifndef WINNOW_BENCH_READAMP_EXPERIMENT_H
#define WINNOW_BENCH_READAMP_EXPERIMENT_H

#include "readamp/tree.h"

typedef struct {
    const plan *made;
    tree *under_test;
    uint64_t flushes;             /* of the load; a user's database gets no load */
    const filter_choice *filters; /* each is compared with none */
    size_t filter_count;
    const char *keep; /* where to leave a copy of the tree, or NULL */
} experiment;

/* Loads the tree, measures it at each moment, and closes it. Appends to the result's "trees",
 * "levels", "moments" and "rows", and may replace its "tables" and "tables_row". */
void experiment_run(const experiment *setup, json_t *result);

#endif
