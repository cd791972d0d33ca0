/* The classic Bloom filter (Bloom 1970).
 *
 * A key sets k bits anywhere in one array, and a probe says maybe if all k are set. The best k
 * sets half of the bits, so an absent key is turned away after two reads on average; a present
 * key costs k cache misses. bloom.h derives the k places from one hash.
 *
 * A cell is a bit. */
#include "bloom.h"

static bool plan(filter_shape *shape, uint64_t keys) {
    shape->cells = shape->bytes * 8;
    winnow_bloom_plan(shape, keys);
    return true;
}

static bool accept(filter_shape *shape) {
    return shape->bytes > 0 && shape->cells == shape->bytes * 8 && bloom_k_is_valid(shape);
}

static inline bool all_set(const winnow_filter *filter, uint64_t hash, bloom_placing placing) {
    bloom_walk walk = bloom_walk_start(&filter->shape, hash, placing);
    for (unsigned left = filter->shape.k; left > 0; left--) {
        if (!bit_test(filter->data, bloom_walk_next(&walk))) {
            return false;
        }
    }
    return true;
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    return bloom_passes(filter, hash, all_set);
}

static void explain(const winnow_filter *filter, uint64_t hash, winnow_filter_trace *trace) {
    bloom_walk walk = bloom_walk_start(&filter->shape, hash, filter->shape.placing);
    for (unsigned i = 0; i < trace->k; i++) {
        trace->bits[i] = bloom_walk_next(&walk);
        trace_bytes(filter, trace->bits[i] / 64 * 8, 8, trace);
    }
}

static void prefetch(const winnow_filter *filter, uint64_t hash) {
    bloom_walk walk = bloom_walk_start(&filter->shape, hash, filter->shape.placing);
    for (unsigned left = filter->shape.k; left > 0; left--) {
        __builtin_prefetch(filter->data + bloom_walk_next(&walk) / 8);
    }
}

static winnow_filter_status add(winnow_filter *filter, uint64_t hash) {
    bloom_walk walk = bloom_walk_start(&filter->shape, hash, filter->shape.placing);
    bool shared = filter->shared;
    for (unsigned left = filter->shape.k; left > 0; left--) {
        bit_set(filter->data, bloom_walk_next(&walk), shared);
    }
    count_added(filter);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    return add_all(filter, hashes, count, add, prefetch);
}

const filter_kind winnow_kind_classic = {
    .id = WINNOW_FILTER_CLASSIC,
    .name = "classic",
    .is_bloom = true,
    .takes_k = true,
    .block_bytes = 8,
    .min_keys = 1,
    .plan = plan,
    .accept = accept,
    .build = build,
    .contains = contains,
    .prefetch = prefetch,
    .explain = explain,
    .add = add,
    .merge = winnow_bloom_merge,
    .fill = winnow_bloom_fill,
    .rate = winnow_bloom_rate,
};
