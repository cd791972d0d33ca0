/* The Golomb-coded set (Putze, Sanders and Singler 2007), also in the form of Bitcoin's BIP 158.
 *
 * Each of N hashes is scaled to a number below N * M, and the filter is the sorted numbers, as the
 * Golomb codes of their gaps. An absent key's number is among them with chance 1 / M. That takes
 * log2(M) + 1.47 bits a key at any size, with no empty cells and no table to solve.
 *
 * A code can be read only from its start. So the unpacked bytes are an index, which splits the
 * numbers into equal spans and says where each span's codes begin. It adds a quarter to the memory,
 * and a probe reads about 32 bytes of code.
 *
 * `cells` is N * M, and `parts` is the code's divisor. */
#include "gaps.h"
#include "partition.h"

#include <stdlib.h>

enum {
    BYTES_PER_SPAN = 64,
    MOST_LOG_M = 55
};

/* The gaps between hashes are exponential. Rounding both ends down makes a gap of 0 rarer than in a
 * geometric law, which shows where M is small. The cap keeps a hopeless shape from overflowing. */
static gap_forecast forecast(const filter_shape *shape, uint64_t keys) {
    double decay = fmin((double)keys / (double)shape->cells, 100);
    return (gap_forecast){(double)keys, decay, expm1(decay) / decay};
}

static bool plan(filter_shape *shape, uint64_t keys) {
    uint64_t most = keys <= INT64_MAX >> MOST_LOG_M ? keys << MOST_LOG_M : INT64_MAX;
    shape->k = 1;
    return winnow_gaps_plan(shape, keys, most, forecast);
}

static bool accept(filter_shape *shape) {
    return gaps_accept(shape);
}

/* BIP 158 uses a hash as it is. */
static uint64_t number_of(const filter_shape *shape, uint64_t hash) {
    return scale(shape->seed == 0 ? hash : rehash(hash, shape->seed), shape->cells);
}

/* ---- The index ---- */

/* A place between two codes: its bit, and the number before it. There is one before the first
 * number of each span, and one more at the end. */
typedef struct {
    uint64_t at, number;
} mark;

static uint64_t span_count(const filter_shape *shape) {
    return shape->bytes / BYTES_PER_SPAN + 1;
}

static uint64_t span_of(const filter_shape *shape, uint64_t number) {
    return number / divide_up(shape->cells, span_count(shape));
}

static uint64_t unpacked_bytes(const filter_shape *shape) {
    return (span_count(shape) + 1) * sizeof(mark);
}

static const mark *marks_of(const winnow_filter *filter) {
    return (const mark *)(filter->data + unpacked_offset(&filter->shape));
}

static bool unpack(winnow_filter *filter) {
    const filter_shape *shape = &filter->shape;
    mark *marks = (mark *)(filter->data + unpacked_offset(shape));
    gap_stream code = gap_stream_start(shape);
    mark last = {0};
    uint64_t span = 0;
    for (uint64_t left = key_count(filter); left > 0; left--) {
        uint64_t gap = gap_read(filter->data, &code);
        if (code.at > code.end || gap >= shape->cells - last.number) {
            return false;
        }
        for (uint64_t reached = span_of(shape, last.number + gap); span <= reached; span++) {
            marks[span] = last;
        }
        last = (mark){code.at, last.number + gap};
    }
    for (; span <= span_count(shape); span++) {
        marks[span] = last;
    }
    return true;
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    uint64_t wanted = number_of(&filter->shape, hash);
    const mark *span = marks_of(filter) + span_of(&filter->shape, wanted);
    gap_stream code = gap_stream_start(&filter->shape);
    code.at = span[0].at;
    for (uint64_t number = span[0].number; code.at < span[1].at;) {
        number += gap_read(filter->data, &code);
        if (number >= wanted) {
            return number == wanted;
        }
    }
    return false;
}

static void prefetch(const winnow_filter *filter, uint64_t hash) {
    __builtin_prefetch(marks_of(filter) + span_of(&filter->shape, number_of(&filter->shape, hash)));
}

/* ---- Building ---- */

/* Codes the hashes into zeroed `data`, and sets *bytes to how many of its bytes that took. */
static winnow_filter_status encode(const filter_shape *shape, const uint64_t *hashes, size_t count,
                                   uint8_t *data, size_t *bytes) {
    uint64_t *numbers = malloc((count + 1) * sizeof *numbers);
    if (numbers == NULL) {
        return WINNOW_FILTER_NO_MEMORY;
    }
    numbers[0] = 0;
    for (size_t i = 0; i < count; i++) {
        numbers[i + 1] = number_of(shape, hashes[i]);
    }
    winnow_sort(numbers + 1, count);
    gap_stream code = gap_stream_start(shape);
    bool fits = true;
    for (size_t i = 0; i < count && fits; i++) {
        fits = winnow_gap_write(data, &code, numbers[i + 1] - numbers[i]);
    }
    free(numbers);
    *bytes = divide_up(code.at, 8);
    return fits ? WINNOW_FILTER_OK : WINNOW_FILTER_FULL;
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    size_t used = 0;
    winnow_filter_status status = encode(&filter->shape, hashes, count, filter->data, &used);
    if (status == WINNOW_FILTER_OK) {
        set_key_count(filter, count);
        unpack(filter);
    }
    return status;
}

static double rate(const filter_shape *shape, uint64_t keys) {
    return any_match_chance((double)keys, (double)shape->cells);
}

const filter_kind winnow_kind_golomb = {
    .id = WINNOW_FILTER_GOLOMB,
    .name = "golomb",
    .block_bytes = 8,
    .min_keys = 1,
    .plan = plan,
    .accept = accept,
    .unpacked_bytes = unpacked_bytes,
    .unpack = unpack,
    .build = build,
    .contains = contains,
    .prefetch = prefetch,
    .fill = fill_by_count,
    .rate = rate,
};

/* ---- BIP 158: N as Bitcoin's CompactSize, then the code, padded to a whole byte ---- */

enum {
    BIP158_P = 19,
    BIP158_M = 784931,
    /* A count below the first of these is one byte. Others follow it in 2 bytes, or the second
     * in 4. */
    TWO_BYTES_FOLLOW = 0xfd,
    FOUR_BYTES_FOLLOW = 0xfe
};

static filter_shape bip158_shape(uint64_t count, uint64_t bytes) {
    return (filter_shape){
        .cells = count > 0 ? count * BIP158_M : 1, .parts = 1 << BIP158_P, .k = 1, .bytes = bytes};
}

/* Returns its length in bytes. The first is the word's lowest. */
static size_t compact_size(uint64_t count, uint64_t *word) {
    if (count < TWO_BYTES_FOLLOW) {
        *word = count;
        return 1;
    }
    *word = count << 8 | (count <= UINT16_MAX ? TWO_BYTES_FOLLOW : FOUR_BYTES_FOLLOW);
    return count <= UINT16_MAX ? 3 : 5;
}

winnow_filter_status winnow_filter_encode_bip158(const uint64_t *hashes, size_t count, void *bytes,
                                                 size_t capacity, size_t *size) {
    if ((hashes == NULL && count > 0) || count > UINT32_MAX || bytes == NULL || size == NULL ||
        capacity < WINNOW_FILTER_BIP158_CAPACITY(count)) {
        return WINNOW_FILTER_INVALID;
    }
    uint64_t word = 0;
    size_t prefix = compact_size(count, &word);
    memset(bytes, 0, WINNOW_FILTER_BIP158_CAPACITY(count));
    store_word(bytes, word);
    /* The gaps sum to under N * M, so the code always fits in P + 1 + M / 2^P = 21.5 bits a key. */
    filter_shape shape = bip158_shape(count, 3 * count);
    winnow_filter_status status = encode(&shape, hashes, count, (uint8_t *)bytes + prefix, size);
    *size = status == WINNOW_FILTER_OK ? *size + prefix : 0;
    return status;
}

/* Returns the length of the count at the start of the bytes, or 0 if it is not in shortest form. */
static size_t read_count(const uint8_t *bytes, size_t size, uint64_t *count) {
    uint8_t start[sizeof(uint64_t)] = {0};
    memcpy(start, bytes, size < sizeof start ? size : sizeof start);
    *count = start[0] < TWO_BYTES_FOLLOW
                 ? start[0]
                 : low_bits(load_word(start) >> 8, start[0] == TWO_BYTES_FOLLOW ? 16 : 32);
    uint64_t word = 0;
    size_t length = compact_size(*count, &word);
    return length <= size && (uint8_t)word == start[0] ? length : 0;
}

winnow_filter_status winnow_filter_load_bip158(const void *bytes, size_t size,
                                               winnow_filter **filter) {
    if (filter == NULL) {
        return WINNOW_FILTER_INVALID;
    }
    *filter = NULL;
    uint64_t count = 0;
    size_t prefix = bytes != NULL ? read_count(bytes, size, &count) : 0;
    if (prefix == 0 || size > WINNOW_FILTER_BIP158_CAPACITY(count)) {
        return WINNOW_FILTER_CORRUPT;
    }
    size_t code_bytes = size - prefix;
    filter_shape shape = bip158_shape(count, divide_up(code_bytes, 8) * 8);
    winnow_filter *loaded = winnow_handle_new(&winnow_kind_golomb, &shape);
    if (loaded == NULL) {
        return WINNOW_FILTER_NO_MEMORY;
    }
    memcpy(loaded->data, (const uint8_t *)bytes + prefix, code_bytes);
    set_key_count(loaded, count);
    if (!unpack(loaded) || divide_up(marks_of(loaded)[span_count(&shape)].at, 8) != code_bytes) {
        winnow_filter_free(loaded);
        return WINNOW_FILTER_CORRUPT;
    }
    winnow_handle_note_rate(loaded);
    *filter = loaded;
    return WINNOW_FILTER_OK;
}
