/* A counting sort of hashes by their high bits. */
#include "partition.h"

#include "bits.h"

#include <stdlib.h>

bool winnow_partition_init(partition *sorted, const uint64_t *hashes, size_t count, unsigned seed,
                           uint64_t parts) {
    sorted->hashes = malloc((count + 1) * sizeof *sorted->hashes);
    sorted->starts = calloc(parts + 1, sizeof *sorted->starts);
    if (sorted->hashes == NULL || sorted->starts == NULL) {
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
        sorted->hashes[--sorted->starts[scale(hash, parts)]] = hash;
    }
    return true;
}

void winnow_partition_deinit(partition *sorted) {
    free(sorted->hashes);
    free(sorted->starts);
}
