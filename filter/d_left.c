/* The d-left counting Bloom filter (Bonomi, Mitzenmacher, Panigrahy, Singh and Varghese 2006).
 *
 * There are four subtables of buckets, and a bucket has eight cells. A key has one bucket in each
 * subtable, and its r-bit remainder goes into the emptiest of the four, the leftmost on a tie. That
 * choice keeps the buckets so even that with 6 of 8 cells in use, hardly any is ever full. A probe
 * compares 24 remainders on average, so the rate is 24 / 2^r, in (r + 2) * 8 / 6 bits a key.
 *
 * A key is first reduced to one fingerprint: a home bucket and a remainder. Each subtable permutes
 * that, by moving the bucket along by a hash of the remainder. So two keys that match in one
 * subtable match in all four, and a remove can never take a cell from a key that it can tell apart.
 *
 * A cell is the remainder above a 2-bit count of 1 to 4 copies, or 0 if it is empty. A fifth copy
 * takes another cell. `parts` is the number of buckets in a subtable. */
#include "kind.h"

enum {
    SUBTABLES = 4,
    BUCKET_CELLS = 8,
    ROW_CELLS = SUBTABLES * BUCKET_CELLS, /* one bucket of each subtable */
    COUNT_BITS = 2,
    COUNT_MASK = (1 << COUNT_BITS) - 1,
    LEAST_WIDTH = 5 + COUNT_BITS, /* with fewer, most absent keys would match */
    /* The paper's load is 24 keys a row. A size just short of that keeps its width, and is loaded a
     * little more. */
    MOST_ROW_KEYS = 25
};

/* Takes the widest cells that the size allows, and spends what is left on more buckets. */
static bool plan(filter_shape *shape, uint64_t keys) {
    uint64_t bits = shape->bytes * 8;
    unsigned width = cells_spread(bits, divide_up(keys, MOST_ROW_KEYS) * ROW_CELLS).width;
    if (width < LEAST_WIDTH) {
        return false;
    }
    shape->parts = bits / width / ROW_CELLS;
    shape->cells = shape->parts * ROW_CELLS;
    shape->k = SUBTABLES;
    return true;
}

static bool accept(filter_shape *shape) {
    if (shape->cells == 0 || shape->cells % ROW_CELLS != 0 ||
        shape->parts != shape->cells / ROW_CELLS) {
        return false;
    }
    shape->widths = cells_spread(shape->bytes * 8, shape->cells);
    shape->widths.narrow = shape->cells; /* a remainder must be the same in every bucket */
    return shape->widths.width >= LEAST_WIDTH;
}

/* A remainder is never 0, which marks an empty cell. */
static uint64_t remainders(const filter_shape *shape) {
    return low_bits(UINT64_MAX, shape->widths.width - COUNT_BITS);
}

typedef struct {
    uint64_t remainder;
    uint64_t bucket[SUBTABLES]; /* each as its first cell */
} entry;

static inline entry entry_of(const filter_shape *shape, uint64_t hash) {
    uint64_t place = rehash(hash, shape->seed);
    uint64_t home = scale(place, shape->parts);
    entry key = {.remainder = 1 + scale(mix(place), remainders(shape))};
    for (unsigned i = 0; i < SUBTABLES; i++) {
        uint64_t bucket =
            home + scale(rehash(key.remainder * SUBTABLES + i, shape->seed), shape->parts);
        bucket -= bucket >= shape->parts ? shape->parts : 0;
        key.bucket[i] = (i * shape->parts + bucket) * BUCKET_CELLS;
    }
    return key;
}

static uint64_t cell_at(const winnow_filter *filter, uint64_t cell) {
    return cell_get(filter->data, filter->shape.widths, cell);
}

/* Finds a cell of the key's that holds at most `most` copies. */
static inline bool find(const winnow_filter *filter, const entry *key, uint64_t most,
                        uint64_t *cell) {
    for (unsigned i = 0; i < SUBTABLES; i++) {
        for (uint64_t at = key->bucket[i]; at < key->bucket[i] + BUCKET_CELLS; at++) {
            if (cell_at(filter, at) - (key->remainder << COUNT_BITS) < most) {
                *cell = at;
                return true;
            }
        }
    }
    return false;
}

/* Finds an empty cell in the key's emptiest bucket. False if all four are full. */
static bool find_room(const winnow_filter *filter, const entry *key, uint64_t *cell) {
    unsigned most_room = 0;
    for (unsigned i = 0; i < SUBTABLES; i++) {
        unsigned room = 0;
        uint64_t last_empty = 0;
        for (uint64_t at = key->bucket[i]; at < key->bucket[i] + BUCKET_CELLS; at++) {
            if (cell_at(filter, at) == 0) {
                room++;
                last_empty = at;
            }
        }
        if (room > most_room) {
            most_room = room;
            *cell = last_empty;
        }
    }
    return most_room > 0;
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    entry key = entry_of(&filter->shape, hash);
    uint64_t cell = 0;
    return find(filter, &key, COUNT_MASK + 1, &cell);
}

static void prefetch(const winnow_filter *filter, uint64_t hash) {
    entry key = entry_of(&filter->shape, hash);
    for (unsigned i = 0; i < SUBTABLES; i++) {
        cell_prefetch(filter->data, filter->shape.widths, key.bucket[i]);
    }
}

static winnow_filter_status add(winnow_filter *filter, uint64_t hash) {
    entry key = entry_of(&filter->shape, hash);
    uint64_t cell = 0;
    if (find(filter, &key, COUNT_MASK, &cell)) {
        cell_set(filter->data, filter->shape.widths, cell, cell_at(filter, cell) + 1);
    } else if (find_room(filter, &key, &cell)) {
        cell_set(filter->data, filter->shape.widths, cell, key.remainder << COUNT_BITS);
    } else {
        return WINNOW_FILTER_FULL;
    }
    count_added(filter);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status remove_one(winnow_filter *filter, uint64_t hash) {
    entry key = entry_of(&filter->shape, hash);
    uint64_t cell = 0;
    if (!find(filter, &key, COUNT_MASK + 1, &cell)) {
        return WINNOW_FILTER_NOT_FOUND;
    }
    uint64_t held = cell_at(filter, cell);
    cell_set(filter->data, filter->shape.widths, cell, (held & COUNT_MASK) > 0 ? held - 1 : 0);
    count_removed(filter);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    return add_all(filter, hashes, count, add, prefetch);
}

/* A probe passes exactly when some key has its fingerprint. */
static double rate(const filter_shape *shape, uint64_t keys) {
    return any_match_chance((double)keys, (double)shape->parts * (double)remainders(shape));
}

const filter_kind winnow_kind_d_left = {
    .id = WINNOW_FILTER_D_LEFT,
    .name = "d_left",
    .block_bytes = 8,
    .min_keys = 1,
    .plan = plan,
    .accept = accept,
    .build = build,
    .contains = contains,
    .prefetch = prefetch,
    .add = add,
    .remove = remove_one,
    .fill = fill_by_count,
    .rate = rate,
};
