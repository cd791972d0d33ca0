/* An iterator over the entries of several others, in order. */
#ifndef WINNOW_BASE_MERGE_H
#define WINNOW_BASE_MERGE_H

#include "base/iterator.h"

/* An empty merge with room for `capacity` sources. */
WN_MUST_USE winnow_status wn_merge_open(const wn_order *order, size_t capacity,
                                        wn_iterator **merge);

/* The merge takes `source` over, and closes it. Seek before the next step. */
void wn_merge_add(wn_iterator *merge, wn_iterator *source);

/* The merge's `next`, without the indirect call. */
WN_MUST_USE winnow_status wn_merge_next(wn_iterator *merge);

#endif
