/* Slices, growing buffers, reference counts and small arithmetic. */
#ifndef WINNOW_BASE_BYTES_H
#define WINNOW_BASE_BYTES_H

#include "base/status.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

enum {
    WN_CACHE_LINE = 64
};

#define WN_KIB ((uint64_t)1 << 10)
#define WN_MIB ((uint64_t)1 << 20)
#define WN_GIB ((uint64_t)1 << 30)

static inline uint64_t wn_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t wn_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* memcpy, but an empty source may be NULL. */
static inline void wn_copy(void *to, const void *from, size_t size) {
    if (size > 0)
        memcpy(to, from, size);
}

static inline winnow_slice wn_slice(const void *data, size_t size) {
    return (winnow_slice){data, size};
}

static inline const uint8_t *wn_bytes(winnow_slice slice) {
    return slice.data;
}

static inline bool wn_same_bytes(winnow_slice a, winnow_slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

size_t wn_common_prefix(winnow_slice a, winnow_slice b);

static inline winnow_slice wn_buffer_slice(const winnow_buffer *buffer) {
    return wn_slice(buffer->data, buffer->size);
}

WN_MUST_USE winnow_status wn_buffer_grow(winnow_buffer *buffer, size_t capacity);

/* Keeps the contents. Afterwards `data` is never NULL. */
WN_MUST_USE static inline winnow_status wn_buffer_reserve(winnow_buffer *buffer, size_t capacity) {
    return buffer->data && capacity <= buffer->capacity ? WINNOW_OK
                                                        : wn_buffer_grow(buffer, capacity);
}

/* `bytes` may lie in the buffer itself. */
WN_MUST_USE static inline winnow_status wn_buffer_assign(winnow_buffer *buffer,
                                                         winnow_slice bytes) {
    winnow_status status = wn_buffer_reserve(buffer, bytes.size);
    if (status)
        return status;
    if (bytes.size >= 8 && bytes.size <= 16) {
        /* Most keys: two overlapping words cost less than a call. */
        uint64_t head;
        uint64_t tail;
        memcpy(&head, bytes.data, 8);
        memcpy(&tail, wn_bytes(bytes) + bytes.size - 8, 8);
        memcpy(buffer->data, &head, 8);
        memcpy((uint8_t *)buffer->data + bytes.size - 8, &tail, 8);
    } else if (bytes.size > 0) {
        memmove(buffer->data, bytes.data, bytes.size);
    }
    buffer->size = bytes.size;
    return WINNOW_OK;
}

WN_MUST_USE winnow_status wn_buffer_append(winnow_buffer *buffer, const void *data, size_t size);

/* Frees a long-lived scratch buffer that one large value has blown up. */
static inline void wn_buffer_trim(winnow_buffer *buffer) {
    if (buffer->capacity > 256 * WN_KIB)
        winnow_buffer_free(buffer);
}

/* Has the processor start to fetch the bytes into its cache. */
static inline void wn_prefetch_bytes(const void *start, size_t size) {
#pragma GCC unroll 4
    for (size_t at = 0; at < size; at += WN_CACHE_LINE)
        __builtin_prefetch((const uint8_t *)start + at);
}

/* Zeroed memory that starts on a cache line; free() releases it. NULL when out of memory. */
void *wn_alloc_lines(size_t size);

/* The count behind every retain/release pair. */

typedef atomic_size_t wn_refs;

static inline void wn_refs_retain(wn_refs *refs) {
    atomic_fetch_add_explicit(refs, 1, memory_order_relaxed);
}

/* True when the caller held the last reference, and must free the object. */
static inline bool wn_refs_release(wn_refs *refs) {
    return atomic_fetch_sub_explicit(refs, 1, memory_order_acq_rel) == 1;
}

/* Whether the caller's reference is the only one, so that it may change the object. */
static inline bool wn_refs_is_last(wn_refs *refs) {
    return atomic_load_explicit(refs, memory_order_acquire) == 1;
}

/* Orders uint64_t, for qsort and bsearch. */
int wn_compare_numbers(const void *left, const void *right);

#endif
