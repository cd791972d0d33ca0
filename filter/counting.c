/* The counting Bloom filter (Fan, Cao, Almeida and Broder 2000).
 *
 * A classic filter with a 4-bit counter for each bit: an add raises k counters and a remove lowers
 * them, at four times the memory. A counter that reaches 15 has lost count, so it sticks there;
 * lowering it could bring it to 0 while keys still need it.
 *
 * A cell is a counter, and a byte holds two, the even one in its low half. */
#include "bloom.h"

enum {
    COUNTER_BITS = 4,
    STUCK = 15
};

static bool plan(filter_shape *shape, uint64_t keys) {
    shape->cells = shape->bytes * 2;
    if (shape->k == 0) {
        shape->k = winnow_bloom_best_k(shape->cells, keys);
    }
    return true;
}

static bool accept(filter_shape *shape) {
    return shape->bytes > 0 && shape->cells == shape->bytes * 2 && bloom_k_is_valid(shape);
}

static unsigned shift_of(uint64_t cell) {
    return (unsigned)(cell % 2) * COUNTER_BITS;
}

static unsigned counter(const winnow_filter *filter, uint64_t cell) {
    unsigned byte = __atomic_load_n(&filter->data[cell / 2], __ATOMIC_RELAXED);
    return (byte >> shift_of(cell)) & STUCK;
}

static void set_counter(winnow_filter *filter, uint64_t cell, unsigned value) {
    uint8_t *byte = &filter->data[cell / 2];
    unsigned other_half = *byte & ~((unsigned)STUCK << shift_of(cell));
    *byte = (uint8_t)(other_half | (value < STUCK ? value : STUCK) << shift_of(cell));
}

static void raise_shared(winnow_filter *filter, uint64_t cell) {
    uint8_t *byte = &filter->data[cell / 2];
    uint8_t seen = __atomic_load_n(byte, __ATOMIC_RELAXED);
    bool raised = false;
    while (!raised && (((unsigned)seen >> shift_of(cell)) & STUCK) != STUCK) {
        uint8_t wanted = (uint8_t)(seen + (1U << shift_of(cell)));
        raised = __atomic_compare_exchange_n(byte, &seen, wanted, true, __ATOMIC_RELAXED,
                                             __ATOMIC_RELAXED);
    }
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    bloom_walk walk = bloom_walk_start(filter, hash);
    for (unsigned left = filter->shape.k; left > 0; left--) {
        if (counter(filter, bloom_walk_next(&walk)) == 0) {
            return false;
        }
    }
    return true;
}

static void prefetch(const winnow_filter *filter, uint64_t hash) {
    bloom_walk walk = bloom_walk_start(filter, hash);
    for (unsigned left = filter->shape.k; left > 0; left--) {
        __builtin_prefetch(filter->data + bloom_walk_next(&walk) / 2);
    }
}

static winnow_filter_status add(winnow_filter *filter, uint64_t hash) {
    bloom_walk walk = bloom_walk_start(filter, hash);
    for (unsigned left = filter->shape.k; left > 0; left--) {
        uint64_t cell = bloom_walk_next(&walk);
        if (filter->shared) {
            raise_shared(filter, cell);
        } else {
            set_counter(filter, cell, counter(filter, cell) + 1);
        }
    }
    count_added(filter);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status remove_one(winnow_filter *filter, uint64_t hash) {
    if (!contains(filter, hash)) {
        return WINNOW_FILTER_NOT_FOUND;
    }
    bloom_walk walk = bloom_walk_start(filter, hash);
    for (unsigned left = filter->shape.k; left > 0; left--) {
        uint64_t cell = bloom_walk_next(&walk);
        unsigned value = counter(filter, cell);
        if (value > 0 && value < STUCK) {
            set_counter(filter, cell, value - 1);
        }
    }
    count_removed(filter);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    return add_all(filter, hashes, count, add, prefetch);
}

static void merge(winnow_filter *filter, const winnow_filter *other) {
    for (uint64_t cell = 0; cell < filter->shape.cells; cell++) {
        set_counter(filter, cell, counter(filter, cell) + counter(other, cell));
    }
    set_key_count(filter, key_count(filter) + key_count(other));
}

static double fill(const winnow_filter *filter) {
    uint64_t used = 0;
    for (uint64_t cell = 0; cell < filter->shape.cells; cell++) {
        used += counter(filter, cell) > 0 ? 1U : 0U;
    }
    return (double)used / (double)filter->shape.cells;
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
    .prefetch = prefetch,
    .add = add,
    .remove = remove_one,
    .merge = merge,
    .fill = fill,
    .rate = winnow_bloom_rate,
};
