/* A sorted list of numbers, written as the Golomb codes of the gaps between them (Golomb 1966).
 *
 * The gaps between random numbers are geometric, and for those a Golomb code comes within about
 * 0.03 bits a gap of the entropy. With a divisor d, a gap is (gap / d) ones, a zero, and then gap
 * mod d in truncated binary: with b = ceil(log2 d), the first 2^b - d remainders take b - 1 bits,
 * and the others b. If d is a power of two, this is a Rice code. Bytes fill from their most
 * significant bit.
 *
 * A kind that uses it has the code as its data, numbers below `cells`, and the divisor in `parts`.
 */
#ifndef WINNOW_FILTER_GAPS_H
#define WINNOW_FILTER_GAPS_H

#include "kind.h"

enum {
    GAP_PEEK_BITS = 56 /* one word holds so many bits wherever they start */
};

typedef struct {
    uint64_t divisor;
    uint64_t short_remainders;
    unsigned remainder_bits;
    uint64_t at, end; /* in bits */
} gap_stream;

static inline gap_stream gap_stream_start(const filter_shape *shape) {
    unsigned bits = shape->parts > 1 ? 64 - (unsigned)__builtin_clzll(shape->parts - 1) : 0;
    return (gap_stream){.divisor = shape->parts,
                        .short_remainders = ((uint64_t)1 << bits) - shape->parts,
                        .remainder_bits = bits,
                        .end = shape->bytes * 8};
}

/* The bits from `at` on, the first of them highest. */
static inline uint64_t gap_peek(const uint8_t *data, uint64_t at) {
    return __builtin_bswap64(load_word(data + at / 8)) << (at % 8);
}

/* `at` must not be past `end`. If it is afterwards, the code was cut short. The filter's spare word
 * of zeros stops a run of ones. */
static inline uint64_t gap_read(const uint8_t *data, gap_stream *stream) {
    uint64_t quotient = 0;
    unsigned ones = 0;
    do {
        ones = (unsigned)__builtin_clzll(~gap_peek(data, stream->at) | (uint64_t)1
                                                                           << (63 - GAP_PEEK_BITS));
        quotient += ones;
        stream->at += ones;
    } while (ones == GAP_PEEK_BITS);
    /* The zero that ends the ones is read as a leading zero of the remainder. */
    uint64_t bits = gap_peek(data, stream->at) >> (63 - stream->remainder_bits);
    uint64_t is_long = bits / 2 >= stream->short_remainders ? 1 : 0;
    stream->at += stream->remainder_bits + is_long;
    return quotient * stream->divisor + (is_long != 0 ? bits - stream->short_remainders : bits / 2);
}

/* Writes into zeroed data that has a spare word after it. False if the gap does not fit. */
bool winnow_gap_write(uint8_t *data, gap_stream *stream, uint64_t gap);

/* What a kind's code is expected to hold for a shape: so many gaps, each of which is at least x,
 * for x from 1, with chance scale * e^(-decay * x). A scale of 1 makes them geometric. */
typedef struct {
    double count, decay, scale;
} gap_forecast;

typedef gap_forecast gap_model(const filter_shape *shape, uint64_t keys);

/* Gives the shape the most cells, up to `most_cells`, whose code will nearly always fit its bytes,
 * and their divisor. If it gets all of them, its bytes are lowered to what they need. False if not
 * even one cell fits. */
bool winnow_gaps_plan(filter_shape *shape, uint64_t keys, uint64_t most_cells, gap_model *model);

static inline bool gaps_accept(const filter_shape *shape) {
    return shape->cells > 0 && shape->parts > 0 && shape->parts <= (uint64_t)1 << GAP_PEEK_BITS;
}

#endif
