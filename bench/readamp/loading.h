/* Writes a plan's keys to a tree, from one moment to the next. */
#ifndef WINNOW_BENCH_READAMP_LOADING_H
#define WINNOW_BENCH_READAMP_LOADING_H

#include "readamp/tree.h"

typedef struct {
    const plan *made;
    tree *under_test;
    uint64_t flushes;          /* of the whole load */
    uint64_t written, flushed; /* keys and flushes, so far */
    double live_bytes;
    bool *loaded; /* by index; free() it */
} loading;

loading loading_begin(const plan *made, tree *under_test, uint64_t flushes);

/* Writes the keys of one flush. Once the moment is reached, it settles the tree instead, and
 * returns false. */
bool loading_step(loading *load, size_t moment);

#endif
