/* The Bloomier filter (Chazelle, Kilian, Rubinfeld and Tal 2004): a map from keys to small values
 * that does not store the keys.
 *
 * The XOR of a key's cells gives v bits of value and r check bits. A stored key always gets its
 * value back. Any other key gets random bits, and is turned away unless all r check bits happen to
 * match, which has chance 2^-r. The paper finds the cells by peeling. Here they come from the
 * Ribbon solver, which needs only 1.015 cells a key, so the map takes about 1.02 (v + r) bits a
 * key.
 *
 * The shape and the data are a Ribbon filter's. In each block the first v columns are the value,
 * and the check bits are whatever columns the size leaves over. */
#include "ribbon.h"

static const filter_kind *const ribbon = &winnow_kind_ribbon;

static bool plan(filter_shape *shape, uint64_t keys) {
    return ribbon->plan(shape, keys);
}

static bool accept(filter_shape *shape) {
    return ribbon->accept(shape) && shape->widths.width >= shape->value_bits;
}

static bool check(const winnow_filter *filter) {
    return ribbon->check(filter);
}

static winnow_filter_status build_map(winnow_filter *filter, const uint64_t *hashes,
                                      const uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (values[i] >> filter->shape.value_bits != 0) {
            return WINNOW_FILTER_INVALID;
        }
    }
    return winnow_ribbon_build(filter, hashes, values, count);
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    return winnow_ribbon_build(filter, hashes, NULL, count);
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    uint64_t value = 0;
    return winnow_ribbon_get(filter, hash, &value);
}

static void prefetch(const winnow_filter *filter, uint64_t hash) {
    ribbon->prefetch(filter, hash);
}

/* The value's columns turn no key away. */
static double rate(const filter_shape *shape, uint64_t keys) {
    return ldexp(ribbon->rate(shape, keys), shape->value_bits);
}

const filter_kind winnow_kind_bloomier = {
    .id = WINNOW_FILTER_BLOOMIER,
    .name = "bloomier",
    .block_bytes = 8,
    .min_keys = 1,
    .plan = plan,
    .accept = accept,
    .check = check,
    .build = build,
    .build_map = build_map,
    .get = winnow_ribbon_get,
    .contains = contains,
    .prefetch = prefetch,
    .fill = fill_by_count,
    .rate = rate,
};
