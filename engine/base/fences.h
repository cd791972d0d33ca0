/* A sorted list of keys, laid out for search: the last key of each block in a table, or of each
 * table in a run. The search runs over a flat array of integers cut from the keys, and looks at
 * a whole key only on a tie. */
#ifndef WINNOW_BASE_FENCES_H
#define WINNOW_BASE_FENCES_H

#include "base/order.h"

typedef struct {
    const wn_order *order;
    size_t count;
    size_t skip; /* leading bytes that all the keys share; `keys` opens with them, once */
    uint64_t *abbreviations; /* wn_abbreviate_key of each key */
    size_t *starts;          /* where the rest of each key starts, and where the last one ends */
    uint8_t *keys;
} wn_fences;

/* Makes room for exactly `count` keys of `key_bytes` in all. Add them in order, then finish. */
WN_MUST_USE winnow_status wn_fences_init(wn_fences *fences, const wn_order *order, size_t count,
                                         size_t key_bytes);
void wn_fences_add(wn_fences *fences, winnow_slice key);
void wn_fences_finish(wn_fences *fences);
void wn_fences_deinit(wn_fences *fences);

/* The index of the first fence that is at least `key`, or `count`. */
size_t wn_fences_find(const wn_fences *fences, winnow_slice key);

bool wn_fence_equals(const wn_fences *fences, size_t index, winnow_slice key);

static inline size_t wn_fence_size(const wn_fences *fences, size_t index) {
    return fences->skip + fences->starts[index + 1] - fences->starts[index];
}

size_t wn_fences_memory(const wn_fences *fences);

#endif
