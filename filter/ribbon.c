/* The Ribbon filter (Dillinger and Walzer 2021).
 *
 * A key is a linear equation over bits: of the 128 slots from the key's start, those that its
 * random coefficients select must XOR to its fingerprint. The filter is a solution of all the
 * equations, and any other key matches by chance. There are hardly more slots than keys, so it
 * comes within a few percent of the least memory that any filter needs.
 *
 * Because each equation spans so few slots, Gaussian elimination is quick. An equation is stored
 * at the slot of its first coefficient; if that is taken, the one there is subtracted from it, and
 * it moves on to its new first coefficient. Then the slots are solved from last to first.
 *
 * This fails where too many keys start close together, and among many keys some always do. So the
 * keys are split into shards of about 2,000, which follow each other along one ribbon. A shard
 * gets starts in proportion to its keys, and is tried with seed after seed until it fits.
 *
 * A cell is a slot, and `parts` is the number of shards. The data is the solution, then the shards.
 *
 *     solution   For each block of 128 slots, one 16-byte column for each bit of fingerprint.
 *                Later blocks may have one more. A probe stops at the first column that differs.
 *     shards     5 bytes each, its first start and its seed, and one more to end the last. */
#include "ribbon.h"

#include "partition.h"

#include <math.h>
#include <stdlib.h>

enum {
    BAND = 128,
    COLUMN_BYTES = BAND / 8,
    SHARD_KEYS = 2048,
    SHARD_BYTES = 5,
    SHARD_SEEDS = 256
};

/* The last slots are no key's start, and are only partly filled. */
static double slots_for(double keys) {
    return keys * 1.015 + fmin(64, keys / 16 + 8);
}

/* Its fallback, a Bloom filter, spends log2(e) bits for each bit of the floor. */
static double cells_per_key(double keys) {
    return fmin(M_LOG2E, (slots_for(keys) + BAND / 2.0) / keys);
}

static bool plan(filter_shape *shape, uint64_t keys) {
    shape->cells = divide_up((uint64_t)slots_for((double)keys), BAND) * BAND;
    shape->parts = divide_up(keys, SHARD_KEYS);
    shape->k = 1;
    return keys <= PARTITION_MAX_KEYS;
}

static uint64_t shards_offset(const filter_shape *shape) {
    return shape->bytes - (shape->parts + 1) * SHARD_BYTES;
}

/* The widths count the columns of blocks, as elsewhere they count the bits of cells. */
static bool accept(filter_shape *shape) {
    if (shape->cells == 0 || shape->cells % BAND != 0 || shape->cells > UINT32_MAX ||
        shape->parts == 0 || shape->parts >= shape->bytes / SHARD_BYTES) {
        return false;
    }
    shape->widths = cells_spread(shards_offset(shape) / COLUMN_BYTES, shape->cells / BAND);
    return true;
}

static uint64_t last_start(const filter_shape *shape) {
    return shape->cells - BAND;
}

/* ---- Equations ---- */

/* Its keys start in [first, end), or at `first` if that is empty. */
typedef struct {
    uint64_t first, end;
    unsigned seed;
} shard;

static inline shard shard_at(const winnow_filter *filter, uint64_t index) {
    const uint8_t *at = filter->data + shards_offset(&filter->shape) + index * SHARD_BYTES;
    return (shard){(uint32_t)load_word(at), (uint32_t)load_word(at + SHARD_BYTES), at[4]};
}

static void store_shard(winnow_filter *filter, uint64_t index, shard part) {
    uint8_t word[sizeof(uint64_t)];
    store_word(word, part.first | (uint64_t)part.seed << 32);
    memcpy(filter->data + shards_offset(&filter->shape) + index * SHARD_BYTES, word, SHARD_BYTES);
}

static bool check(const winnow_filter *filter) {
    for (uint64_t i = 0; i < filter->shape.parts; i++) {
        shard part = shard_at(filter, i);
        if (part.first > part.end || part.end > last_start(&filter->shape)) {
            return false;
        }
    }
    return true;
}

typedef struct {
    uint128 coefficients; /* bit i selects slot start + i; bit 0 is set */
    uint64_t fingerprint;
    uint64_t start;
} equation;

static inline equation equation_in(shard part, uint64_t mixed) {
    uint64_t hash = rehash(mixed, part.seed);
    uint128 high = folded_product(hash, 0xd6e8feb86659fd93U);
    return (equation){.coefficients = high << 64 | folded_product(hash, 0xa0761d6478bd642fU) | 1,
                      .fingerprint = folded_product(hash, 0xe7037ed1a0b428dbU),
                      .start = part.first + scale(hash, part.end - part.first)};
}

static inline equation equation_of(const winnow_filter *filter, uint64_t hash) {
    uint64_t mixed = rehash(hash, filter->shape.seed);
    return equation_in(shard_at(filter, scale(mixed, filter->shape.parts)), mixed);
}

static inline uint64_t parity(uint128 bits) {
    return (uint64_t)__builtin_parityll((uint64_t)bits ^ (uint64_t)(bits >> 64));
}

/* ---- Probing ---- */

static inline uint64_t block_offset(const filter_shape *shape, uint64_t block) {
    return cell_offset(shape->widths, block) * COLUMN_BYTES;
}

static inline uint128 load_column(const uint8_t *block, size_t column) {
    const uint8_t *at = block + column * COLUMN_BYTES;
    return (uint128)load_word(at + 8) << 64 | load_word(at);
}

/* The 128 slots of a key's equation straddle two blocks, unless they start one: then there may be
 * no second. */
typedef struct {
    const uint8_t *first, *second;
    uint128 in_first, in_second; /* the coefficients that fall in each */
    uint64_t fingerprint;
    unsigned columns;
} band;

static inline __attribute__((always_inline)) band band_of(const winnow_filter *filter,
                                                          uint64_t hash) {
    equation key = equation_of(filter, hash);
    uint64_t block = key.start / BAND;
    unsigned shift = (unsigned)(key.start % BAND);
    return (band){.first = filter->data + block_offset(&filter->shape, block),
                  .second = filter->data + block_offset(&filter->shape, divide_up(key.start, BAND)),
                  .in_first = key.coefficients << shift,
                  .in_second = key.coefficients >> 1 >> (BAND - 1 - shift),
                  .fingerprint = key.fingerprint,
                  .columns = cell_width(filter->shape.widths, block)};
}

/* Whether the selected slots of one column XOR to other than the fingerprint's bit. */
static inline bool differs(const band *key, unsigned column) {
    uint128 selected = (load_column(key->first, column) & key->in_first) ^
                       (load_column(key->second, column) & key->in_second);
    return parity(selected) != ((key->fingerprint >> column) & 1);
}

static inline bool matches_from(const band *key, unsigned column) {
    for (; column < key->columns; column++) {
        if (differs(key, column)) {
            return false;
        }
    }
    return true;
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    band key = band_of(filter, hash);
    return matches_from(&key, 0);
}

bool winnow_ribbon_get(const winnow_filter *filter, uint64_t hash, uint64_t *value) {
    band key = band_of(filter, hash);
    if (!matches_from(&key, filter->shape.value_bits)) {
        return false;
    }
    *value = 0;
    for (unsigned column = 0; column < filter->shape.value_bits; column++) {
        *value |= (uint64_t)differs(&key, column) << column;
    }
    return true;
}

/* The first columns settle most probes for absent keys. */
static void prefetch(const winnow_filter *filter, uint64_t hash) {
    uint64_t block = equation_of(filter, hash).start / BAND;
    __builtin_prefetch(filter->data + block_offset(&filter->shape, block));
    __builtin_prefetch(filter->data + block_offset(&filter->shape, block + 1));
}

/* ---- Building ---- */

/* The equation stored at each slot; no coefficients means none. */
typedef struct {
    uint128 *coefficients;
    uint64_t *fingerprints;
    uint32_t *taken; /* the slots that this try at a shard has filled */
    size_t taken_count;
} elimination;

static inline unsigned trailing_zeros(uint128 bits) {
    uint64_t low = (uint64_t)bits;
    return (unsigned)(low != 0 ? __builtin_ctzll(low)
                               : 64 + __builtin_ctzll((uint64_t)(bits >> 64)));
}

/* False if the equation contradicts the others. A repeated hash just cancels out. */
static bool eliminate(elimination *work, equation key) {
    while (work->coefficients[key.start] != 0) {
        key.coefficients ^= work->coefficients[key.start];
        key.fingerprint ^= work->fingerprints[key.start];
        if (key.coefficients == 0) {
            return key.fingerprint == 0;
        }
        unsigned gap = trailing_zeros(key.coefficients);
        key.coefficients >>= gap;
        key.start += gap;
    }
    work->coefficients[key.start] = key.coefficients;
    work->fingerprints[key.start] = key.fingerprint;
    work->taken[work->taken_count++] = (uint32_t)key.start;
    return true;
}

/* Stored equations never change, so a failed try is undone by emptying the slots it took. */
static bool try_shard(elimination *work, shard part, const partition *sorted, uint64_t index) {
    work->taken_count = 0;
    for (size_t i = sorted->starts[index], end = sorted->starts[index + 1]; i < end; i++) {
        equation key = equation_in(part, sorted->hashes[i]);
        key.fingerprint ^= sorted->values != NULL ? sorted->values[i] : 0;
        if (!eliminate(work, key)) {
            while (work->taken_count > 0) {
                work->coefficients[work->taken[--work->taken_count]] = 0;
            }
            return false;
        }
    }
    return true;
}

static bool fit_shards(winnow_filter *filter, elimination *work, const partition *sorted) {
    uint64_t shards = filter->shape.parts;
    uint64_t keys = sorted->starts[shards];
    shard part = {0};
    for (uint64_t i = 0; i < shards; i++) {
        size_t to = sorted->starts[i + 1];
        part = (shard){part.end, keys > 0 ? last_start(&filter->shape) * to / keys : 0, 0};
        while (!try_shard(work, part, sorted, i)) {
            if (++part.seed == SHARD_SEEDS) {
                return false;
            }
        }
        store_shard(filter, i, part);
    }
    store_shard(filter, shards, (shard){.first = part.end});
    return true;
}

/* A slot is whatever its equation needs, given the 127 after it; `window` holds those. */
static void solve(winnow_filter *filter, const elimination *work) {
    uint128 window[MAX_CELL_WIDTH] = {0};
    for (uint64_t block = filter->shape.cells / BAND; block-- > 0;) {
        size_t columns = cell_width(filter->shape.widths, block);
        for (uint64_t slot = (block + 1) * BAND; slot-- > block * BAND;) {
            uint128 coefficients = work->coefficients[slot];
            uint64_t fingerprint = work->fingerprints[slot];
            for (size_t column = 0; column < columns; column++, fingerprint >>= 1) {
                uint128 later = window[column] << 1;
                window[column] = later | (parity(later & coefficients) ^ (fingerprint & 1));
            }
        }
        uint8_t *at = filter->data + block_offset(&filter->shape, block);
        for (size_t column = 0; column < columns; column++, at += COLUMN_BYTES) {
            store_word(at, (uint64_t)window[column]);
            store_word(at + 8, (uint64_t)(window[column] >> 64));
        }
    }
}

winnow_filter_status winnow_ribbon_build(winnow_filter *filter, const uint64_t *hashes,
                                         const uint64_t *values, size_t count) {
    const filter_shape *shape = &filter->shape;
    elimination work = {.coefficients = calloc(shape->cells, sizeof *work.coefficients),
                        .fingerprints = calloc(shape->cells, sizeof *work.fingerprints),
                        .taken = malloc(shape->cells * sizeof *work.taken)};
    partition sorted;
    winnow_filter_status status = WINNOW_FILTER_FULL;
    if (!winnow_partition_init(&sorted, hashes, values, count, shape->seed, shape->parts) ||
        work.coefficients == NULL || work.fingerprints == NULL || work.taken == NULL) {
        status = WINNOW_FILTER_NO_MEMORY;
    } else if (fit_shards(filter, &work, &sorted)) {
        solve(filter, &work);
        set_key_count(filter, count);
        status = WINNOW_FILTER_OK;
    }
    winnow_partition_deinit(&sorted);
    free(work.coefficients);
    free(work.fingerprints);
    free(work.taken);
    return status;
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    return winnow_ribbon_build(filter, hashes, NULL, count);
}

/* No key starts in the last block, unless it is the only one. */
static double rate(const filter_shape *shape, uint64_t keys) {
    (void)keys;
    return cells_match_chance(shape->widths, last_start(shape) / BAND);
}

const filter_kind winnow_kind_ribbon = {
    .id = WINNOW_FILTER_RIBBON,
    .name = "ribbon",
    .yields = true,
    .block_bytes = 8,
    .min_keys = 1,
    .plan = plan,
    .accept = accept,
    .check = check,
    .build = build,
    .contains = contains,
    .prefetch = prefetch,
    .fill = fill_by_count,
    .rate = rate,
    .smooth_rate = match_chance,
    .cells_per_key = cells_per_key,
};
