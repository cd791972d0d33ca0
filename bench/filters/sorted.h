/* The exact set that the filters are measured beside: a sorted array of the whole hashes. */
#ifndef WINNOW_BENCH_FILTERS_SORTED_H
#define WINNOW_BENCH_FILTERS_SORTED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t *hashes;
    size_t count;
} sorted_set;

/* Copies the hashes. count > 0. */
void sorted_init(sorted_set *set, const uint64_t *hashes, size_t count);
void sorted_deinit(sorted_set *set);

bool sorted_contains(const sorted_set *set, uint64_t hash);

/* How many of these hashes are in the set. Several searches go in step, so that their cache
 * misses overlap as a filter's do in a batch. */
size_t sorted_contains_many(const sorted_set *set, const uint64_t *hashes, size_t count);

#endif
