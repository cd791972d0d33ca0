/* Where a hash falls in the blocked and split-block kinds, for their plain and vector code. */
#ifndef WINNOW_FILTER_BLOCKS_H
#define WINNOW_FILTER_BLOCKS_H

#include "bloom.h"

enum {
    BLOCKED_BYTES = 64,
    SPLIT_BLOCK_BYTES = 32
};

/* The block comes from the hash's high bits, and the places within it from the low 32. */
static inline uint64_t blocked_offset(const winnow_filter *filter, uint64_t hash) {
    return scale(hash, filter->shape.cells) * BLOCKED_BYTES;
}

/* The chance that some key has a probe's block and its low 32 bits, and so its first eight places.
 * It shows only where the rate would otherwise be under about 1e-8. */
static inline double same_low_bits_chance(const filter_shape *shape, uint64_t keys) {
    return ldexp((double)keys / (double)shape->cells, -32);
}

/* The salts give eight places. This gives new low bits for the next eight. */
static inline uint64_t blocked_next_round(uint64_t hash) {
    hash *= GOLDEN;
    return hash << 32 | hash >> 32;
}

/* Parquet's rule, which looks at the high 32 bits alone. */
static inline uint64_t split_block_offset(const winnow_filter *filter, uint64_t hash) {
    return scale(hash >> 32 << 32, filter->shape.cells) * SPLIT_BLOCK_BYTES;
}

/* Notes in a trace the block of `bytes` that lies at `offset`. */
static inline void trace_block(const winnow_filter *filter, uint64_t offset, size_t bytes,
                               winnow_filter_trace *trace) {
    trace->block = offset / bytes;
    trace->blocks = filter->shape.cells;
    trace_bytes(filter, offset, bytes, trace);
}

#endif
