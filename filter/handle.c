/* A filter's memory: one allocation, the handle and then the data, on cache-line boundaries. */
#include "avx2.h"
#include "kind.h"

#include <math.h>
#include <stdlib.h>

winnow_filter *winnow_handle_new(const filter_kind *kind, const filter_shape *shape) {
    /* The spare word before the unpacked bytes lets the last cell be read like any other. */
    uint64_t unpacked = kind->unpacked_bytes != NULL ? kind->unpacked_bytes(shape) : 0;
    uint64_t lines =
        divide_up(sizeof(winnow_filter) + unpacked_offset(shape) + unpacked, CACHE_LINE);
    winnow_filter *filter = aligned_alloc(CACHE_LINE, lines * CACHE_LINE);
    if (filter == NULL) {
        return NULL;
    }
    memset(filter, 0, lines * CACHE_LINE);
    bool vector = kind->contains_avx2 != NULL && cpu_has_avx2();
    filter->contains = vector ? kind->contains_avx2 : kind->contains;
    filter->prefetch = kind->prefetch;
    filter->shape = *shape;
    filter->kind = kind;
    filter->rate = winnow_kind_rate(kind, shape, 0);
    return filter;
}

void winnow_filter_free(winnow_filter *filter) {
    while (filter != NULL) {
        winnow_filter *next = next_stage(filter);
        free(filter);
        filter = next;
    }
}

double winnow_kind_rate(const filter_kind *kind, const filter_shape *shape, uint64_t keys) {
    return fmin(1, kind->rate(shape, keys) + ldexp((double)keys, -64));
}

void winnow_handle_note_rate(winnow_filter *filter) {
    for (; filter != NULL; filter = next_stage(filter)) {
        filter->rated_keys = key_count(filter);
        filter->rate = winnow_kind_rate(filter->kind, &filter->shape, filter->rated_keys);
    }
}
