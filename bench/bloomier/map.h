/* A Bloomier map from each key of a tree to the sorted run that holds it. */
#ifndef WINNOW_BENCH_BLOOMIER_MAP_H
#define WINNOW_BENCH_BLOOMIER_MAP_H

#include "readamp/keys.h"

#include <winnow/filter.h>

typedef struct {
    uint64_t *hashes, *runs; /* of each stored key */
    size_t count;
    json_t *tables; /* winnow_tables' rows */
    unsigned run_bits;
    winnow_filter *filter; /* NULL until it is built */
} run_map;

/* Asks the engine where each key is. Dies on failure. */
run_map run_map_init(winnow_db *db, const key_set *keys);
void run_map_deinit(run_map *map);

/* Replaces the filter with one of this size. False if that cannot hold the run numbers. */
bool run_map_build(run_map *map, uint64_t bytes);

/* Whether a get of an absent key would read a block: the map names a run, and one of the run's
 * tables spans the key. */
bool run_map_wastes_read(const run_map *map, winnow_slice absent_key);

/* How many stored keys the map sends to another run than their own, or to none. */
uint64_t run_map_misdirected(const run_map *map);

#endif
