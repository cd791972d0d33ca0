/* The blocked Bloom filter (Putze, Sanders and Singler 2007).
 *
 * A key picks one block of 512 bits, a cache line, and sets k bits within it, so any probe costs
 * one cache miss. Some blocks get more keys than others, which makes the rate higher than a
 * classic filter's and the best k lower, the more so the more bits there are.
 *
 * Each of the k places comes from its own multiplication. Double hashing would not do: a block
 * has only 2^18 pairs of start and step, so keys would often share all their bits.
 *
 * A cell is a block. */
#include "avx2.h"
#include "blocks.h"

enum {
    BLOCK_BITS = BLOCKED_BYTES * 8
};

/* The bits per key from which k = 2, 3, 4... gives a lower `rate` than the k before it. */
static const double better_from[] = {2.08,  3.58,  5.10,  6.67,  8.32,  10.06, 11.92,
                                     13.93, 16.12, 18.53, 21.18, 24.14, 27.44, 31.16,
                                     35.36, 40.13, 45.56, 51.77, 58.92, 67.15};

static unsigned best_k(double bits_per_key) {
    unsigned k = 1;
    while (k <= sizeof better_from / sizeof better_from[0] && bits_per_key >= better_from[k - 1]) {
        k++;
    }
    return k;
}

static bool plan(filter_shape *shape, uint64_t keys) {
    shape->cells = shape->bytes / BLOCKED_BYTES;
    if (shape->k == 0) {
        shape->k = best_k((double)shape->bytes * 8 / (double)keys);
    }
    return true;
}

static bool accept(filter_shape *shape) {
    return shape->bytes > 0 && shape->cells == shape->bytes / BLOCKED_BYTES &&
           bloom_k_is_valid(shape);
}

/* The key's place number `i`, for i = 0, 1, 2... in turn. */
static inline unsigned next_place(uint64_t *hash, unsigned i) {
    if (i > 0 && i % SALT_COUNT == 0) {
        *hash = blocked_next_round(*hash);
    }
    return ((uint32_t)*hash * bloom_salts[i % SALT_COUNT]) >> 23;
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    const uint8_t *block = filter->data + blocked_offset(filter, hash);
    for (unsigned i = 0, k = filter->shape.k; i < k; i++) {
        if (!bit_test(block, next_place(&hash, i))) {
            return false;
        }
    }
    return true;
}

static void explain(const winnow_filter *filter, uint64_t hash, winnow_filter_trace *trace) {
    trace_block(filter, blocked_offset(filter, hash), BLOCKED_BYTES, trace);
    for (unsigned i = 0; i < trace->k; i++) {
        trace->bits[i] = next_place(&hash, i);
    }
}

static void prefetch(const winnow_filter *filter, uint64_t hash) {
    __builtin_prefetch(filter->data + blocked_offset(filter, hash));
}

static winnow_filter_status add(winnow_filter *filter, uint64_t hash) {
    uint8_t *block = filter->data + blocked_offset(filter, hash);
    bool shared = filter->shared;
    for (unsigned i = 0, k = filter->shape.k; i < k; i++) {
        bit_set(block, next_place(&hash, i), shared);
    }
    count_added(filter);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    return add_all(filter, hashes, count, add, prefetch);
}

static double model_add_key(void *block) {
    probe_model *model = block;
    for (unsigned place = 0; place < model->k; place++) {
        winnow_bloom_model_set(model, BLOCK_BITS);
    }
    return model->clear[0];
}

static double rate(const filter_shape *shape, uint64_t keys) {
    probe_model model = winnow_bloom_model_empty(shape->k, BLOCK_BITS);
    double blocks = (double)shape->cells;
    /* A probe with a key's low bits passes its first round of places, and may pass the others. */
    double fill = -expm1(-fmax((double)keys / blocks, 1) * shape->k / BLOCK_BITS);
    double later_rounds = pow(fill, fmax((double)shape->k - SALT_COUNT, 0));
    return winnow_bloom_blocked_rate(blocks, (double)keys, model_add_key, &model) +
           same_low_bits_chance(shape, keys) * later_rounds;
}

const filter_kind winnow_kind_blocked = {
    .id = WINNOW_FILTER_BLOCKED,
    .name = "blocked",
    .is_bloom = true,
    .takes_k = true,
    .block_bytes = BLOCKED_BYTES,
    .min_keys = 1,
    .plan = plan,
    .accept = accept,
    .build = build,
    .contains = contains,
    .contains_avx2 = WHERE_AVX2_EXISTS(winnow_blocked_contains_avx2),
    .prefetch = prefetch,
    .explain = explain,
    .add = add,
    .merge = winnow_bloom_merge,
    .fill = winnow_bloom_fill,
    .rate = rate,
};
