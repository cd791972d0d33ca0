/* What the Bloom kinds share: arrays of bits, the places that a hash picks, and their maths. */
#ifndef WINNOW_FILTER_BLOOM_H
#define WINNOW_FILTER_BLOOM_H

#include "kind.h"

/* A relaxed load costs nothing, and lets a probe run beside the adds of a shared filter. */
static inline bool bit_test(const uint8_t *bits, uint64_t bit) {
    return (((unsigned)__atomic_load_n(&bits[bit / 8], __ATOMIC_RELAXED) >> (bit % 8)) & 1U) != 0;
}

static inline void bit_set(uint8_t *bits, uint64_t bit, bool shared) {
    uint8_t *byte = &bits[bit / 8];
    uint8_t mask = (uint8_t)(1U << (bit % 8));
    if (!shared) {
        *byte |= mask;
    } else if (!bit_test(bits, bit)) {
        __atomic_fetch_or(byte, mask, __ATOMIC_RELAXED);
    }
}

/* Adds some of the filter's bytes to a trace's map. */
static inline void trace_bytes(const winnow_filter *filter, uint64_t offset, size_t bytes,
                               winnow_filter_trace *trace) {
    for (size_t i = 0; i < bytes; i++) {
        trace->map[trace->map_bytes++] =
            __atomic_load_n(&filter->data[offset + i], __ATOMIC_RELAXED);
    }
}

/* The k places of a key, anywhere among the cells.
 *
 * Each place comes from its own mix of the hash, by one step of the wyrand generator. Format 1 used
 * double hashing, where place i is h1 + i * h2 and the step grows by a constant (Kirsch and
 * Mitzenmacher 2006). That has only about cells^2 patterns, so an absent key shares all of some
 * key's places with a chance of the order of keys / cells^2, however many bits each key has. */
typedef struct {
    uint64_t at, step, cells;
    bool double_hashed;
} bloom_walk;

/* For PLACES_EITHER, these are the places that a new key gets. */
static inline bloom_walk bloom_walk_start(const filter_shape *shape, uint64_t hash,
                                          bloom_placing placing) {
    return (bloom_walk){hash, hash << 32 | hash >> 32, shape->cells,
                        placing == PLACES_DOUBLE_HASHED};
}

static inline uint64_t bloom_walk_next(bloom_walk *walk) {
    if (!walk->double_hashed) {
        walk->at += 0xa0761d6478bd642fU;
        return scale(folded_product(walk->at, walk->at ^ 0xe7037ed1a0b428dbU), walk->cells);
    }
    uint64_t cell = scale(walk->at, walk->cells);
    walk->at += walk->step;
    walk->step += GOLDEN;
    return cell;
}

/* Whether all of a hash's places, picked in one way, are in use. */
typedef bool bloom_test(const winnow_filter *filter, uint64_t hash, bloom_placing placing);

static inline bool bloom_passes(const winnow_filter *filter, uint64_t hash, bloom_test *test) {
    bloom_placing placing = filter->shape.placing;
    return (placing != PLACES_DOUBLE_HASHED && test(filter, hash, PLACES_INDEPENDENT)) ||
           (placing != PLACES_INDEPENDENT && test(filter, hash, PLACES_DOUBLE_HASHED));
}

/* Parquet's odd multipliers. Each turns 32 bits of hash into another place within a block. */
enum {
    SALT_COUNT = 8
};
static const uint32_t bloom_salts[SALT_COUNT] = {0x47b6137bU, 0x44974d91U, 0x8824ad5bU,
                                                 0xa2b7289dU, 0x705495c7U, 0x2df1424bU,
                                                 0x9efc4947U, 0x5c6bfb31U};

static inline bool bloom_k_is_valid(const filter_shape *shape) {
    return shape->k >= 1 && shape->k <= WINNOW_FILTER_MAX_K;
}

/* For kinds whose places are anywhere among the cells. This completes a new shape that has its
 * cells: the placing, and the k with the least rate unless it has a k. */
void winnow_bloom_plan(filter_shape *shape, uint64_t keys);

/* The expected share of cells in use. Its k-th power is the textbook's rate. */
double winnow_bloom_mean_fill(const filter_shape *shape, uint64_t keys);

/* The exact rate, which in a small filter is up to several times the textbook's. */
double winnow_bloom_rate(const filter_shape *shape, uint64_t keys);

/* The exact model of one probe of `cells` cells: clear[j] is the chance that j of the distinct
 * cells which the probe tests are still clear. So clear[0] is the rate. */
typedef struct {
    unsigned k;
    double clear[WINNOW_FILTER_MAX_K + 2];
} probe_model;

probe_model winnow_bloom_model_empty(unsigned k, double cells);

/* Sets one of `cells` cells at random, which include the probe's. Returns the rate. */
double winnow_bloom_model_set(probe_model *model, double cells);

/* Puts one more key into a model of one block, and returns that block's rate. */
typedef double block_model(void *block);

/* The rate of `blocks` such blocks: the mean over how many of the keys fall into one. */
double winnow_bloom_blocked_rate(double blocks, double keys, block_model *add_key, void *block);

/* How many bits are set. `bytes` is a multiple of 8. */
uint64_t winnow_bloom_count_set(const uint8_t *bits, uint64_t bytes);

/* These are for kinds whose data is one array of bits. */
double winnow_bloom_fill(const winnow_filter *filter);
void winnow_bloom_merge(winnow_filter *filter, const winnow_filter *other);

/* After a merge, sets the count of keys. The two sets may overlap, and only the fill can tell by
 * how much. */
void winnow_bloom_count_union(winnow_filter *filter, const winnow_filter *other);

/* How many distinct keys would leave this filter as full as it is. */
double winnow_bloom_estimate_keys(const winnow_filter *filter);

#endif
