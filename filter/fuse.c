/* The binary fuse filter (Graf and Lemire 2022), a form of the XOR filter.
 *
 * A key picks three cells, one in each of three neighbouring segments, and the build chooses the
 * cells' values so that every key's three XOR to its fingerprint. Any other key matches by chance.
 *
 * The build peels: a cell that only one key uses can be set last, to whatever that key needs, so
 * the key is set aside, which may leave another cell with one key. The first and last segments are
 * the emptiest, and the peeling burns inwards from them like a fuse. Then the keys are given their
 * cells in reverse order. With 1.125 cells a key (more when keys are few) it nearly always works,
 * and otherwise is tried with another seed. Two equal hashes can never be peeled.
 *
 * A key's first cell is its narrowest, and decides how many bits are compared. `parts` is the
 * length of a segment, which need not be a power of two. */
#include "kind.h"
#include "partition.h"

#include <math.h>
#include <stdlib.h>

enum {
    ARITY = 3,
    MIN_KEYS = 128 /* with fewer, it needs far more bits than a Bloom filter */
};

/* The authors fitted this to their experiments, and likewise how a segment grows with the keys. */
static double cells_needed_per_key(double keys) {
    return fmax(1.125, 0.875 + 0.25 * log(1e6) / log(fmax(keys, MIN_KEYS)));
}

/* Its fallback, a Bloom filter, spends log2(e) bits for each bit of the floor. */
static double cells_per_key(double keys) {
    return fmin(M_LOG2E, cells_needed_per_key(keys));
}

static bool plan(filter_shape *shape, uint64_t keys) {
    double cells = (double)keys * cells_needed_per_key((double)keys);
    double segment = exp2(log((double)keys) / log(3.33) + 1.4);
    uint64_t segments = (uint64_t)fmax(ARITY, round(cells / segment));
    shape->parts = divide_up((uint64_t)cells, segments);
    shape->cells = shape->parts * segments;
    shape->k = ARITY;
    return keys >= MIN_KEYS && keys <= PARTITION_MAX_KEYS;
}

static bool accept(filter_shape *shape) {
    if (shape->parts == 0 || shape->cells > UINT32_MAX || shape->cells % shape->parts != 0 ||
        shape->cells / shape->parts < ARITY) {
        return false;
    }
    shape->widths = cells_spread(shape->bytes * 8, shape->cells);
    return true;
}

/* A key's first cell is below this, which leaves room for its other two. */
static uint64_t first_cells(const filter_shape *shape) {
    return shape->cells - (ARITY - 1) * shape->parts;
}

typedef struct {
    uint64_t cell[ARITY];
} key_cells;

static inline key_cells cells_of(const filter_shape *shape, uint64_t mixed) {
    /* Both fit in 32 bits, where division is quick. */
    uint64_t segment = draw(&mixed, (uint32_t)first_cells(shape) / (uint32_t)shape->parts);
    key_cells key;
    for (unsigned i = 0; i < ARITY; i++) {
        key.cell[i] = (segment + i) * shape->parts + draw(&mixed, shape->parts);
    }
    return key;
}

/* The bits in which the key's cells differ from its fingerprint. */
static inline uint64_t mismatch(const winnow_filter *filter, key_cells key, uint64_t mixed) {
    uint64_t bits = mix(mixed);
    for (unsigned i = 0; i < ARITY; i++) {
        bits ^= cell_get(filter->data, filter->shape.widths, key.cell[i]);
    }
    return low_bits(bits, cell_width(filter->shape.widths, key.cell[0]));
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    uint64_t mixed = rehash(hash, filter->shape.seed);
    return mismatch(filter, cells_of(&filter->shape, mixed), mixed) == 0;
}

static void prefetch(const winnow_filter *filter, uint64_t hash) {
    key_cells key = cells_of(&filter->shape, rehash(hash, filter->shape.seed));
    for (unsigned i = 0; i < ARITY; i++) {
        cell_prefetch(filter->data, filter->shape.widths, key.cell[i]);
    }
}

/* For each cell, how many keys use it and the XOR of their hashes: with one key, that is the key.
 */
typedef struct {
    uint8_t *users;
    uint64_t *hashes;
    uint32_t *order; /* the cells as they were peeled */
} peeling;

/* False if a cell has too many users to count, which only equal hashes bring about. */
static bool tally(peeling *work, const filter_shape *shape, const uint64_t *mixed, size_t count) {
    for (size_t i = 0; i < count; i++) {
        key_cells key = cells_of(shape, mixed[i]);
        for (unsigned j = 0; j < ARITY; j++) {
            work->hashes[key.cell[j]] ^= mixed[i];
            if (++work->users[key.cell[j]] == 0) {
                return false;
            }
        }
    }
    return true;
}

/* Returns how many keys were peeled. The cells still to be looked at queue up behind them. */
static size_t peel(peeling *work, const filter_shape *shape) {
    size_t queued = 0;
    for (uint32_t cell = 0; cell < shape->cells; cell++) {
        if (work->users[cell] == 1) {
            work->order[queued++] = cell;
        }
    }
    size_t peeled = 0;
    for (size_t next = 0; next < queued; next++) {
        uint32_t cell = work->order[next];
        if (work->users[cell] == 0) {
            continue;
        }
        work->order[peeled++] = cell;
        uint64_t mixed = work->hashes[cell];
        key_cells key = cells_of(shape, mixed);
        for (unsigned i = 0; i < ARITY; i++) {
            work->hashes[key.cell[i]] ^= mixed;
            if (--work->users[key.cell[i]] == 1) {
                work->order[queued++] = (uint32_t)key.cell[i];
            }
        }
        work->hashes[cell] = mixed; /* for assign */
    }
    return peeled;
}

static void assign(winnow_filter *filter, const peeling *work, size_t count) {
    for (size_t i = count; i > 0; i--) {
        uint32_t cell = work->order[i - 1];
        uint64_t mixed = work->hashes[cell];
        cell_set(filter->data, filter->shape.widths, cell,
                 mismatch(filter, cells_of(&filter->shape, mixed), mixed));
    }
    set_key_count(filter, count);
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    const filter_shape *shape = &filter->shape;
    peeling work = {.users = calloc(shape->cells, sizeof *work.users),
                    .hashes = calloc(shape->cells, sizeof *work.hashes),
                    .order = calloc(shape->cells, sizeof *work.order)};
    partition sorted;
    uint64_t segments = first_cells(shape) / shape->parts;
    winnow_filter_status status = WINNOW_FILTER_OK;
    if (!winnow_partition_init(&sorted, hashes, NULL, count, shape->seed, segments) ||
        work.users == NULL || work.hashes == NULL || work.order == NULL) {
        status = WINNOW_FILTER_NO_MEMORY;
    } else if (tally(&work, shape, sorted.hashes, count) && peel(&work, shape) == count) {
        assign(filter, &work, count);
    } else {
        status = WINNOW_FILTER_FULL;
    }
    winnow_partition_deinit(&sorted);
    free(work.users);
    free(work.hashes);
    free(work.order);
    return status;
}

static double rate(const filter_shape *shape, uint64_t keys) {
    (void)keys;
    return cells_match_chance(shape->widths, first_cells(shape));
}

const filter_kind winnow_kind_fuse = {
    .id = WINNOW_FILTER_FUSE,
    .name = "fuse",
    .yields = true,
    .block_bytes = 8,
    .min_keys = 1,
    .plan = plan,
    .accept = accept,
    .build = build,
    .contains = contains,
    .prefetch = prefetch,
    .fill = fill_by_count,
    .rate = rate,
    .smooth_rate = match_chance,
    .cells_per_key = cells_per_key,
};
