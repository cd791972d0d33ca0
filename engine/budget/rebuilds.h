/* Which filters are rebuilt next. Runs grow and shrink after their filters are built, so filters
 * come to be off their shares. These pure functions choose the ones that are worth a rebuild. */
#ifndef WINNOW_BUDGET_REBUILDS_H
#define WINNOW_BUDGET_REBUILDS_H

#include "budget/shares.h"

typedef struct {
    wn_table_ref table; /* with the filter that it has now */
    uint32_t level;
    wn_filter_recipe recipe; /* at the table's share */
    double excess;           /* the bits per key that it has now, less its share */
    double priority;
    bool urgent; /* it is missing or of the wrong kind, or has the room that another one needs */
    const char *reason;
} wn_rebuild;

/* The rebuilds that are due, the most useful first, or with `all` one for every table. Each takes a
 * filter to its share, so a tree that stands still soon needs none. free() the array. */
WN_MUST_USE winnow_status wn_pick_rebuilds(const wn_filter_policy *policy,
                                           const wn_version *version, bool all,
                                           wn_rebuild **rebuilds, size_t *count);

/* How many of these rebuilds, at least one, to do before publishing a version. */
size_t wn_rebuild_batch(const wn_version *version, const wn_rebuild *rebuilds, size_t count);

#endif
