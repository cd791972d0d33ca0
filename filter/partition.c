/* A counting sort of hashes by their high bits, and a full sort. */
#include "partition.h"

#include "bits.h"

#include <stdlib.h>

bool winnow_partition_init(partition *sorted, const uint64_t *hashes, const uint64_t *values,
                           size_t count, unsigned seed, uint64_t parts) {
    sorted->hashes = malloc((count + 1) * sizeof *sorted->hashes);
    sorted->values = values != NULL ? malloc((count + 1) * sizeof *sorted->values) : NULL;
    sorted->starts = calloc(parts + 1, sizeof *sorted->starts);
    if (sorted->hashes == NULL || sorted->starts == NULL ||
        (values != NULL && sorted->values == NULL)) {
        return false;
    }
    /* Each entry is first its part's size, then its end, and is counted down to its start. */
    for (size_t i = 0; i < count; i++) {
        sorted->starts[scale(rehash(hashes[i], seed), parts)]++;
    }
    for (uint64_t part = 1; part <= parts; part++) {
        sorted->starts[part] += sorted->starts[part - 1];
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = rehash(hashes[i], seed);
        size_t at = --sorted->starts[scale(hash, parts)];
        sorted->hashes[at] = hash;
        if (values != NULL) {
            sorted->values[at] = values[i];
        }
    }
    return true;
}

void winnow_partition_deinit(partition *sorted) {
    free(sorted->hashes);
    free(sorted->values);
    free(sorted->starts);
}

static int compare_hashes(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

void winnow_sort(uint64_t *hashes, size_t count) {
    qsort(hashes, count, sizeof *hashes, compare_hashes);
}

size_t winnow_sort_distinct(uint64_t *hashes, size_t count) {
    winnow_sort(hashes, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || hashes[i] != hashes[kept - 1]) {
            hashes[kept++] = hashes[i];
        }
    }
    return kept;
}
