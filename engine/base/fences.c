#include "base/fences.h"

enum {
    HEAD_BYTES = 7,
    HAS_TAIL = HEAD_BYTES + 1 /* as a head's last byte */
};

/* These two are for a key that starts with the shared prefix. */
static uint64_t head_of(const wn_fences *fences, winnow_slice key) {
    return (wn_abbreviate_key(fences->order, key, fences->skip) & ~(uint64_t)UINT8_MAX) |
           wn_min(key.size - fences->skip, HAS_TAIL);
}

static winnow_slice tail_of(const wn_fences *fences, winnow_slice key) {
    if (!wn_is_bytewise(fences->order))
        return key;
    size_t start = fences->skip + HEAD_BYTES;
    return key.size > start ? wn_slice(wn_bytes(key) + start, key.size - start) : wn_slice("", 0);
}

static winnow_slice stored_tail(const wn_fences *fences, size_t index) {
    size_t start = wn_integers_get(&fences->tails, index);
    return wn_slice(fences->bytes + fences->skip + start,
                    wn_integers_get(&fences->tails, index + 1) - start);
}

winnow_status wn_fences_init(wn_fences *fences, const wn_order *order, const winnow_slice *keys,
                             size_t count) {
    *fences = (wn_fences){.order = order, .count = count};
    bool has_heads = count > 0 && wn_is_bytewise(order);
    winnow_slice prefix = has_heads ? keys[0] : wn_slice("", 0);
    for (size_t i = 1; i < count; i++) /* all of them, since a damaged index may be out of order */
        prefix.size = wn_common_prefix(prefix, keys[i]);
    fences->skip = prefix.size;
    size_t tail_bytes = 0;
    for (size_t i = 0; i < count; i++)
        tail_bytes += tail_of(fences, keys[i]).size;

    fences->bytes = malloc(wn_max(prefix.size + tail_bytes, 1));
    fences->heads = has_heads ? malloc(count * sizeof *fences->heads) : NULL;
    if (!fences->bytes || (has_heads && !fences->heads))
        return wn_no_memory();
    winnow_status status = wn_integers_init(&fences->tails, count + 1, tail_bytes);
    if (status)
        return status;
    uint8_t *tails = wn_store_bytes(fences->bytes, prefix);
    uint8_t *end = tails;
    for (size_t i = 0; i < count; i++) {
        if (has_heads)
            fences->heads[i] = head_of(fences, keys[i]);
        end = wn_store_bytes(end, tail_of(fences, keys[i]));
        wn_integers_set(&fences->tails, i + 1, (size_t)(end - tails));
    }
    return WINNOW_OK;
}

void wn_fences_deinit(wn_fences *fences) {
    free(fences->bytes);
    free(fences->heads);
    wn_integers_deinit(&fences->tails);
    *fences = (wn_fences){0};
}

/* Branch-free, since each comparison is a coin toss that no predictor can learn. The mask keeps
 * the compiler from making a branch after all. */
static size_t count_smaller(const uint64_t *heads, size_t count, uint64_t wanted) {
    const uint64_t *low = heads;
    while (count > 1) {
        size_t half = count / 2;
        __builtin_prefetch(&low[half / 2]);
        __builtin_prefetch(&low[half + half / 2]);
        low += half & -(size_t)(low[half - 1] < wanted);
        count -= half;
    }
    return (size_t)(low - heads) + (*low < wanted);
}

/* Searches from `low` on, among the fences that have the key's head. */
static size_t find_by_tail(const wn_fences *fences, size_t low, winnow_slice key) {
    const uint64_t *heads = fences->heads;
    winnow_slice tail = tail_of(fences, key);
    for (size_t first = low, high = fences->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if ((!heads || heads[middle] == heads[first]) &&
            wn_compare(fences->order, stored_tail(fences, middle), tail) < 0)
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
    if (!fences->heads)
        return find_by_tail(fences, 0, key);
    int side = fences->skip > 0 ? compare_with_prefix(fences, key) : 0;
    if (side != 0)
        return side < 0 ? 0 : fences->count;
    uint64_t head = head_of(fences, key);
    size_t low = count_smaller(fences->heads, fences->count, head);
    bool tied = low < fences->count && fences->heads[low] == head && (uint8_t)head == HAS_TAIL;
    return tied ? find_by_tail(fences, low, key) : low;
}

bool wn_fence_equals(const wn_fences *fences, size_t index, winnow_slice key) {
    if (fences->heads &&
        (compare_with_prefix(fences, key) != 0 || fences->heads[index] != head_of(fences, key)))
        return false;
    return wn_compare(fences->order, stored_tail(fences, index), tail_of(fences, key)) == 0;
}

static size_t head_size(const wn_fences *fences, size_t index) {
    return fences->heads ? wn_min((uint8_t)fences->heads[index], HEAD_BYTES) : 0;
}

size_t wn_fence_size(const wn_fences *fences, size_t index) {
    return fences->skip + head_size(fences, index) + stored_tail(fences, index).size;
}

winnow_slice wn_fence_copy(const wn_fences *fences, size_t index, uint8_t *room) {
    uint64_t head = fences->heads ? htobe64(fences->heads[index]) : 0;
    uint8_t *end = wn_store_bytes(room, wn_slice(fences->bytes, fences->skip));
    end = wn_store_bytes(end, wn_slice(&head, head_size(fences, index)));
    end = wn_store_bytes(end, stored_tail(fences, index));
    return wn_slice(room, (size_t)(end - room));
}

size_t wn_fences_memory(const wn_fences *fences) {
    return fences->skip + wn_integers_get(&fences->tails, fences->count) +
           wn_integers_memory(&fences->tails, fences->count + 1) +
           (fences->heads ? fences->count * sizeof *fences->heads : 0);
}
