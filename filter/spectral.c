/* The spectral Bloom filter (Cohen and Matias 2003), with their "minimum selection".
 *
 * A counting filter with wider counters, which tells how often a key was added. Each of a key's k
 * counters holds the key's own count plus those of any other keys that share it, so the least of
 * them is never too low. It is too high only if other keys share all k, and that is exactly when a
 * Bloom filter of the other keys would give a false positive.
 *
 * The rate depends on the distinct keys, so those are what `keys` counts.
 *
 * A cell is a counter of `value_bits` bits. */
#include "counters.h"
#include "partition.h"

#include <stdlib.h>

enum {
    NARROWEST_COUNTER = 4,
    USUAL_COUNTER = 16
};

static unsigned counter_width(unsigned at_least) {
    unsigned width = at_least > 0 ? NARROWEST_COUNTER : USUAL_COUNTER;
    while (width < at_least) {
        width *= 2;
    }
    return width;
}

static bool plan(filter_shape *shape, uint64_t keys) {
    shape->value_bits = (uint8_t)counter_width(shape->value_bits);
    return winnow_counters_plan(shape, keys, shape->value_bits);
}

static bool accept(filter_shape *shape) {
    return shape->value_bits == counter_width(shape->value_bits) &&
           shape->placing == PLACES_INDEPENDENT && winnow_counters_accept(shape, shape->value_bits);
}

static uint64_t least_counter(const winnow_filter *filter, uint64_t hash) {
    bloom_walk walk = bloom_walk_start(&filter->shape, hash, PLACES_INDEPENDENT);
    uint64_t least = UINT64_MAX;
    for (unsigned left = filter->shape.k; left > 0 && least > 0; left--) {
        uint64_t counter = counter_get(filter, bloom_walk_next(&walk));
        least = counter < least ? counter : least;
    }
    return least;
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    return least_counter(filter, hash) > 0;
}

static bool get(const winnow_filter *filter, uint64_t hash, uint64_t *value) {
    uint64_t least = least_counter(filter, hash);
    *value = least < counter_limit(filter) ? least : UINT64_MAX;
    return least > 0;
}

/* Lists a key's cells, and returns how many they are. A cell that the key picks twice is listed
 * once, or it would count the key double. */
static unsigned cells_of(const filter_shape *shape, uint64_t hash,
                         uint64_t cells[WINNOW_FILTER_MAX_K]) {
    bloom_walk walk = bloom_walk_start(shape, hash, PLACES_INDEPENDENT);
    unsigned count = 0;
    for (unsigned left = shape->k; left > 0; left--) {
        cells[count] = bloom_walk_next(&walk);
        unsigned first = 0;
        while (cells[first] != cells[count]) {
            first++;
        }
        count += first == count ? 1U : 0U;
    }
    return count;
}

static void raise_by(winnow_filter *filter, uint64_t hash, uint64_t times) {
    uint64_t cells[WINNOW_FILTER_MAX_K];
    for (unsigned i = cells_of(&filter->shape, hash, cells); i > 0; i--) {
        winnow_counter_raise(filter, cells[i - 1], times);
    }
}

/* An add can tell that its key is new only if the key was not a false positive. So at a rate of p,
 * each key that is seen to come or go stands for 1 / (1 - p), which is rounded at random. */
static uint64_t keys_per_key_seen(const winnow_filter *filter, uint64_t hash) {
    double rate = pow(winnow_bloom_mean_fill(&filter->shape, key_count(filter)), filter->shape.k);
    return (uint64_t)(1 / fmax(1 - rate, 0.01) + ldexp((double)(mix(hash) >> 32), -32));
}

static winnow_filter_status add(winnow_filter *filter, uint64_t hash) {
    if (!contains(filter, hash)) {
        for (uint64_t keys = keys_per_key_seen(filter, hash); keys > 0; keys--) {
            count_added(filter);
        }
    }
    raise_by(filter, hash, 1);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status remove_one(winnow_filter *filter, uint64_t hash) {
    if (!contains(filter, hash)) {
        return WINNOW_FILTER_NOT_FOUND;
    }
    uint64_t cells[WINNOW_FILTER_MAX_K];
    for (unsigned i = cells_of(&filter->shape, hash, cells); i > 0; i--) {
        winnow_counter_lower(filter, cells[i - 1]);
    }
    if (!contains(filter, hash)) {
        for (uint64_t keys = keys_per_key_seen(filter, hash); keys > 0; keys--) {
            count_removed(filter);
        }
    }
    return WINNOW_FILTER_OK;
}

/* With NULL `times`, each hash is added once. */
static winnow_filter_status build_map(winnow_filter *filter, const uint64_t *hashes,
                                      const uint64_t *times, size_t count) {
    uint64_t *added = malloc((count + 1) * sizeof *added);
    if (added == NULL) {
        return WINNOW_FILTER_NO_MEMORY;
    }
    size_t added_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (times == NULL || times[i] > 0) {
            raise_by(filter, hashes[i], times != NULL ? times[i] : 1);
            added[added_count++] = hashes[i];
        }
    }
    set_key_count(filter, winnow_sort_distinct(added, added_count));
    free(added);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    return build_map(filter, hashes, NULL, count);
}

static void merge(winnow_filter *filter, const winnow_filter *other) {
    winnow_counters_add_all(filter, other);
    winnow_bloom_count_union(filter, other);
}

const filter_kind winnow_kind_spectral = {
    .id = WINNOW_FILTER_SPECTRAL,
    .name = "spectral",
    .is_bloom = true,
    .takes_k = true,
    .block_bytes = 8,
    .min_keys = 1,
    .counter_bits = WINNOW_FILTER_MAX_VALUE_BITS,
    .plan = plan,
    .accept = accept,
    .build = build,
    .build_map = build_map,
    .get = get,
    .contains = contains,
    .prefetch = winnow_counters_prefetch,
    .add = add,
    .remove = remove_one,
    .merge = merge,
    .fill = winnow_counters_fill,
    .rate = winnow_bloom_rate,
};
