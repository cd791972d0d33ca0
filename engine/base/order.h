/* The order of keys, and the hash that agrees with it. */
#ifndef WINNOW_BASE_ORDER_H
#define WINNOW_BASE_ORDER_H

#include "base/coding.h"
#include "base/hash.h"

enum {
    WN_MAX_COMPARATOR_NAME = 255
};

/* Zeroed, it is bytewise order. */
typedef struct {
    int (*compare)(void *context, winnow_slice a, winnow_slice b);
    uint64_t (*hash)(void *context, winnow_slice key);
    void *context;
    bool equal_keys_have_equal_bytes;
    char name[WN_MAX_COMPARATOR_NAME + 1];
} wn_order;

static inline bool wn_is_bytewise(const wn_order *order) {
    return !order->compare;
}

/* Eight bytes at a time and inline: most keys are too short to repay a call to memcmp. */
static inline int wn_compare_bytes(winnow_slice a, winnow_slice b) {
    size_t shared = wn_min(a.size, b.size);
    size_t at = 0;
    for (; at + 8 <= shared; at += 8) {
        uint64_t left = wn_load64(wn_bytes(a) + at);
        uint64_t right = wn_load64(wn_bytes(b) + at);
        if (left != right)
            return __builtin_bswap64(left) < __builtin_bswap64(right) ? -1 : 1;
    }
    for (; at < shared; at++) {
        if (wn_bytes(a)[at] != wn_bytes(b)[at])
            return wn_bytes(a)[at] - wn_bytes(b)[at];
    }
    return (a.size > b.size) - (a.size < b.size);
}

static inline int wn_compare(const wn_order *order, winnow_slice a, winnow_slice b) {
    return wn_is_bytewise(order) ? wn_compare_bytes(a, b) : order->compare(order->context, a, b);
}

/* The eight bytes after the first `skip`, zero-padded, as a number. Among keys that share those
 * `skip` bytes, a smaller number means a smaller key; equal numbers decide nothing. */
static inline uint64_t wn_abbreviate_key(const wn_order *order, winnow_slice key, size_t skip) {
    if (!wn_is_bytewise(order) || key.size <= skip)
        return 0;
    size_t left = key.size - skip;
    if (left >= 8)
        return __builtin_bswap64(wn_load64(wn_bytes(key) + skip));
    uint64_t last = 0;
    if (key.size >= 8) {
        last = __builtin_bswap64(wn_load64(wn_bytes(key) + key.size - 8));
    } else {
        for (size_t at = skip; at < key.size; at++)
            last = last << 8 | wn_bytes(key)[at];
    }
    return last << (64 - 8 * left);
}

/* Whether equal keys are sure to hash alike. If not, a filter could hide a key. */
static inline bool wn_can_hash(const wn_order *order) {
    return wn_is_bytewise(order) || order->hash || order->equal_keys_have_equal_bytes;
}

static inline uint64_t wn_hash_key(const wn_order *order, winnow_slice key) {
    if (!order->hash)
        return wn_hash(key);
    /* Filters need all 64 bits well mixed, which a user's hash need not give. */
    uint8_t bytes[8];
    wn_store64(bytes, order->hash(order->context, key));
    return wn_hash(wn_slice(bytes, sizeof bytes));
}

/* [from, to), where NULL is unbounded. */
typedef struct {
    const winnow_slice *from, *to;
} wn_bounds;

static inline bool wn_below(const wn_order *order, winnow_slice key, wn_bounds bounds) {
    return bounds.from && wn_compare(order, key, *bounds.from) < 0;
}

static inline bool wn_beyond(const wn_order *order, winnow_slice key, wn_bounds bounds) {
    return bounds.to && wn_compare(order, key, *bounds.to) >= 0;
}

#endif
