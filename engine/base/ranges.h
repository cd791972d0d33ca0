/* Range deletes, as a step function from each key to the sequence number of the newest range
 * delete that covers it, or 0. An entry is deleted if it is older than that.
 *
 *     keys:            b       d       f
 *     sequences:   0   |   7   |   9   |   0        [b, e) at 7, then [d, f) at 9
 *
 * Only the newest delete is kept for a key, so overlapping deletes take no more room than their
 * outline. A snapshot holds on to the function as it was. Functions are immutable and counted,
 * and NULL is the one that deletes nothing.
 *
 * To make adding cheap, a function may lie on top of older ones, each over twice its size. */
#ifndef WINNOW_BASE_RANGES_H
#define WINNOW_BASE_RANGES_H

#include "base/order.h"
#include "base/refs.h"

typedef struct wn_ranges wn_ranges;
struct wn_ranges {
    wn_refs refs;
    wn_ranges *older;
    size_t memory; /* with the older layers */
    size_t key_bytes;
    size_t count; /* of keys; step i, from 0 to count, ends before keys[i] */
    winnow_slice *keys;
    uint64_t *sequences;
};

wn_ranges *wn_ranges_retain(wn_ranges *ranges);
void wn_ranges_release(wn_ranges *ranges);

/* Replaces *ranges by a function that also deletes `bounds` at `sequence`, the newest so far. */
WN_MUST_USE winnow_status wn_ranges_add(wn_ranges **ranges, const wn_order *order, wn_bounds bounds,
                                        uint64_t sequence);

/* Replaces *flat, a single layer, by a single layer that also has all the layers of `more`. */
WN_MUST_USE winnow_status wn_ranges_absorb(wn_ranges **flat, const wn_order *order,
                                           const wn_ranges *more);

/* The function's value at `key`. */
uint64_t wn_ranges_cover(const wn_ranges *ranges, const wn_order *order, winnow_slice key);

static inline size_t wn_ranges_memory(const wn_ranges *ranges) {
    return ranges ? ranges->memory : 0;
}

/* The rest is for single layers. */

size_t wn_ranges_step_at(const wn_ranges *flat, const wn_order *order, winnow_slice key);

static inline wn_bounds wn_ranges_step_bounds(const wn_ranges *flat, size_t step) {
    return (wn_bounds){step > 0 ? &flat->keys[step - 1] : NULL,
                       step < flat->count ? &flat->keys[step] : NULL};
}

/* How many steps delete something. */
size_t wn_ranges_deleting_steps(const wn_ranges *flat);

/* Replaces *flat by a function without the steps that are not `needed`, if there are any. */
typedef bool wn_step_test(const void *context, wn_bounds bounds, uint64_t sequence);
WN_MUST_USE winnow_status wn_ranges_prune(wn_ranges **flat, wn_step_test *needed,
                                          const void *context);

void wn_ranges_encode(const wn_ranges *flat, wn_encoder *encoder);

/* Bad bytes fail the decoder; the status reports only a lack of memory. */
WN_MUST_USE winnow_status wn_ranges_decode(wn_decoder *decoder, wn_ranges **flat);

#endif
