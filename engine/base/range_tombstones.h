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
 * A function is a stack of layers, each under half the size of the next older one. New
 * deletes go on top, and layers merge like the runs of an LSM tree. So a delete is copied, and
 * written to a file, a logarithmic number of times, and snapshots share the layers that have not
 * changed. */
#ifndef WINNOW_BASE_RANGE_TOMBSTONES_H
#define WINNOW_BASE_RANGE_TOMBSTONES_H

#include "base/bytes.h"
#include "base/order.h"

enum {
    WN_MOST_LAYERS = 32
};

typedef struct {
    uint64_t number, checksum;
} wn_range_file;

typedef struct wn_range_tombstones wn_range_tombstones;
struct wn_range_tombstones {
    wn_refs refs;
    wn_range_tombstones *older;
    size_t memory, depth;    /* with the older layers */
    wn_range_file file;      /* zero until the version set has stored this layer */
    uint64_t oldest, newest; /* of its deletes */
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

/* The same for all the deletes of `newer`, which become one layer. */
WN_MUST_USE winnow_status wn_range_tombstones_push(wn_range_tombstones **range_tombstones,
                                                   const wn_order *order,
                                                   const wn_range_tombstones *newer);

/* Puts a single layer that is not yet shared on top, as it is, and takes it over. */
void wn_range_tombstones_stack(wn_range_tombstones **range_tombstones, wn_range_tombstones *layer);

/* Replaces *range_tombstones by a function with fewer steps that are not `needed`. Stored layers
 * are looked at only if `thorough`, and stay as they are unless a quarter of one can go. */
typedef bool wn_step_test(const void *context, wn_bounds bounds, uint64_t sequence);
WN_MUST_USE winnow_status wn_range_tombstones_prune(wn_range_tombstones **range_tombstones,
                                                    const wn_order *order, bool thorough,
                                                    wn_step_test *needed, const void *context);

/* How many steps delete something, in all layers. */
size_t wn_range_tombstones_deleting_steps(const wn_range_tombstones *range_tombstones);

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

/* Whether this is one of the function's layers. All older ones then are too. */
static inline bool wn_range_tombstones_has(const wn_range_tombstones *range_tombstones,
                                           const wn_range_tombstones *layer) {
    while (range_tombstones && range_tombstones != layer)
        range_tombstones = range_tombstones->older;
    return range_tombstones != NULL;
}

/* The rest is for single layers. */

size_t wn_range_tombstones_step_at(const wn_range_tombstones *flat, const wn_order *order,
                                   winnow_slice key);

static inline wn_bounds wn_range_tombstones_step_bounds(const wn_range_tombstones *flat,
                                                        size_t step) {
    return (wn_bounds){step > 0 ? &flat->keys[step - 1] : NULL,
                       step < flat->count ? &flat->keys[step] : NULL};
}

void wn_range_tombstones_encode(const wn_range_tombstones *flat, wn_encoder *encoder);

/* Bad bytes fail the decoder; the status reports only a lack of memory. */
WN_MUST_USE winnow_status wn_range_tombstones_decode(wn_decoder *decoder,
                                                     wn_range_tombstones **flat);

#endif
