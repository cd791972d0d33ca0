/* The calls on a filter that exists. They pass the work to its kind, stage by stage. */
#include "bloom.h"

const char *winnow_filter_status_text(winnow_filter_status status) {
    switch (status) {
    case WINNOW_FILTER_OK:
        return "no error";
    case WINNOW_FILTER_INVALID:
        return "invalid argument";
    case WINNOW_FILTER_NO_MEMORY:
        return "out of memory";
    case WINNOW_FILTER_UNSUPPORTED:
        return "this kind of filter cannot do that";
    case WINNOW_FILTER_FULL:
        return "the filter is full";
    case WINNOW_FILTER_NOT_FOUND:
        return "not in the filter";
    case WINNOW_FILTER_CORRUPT:
        return "not a saved filter, or a damaged one";
    case WINNOW_FILTER_NEWER:
        return "saved in a newer format";
    }
    return "unknown status";
}

bool winnow_filter_contains(const winnow_filter *filter, uint64_t hash) {
    return filter->contains(filter, hash);
}

void winnow_filter_prefetch(const winnow_filter *filter, uint64_t hash) {
    filter->prefetch(filter, hash);
}

size_t winnow_filter_contains_many(const winnow_filter *filter, const uint64_t *hashes,
                                   size_t count, bool *answers) {
    for (size_t i = 0; i < count && i < PREFETCH_DISTANCE; i++) {
        filter->prefetch(filter, hashes[i]);
    }
    size_t maybes = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count) {
            filter->prefetch(filter, hashes[i + PREFETCH_DISTANCE]);
        }
        bool maybe = filter->contains(filter, hashes[i]);
        maybes += maybe ? 1U : 0U;
        if (answers != NULL) {
            answers[i] = maybe;
        }
    }
    return maybes;
}

winnow_filter_status winnow_filter_get(const winnow_filter *filter, uint64_t hash,
                                       uint64_t *value) {
    if (value == NULL) {
        return WINNOW_FILTER_INVALID;
    }
    *value = 0;
    if (filter->kind->get == NULL) {
        return WINNOW_FILTER_UNSUPPORTED;
    }
    return filter->kind->get(filter, hash, value) ? WINNOW_FILTER_OK : WINNOW_FILTER_NOT_FOUND;
}

unsigned winnow_filter_value_bits(const winnow_filter *filter) {
    return filter->shape.value_bits;
}

winnow_filter_status winnow_filter_add(winnow_filter *filter, uint64_t hash) {
    filter_change *add = filter->kind->add;
    return add != NULL ? add(filter, hash) : WINNOW_FILTER_UNSUPPORTED;
}

winnow_filter_status winnow_filter_remove(winnow_filter *filter, uint64_t hash) {
    filter_change *remove = filter->kind->remove;
    return remove != NULL ? remove(filter, hash) : WINNOW_FILTER_UNSUPPORTED;
}

winnow_filter_status winnow_filter_share(winnow_filter *filter) {
    if (!filter->kind->is_bloom) {
        return WINNOW_FILTER_UNSUPPORTED;
    }
    for (; filter != NULL; filter = next_stage(filter)) {
        filter->shared = true;
        filter->contains = filter->kind->contains; /* a vector load is not atomic */
    }
    return WINNOW_FILTER_OK;
}

winnow_filter_status winnow_filter_union(winnow_filter *filter, const winnow_filter *other) {
    if (filter->kind->merge == NULL) {
        return WINNOW_FILTER_UNSUPPORTED;
    }
    if (other->kind != filter->kind || other->shape.bytes != filter->shape.bytes ||
        other->shape.k != filter->shape.k || other->shape.value_bits != filter->shape.value_bits) {
        return WINNOW_FILTER_INVALID;
    }
    filter->kind->merge(filter, other);
    if (other->shape.placing != filter->shape.placing) {
        filter->shape.placing = PLACES_EITHER;
        winnow_handle_note_rate(filter);
    }
    return WINNOW_FILTER_OK;
}

winnow_filter_status winnow_filter_explain(const winnow_filter *filter, uint64_t hash,
                                           winnow_filter_trace *trace) {
    if (trace == NULL) {
        return WINNOW_FILTER_INVALID;
    }
    if (filter->kind->explain == NULL || filter->shape.placing == PLACES_EITHER) {
        return WINNOW_FILTER_UNSUPPORTED;
    }
    *trace = (winnow_filter_trace){.k = filter->shape.k};
    filter->kind->explain(filter, hash, trace);
    return WINNOW_FILTER_OK;
}

winnow_filter_kind winnow_filter_kind_of(const winnow_filter *filter) {
    return filter->kind->id;
}

unsigned winnow_filter_k(const winnow_filter *filter) {
    return filter->shape.k;
}

uint64_t winnow_filter_bytes(const winnow_filter *filter) {
    uint64_t bytes = 0;
    for (; filter != NULL; filter = next_stage(filter)) {
        bytes += filter->shape.bytes;
    }
    return bytes;
}

uint64_t winnow_filter_unpacked_bytes(const winnow_filter *filter) {
    return filter->kind->unpacked_bytes != NULL ? filter->kind->unpacked_bytes(&filter->shape) : 0;
}

uint64_t winnow_filter_keys(const winnow_filter *filter) {
    uint64_t keys = 0;
    for (; filter != NULL; filter = next_stage(filter)) {
        keys += key_count(filter);
    }
    return keys;
}

double winnow_filter_rate(const winnow_filter *filter) {
    double rate = 0;
    for (; filter != NULL; filter = next_stage(filter)) {
        uint64_t keys = key_count(filter);
        rate += (1 - rate) * (keys == filter->rated_keys
                                  ? filter->rate
                                  : winnow_kind_rate(filter->kind, &filter->shape, keys));
    }
    return rate;
}

double winnow_filter_fill(const winnow_filter *filter) {
    double bytes = (double)winnow_filter_bytes(filter);
    double fill = 0;
    for (; filter != NULL && bytes > 0; filter = next_stage(filter)) {
        fill += (double)filter->shape.bytes / bytes * filter->kind->fill(filter);
    }
    return fill;
}

double winnow_filter_estimate_keys(const winnow_filter *filter) {
    if (!filter->kind->is_bloom) {
        return (double)key_count(filter);
    }
    double keys = 0;
    for (; filter != NULL; filter = next_stage(filter)) {
        keys += winnow_bloom_estimate_keys(filter);
    }
    return keys;
}
