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

/* Double hashing: place i is h1 + i * h2. The step also grows by a constant each time, because an
 * h2 near zero would otherwise put all of a key's places on one cell. */
typedef struct {
    uint64_t at, step, cells;
} bloom_walk;

static inline bloom_walk bloom_walk_start(const winnow_filter *filter, uint64_t hash) {
    return (bloom_walk){hash, hash << 32 | hash >> 32, filter->shape.cells};
}

static inline uint64_t bloom_walk_next(bloom_walk *walk) {
    uint64_t cell = scale(walk->at, walk->cells);
    walk->at += walk->step;
    walk->step += GOLDEN;
    return cell;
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

/* The rate, and the k that makes it least, when a key's places are anywhere among the cells. */
double winnow_bloom_rate(const filter_shape *shape, uint64_t keys);
unsigned winnow_bloom_best_k(uint64_t cells, uint64_t keys);

/* Puts one more key into a model of one block, and returns that block's rate. */
typedef double block_model(void *block);

/* The rate of `blocks` such blocks: the mean over how many of the keys fall into one. */
double winnow_bloom_blocked_rate(uint64_t blocks, uint64_t keys, block_model *add_key, void *block);

/* These are for kinds whose data is one array of bits. */
double winnow_bloom_fill(const winnow_filter *filter);
void winnow_bloom_merge(winnow_filter *filter, const winnow_filter *other);

/* How many distinct keys would leave this filter as full as it is. */
double winnow_bloom_estimate_keys(const winnow_filter *filter);

#endif
