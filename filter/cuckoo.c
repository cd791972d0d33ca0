/* The cuckoo filter (Fan, Andersen, Kaminsky and Mitzenmacher 2014).
 *
 * A key is a short fingerprint in one of two buckets of four slots. Either bucket follows from the
 * other and the fingerprint, so a fingerprint can be moved without its key: an add that finds both
 * full kicks one out to its other bucket, and so on until one lands. That fills 94% of the slots.
 * A probe compares eight slots, which costs 3 bits a key more than the floor.
 *
 * A key whose buckets are both wide has one more bit of fingerprint, wherever it is kicked.
 *
 * A cell is a slot, where 0 means empty. */
#include "kind.h"

#include <math.h>

enum {
    BUCKET_SLOTS = 4,
    MAX_KICKS = 2000
};

static const double design_load = 0.94;

/* Small tables fill less evenly, and get some slack. */
static double cells_per_key(double keys) {
    return 1 / design_load + (sqrt(keys) + 12) / keys;
}

/* Nine keys with the same buckets and fingerprint cannot be stored. Wider fingerprints make them
 * rarer, and more keys give more chances. */
static unsigned least_width(uint64_t keys) {
    return 4 + (keys > 100000 ? 1U : 0U) + (keys > 10000000 ? 1U : 0U);
}

static bool plan(filter_shape *shape, uint64_t keys) {
    double slots = (double)keys * cells_per_key((double)keys);
    shape->cells = divide_up((uint64_t)slots, BUCKET_SLOTS) * BUCKET_SLOTS;
    shape->k = 2;
    return shape->bytes * 8 / shape->cells >= least_width(keys);
}

static bool accept(filter_shape *shape) {
    if (shape->cells == 0 || shape->cells % BUCKET_SLOTS != 0) {
        return false;
    }
    shape->widths = cells_spread(shape->bytes * 8, shape->cells);
    return shape->widths.width >= least_width(0);
}

/* A fingerprint, and the first slot of one of its buckets. */
typedef struct {
    uint64_t fingerprint, bucket;
} entry;

/* The two buckets' numbers sum to a hash of the fingerprint, so this works in both directions. */
static entry in_other_bucket(const filter_shape *shape, entry at) {
    uint64_t narrow = low_bits(at.fingerprint, shape->widths.width);
    uint64_t sum = scale(rehash(narrow, shape->seed), shape->cells / BUCKET_SLOTS) * BUCKET_SLOTS;
    at.bucket = sum >= at.bucket ? sum - at.bucket : sum + shape->cells - at.bucket;
    return at;
}

typedef struct {
    entry first, second;
} entry_pair;

static inline entry_pair entries_of(const filter_shape *shape, uint64_t hash) {
    uint64_t place = rehash(hash, shape->seed);
    uint64_t print = mix(place);
    entry first = {.fingerprint = 1 + scale(print, low_bits(UINT64_MAX, shape->widths.width)),
                   .bucket = scale(place, shape->cells / BUCKET_SLOTS) * BUCKET_SLOTS};
    entry second = in_other_bucket(shape, first);
    if (first.bucket >= shape->widths.narrow && second.bucket >= shape->widths.narrow) {
        first.fingerprint |= (print & 1) << shape->widths.width;
        second.fingerprint = first.fingerprint;
    }
    return (entry_pair){first, second};
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    entry_pair pair = entries_of(&filter->shape, hash);
    cell_widths widths = filter->shape.widths;
    bool found = false;
    for (unsigned slot = 0; slot < BUCKET_SLOTS; slot++) {
        found |= cell_get(filter->data, widths, pair.first.bucket + slot) == pair.first.fingerprint;
        found |=
            cell_get(filter->data, widths, pair.second.bucket + slot) == pair.second.fingerprint;
    }
    return found;
}

static void prefetch(const winnow_filter *filter, uint64_t hash) {
    entry_pair pair = entries_of(&filter->shape, hash);
    cell_prefetch(filter->data, filter->shape.widths, pair.first.bucket);
    cell_prefetch(filter->data, filter->shape.widths, pair.second.bucket);
}

/* Overwrites one slot of the bucket that holds `from`, if there is one. */
static bool replace(winnow_filter *filter, uint64_t bucket, uint64_t from, uint64_t to) {
    for (uint64_t slot = bucket; slot < bucket + BUCKET_SLOTS; slot++) {
        if (cell_get(filter->data, filter->shape.widths, slot) == from) {
            cell_set(filter->data, filter->shape.widths, slot, to);
            return true;
        }
    }
    return false;
}

static bool land(winnow_filter *filter, entry at) {
    return replace(filter, at.bucket, 0, at.fingerprint);
}

/* Stores the entry in a slot that `choice` picks, and returns the one that was there. */
static entry swap(winnow_filter *filter, entry at, uint64_t choice) {
    uint64_t slot = at.bucket + choice % BUCKET_SLOTS;
    uint64_t evicted = cell_get(filter->data, filter->shape.widths, slot);
    cell_set(filter->data, filter->shape.widths, slot, at.fingerprint);
    return (entry){.fingerprint = evicted, .bucket = at.bucket};
}

/* A walk that finds no room is walked backwards, so that no earlier key is left out. */
static bool kick_until_landed(winnow_filter *filter, entry homeless, uint64_t hash) {
    for (unsigned kick = 0; kick < MAX_KICKS; kick++) {
        homeless = in_other_bucket(&filter->shape, swap(filter, homeless, rehash(hash, kick)));
        if (land(filter, homeless)) {
            return true;
        }
    }
    for (unsigned kick = MAX_KICKS; kick > 0; kick--) {
        homeless = swap(filter, in_other_bucket(&filter->shape, homeless), rehash(hash, kick - 1));
    }
    return false;
}

static winnow_filter_status add(winnow_filter *filter, uint64_t hash) {
    entry_pair pair = entries_of(&filter->shape, hash);
    if (!land(filter, pair.first) && !land(filter, pair.second) &&
        !kick_until_landed(filter, pair.first, hash)) {
        return WINNOW_FILTER_FULL;
    }
    count_added(filter);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status remove_one(winnow_filter *filter, uint64_t hash) {
    entry_pair pair = entries_of(&filter->shape, hash);
    if (!replace(filter, pair.first.bucket, pair.first.fingerprint, 0) &&
        !replace(filter, pair.second.bucket, pair.second.fingerprint, 0)) {
        return WINNOW_FILTER_NOT_FOUND;
    }
    count_removed(filter);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    return add_all(filter, hashes, count, add, prefetch);
}

static double rate_at(double load, double fingerprints) {
    return -expm1(-2 * BUCKET_SLOTS * load / fingerprints);
}

static double rate(const filter_shape *shape, uint64_t keys) {
    /* With one chance in the number of buckets, a probe's two are the same, and it sees half as
     * many slots. */
    double slots = (double)shape->cells;
    double load = (double)keys / slots * (1 - BUCKET_SLOTS / slots / 2);
    double fingerprints = (double)low_bits(UINT64_MAX, shape->widths.width);
    double both_wide = pow(1 - cells_narrow_share(shape->widths, shape->cells), 2);
    return (1 - both_wide) * rate_at(load, fingerprints) +
           both_wide * rate_at(load, 2 * fingerprints);
}

static double smooth_rate(double bits_per_cell) {
    return rate_at(design_load, exp2(bits_per_cell) - 1);
}

const filter_kind winnow_kind_cuckoo = {
    .id = WINNOW_FILTER_CUCKOO,
    .name = "cuckoo",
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
    .smooth_rate = smooth_rate,
    .cells_per_key = cells_per_key,
};
