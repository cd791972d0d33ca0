/* The maths and the whole-array operations of the Bloom kinds. */
#include "bloom.h"

#include <math.h>

probe_model winnow_bloom_model_empty(unsigned k, double cells) {
    /* All of the probe's cells are clear, and there are fewer than k if places coincide. */
    probe_model model = {.k = k, .clear = {1}};
    for (unsigned place = 1; place <= k; place++) {
        for (unsigned j = place; j > 0; j--) {
            model.clear[j] = (model.clear[j] * j + model.clear[j - 1] * (cells - j + 1)) / cells;
        }
        model.clear[0] = 0;
    }
    return model;
}

double winnow_bloom_model_set(probe_model *model, double cells) {
    double *clear = model->clear;
    double each = 1 / cells;
    /* A probe that as good as passes stays so, and the work would be on denormal numbers. */
    if (clear[0] < 1 - 1e-12) {
        for (unsigned j = 0; j <= model->k; j++) {
            clear[j] = (clear[j] * (cells - j) + clear[j + 1] * (j + 1)) * each;
        }
    }
    return clear[0];
}

/* With so many keys a block, every bit is set whatever k is. */
static const double saturating_load = 16384;

double winnow_bloom_blocked_rate(double blocks, double keys, block_model *add_key, void *block) {
    double mean = keys / blocks;
    if (mean > saturating_load) {
        return 1;
    }
    /* Binomial weights, each from the one before and only relative to each other. With one block
     * the odds are infinite, and a huge number gives the last load all the weight just as well. */
    double odds = blocks > 1 ? 1 / (blocks - 1) : 1e30;
    double weight = 1;
    double weights = 1;
    double sum = 0;
    for (unsigned load = 1; load <= keys; load++) {
        weight *= (keys - load + 1) / load * odds;
        double term = weight * add_key(block);
        weights += weight;
        sum += term;
        if (load > mean && (term < sum * 1e-7 || weight == 0)) {
            break;
        }
        if (weight > 1e100) {
            weights /= weight;
            sum /= weight;
            weight = 1;
        }
    }
    return sum / weights;
}

double winnow_bloom_mean_fill(const filter_shape *shape, uint64_t keys) {
    return any_match_chance((double)keys * shape->k, (double)shape->cells);
}

/* Some k cells that include all of the probe's. Places that fall elsewhere do not matter to it. */
typedef struct {
    probe_model probe;
    double cells;
} probed_cells;

static double set_one(void *block) {
    probed_cells *probed = block;
    return winnow_bloom_model_set(&probed->probe, probed->cells);
}

/* The textbook takes the k-th power of the mean fill, where the mean of the k-th power is wanted
 * (Bose and others 2008). That is too low by about 0.15 k^2 / cells of the rate. */
static double independent_rate(const filter_shape *shape, uint64_t keys) {
    double cells = (double)shape->cells;
    if (cells > 1000.0 * shape->k * shape->k) {
        return pow(winnow_bloom_mean_fill(shape, keys), shape->k);
    }
    probed_cells probed = {winnow_bloom_model_empty(shape->k, cells), fmin(shape->k, cells)};
    return winnow_bloom_blocked_rate(cells / probed.cells, (double)keys * shape->k, set_one,
                                     &probed);
}

double winnow_bloom_rate(const filter_shape *shape, uint64_t keys) {
    double rate = independent_rate(shape, keys);
    if (shape->placing == PLACES_INDEPENDENT) {
        return rate;
    }
    /* The chance of sharing a double-hashed pattern, as measured for k = 3. It is less for other k.
     */
    double shared_pattern = 2.0 / shape->k * (double)keys / pow((double)shape->cells, 2);
    return (shape->placing == PLACES_EITHER ? 2 * rate : rate) + shared_pattern;
}

/* The textbook's best k is ln 2 times the cells a key. In a small filter it is lower. */
void winnow_bloom_plan(filter_shape *shape, uint64_t keys) {
    shape->placing = PLACES_INDEPENDENT;
    if (shape->k > 0) {
        return;
    }
    shape->k = (unsigned)fmin((double)shape->cells / (double)keys * M_LN2 + 1, WINNOW_FILTER_MAX_K);
    double best = independent_rate(shape, keys);
    for (filter_shape fewer = *shape; --fewer.k > 0; *shape = fewer) {
        double rate = independent_rate(&fewer, keys);
        if (rate > best) {
            return;
        }
        best = rate;
    }
}

uint64_t winnow_bloom_count_set(const uint8_t *bits, uint64_t bytes) {
    uint64_t set = 0;
    for (uint64_t i = 0; i < bytes; i += sizeof(uint64_t)) {
        set += (uint64_t)__builtin_popcountll(load_word(bits + i));
    }
    return set;
}

double winnow_bloom_fill(const winnow_filter *filter) {
    return (double)winnow_bloom_count_set(filter->data, filter->shape.bytes) /
           ((double)filter->shape.bytes * 8);
}

double winnow_bloom_estimate_keys(const winnow_filter *filter) {
    bool has_counters = filter->kind->counter_bits > 0;
    double cells = (double)(has_counters ? filter->shape.cells : filter->shape.bytes * 8);
    /* A full filter could hold any number: answer as if one cell were still clear. */
    double clear = fmax(1 - filter->kind->fill(filter), 1 / cells);
    return cells / filter->shape.k * log(1 / clear);
}

void winnow_bloom_merge(winnow_filter *filter, const winnow_filter *other) {
    for (uint64_t i = 0; i < filter->shape.bytes; i += sizeof(uint64_t)) {
        store_word(filter->data + i, load_word(filter->data + i) | load_word(other->data + i));
    }
    winnow_bloom_count_union(filter, other);
}

void winnow_bloom_count_union(winnow_filter *filter, const winnow_filter *other) {
    double ours = (double)key_count(filter);
    double theirs = (double)key_count(other);
    double keys = fmax(round(winnow_bloom_estimate_keys(filter)), fmax(ours, theirs));
    set_key_count(filter, (uint64_t)fmin(keys, ours + theirs));
}
