/* Checks specs, rounds sizes, and predicts. */
#include "sizing.h"

enum {
    /* To reach a rate, a few keys may have this much between them, which pays any kind's fixed
     * costs. */
    SMALL_FILTER_BYTES = 4096
};

static uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static double max_bits(const filter_kind *kind) {
    return WINNOW_FILTER_MAX_BITS * (double)larger(kind->counter_bits, 1);
}

static int sizes_given(const winnow_filter_spec *spec) {
    return (spec->bits_per_key > 0) + (spec->bytes > 0) + (spec->rate > 0);
}

/* Callers built against other headers pass a shorter or longer struct. Fields that they lack are 0.
 * False if they set a field that this release does not know. */
static bool copy_spec(const winnow_filter_spec *given, winnow_filter_spec *spec) {
    if (given == NULL || given->size < offsetof(winnow_filter_spec, value_bits)) {
        return false;
    }
    *spec = (winnow_filter_spec){0};
    memcpy(spec, given, given->size < sizeof *spec ? given->size : sizeof *spec);
    for (size_t i = sizeof *spec; i < given->size; i++) {
        if (((const uint8_t *)given)[i] != 0) {
            return false;
        }
    }
    return true;
}

/* The comparisons are written so that NaN fails them. */
static bool is_valid(const winnow_filter_spec *spec) {
    const filter_kind *kind = winnow_kind_find(spec->kind);
    return kind != NULL && spec->k <= (kind->takes_k ? WINNOW_FILTER_MAX_K : 0) &&
           spec->value_bits <= (kind->get != NULL ? WINNOW_FILTER_MAX_VALUE_BITS : 0) &&
           spec->keys <= WINNOW_FILTER_MAX_KEYS && spec->bytes <= WINNOW_FILTER_MAX_BYTES &&
           spec->bits_per_key >= 0 && spec->bits_per_key <= max_bits(kind) && spec->rate >= 0 &&
           spec->rate < 1 && sizes_given(spec) <= 1;
}

static uint64_t blocks_for(const filter_plan *plan, double bits_per_key) {
    double bytes = fmin(bits_per_key * (double)plan->keys / 8, WINNOW_FILTER_MAX_BYTES);
    return (uint64_t)bytes / plan->kind->block_bytes;
}

/* Gives the plan a shape of so many blocks. False if its keys do not fit. */
static bool fit(filter_plan *plan, uint64_t blocks, const winnow_filter_spec *spec) {
    plan->shape = (filter_shape){.bytes = larger(blocks, 1) * plan->kind->block_bytes,
                                 .k = spec->k,
                                 .value_bits = (uint8_t)spec->value_bits};
    return plan->kind->plan(&plan->shape, plan->keys) && plan->kind->accept(&plan->shape);
}

filter_plan winnow_plan_fallback(const filter_plan *plan) {
    filter_plan fallback = {.kind = &winnow_kind_classic, .keys = plan->keys};
    fit(&fallback, plan->shape.bytes / fallback.kind->block_bytes, &(winnow_filter_spec){0});
    return fallback;
}

static double rate_of(const filter_plan *plan, uint64_t keys) {
    return plan->kind->rate_bound != NULL ? plan->kind->rate_bound(&plan->shape)
                                          : winnow_kind_rate(plan->kind, &plan->shape, keys);
}

/* Whether a plan that fits should fall back all the same. */
static bool is_beaten(const filter_plan *plan) {
    if (!plan->kind->yields) {
        return false;
    }
    filter_plan fallback = winnow_plan_fallback(plan);
    return rate_of(&fallback, plan->keys) < rate_of(plan, plan->keys);
}

static bool reaches(filter_plan *plan, uint64_t blocks, const winnow_filter_spec *spec) {
    return fit(plan, blocks, spec) && rate_of(plan, plan->keys) <= spec->rate;
}

/* Bisects for the fewest blocks that reach the spec's rate. False if none do. */
static bool fit_rate(filter_plan *plan, const winnow_filter_spec *spec) {
    uint64_t too_few = 0;
    uint64_t enough = larger(blocks_for(plan, max_bits(plan->kind)),
                             SMALL_FILTER_BYTES / plan->kind->block_bytes);
    if (!reaches(plan, enough, spec)) {
        return false;
    }
    while (too_few + 1 < enough) {
        uint64_t middle = too_few + (enough - too_few) / 2;
        if (reaches(plan, middle, spec)) {
            enough = middle;
        } else {
            too_few = middle;
        }
    }
    return fit(plan, enough, spec);
}

static winnow_filter_status plan_by_rate(filter_plan *plan, const winnow_filter_spec *spec) {
    bool reached = fit_rate(plan, spec);
    bool may_fall_back =
        plan->kind->yields || (!reached && spec->value_bits == 0 &&
                               !fit(plan, blocks_for(plan, max_bits(plan->kind)), spec));
    filter_plan fallback = {.kind = &winnow_kind_classic, .keys = plan->keys};
    if (may_fall_back && fit_rate(&fallback, spec) &&
        (!reached || fallback.shape.bytes < plan->shape.bytes)) {
        *plan = fallback;
        return WINNOW_FILTER_OK;
    }
    return reached ? WINNOW_FILTER_OK : WINNOW_FILTER_INVALID;
}

static winnow_filter_status plan_valid(const winnow_filter_spec *spec, uint64_t count,
                                       filter_plan *plan) {
    const filter_kind *kind =
        sizes_given(spec) > 0 ? winnow_kind_find(spec->kind) : &winnow_kind_none;
    *plan = (filter_plan){.kind = kind,
                          .keys = larger(spec->keys > 0 ? spec->keys : count, kind->min_keys)};
    if (spec->rate > 0) {
        winnow_filter_status status = plan_by_rate(plan, spec);
        if (status != WINNOW_FILTER_OK) {
            return status;
        }
        kind = plan->kind;
    }
    uint64_t bytes = spec->rate > 0 ? plan->shape.bytes : spec->bytes;
    uint64_t blocks = bytes > 0 ? bytes / kind->block_bytes : blocks_for(plan, spec->bits_per_key);
    /* Past its size a Bloom filter just gets fuller, but the others need a cell for every key. */
    if (!kind->is_bloom) {
        plan->keys = larger(plan->keys, count);
    }
    if (!fit(plan, blocks, spec) || is_beaten(plan)) {
        /* A classic filter cannot stand in for one that holds values. */
        if (spec->value_bits > 0) {
            return WINNOW_FILTER_INVALID;
        }
        *plan = winnow_plan_fallback(plan);
    }
    return WINNOW_FILTER_OK;
}

winnow_filter_status winnow_plan_filter(const winnow_filter_spec *spec, uint64_t count,
                                        filter_plan *plan) {
    winnow_filter_spec whole;
    if (!copy_spec(spec, &whole) || !is_valid(&whole) || count > WINNOW_FILTER_MAX_KEYS) {
        return WINNOW_FILTER_INVALID;
    }
    return plan_valid(&whole, count, plan);
}

winnow_filter_status winnow_filter_predict(const winnow_filter_spec *spec,
                                           winnow_filter_prediction *prediction) {
    filter_plan plan;
    winnow_filter_status status =
        prediction != NULL ? winnow_plan_filter(spec, 0, &plan) : WINNOW_FILTER_INVALID;
    if (status == WINNOW_FILTER_OK) {
        *prediction = (winnow_filter_prediction){.kind = plan.kind->id,
                                                 .k = plan.shape.k,
                                                 .bytes = plan.shape.bytes,
                                                 .rate = rate_of(&plan, spec->keys)};
    }
    return status;
}
