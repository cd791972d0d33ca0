/* The count behind every retain/release pair. */
#ifndef WINNOW_BASE_REFS_H
#define WINNOW_BASE_REFS_H

#include <stdatomic.h>
#include <stdbool.h>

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

#endif
