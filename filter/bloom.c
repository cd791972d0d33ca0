/* The maths and the whole-array operations of the Bloom kinds. */
#include "bloom.h"

#include <math.h>

double winnow_bloom_rate(const filter_shape *shape, uint64_t keys) {
    double throws = (double)keys * shape->k;
    double fill = -expm1(throws * log1p(-1 / (double)shape->cells));
    return pow(fill, shape->k);
}

unsigned winnow_bloom_best_k(uint64_t cells, uint64_t keys) {
    double ideal = (double)cells / (double)keys * M_LN2;
    unsigned below = (unsigned)fmin(fmax(ideal, 1), WINNOW_FILTER_MAX_K - 1);
    filter_shape fewer = {.cells = cells, .k = below};
    filter_shape more = {.cells = cells, .k = below + 1};
    return winnow_bloom_rate(&more, keys) < winnow_bloom_rate(&fewer, keys) ? more.k : fewer.k;
}

/* With so many keys a block, every bit is set whatever k is. */
static const double saturating_load = 16384;

double winnow_bloom_blocked_rate(uint64_t blocks, uint64_t keys, block_model *add_key,
                                 void *block) {
    double mean = (double)keys / (double)blocks;
    if (mean > saturating_load) {
        return 1;
    }
    /* Binomial weights, each from the one before and only relative to each other. With one block
     * the odds are infinite, and a huge number gives the last load all the weight just as well. */
    double odds = blocks > 1 ? 1 / (double)(blocks - 1) : 1e30;
    double weight = 1;
    double weights = 1;
    double sum = 0;
    for (uint64_t load = 1; load <= keys; load++) {
        weight *= (double)(keys - load + 1) / (double)load * odds;
        double term = weight * add_key(block);
        weights += weight;
        sum += term;
        if ((double)load > mean && term < sum * 1e-7) {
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

double winnow_bloom_fill(const winnow_filter *filter) {
    uint64_t set = 0;
    for (uint64_t i = 0; i < filter->shape.bytes; i += sizeof(uint64_t)) {
        set += (uint64_t)__builtin_popcountll(load_word(filter->data + i));
    }
    return (double)set / ((double)filter->shape.bytes * 8);
}

double winnow_bloom_estimate_keys(const winnow_filter *filter) {
    unsigned cell_bits = filter->kind->counter_bits > 0 ? filter->kind->counter_bits : 1;
    double cells = (double)filter->shape.bytes * 8 / cell_bits;
    /* A full filter could hold any number: answer as if one cell were still clear. */
    double clear = fmax(1 - filter->kind->fill(filter), 1 / cells);
    return cells / filter->shape.k * log(1 / clear);
}

void winnow_bloom_merge(winnow_filter *filter, const winnow_filter *other) {
    for (uint64_t i = 0; i < filter->shape.bytes; i += sizeof(uint64_t)) {
        store_word(filter->data + i, load_word(filter->data + i) | load_word(other->data + i));
    }
    /* The two sets may overlap, and only the bits can tell by how much. */
    double ours = (double)key_count(filter);
    double theirs = (double)key_count(other);
    double keys = fmax(round(winnow_bloom_estimate_keys(filter)), fmax(ours, theirs));
    set_key_count(filter, (uint64_t)fmin(keys, ours + theirs));
}
