/* A sorted list of keys, laid out for search: the last key of each block in a table, or of each
 * table in a run. No byte of a key is held twice:
 *
 *     shared prefix | abbreviation | suffix
 *
 * The prefix that all the keys share is held once. A key's abbreviation is its next seven bytes,
 * zero-padded, and then how many bytes follow the prefix, or 8 for more. Read as a number, it sorts
 * as the key does. So a search runs over a flat array of integers, and looks at a suffix only on a
 * tie. Seven bytes tell most blocks of a table apart, and then a fence takes just 8 bytes.
 *
 * Under a custom comparator the suffix is the whole key. */
#ifndef WINNOW_BASE_FENCES_H
#define WINNOW_BASE_FENCES_H

#include "base/integers.h"
#include "base/order.h"

typedef struct {
    const wn_order *order;
    size_t count;
    size_t skip;             /* the size of the shared prefix */
    uint8_t *bytes;          /* the prefix, then the suffixes */
    uint64_t *abbreviations; /* NULL under a custom comparator */
    wn_integers suffixes;    /* where each starts, after the prefix, and where the last one ends */
} wn_fences;

/* Copies the keys, which are in order. Deinit it even if this fails. */
WN_MUST_USE winnow_status wn_fences_init(wn_fences *fences, const wn_order *order,
                                         const winnow_slice *keys, size_t count);
void wn_fences_deinit(wn_fences *fences);

/* The index of the first fence that is at least `key`, or `count`. */
size_t wn_fences_find(const wn_fences *fences, winnow_slice key);

bool wn_fence_equals(const wn_fences *fences, size_t index, winnow_slice key);
size_t wn_fence_size(const wn_fences *fences, size_t index);

/* Puts a fence together in `room`, which holds at least wn_fence_size bytes. */
winnow_slice wn_fence_copy(const wn_fences *fences, size_t index, uint8_t *room);

size_t wn_fences_memory(const wn_fences *fences);

#endif
