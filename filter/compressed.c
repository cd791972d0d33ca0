/* The compressed Bloom filter (Mitzenmacher 2001).
 *
 * The best classic filter has half of its bits set, and cannot be compressed. A filter with more
 * bits and a smaller k is sparse, and codes to less than the classic filter of the same rate. The
 * receiver unpacks it once and then probes a plain array, so it trades memory for bytes sent.
 *
 * The paper uses arithmetic coding. Here the data is the Golomb code of the runs of zeros before
 * each set bit and after the last, which for a sparse array is within 1% or so of its entropy.
 *
 * A cell is a bit of the unpacked array, and `parts` is the code's divisor. */
#include "bloom.h"
#include "gaps.h"

enum {
    /* A sparser array always gives a lower rate for the bytes sent, so the limit on its memory is
     * what decides k. This one admits the largest in the paper's tables, of 92 bits a key. */
    MOST_BITS_PER_KEY = 96,
    /* The most that a loaded array may be, over its code. A planned one is at most 12 times. */
    MOST_EXPANSION = 16
};

static gap_forecast forecast(const filter_shape *shape, uint64_t keys) {
    double set = winnow_bloom_mean_fill(shape, keys) * (double)shape->cells;
    double clear = fmax((double)shape->cells - set, 1e-9);
    return (gap_forecast){set + 1, log1p((set + 1) / clear), 1};
}

static bool plan_with_k(filter_shape *shape, uint64_t keys, unsigned k) {
    shape->k = k;
    shape->placing = PLACES_INDEPENDENT;
    return winnow_gaps_plan(shape, keys, keys * MOST_BITS_PER_KEY, forecast);
}

/* Raising k helps while the limit on memory leaves bytes unused, and after that it harms. */
static bool plan(filter_shape *shape, uint64_t keys) {
    const filter_shape asked = *shape;
    if (!plan_with_k(shape, keys, asked.k > 0 ? asked.k : 1)) {
        return false;
    }
    while (asked.k == 0 && shape->k < WINNOW_FILTER_MAX_K &&
           shape->cells == keys * MOST_BITS_PER_KEY) {
        filter_shape next = asked;
        if (!plan_with_k(&next, keys, shape->k + 1) ||
            winnow_bloom_rate(&next, keys) >= winnow_bloom_rate(shape, keys)) {
            break;
        }
        *shape = next;
    }
    return true;
}

static bool accept(filter_shape *shape) {
    return gaps_accept(shape) && bloom_k_is_valid(shape) && shape->placing == PLACES_INDEPENDENT &&
           shape->cells <= shape->bytes * 8 * MOST_EXPANSION;
}

static uint64_t unpacked_bytes(const filter_shape *shape) {
    return divide_up(shape->cells, 64) * 8;
}

static const uint8_t *array_of(const winnow_filter *filter) {
    return filter->data + unpacked_offset(&filter->shape);
}

/* The seed lets a build whose code is too long try other places. */
static bloom_walk places_of(const filter_shape *shape, uint64_t hash) {
    return bloom_walk_start(shape, rehash(hash, shape->seed), PLACES_INDEPENDENT);
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    bloom_walk walk = places_of(&filter->shape, hash);
    for (unsigned left = filter->shape.k; left > 0; left--) {
        if (!bit_test(array_of(filter), bloom_walk_next(&walk))) {
            return false;
        }
    }
    return true;
}

/* In a sparse array, the first place turns away nearly every absent key. */
static void prefetch(const winnow_filter *filter, uint64_t hash) {
    bloom_walk walk = places_of(&filter->shape, hash);
    __builtin_prefetch(array_of(filter) + bloom_walk_next(&walk) / 8);
}

/* False if the code does not fit. */
static bool pack(winnow_filter *filter) {
    gap_stream code = gap_stream_start(&filter->shape);
    uint64_t run_start = 0;
    for (uint64_t first = 0; first < filter->shape.cells; first += 64) {
        for (uint64_t word = load_word(array_of(filter) + first / 8); word != 0; word &= word - 1) {
            uint64_t bit = first + (uint64_t)__builtin_ctzll(word);
            if (!winnow_gap_write(filter->data, &code, bit - run_start)) {
                return false;
            }
            run_start = bit + 1;
        }
    }
    return winnow_gap_write(filter->data, &code, filter->shape.cells - run_start);
}

static bool unpack(winnow_filter *filter) {
    gap_stream code = gap_stream_start(&filter->shape);
    for (uint64_t bit = 0;; bit++) {
        uint64_t run = gap_read(filter->data, &code);
        if (code.at > code.end || run > filter->shape.cells - bit) {
            return false;
        }
        bit += run;
        if (bit == filter->shape.cells) {
            return true;
        }
        bit_set(filter->data + unpacked_offset(&filter->shape), bit, false);
    }
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        bloom_walk walk = places_of(&filter->shape, hashes[i]);
        for (unsigned left = filter->shape.k; left > 0; left--) {
            bit_set(filter->data + unpacked_offset(&filter->shape), bloom_walk_next(&walk), false);
        }
    }
    set_key_count(filter, count);
    return pack(filter) ? WINNOW_FILTER_OK : WINNOW_FILTER_FULL;
}

static double fill(const winnow_filter *filter) {
    uint64_t set = winnow_bloom_count_set(array_of(filter), unpacked_bytes(&filter->shape));
    return (double)set / (double)filter->shape.cells;
}

const filter_kind winnow_kind_compressed = {
    .id = WINNOW_FILTER_COMPRESSED,
    .name = "compressed",
    .takes_k = true,
    .block_bytes = 8,
    .min_keys = 1,
    .plan = plan,
    .accept = accept,
    .unpacked_bytes = unpacked_bytes,
    .unpack = unpack,
    .build = build,
    .contains = contains,
    .prefetch = prefetch,
    .fill = fill,
    .rate = winnow_bloom_rate,
};
