/* Writes Golomb codes, and predicts their length. */
#include "gaps.h"

/* `count` is at most GAP_PEEK_BITS + 1. */
static void put_bits(uint8_t *data, gap_stream *stream, uint64_t bits, unsigned count) {
    uint8_t *at = data + stream->at / 8;
    store_word(at, load_word(at) | __builtin_bswap64(bits << (64 - count - stream->at % 8)));
    stream->at += count;
}

bool winnow_gap_write(uint8_t *data, gap_stream *stream, uint64_t gap) {
    uint64_t quotient = gap / stream->divisor;
    uint64_t remainder = gap % stream->divisor;
    bool is_long = remainder >= stream->short_remainders;
    unsigned tail_bits =
        stream->remainder_bits + (is_long ? 1U : 0U); /* the zero, and the remainder */
    if (quotient + tail_bits > stream->end - stream->at) {
        return false;
    }
    while (quotient > 0) {
        unsigned ones = quotient < GAP_PEEK_BITS ? (unsigned)quotient : GAP_PEEK_BITS;
        put_bits(data, stream, low_bits(UINT64_MAX, ones), ones);
        quotient -= ones;
    }
    put_bits(data, stream, is_long ? remainder + stream->short_remainders : remainder, tail_bits);
    return true;
}

/* Gives the shape the best divisor for its cells, and returns the bits that its code needs. */
static double choose_divisor(filter_shape *shape, uint64_t keys, gap_model *model) {
    gap_forecast gaps = model(shape, keys);
    /* The best divisor for geometric gaps (Gallager and van Voorhis 1975). */
    shape->parts = (uint64_t)ceil(log1p(exp(-gaps.decay)) / gaps.decay);

    gap_stream code = gap_stream_start(shape);
    double divisor = (double)code.divisor;
    double ones = gaps.scale / expm1(gaps.decay * divisor);
    double long_share = code.short_remainders > 0
                            ? ones * expm1(gaps.decay * (divisor - (double)code.short_remainders))
                            : 1;
    double bits_per_gap = ones + code.remainder_bits + long_share;
    /* The length's standard deviation is under the root of the count. A build that needs more than
     * this is tried with another seed. */
    return gaps.count * bits_per_gap + sqrt(gaps.count);
}

bool winnow_gaps_plan(filter_shape *shape, uint64_t keys, uint64_t most_cells, gap_model *model) {
    uint64_t fitting = 0;
    uint64_t too_many = most_cells + 1;
    while (fitting + 1 < too_many) {
        shape->cells = fitting + (too_many - fitting) / 2;
        if (choose_divisor(shape, keys, model) <= (double)shape->bytes * 8) {
            fitting = shape->cells;
        } else {
            too_many = shape->cells;
        }
    }
    if (fitting == 0) {
        return false;
    }
    shape->cells = fitting;
    double bits = choose_divisor(shape, keys, model);
    if (fitting == most_cells) {
        shape->bytes = (uint64_t)ceil(bits / 64) * 8;
    }
    return true;
}
