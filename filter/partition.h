/* Sorting hashes for a build: wholly, or into parts so that it works on one stretch of memory at a
 * time. */
#ifndef WINNOW_FILTER_PARTITION_H
#define WINNOW_FILTER_PARTITION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Kinds that are built this way number their cells in 32 bits. */
#define PARTITION_MAX_KEYS ((uint64_t)1 << 31)

typedef struct {
    uint64_t *hashes; /* each is rehash(hash, seed), and lies in part scale(that, parts) */
    uint64_t *values; /* in the same order; NULL if none were given */
    size_t *starts;   /* part i is [starts[i], starts[i + 1]) */
} partition;

/* `values` may be NULL. False when out of memory. Deinit it either way. */
bool winnow_partition_init(partition *sorted, const uint64_t *hashes, const uint64_t *values,
                           size_t count, unsigned seed, uint64_t parts);
void winnow_partition_deinit(partition *sorted);

void winnow_sort(uint64_t *hashes, size_t count);

/* Also drops repeats, and returns how many hashes are left. */
size_t winnow_sort_distinct(uint64_t *hashes, size_t count);

#endif
