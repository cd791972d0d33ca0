/* The one interface behind every kind of filter, and the handle that they all work on. */
#ifndef WINNOW_FILTER_KIND_H
#define WINNOW_FILTER_KIND_H

#include "cells.h"
#include "winnow/filter.h"

#include <stdatomic.h>

enum {
    CACHE_LINE = 64,
    /* How many hashes ahead a loop prefetches: about as many misses as a core can overlap. */
    PREFETCH_DISTANCE = 16
};

/* How a kind whose k places lie anywhere picks them. bloom.h has the rules. */
typedef enum {
    PLACES_DOUBLE_HASHED = 0, /* format 1; also the value for kinds that have no such places */
    PLACES_INDEPENDENT = 1,
    PLACES_EITHER = 2 /* a union of one filter of each sort: a probe tries both */
} bloom_placing;

/* A filter's dimensions. Each kind's file says what its cells and parts are. */
typedef struct {
    uint64_t cells;
    unsigned k;
    uint16_t seed;      /* of the build that worked */
    uint8_t value_bits; /* of a value or a counter, for a kind that has `get` */
    uint8_t placing;    /* a bloom_placing */
    cell_widths widths; /* follows from the rest, and is not saved */
    uint64_t parts;
    uint64_t bytes;
} filter_shape;

typedef bool filter_probe(const winnow_filter *filter, uint64_t hash);
typedef void filter_prefetch(const winnow_filter *filter, uint64_t hash);
typedef winnow_filter_status filter_change(winnow_filter *filter, uint64_t hash);

/* A function that a kind has no use for is NULL. */
typedef struct {
    winnow_filter_kind id;
    const char *name;
    bool is_bloom;         /* may be shared between threads, and filled past its size */
    bool takes_k;          /* the caller may choose k */
    bool yields;           /* its rate is its only merit, so a better classic filter replaces it */
    unsigned block_bytes;  /* sizes are multiples of this */
    unsigned min_keys;     /* it is never sized for fewer */
    unsigned counter_bits; /* the most in a Bloom kind's cell, where that is more than one */

    /* Given `bytes`, `value_bits`, and `k` or 0, chooses the rest. It may lower `bytes` to what it
     * can use. False if the keys cannot fit. */
    bool (*plan)(filter_shape *shape, uint64_t keys);
    /* Derives `widths`. False unless every probe of this shape stays within its bytes. */
    bool (*accept)(filter_shape *shape);
    /* Whether loaded data is safe to probe and to change. */
    bool (*check)(const winnow_filter *filter);
    /* For a kind whose data is a code: the size of what probes read, and the function that fills it
     * from loaded data. False if the code is malformed. */
    uint64_t (*unpacked_bytes)(const filter_shape *shape);
    bool (*unpack)(winnow_filter *filter);

    /* Fills a zeroed filter and counts its keys. WINNOW_FILTER_FULL asks for another seed. */
    winnow_filter_status (*build)(winnow_filter *filter, const uint64_t *hashes, size_t count);
    /* The same with a value for each hash, and the call that gives a value back. */
    winnow_filter_status (*build_map)(winnow_filter *filter, const uint64_t *hashes,
                                      const uint64_t *values, size_t count);
    bool (*get)(const winnow_filter *filter, uint64_t hash, uint64_t *value);
    filter_probe *contains;
    filter_probe *contains_avx2; /* gives the same answers */
    filter_prefetch *prefetch;
    /* Fills in a trace that is zeroed but for its k. */
    void (*explain)(const winnow_filter *filter, uint64_t hash, winnow_filter_trace *trace);
    filter_change *add, *remove; /* these count keys too */
    void (*merge)(winnow_filter *filter, const winnow_filter *other);

    double (*fill)(const winnow_filter *filter);
    double (*rate)(const filter_shape *shape, uint64_t keys);
    /* For a kind that grows: the rate that it never passes. */
    double (*rate_bound)(const filter_shape *shape);

    /* For the solver, a fingerprint kind's rate without the rounding to whole bits and cells:
     * smooth_rate(bits per key / cells_per_key(keys)). */
    double (*smooth_rate)(double bits_per_cell);
    double (*cells_per_key)(double keys);
} filter_kind;

/* The first cache line holds all that a probe reads, and the second all that an add writes. */
struct winnow_filter {
    filter_probe *contains;
    filter_prefetch *prefetch;
    filter_shape shape;

    _Alignas(CACHE_LINE) _Atomic uint64_t keys;
    const filter_kind *kind;
    _Atomic(winnow_filter *) next; /* a scalable filter's next stage */
    bool shared;
    uint64_t rated_keys; /* `rate` holds while `keys` equals this */
    double rate;

    /* shape.bytes of data, a spare word of zeros, and then any unpacked bytes. */
    _Alignas(CACHE_LINE) uint8_t data[];
};

static inline uint64_t unpacked_offset(const filter_shape *shape) {
    return shape->bytes + sizeof(uint64_t);
}

extern const filter_kind winnow_kind_none, winnow_kind_classic, winnow_kind_blocked,
    winnow_kind_split_block, winnow_kind_cuckoo, winnow_kind_quotient, winnow_kind_fuse,
    winnow_kind_ribbon, winnow_kind_counting, winnow_kind_scalable, winnow_kind_golomb,
    winnow_kind_compressed, winnow_kind_d_left, winnow_kind_spectral, winnow_kind_bloomier;

/* NULL if there is no such kind. */
const filter_kind *winnow_kind_find(winnow_filter_kind id);

/* An empty filter of an accepted shape, or NULL when out of memory. */
winnow_filter *winnow_handle_new(const filter_kind *kind, const filter_shape *shape);

/* Works out the rate of each stage now, so that asking for it later costs nothing. */
void winnow_handle_note_rate(winnow_filter *filter);

/* The kind's rate, plus the chance that another key has the very same hash. */
double winnow_kind_rate(const filter_kind *kind, const filter_shape *shape, uint64_t keys);

static inline winnow_filter *next_stage(const winnow_filter *filter) {
    return atomic_load_explicit(&filter->next, memory_order_acquire);
}

static inline uint64_t key_count(const winnow_filter *filter) {
    return atomic_load_explicit(&filter->keys, memory_order_relaxed);
}

static inline void set_key_count(winnow_filter *filter, uint64_t keys) {
    atomic_store_explicit(&filter->keys, keys, memory_order_relaxed);
}

static inline void count_added(winnow_filter *filter) {
    if (filter->shared) {
        atomic_fetch_add_explicit(&filter->keys, 1, memory_order_relaxed);
    } else {
        set_key_count(filter, key_count(filter) + 1);
    }
}

static inline void count_removed(winnow_filter *filter) {
    uint64_t keys = key_count(filter);
    set_key_count(filter, keys > 0 ? keys - 1 : 0);
}

/* The fill of a kind in which a key takes one cell. */
static inline double fill_by_count(const winnow_filter *filter) {
    uint64_t keys = key_count(filter);
    return keys < filter->shape.cells ? (double)keys / (double)filter->shape.cells : 1;
}

/* The build of a kind that can add. Inline, so that each kind gets a loop of direct calls. */
static inline winnow_filter_status add_all(winnow_filter *filter, const uint64_t *hashes,
                                           size_t count, filter_change *add,
                                           filter_prefetch *prefetch) {
    winnow_filter_status status = WINNOW_FILTER_OK;
    for (size_t i = 0; i < count && status == WINNOW_FILTER_OK; i++) {
        if (i + PREFETCH_DISTANCE < count) {
            prefetch(filter, hashes[i + PREFETCH_DISTANCE]);
        }
        status = add(filter, hashes[i]);
    }
    return status;
}

#endif
