/* Loads the tree, and counts the work of keeping its filters, or a map, current. */
#ifndef WINNOW_BENCH_BLOOMIER_LOAD_H
#define WINNOW_BENCH_BLOOMIER_LOAD_H

#include "readamp/keys.h"

/* Creates a database in `dir` under the call's -o options, and writes the keys in `flushes` equal
 * parts. Leaves it settled and closed, and puts the counts in `upkeep`. Dies on failure. */
void load_tree(const invocation *call, const char *dir, const key_set *keys, uint64_t flushes,
               json_t *upkeep);

#endif
