#include "base/fences.h"

#include <stdlib.h>

static size_t memory_for(size_t count, size_t key_bytes) {
    return count * sizeof(uint64_t) + (count + 1) * sizeof(size_t) + key_bytes;
}

winnow_status wn_fences_init(wn_fences *fences, const wn_order *order, size_t count,
                             size_t key_bytes) {
    *fences = (wn_fences){.order = order, .abbreviations = malloc(memory_for(count, key_bytes))};
    if (!fences->abbreviations)
        return wn_no_memory();
    fences->starts = (size_t *)(fences->abbreviations + count);
    fences->keys = (uint8_t *)(fences->starts + count + 1);
    fences->starts[0] = 0;
    return WINNOW_OK;
}

void wn_fences_add(wn_fences *fences, winnow_slice key) {
    size_t start = fences->starts[fences->count];
    wn_copy(fences->keys + start, key.data, key.size);
    fences->starts[++fences->count] = start + key.size;
}

void wn_fences_finish(wn_fences *fences) {
    if (fences->count > 0 && wn_is_bytewise(fences->order))
        fences->skip = wn_common_prefix(wn_fence(fences, 0), wn_fence(fences, fences->count - 1));
    for (size_t i = 0; i < fences->count; i++)
        fences->abbreviations[i] =
            wn_abbreviate_key(fences->order, wn_fence(fences, i), fences->skip);
}

void wn_fences_deinit(wn_fences *fences) {
    free(fences->abbreviations);
    *fences = (wn_fences){0};
}

/* Branch-free, since each comparison is a coin toss that no predictor can learn. */
static size_t count_smaller(const uint64_t *abbreviations, size_t count, uint64_t wanted) {
    size_t low = 0;
    while (count > 1) {
        size_t half = count / 2;
        __builtin_prefetch(&abbreviations[low + half / 2]);
        __builtin_prefetch(&abbreviations[low + half + half / 2]);
        low += abbreviations[low + half - 1] < wanted ? half : 0;
        count -= half;
    }
    return low + (abbreviations[low] < wanted);
}

size_t wn_fences_find(const wn_fences *fences, winnow_slice key) {
    if (fences->count == 0)
        return 0;
    int side = wn_compare_bytes(wn_slice(key.data, wn_min(key.size, fences->skip)),
                                wn_slice(fences->keys, fences->skip));
    if (side != 0)
        return side < 0 ? 0 : fences->count;

    uint64_t wanted = wn_abbreviate_key(fences->order, key, fences->skip);
    size_t low = count_smaller(fences->abbreviations, fences->count, wanted);
    if (low == fences->count || fences->abbreviations[low] != wanted)
        return low;

    size_t high = fences->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (fences->abbreviations[middle] == wanted &&
            wn_compare(fences->order, wn_fence(fences, middle), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t wn_fences_memory(const wn_fences *fences) {
    return memory_for(fences->count, fences->starts[fences->count]);
}
