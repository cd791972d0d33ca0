/* The scalable Bloom filter (Almeida, Baquero, Preguica and Hutchison 2007).
 *
 * A chain of classic filters, its stages. Adds go to the last; when that holds the keys it was
 * sized for, a new one is linked on with room for twice as many and half a bit more for each. Half
 * a bit makes a stage's rate 0.79 of the one before, so the rates of any number of stages sum to
 * about 4.7 times the first. A probe asks every stage.
 *
 * Each stage has a handle of its own. Its cells are bits, and `parts` is the keys it is for. */
#include "bloom.h"

#include <math.h>

static const filter_kind *const classic = &winnow_kind_classic;

/* A large stage that was full after a few keys would double its memory every few adds. */
static uint64_t fewest_keys(const filter_shape *shape) {
    return divide_up(shape->bytes, 16);
}

static bool plan(filter_shape *shape, uint64_t keys) {
    shape->parts = keys > fewest_keys(shape) ? keys : fewest_keys(shape);
    return classic->plan(shape, shape->parts);
}

/* With a bit a key or more, no stage is over three times the size of the one before. */
static bool accept(filter_shape *shape) {
    return classic->accept(shape) && shape->parts >= fewest_keys(shape) &&
           shape->parts <= shape->cells;
}

/* False if it would be too large. */
static bool plan_next(const filter_shape *last, filter_shape *next) {
    uint64_t keys = 2 * last->parts;
    uint64_t half_a_bit_each = divide_up(keys, 128) * 8;
    *next = (filter_shape){.bytes = 2 * last->bytes + half_a_bit_each};
    return next->bytes <= WINNOW_FILTER_MAX_BYTES && plan(next, keys);
}

static bool contains(const winnow_filter *filter, uint64_t hash) {
    for (; filter != NULL; filter = next_stage(filter)) {
        if (classic->contains(filter, hash)) {
            return true;
        }
    }
    return false;
}

static void prefetch(const winnow_filter *filter, uint64_t hash) {
    for (; filter != NULL; filter = next_stage(filter)) {
        classic->prefetch(filter, hash);
    }
}

/* Of threads that race to link a stage on, one wins and the others use its stage. */
static winnow_filter_status grow(winnow_filter *last) {
    filter_shape shape;
    if (!plan_next(&last->shape, &shape)) {
        return WINNOW_FILTER_FULL;
    }
    winnow_filter *stage = winnow_handle_new(last->kind, &shape);
    if (stage == NULL) {
        return WINNOW_FILTER_NO_MEMORY;
    }
    stage->shared = last->shared;
    winnow_filter *none = NULL;
    if (!atomic_compare_exchange_strong(&last->next, &none, stage)) {
        winnow_filter_free(stage);
    }
    return WINNOW_FILTER_OK;
}

static winnow_filter_status add(winnow_filter *filter, uint64_t hash) {
    /* Or repeats of one key would make it grow for ever. */
    if (contains(filter, hash)) {
        return WINNOW_FILTER_OK;
    }
    for (; key_count(filter) >= filter->shape.parts; filter = next_stage(filter)) {
        winnow_filter_status status = next_stage(filter) == NULL ? grow(filter) : WINNOW_FILTER_OK;
        if (status != WINNOW_FILTER_OK) {
            return status;
        }
    }
    return classic->add(filter, hash);
}

static winnow_filter_status build(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    return add_all(filter, hashes, count, add, prefetch);
}

/* A new key that is already a false positive is not counted, so a stage has seen more keys than
 * its count: each counted one stands for 1 / (1 - the rate at that time). */
static double rate(const filter_shape *shape, uint64_t keys) {
    enum {
        STEPS = 32
    };
    double step = (double)keys / STEPS;
    double seen = 0;
    for (unsigned i = 0; i < STEPS; i++) {
        double fill = winnow_bloom_mean_fill(shape, (uint64_t)(seen + step / 2));
        seen += step / fmax(1 - pow(fill, shape->k), 0.1);
    }
    return classic->rate(shape, (uint64_t)round(seen));
}

static double rate_bound(const filter_shape *first) {
    double bound = 0;
    filter_shape next = *first;
    filter_shape stage;
    do {
        stage = next;
        bound += (1 - bound) * winnow_kind_rate(&winnow_kind_scalable, &stage, stage.parts);
    } while (plan_next(&stage, &next));
    return bound;
}

const filter_kind winnow_kind_scalable = {
    .id = WINNOW_FILTER_SCALABLE,
    .name = "scalable",
    .is_bloom = true,
    .block_bytes = 8,
    .min_keys = 1024,
    .plan = plan,
    .accept = accept,
    .build = build,
    .contains = contains,
    .prefetch = prefetch,
    .add = add,
    .fill = winnow_bloom_fill,
    .rate = rate,
    .rate_bound = rate_bound,
};
