/* The counting Bloom filter (Fan, Cao, Almeida and Broder 2000).
 *
 * A classic filter with a 4-bit counter for each bit: an add raises k counters and a remove lowers
 * them, at four times the memory. A counter that reaches 15 sticks there.
 *
 * A cell is a counter, and a byte holds two, the even one in its low half. */
#include "counters.h"

enum {
    COUNTER_BITS = 4
};

static bool plan(filter_shape *shape, uint64_t keys) {
    return winnow_counters_plan(shape, keys, COUNTER_BITS);
}

static bool accept(filter_shape *shape) {
    return winnow_counters_accept(shape, COUNTER_BITS);
}

static inline bool all_raised(const winnow_filter *filter, uint64_t hash, bloom_placing placing) {
    bloom_walk walk = bloom_walk_start(&filter->shape, hash, placing);
    for (unsigned left = filter->shape.k; left > 0; left--) {
        if (counter_get(filter, bloom_walk_next(&walk)) == 0) {
            return false;
        }
    }
    return true;
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    return bloom_passes(filter, hash, all_raised);
}

static winnow_filter_status add(winnow_filter *filter, uint64_t hash) {
    bloom_walk walk = bloom_walk_start(&filter->shape, hash, filter->shape.placing);
    for (unsigned left = filter->shape.k; left > 0; left--) {
        winnow_counter_raise(filter, bloom_walk_next(&walk), 1);
    }
    count_added(filter);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status remove_one(winnow_filter *filter, uint64_t hash) {
    bloom_placing placing = filter->shape.placing;
    bool independent =
        placing != PLACES_DOUBLE_HASHED && all_raised(filter, hash, PLACES_INDEPENDENT);
    bool double_hashed =
        placing != PLACES_INDEPENDENT && all_raised(filter, hash, PLACES_DOUBLE_HASHED);
    if (!independent && !double_hashed) {
        return WINNOW_FILTER_NOT_FOUND;
    }
    /* If both sets of places pass, one may be other keys' alone, so neither can be lowered. */
    if (independent != double_hashed) {
        bloom_walk walk = bloom_walk_start(&filter->shape, hash,
                                           independent ? PLACES_INDEPENDENT : PLACES_DOUBLE_HASHED);
        for (unsigned left = filter->shape.k; left > 0; left--) {
            winnow_counter_lower(filter, bloom_walk_next(&walk));
        }
    }
    count_removed(filter);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    return add_all(filter, hashes, count, add, winnow_counters_prefetch);
}

static void merge(winnow_filter *filter, const winnow_filter *other) {
    winnow_counters_add_all(filter, other);
    set_key_count(filter, key_count(filter) + key_count(other));
}

const filter_kind winnow_kind_counting = {
    .id = WINNOW_FILTER_COUNTING,
    .name = "counting",
    .is_bloom = true,
    .takes_k = true,
    .block_bytes = 8,
    .min_keys = 1,
    .counter_bits = COUNTER_BITS,
    .plan = plan,
    .accept = accept,
    .build = build,
    .contains = contains,
    .prefetch = winnow_counters_prefetch,
    .add = add,
    .remove = remove_one,
    .merge = merge,
    .fill = winnow_counters_fill,
    .rate = winnow_bloom_rate,
};
