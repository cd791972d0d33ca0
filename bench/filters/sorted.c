/* Radix sort and binary search without branches, so that the exact set is a fair rival. */
#include "filters/sorted.h"

#include "common/program.h"

#include <stdlib.h>

enum {
    SEARCHES_IN_STEP = 16
};

static void sort_by_byte(const uint64_t *from, uint64_t *to, size_t count, unsigned shift) {
    size_t starts[257] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i] >> shift & 255) + 1]++;
    for (size_t byte = 1; byte < 256; byte++)
        starts[byte] += starts[byte - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[from[i] >> shift & 255]++] = from[i];
}

void sorted_init(sorted_set *set, const uint64_t *hashes, size_t count) {
    *set = (sorted_set){must(malloc(count * sizeof *hashes)), count};
    uint64_t *spare = must(malloc(count * sizeof *hashes));
    for (unsigned shift = 0; shift < 64; shift += 16) {
        sort_by_byte(shift == 0 ? hashes : set->hashes, spare, count, shift);
        sort_by_byte(spare, set->hashes, count, shift + 8);
    }
    free(spare);
}

void sorted_deinit(sorted_set *set) {
    free(set->hashes);
}

static inline size_t search_in_step(const sorted_set *set, const uint64_t *hashes, size_t count) {
    size_t at[SEARCHES_IN_STEP];
    for (size_t i = 0; i < count; i++)
        at[i] = 0;
    for (size_t left = set->count; left > 1; left -= left / 2) {
        for (size_t i = 0; i < count; i++)
            at[i] += (size_t)(set->hashes[at[i] + left / 2] <= hashes[i]) * (left / 2);
    }
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += set->hashes[at[i]] == hashes[i];
    return found;
}

bool sorted_contains(const sorted_set *set, uint64_t hash) {
    return search_in_step(set, &hash, 1) == 1;
}

size_t sorted_contains_many(const sorted_set *set, const uint64_t *hashes, size_t count) {
    size_t found = 0;
    for (; count >= SEARCHES_IN_STEP; count -= SEARCHES_IN_STEP, hashes += SEARCHES_IN_STEP)
        found += search_in_step(set, hashes, SEARCHES_IN_STEP);
    return found + search_in_step(set, hashes, count);
}
