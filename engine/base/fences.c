#include "base/fences.h"

enum {
    ABBREVIATED_BYTES = 7,
    HAS_SUFFIX = ABBREVIATED_BYTES + 1 /* as an abbreviation's last byte */
};

/* These two are for a key that starts with the shared prefix. */
static uint64_t abbreviate(const wn_fences *fences, winnow_slice key) {
    return (wn_abbreviate_key(fences->order, key, fences->skip) & ~(uint64_t)UINT8_MAX) |
           wn_min(key.size - fences->skip, HAS_SUFFIX);
}

static winnow_slice suffix_of(const wn_fences *fences, winnow_slice key) {
    if (!wn_is_bytewise(fences->order))
        return key;
    size_t start = fences->skip + ABBREVIATED_BYTES;
    return key.size > start ? wn_slice(wn_bytes(key) + start, key.size - start) : wn_slice("", 0);
}

static winnow_slice stored_suffix(const wn_fences *fences, size_t index) {
    size_t start = wn_integers_get(&fences->suffixes, index);
    return wn_slice(fences->bytes + fences->skip + start,
                    wn_integers_get(&fences->suffixes, index + 1) - start);
}

winnow_status wn_fences_init(wn_fences *fences, const wn_order *order, const winnow_slice *keys,
                             size_t count) {
    *fences = (wn_fences){.order = order, .count = count};
    bool abbreviated = count > 0 && wn_is_bytewise(order);
    winnow_slice prefix = abbreviated ? keys[0] : wn_slice("", 0);
    for (size_t i = 1; i < count; i++) /* all of them, since a damaged index may be out of order */
        prefix.size = wn_common_prefix(prefix, keys[i]);
    fences->skip = prefix.size;
    size_t suffix_bytes = 0;
    for (size_t i = 0; i < count; i++)
        suffix_bytes += suffix_of(fences, keys[i]).size;

    fences->bytes = malloc(wn_max(prefix.size + suffix_bytes, 1));
    fences->abbreviations = abbreviated ? malloc(count * sizeof *fences->abbreviations) : NULL;
    if (!fences->bytes || (abbreviated && !fences->abbreviations))
        return wn_no_memory();
    winnow_status status = wn_integers_init(&fences->suffixes, count + 1, suffix_bytes);
    if (status)
        return status;
    uint8_t *suffixes = wn_store_bytes(fences->bytes, prefix);
    uint8_t *end = suffixes;
    for (size_t i = 0; i < count; i++) {
        if (abbreviated)
            fences->abbreviations[i] = abbreviate(fences, keys[i]);
        end = wn_store_bytes(end, suffix_of(fences, keys[i]));
        wn_integers_set(&fences->suffixes, i + 1, (size_t)(end - suffixes));
    }
    return WINNOW_OK;
}

void wn_fences_deinit(wn_fences *fences) {
    free(fences->bytes);
    free(fences->abbreviations);
    wn_integers_deinit(&fences->suffixes);
    *fences = (wn_fences){0};
}

/* Branch-free, since each comparison is a coin toss that no predictor can learn. The mask keeps
 * the compiler from making a branch after all. */
static size_t count_smaller(const uint64_t *abbreviations, size_t count, uint64_t wanted) {
    const uint64_t *low = abbreviations;
    while (count > 1) {
        size_t half = count / 2;
        __builtin_prefetch(&low[half / 2]);
        __builtin_prefetch(&low[half + half / 2]);
        low += half & -(size_t)(low[half - 1] < wanted);
        count -= half;
    }
    return (size_t)(low - abbreviations) + (*low < wanted);
}

/* Searches from `low` on, among the fences that have the key's abbreviation. */
static size_t find_by_suffix(const wn_fences *fences, size_t low, winnow_slice key) {
    const uint64_t *abbreviations = fences->abbreviations;
    winnow_slice suffix = suffix_of(fences, key);
    for (size_t first = low, high = fences->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if ((!abbreviations || abbreviations[middle] == abbreviations[first]) &&
            wn_compare(fences->order, stored_suffix(fences, middle), suffix) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int compare_with_prefix(const wn_fences *fences, winnow_slice key) {
    return wn_compare_bytes(wn_slice(key.data, wn_min(key.size, fences->skip)),
                            wn_slice(fences->bytes, fences->skip));
}

size_t wn_fences_find(const wn_fences *fences, winnow_slice key) {
    if (!fences->abbreviations)
        return find_by_suffix(fences, 0, key);
    int side = fences->skip > 0 ? compare_with_prefix(fences, key) : 0;
    if (side != 0)
        return side < 0 ? 0 : fences->count;
    uint64_t abbreviation = abbreviate(fences, key);
    size_t low = count_smaller(fences->abbreviations, fences->count, abbreviation);
    bool tied = low < fences->count && fences->abbreviations[low] == abbreviation &&
                (uint8_t)abbreviation == HAS_SUFFIX;
    return tied ? find_by_suffix(fences, low, key) : low;
}

bool wn_fence_equals(const wn_fences *fences, size_t index, winnow_slice key) {
    if (fences->abbreviations && (compare_with_prefix(fences, key) != 0 ||
                                  fences->abbreviations[index] != abbreviate(fences, key)))
        return false;
    return wn_compare(fences->order, stored_suffix(fences, index), suffix_of(fences, key)) == 0;
}

static size_t abbreviation_size(const wn_fences *fences, size_t index) {
    return fences->abbreviations ? wn_min((uint8_t)fences->abbreviations[index], ABBREVIATED_BYTES)
                                 : 0;
}

size_t wn_fence_size(const wn_fences *fences, size_t index) {
    return fences->skip + abbreviation_size(fences, index) + stored_suffix(fences, index).size;
}

winnow_slice wn_fence_copy(const wn_fences *fences, size_t index, uint8_t *room) {
    uint64_t abbreviation = fences->abbreviations ? htobe64(fences->abbreviations[index]) : 0;
    uint8_t *end = wn_store_bytes(room, wn_slice(fences->bytes, fences->skip));
    end = wn_store_bytes(end, wn_slice(&abbreviation, abbreviation_size(fences, index)));
    end = wn_store_bytes(end, stored_suffix(fences, index));
    return wn_slice(room, (size_t)(end - room));
}

size_t wn_fences_memory(const wn_fences *fences) {
    return fences->skip + wn_integers_get(&fences->suffixes, fences->count) +
           wn_integers_memory(&fences->suffixes, fences->count + 1) +
           (fences->abbreviations ? fences->count * sizeof *fences->abbreviations : 0);
}
