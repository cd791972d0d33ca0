/* Changes to saturating counters, and the operations on a whole array of them. */
#include "counters.h"

void winnow_counter_raise(winnow_filter *filter, uint64_t cell, uint64_t by) {
    uint64_t bit = cell * filter->shape.widths.width;
    uint64_t *word = (uint64_t *)filter->data + bit / 64;
    uint64_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
    for (;;) {
        uint64_t room = ~(little_endian(seen) >> (bit % 64)) & counter_limit(filter);
        uint64_t raised =
            little_endian(little_endian(seen) + ((by < room ? by : room) << (bit % 64)));
        if (!filter->shared) {
            *word = raised;
            return;
        }
        if (__atomic_compare_exchange_n(word, &seen, raised, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            return;
        }
    }
}

void winnow_counter_lower(winnow_filter *filter, uint64_t cell) {
    uint64_t value = counter_get(filter, cell);
    if (value > 0 && value < counter_limit(filter)) {
        cell_set(filter->data, filter->shape.widths, cell, value - 1);
    }
}

bool winnow_counters_plan(filter_shape *shape, uint64_t keys, unsigned width) {
    shape->cells = shape->bytes * 8 / width;
    winnow_bloom_plan(shape, keys);
    return true;
}

bool winnow_counters_accept(filter_shape *shape, unsigned width) {
    shape->widths = (cell_widths){.narrow = shape->cells, .width = width};
    return shape->bytes > 0 && shape->cells == shape->bytes * 8 / width && bloom_k_is_valid(shape);
}

void winnow_counters_prefetch(const winnow_filter *filter, uint64_t hash) {
    bloom_walk walk = bloom_walk_start(&filter->shape, hash, filter->shape.placing);
    for (unsigned left = filter->shape.k; left > 0; left--) {
        __builtin_prefetch(filter->data + bloom_walk_next(&walk) * filter->shape.widths.width / 8);
    }
}

double winnow_counters_fill(const winnow_filter *filter) {
    uint64_t used = 0;
    for (uint64_t cell = 0; cell < filter->shape.cells; cell++) {
        used += counter_get(filter, cell) > 0 ? 1U : 0U;
    }
    return (double)used / (double)filter->shape.cells;
}

void winnow_counters_add_all(winnow_filter *filter, const winnow_filter *other) {
    for (uint64_t cell = 0; cell < filter->shape.cells; cell++) {
        winnow_counter_raise(filter, cell, counter_get(other, cell));
    }
}
