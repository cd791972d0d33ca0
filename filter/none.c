/* The filter of no bits, which always says maybe. It is the baseline for the other kinds. */
#include "kind.h"

static bool plan(filter_shape *shape, uint64_t keys) {
    (void)keys;
    *shape = (filter_shape){0};
    return true;
}

static bool accept(filter_shape *shape) {
    return shape->bytes == 0;
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    (void)filter;
    (void)hash;
    return true;
}

static void prefetch(const winnow_filter *filter, uint64_t hash) {
    (void)filter;
    (void)hash;
}

static winnow_filter_status add(winnow_filter *filter, uint64_t hash) {
    (void)hash;
    count_added(filter);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    return add_all(filter, hashes, count, add, prefetch);
}

static double fill(const winnow_filter *filter) {
    (void)filter;
    return 0;
}

static double rate(const filter_shape *shape, uint64_t keys) {
    (void)shape;
    (void)keys;
    return 1;
}

const filter_kind winnow_kind_none = {
    .id = WINNOW_FILTER_NONE,
    .name = "none",
    .block_bytes = 1,
    .plan = plan,
    .accept = accept,
    .build = build,
    .contains = contains,
    .prefetch = prefetch,
    .add = add,
    .fill = fill,
    .rate = rate,
};
