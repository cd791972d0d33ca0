/* A cursor over the entries of several others, in order. */
#ifndef WINNOW_BASE_MERGE_H
#define WINNOW_BASE_MERGE_H

#include "base/cursor.h"

/* An empty merge with room for `capacity` sources. */
WN_MUST_USE winnow_status wn_merge_open(const wn_order *order, size_t capacity, wn_cursor **merge);

/* The merge takes `source` over, and closes it. Seek before the next step. */
void wn_merge_add(wn_cursor *merge, wn_cursor *source);

/* The merge's `next`, without the indirect call. */
WN_MUST_USE winnow_status wn_merge_next(wn_cursor *merge);

#endif
