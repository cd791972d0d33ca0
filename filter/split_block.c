/* The split-block Bloom filter, bit for bit as the Apache Parquet format has it.
 *
 * A key picks one block of eight 32-bit words, and sets one bit in each word. That is a single
 * vector operation, which makes it the fastest kind. The price is a small block and a k fixed at
 * 8, too many for few bits per key and too few for many.
 *
 * A cell is a block. */
#include "avx2.h"
#include "blocks.h"

enum {
    WORD_BITS = 32
};

static bool plan(filter_shape *shape, uint64_t keys) {
    (void)keys;
    shape->cells = shape->bytes / SPLIT_BLOCK_BYTES;
    shape->k = SALT_COUNT;
    return true;
}

static bool accept(filter_shape *shape) {
    return shape->bytes > 0 && shape->cells == shape->bytes / SPLIT_BLOCK_BYTES &&
           shape->k == SALT_COUNT;
}

static inline unsigned place_in_word(uint64_t hash, unsigned word) {
    return word * WORD_BITS + (((uint32_t)hash * bloom_salts[word]) >> 27);
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    const uint8_t *block = filter->data + split_block_offset(filter, hash);
    for (unsigned word = 0; word < SALT_COUNT; word++) {
        if (!bit_test(block, place_in_word(hash, word))) {
            return false;
        }
    }
    return true;
}

static void explain(const winnow_filter *filter, uint64_t hash, winnow_filter_trace *trace) {
    trace_block(filter, split_block_offset(filter, hash), SPLIT_BLOCK_BYTES, trace);
    for (unsigned word = 0; word < SALT_COUNT; word++) {
        trace->bits[word] = place_in_word(hash, word);
    }
}

static void prefetch(const winnow_filter *filter, uint64_t hash) {
    __builtin_prefetch(filter->data + split_block_offset(filter, hash));
}

static winnow_filter_status add(winnow_filter *filter, uint64_t hash) {
    uint8_t *block = filter->data + split_block_offset(filter, hash);
    bool shared = filter->shared;
    for (unsigned word = 0; word < SALT_COUNT; word++) {
        bit_set(block, place_in_word(hash, word), shared);
    }
    count_added(filter);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    return add_all(filter, hashes, count, add, prefetch);
}

/* The model of a block is the chance that a given bit is set. The words are independent. */
static double model_add_key(void *block) {
    double *set = block;
    *set += (1 - *set) / WORD_BITS;
    double all_set = 1;
    for (unsigned word = 0; word < SALT_COUNT; word++) {
        all_set *= *set;
    }
    return all_set;
}

static double rate(const filter_shape *shape, uint64_t keys) {
    double set = 0;
    return winnow_bloom_blocked_rate((double)shape->cells, (double)keys, model_add_key, &set) +
           same_low_bits_chance(shape, keys);
}

const filter_kind winnow_kind_split_block = {
    .id = WINNOW_FILTER_SPLIT_BLOCK,
    .name = "split_block",
    .is_bloom = true,
    .block_bytes = SPLIT_BLOCK_BYTES,
    .min_keys = 1,
    .plan = plan,
    .accept = accept,
    .build = build,
    .contains = contains,
    .contains_avx2 = WHERE_AVX2_EXISTS(winnow_split_block_contains_avx2),
    .prefetch = prefetch,
    .explain = explain,
    .add = add,
    .merge = winnow_bloom_merge,
    .fill = winnow_bloom_fill,
    .rate = rate,
};
