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
#ifndef WINNOW_BASE_RANGE_TOMBSTONES_H
#define WINNOW_BASE_RANGE_TOMBSTONES_H

#include "base/bytes.h"
#include "base/order.h"

typedef struct wn_range_tombstones wn_range_tombstones;
struct wn_range_tombstones {
    wn_refs refs;
    wn_range_tombstones *older;
    size_t memory; /* with the older layers */
    size_t key_bytes;
    size_t count; /* of keys; step i, from 0 to count, ends before keys[i] */
    winnow_slice *keys;
    uint64_t *sequences;
};

wn_range_tombstones *wn_range_tombstones_retain(wn_range_tombstones *range_tombstones);
void wn_range_tombstones_release(wn_range_tombstones *range_tombstones);

/* Replaces *range_tombstones by a function that also deletes `bounds` at `sequence`, the newest so
 * far. */
WN_MUST_USE winnow_status wn_range_tombstones_add(wn_range_tombstones **range_tombstones,
                                                  const wn_order *order, wn_bounds bounds,
                                                  uint64_t sequence);

/* Replaces *flat, a single layer, by a single layer that also has all the layers of `more`. */
WN_MUST_USE winnow_status wn_range_tombstones_absorb(wn_range_tombstones **flat,
                                                     const wn_order *order,
                                                     const wn_range_tombstones *more);

/* The function's value at `key`. */
uint64_t wn_range_tombstones_cover(const wn_range_tombstones *range_tombstones,
                                   const wn_order *order, winnow_slice key);

/* The same, but passing over layers whose value there is above `most`. Unless that gives 0, *step
 * is a range around the key that was all deleted then. It lasts as long as the function. */
uint64_t wn_range_tombstones_find(const wn_range_tombstones *range_tombstones,
                                  const wn_order *order, winnow_slice key, uint64_t most,
                                  wn_bounds *step);

static inline size_t wn_range_tombstones_memory(const wn_range_tombstones *range_tombstones) {
    return range_tombstones ? range_tombstones->memory : 0;
}

/* The rest is for single layers. */

size_t wn_range_tombstones_step_at(const wn_range_tombstones *flat, const wn_order *order,
                                   winnow_slice key);

static inline wn_bounds wn_range_tombstones_step_bounds(const wn_range_tombstones *flat,
                                                        size_t step) {
    return (wn_bounds){step > 0 ? &flat->keys[step - 1] : NULL,
                       step < flat->count ? &flat->keys[step] : NULL};
}

/* How many steps delete something. */
size_t wn_range_tombstones_deleting_steps(const wn_range_tombstones *flat);

/* Replaces *flat by a function without the steps that are not `needed`, if there are any. */
typedef bool wn_step_test(const void *context, wn_bounds bounds, uint64_t sequence);
WN_MUST_USE winnow_status wn_range_tombstones_prune(wn_range_tombstones **flat,
                                                    wn_step_test *needed, const void *context);

void wn_range_tombstones_encode(const wn_range_tombstones *flat, wn_encoder *encoder);

/* Bad bytes fail the decoder; the status reports only a lack of memory. */
WN_MUST_USE winnow_status wn_range_tombstones_decode(wn_decoder *decoder,
                                                     wn_range_tombstones **flat);

#endif
