#include "base/fences.h"

#include <stdlib.h>

static size_t memory_for(size_t count, size_t key_bytes) {
    return count * sizeof(uint64_t) + (count + 1) * sizeof(size_t) + key_bytes;
}

static void lay_out(wn_fences *fences, uint64_t *memory, size_t count) {
    fences->abbreviations = memory;
    fences->starts = (size_t *)(memory + count);
    fences->keys = (uint8_t *)(fences->starts + count + 1);
}

winnow_status wn_fences_init(wn_fences *fences, const wn_order *order, size_t count,
                             size_t key_bytes) {
    *fences = (wn_fences){.order = order};
    uint64_t *memory = malloc(memory_for(count, key_bytes));
    if (!memory)
        return wn_no_memory();
    lay_out(fences, memory, count);
    fences->starts[0] = 0;
    return WINNOW_OK;
}

void wn_fences_add(wn_fences *fences, winnow_slice key) {
    size_t start = fences->starts[fences->count];
    wn_copy(fences->keys + start, key.data, key.size);
    fences->starts[++fences->count] = start + key.size;
}

/* What is stored of a fence: after wn_fences_finish, all but its first `skip` bytes. */
static winnow_slice stored(const wn_fences *fences, size_t index) {
    size_t start = fences->starts[index];
    return wn_slice(fences->keys + start, fences->starts[index + 1] - start);
}

/* The first key stays where it is, so the shared bytes remain at the start of `keys`. */
static void strip_shared_prefix(wn_fences *fences) {
    size_t skip = stored(fences, 0).size;
    for (size_t i = 1; i < fences->count; i++)
        skip = wn_common_prefix(wn_slice(fences->keys, skip), stored(fences, i));
    size_t end = skip;
    for (size_t i = 0; i < fences->count; i++) {
        winnow_slice key = stored(fences, i);
        memmove(fences->keys + end, wn_bytes(key) + skip, key.size - skip);
        fences->starts[i] = end;
        end += key.size - skip;
    }
    fences->starts[fences->count] = end;
    fences->skip = skip;
}

void wn_fences_finish(wn_fences *fences) {
    if (fences->count > 0 && wn_is_bytewise(fences->order))
        strip_shared_prefix(fences);
    for (size_t i = 0; i < fences->count; i++)
        fences->abbreviations[i] = wn_abbreviate_key(fences->order, stored(fences, i), 0);
    uint64_t *smaller = realloc(fences->abbreviations, wn_fences_memory(fences));
    if (smaller)
        lay_out(fences, smaller, fences->count);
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

/* For a key that starts with the shared bytes. */
static winnow_slice past_prefix(const wn_fences *fences, winnow_slice key) {
    return fences->skip > 0 ? wn_slice(wn_bytes(key) + fences->skip, key.size - fences->skip) : key;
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

    key = past_prefix(fences, key);
    size_t high = fences->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (fences->abbreviations[middle] == wanted &&
            wn_compare(fences->order, stored(fences, middle), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool wn_fence_equals(const wn_fences *fences, size_t index, winnow_slice key) {
    if (wn_common_prefix(key, wn_slice(fences->keys, fences->skip)) < fences->skip)
        return false;
    return wn_compare(fences->order, stored(fences, index), past_prefix(fences, key)) == 0;
}

size_t wn_fences_memory(const wn_fences *fences) {
    return memory_for(fences->count, fences->starts[fences->count]);
}
