/* The quotient filter (Bender and others 2012).
 *
 * A hash splits into a home slot and a remainder, and only the remainder is stored. Those with one
 * home lie side by side as a run; runs lie in the order of their homes, each at its home or pushed
 * to the right by those before it. Three flags a slot keep track:
 *
 *     occupied    some key has this slot as its home
 *     continued   this slot's remainder is not the first of its run
 *     shifted     this slot's remainder is not at its home
 *
 * To find a run, go left to a slot that is not shifted, count the occupied homes from there, and
 * skip that many runs. Homes are 90% full. Spare slots follow the last home, and the very last
 * slot stays empty, so nothing wraps round and every scan ends.
 *
 * A cell is a slot, and `parts` is the number of homes. The data is three words of flags for every
 * 64 slots, then the remainders. A remainder is as wide as its home, and so fits any later slot. */
#include "kind.h"

#include <math.h>

typedef enum {
    OCCUPIED,
    CONTINUED,
    SHIFTED,
    FLAG_COUNT
} flag;

enum {
    WORD_SLOTS = 64,
    MAX_RUN = 64 /* only copies of one hash come near it */
};

static const double design_load = 0.9;

static double spare_slots(double keys) {
    return fmin(keys, 64);
}

static double cells_per_key(double keys) {
    return 1 / design_load + spare_slots(keys) / keys;
}

static bool plan(filter_shape *shape, uint64_t keys) {
    double slots = ceil((double)keys * cells_per_key((double)keys));
    shape->cells = divide_up((uint64_t)slots, WORD_SLOTS) * WORD_SLOTS;
    shape->parts = shape->cells - (uint64_t)spare_slots((double)keys);
    shape->k = 1;
    return true;
}

static bool accept(filter_shape *shape) {
    uint64_t bits = shape->bytes * 8;
    if (shape->parts == 0 || shape->parts >= shape->cells || shape->cells % WORD_SLOTS != 0 ||
        shape->cells > bits / FLAG_COUNT) {
        return false;
    }
    shape->widths = cells_spread(bits - shape->cells * FLAG_COUNT, shape->cells);
    return true;
}

/* ---- Slots ---- */

static uint64_t flags_offset(flag which, uint64_t slot) {
    return (slot / WORD_SLOTS * FLAG_COUNT + which) * sizeof(uint64_t);
}

/* The flags of `slot` and of the rest of its word, lowest first. */
static uint64_t flags_from(const winnow_filter *filter, flag which, uint64_t slot) {
    return load_word(filter->data + flags_offset(which, slot)) >> (slot % WORD_SLOTS);
}

static bool has(const winnow_filter *filter, flag which, uint64_t slot) {
    return (flags_from(filter, which, slot) & 1) != 0;
}

static void mark(winnow_filter *filter, flag which, uint64_t slot, bool value) {
    uint8_t *at = filter->data + flags_offset(which, slot);
    uint64_t bit = (uint64_t)1 << (slot % WORD_SLOTS);
    store_word(at, value ? load_word(at) | bit : load_word(at) & ~bit);
}

static bool is_empty(const winnow_filter *filter, uint64_t slot) {
    return !has(filter, OCCUPIED, slot) && !has(filter, SHIFTED, slot);
}

static uint64_t remainders_offset(const winnow_filter *filter) {
    return filter->shape.cells / 8 * FLAG_COUNT;
}

static uint64_t remainder_at(const winnow_filter *filter, uint64_t slot) {
    return cell_get(filter->data + remainders_offset(filter), filter->shape.widths, slot);
}

static void store(winnow_filter *filter, uint64_t slot, uint64_t remainder, bool continued,
                  bool shifted) {
    cell_set(filter->data + remainders_offset(filter), filter->shape.widths, slot, remainder);
    mark(filter, CONTINUED, slot, continued);
    mark(filter, SHIFTED, slot, shifted);
}

/* ---- Finding a run, a word of flags at a time ---- */

static uint64_t next_word(uint64_t slot) {
    return (slot / WORD_SLOTS + 1) * WORD_SLOTS;
}

static uint64_t last_unshifted(const winnow_filter *filter, uint64_t slot) {
    for (;;) {
        uint64_t first = slot - slot % WORD_SLOTS;
        uint64_t unshifted = ~flags_from(filter, SHIFTED, first) << (63 - slot % WORD_SLOTS);
        if (unshifted != 0) {
            return slot - (uint64_t)__builtin_clzll(unshifted);
        }
        slot = first - 1;
    }
}

static uint64_t homes_between(const winnow_filter *filter, uint64_t from, uint64_t to) {
    uint64_t homes = 0;
    for (; from < to; from = next_word(from)) {
        uint64_t flags = flags_from(filter, OCCUPIED, from);
        if (to < next_word(from)) {
            flags = low_bits(flags, (unsigned)(to - from));
        }
        homes += (uint64_t)__builtin_popcountll(flags);
    }
    return homes;
}

static uint64_t skip_runs(const winnow_filter *filter, uint64_t slot, uint64_t runs) {
    for (;; slot = next_word(slot)) {
        uint64_t slots_in_word = UINT64_MAX >> (slot % WORD_SLOTS);
        uint64_t starts = ~flags_from(filter, CONTINUED, slot) & slots_in_word;
        uint64_t here = (uint64_t)__builtin_popcountll(starts);
        if (here > runs) {
            for (; runs > 0; runs--) {
                starts &= starts - 1;
            }
            return slot + (uint64_t)__builtin_ctzll(starts);
        }
        runs -= here;
    }
}

/* Where the home's run starts, or would start. */
static uint64_t run_start(const winnow_filter *filter, uint64_t home) {
    uint64_t anchor = last_unshifted(filter, home);
    return skip_runs(filter, anchor, homes_between(filter, anchor, home));
}

/* ---- Keys ---- */

typedef struct {
    uint64_t home, remainder;
} entry;

static entry entry_of(const filter_shape *shape, uint64_t hash) {
    uint64_t place = rehash(hash, shape->seed);
    uint64_t home = scale(place, shape->parts);
    return (entry){home, low_bits(mix(place), cell_width(shape->widths, home))};
}

static bool find(const winnow_filter *filter, entry key, uint64_t *slot) {
    if (!has(filter, OCCUPIED, key.home)) {
        return false;
    }
    *slot = run_start(filter, key.home);
    while (remainder_at(filter, *slot) != key.remainder) {
        if (!has(filter, CONTINUED, ++*slot)) {
            return false;
        }
    }
    return true;
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    uint64_t slot = 0;
    return find(filter, entry_of(&filter->shape, hash), &slot);
}

static void prefetch(const winnow_filter *filter, uint64_t hash) {
    uint64_t home = entry_of(&filter->shape, hash).home;
    __builtin_prefetch(filter->data + flags_offset(OCCUPIED, home));
    cell_prefetch(filter->data + remainders_offset(filter), filter->shape.widths, home);
}

/* Frees `slot` by moving everything up to the next empty slot one to the right. */
static bool open_gap(winnow_filter *filter, uint64_t slot) {
    uint64_t end = slot;
    while (!is_empty(filter, end)) {
        end++;
    }
    if (end == filter->shape.cells - 1) {
        return false;
    }
    for (; end > slot; end--) {
        store(filter, end, remainder_at(filter, end - 1), has(filter, CONTINUED, end - 1), true);
    }
    return true;
}

static winnow_filter_status add(winnow_filter *filter, uint64_t hash) {
    /* Nearer to full, an add would move much of the table. */
    if (key_count(filter) >= filter->shape.parts - filter->shape.parts / 32) {
        return WINNOW_FILTER_FULL;
    }
    entry key = entry_of(&filter->shape, hash);
    bool has_run = has(filter, OCCUPIED, key.home);
    uint64_t start = run_start(filter, key.home);
    uint64_t slot = has_run ? skip_runs(filter, start, 1) : start;
    if (slot - start >= MAX_RUN || !open_gap(filter, slot)) {
        return WINNOW_FILTER_FULL;
    }
    store(filter, slot, key.remainder, has_run, slot != key.home);
    mark(filter, OCCUPIED, key.home, true);
    count_added(filter);
    return WINNOW_FILTER_OK;
}

/* Overwrites `slot`, in the run of `home`, by moving the shifted slots after it to the left. */
static void close_gap(winnow_filter *filter, uint64_t slot, uint64_t home) {
    bool run_lost_its_first = !has(filter, CONTINUED, slot);
    for (; has(filter, SHIFTED, slot + 1); slot++) {
        bool continued = has(filter, CONTINUED, slot + 1);
        if (!continued) {
            do {
                home++;
            } while (!has(filter, OCCUPIED, home));
        }
        store(filter, slot, remainder_at(filter, slot + 1), continued && !run_lost_its_first,
              slot != home);
        run_lost_its_first = false;
    }
    store(filter, slot, 0, false, false);
}

static winnow_filter_status remove_one(winnow_filter *filter, uint64_t hash) {
    entry key = entry_of(&filter->shape, hash);
    uint64_t slot = 0;
    if (!find(filter, key, &slot)) {
        return WINNOW_FILTER_NOT_FOUND;
    }
    bool run_has_others = has(filter, CONTINUED, slot) || has(filter, CONTINUED, slot + 1);
    close_gap(filter, slot, key.home);
    mark(filter, OCCUPIED, key.home, run_has_others);
    count_removed(filter);
    return WINNOW_FILTER_OK;
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    return add_all(filter, hashes, count, add, prefetch);
}

/* The scans above have no bounds checks: they rely on flags that describe real runs. */
static bool check(const winnow_filter *filter) {
    uint64_t waiting = 0; /* occupied homes whose runs have not started */
    bool in_run = false;
    for (uint64_t slot = 0; slot < filter->shape.cells; slot++) {
        bool shifted = has(filter, SHIFTED, slot);
        bool valid = false;
        if (has(filter, CONTINUED, slot)) {
            valid = in_run && shifted;
        } else {
            valid = shifted == (waiting > 0);
        }
        if (!valid) {
            return false;
        }
        in_run = !is_empty(filter, slot);
        waiting += has(filter, OCCUPIED, slot) ? 1U : 0U;
        waiting -= in_run && !has(filter, CONTINUED, slot) ? 1U : 0U;
    }
    return !in_run;
}

/* ---- The model: a probe matches if some key has the same home and remainder ---- */

static double rate_at(double load, double width) {
    return -expm1(-load / exp2(width));
}

static double rate(const filter_shape *shape, uint64_t keys) {
    double load = (double)keys / (double)shape->parts;
    double narrow = cells_narrow_share(shape->widths, shape->parts);
    return narrow * rate_at(load, shape->widths.width) +
           (1 - narrow) * rate_at(load, shape->widths.width + 1);
}

static double smooth_rate(double bits_per_cell) {
    return rate_at(design_load, bits_per_cell - FLAG_COUNT);
}

const filter_kind winnow_kind_quotient = {
    .id = WINNOW_FILTER_QUOTIENT,
    .name = "quotient",
    .block_bytes = 8,
    .min_keys = 1,
    .plan = plan,
    .accept = accept,
    .check = check,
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
