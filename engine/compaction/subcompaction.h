/* Subcompactions: a large merge is cut into ranges of keys, which are rewritten side by side on the
 * thread pool. Their tables are installed together, so nothing else can tell. */
#ifndef WINNOW_COMPACTION_SUBCOMPACTION_H
#define WINNOW_COMPACTION_SUBCOMPACTION_H

#include "compaction/rewrite.h"

enum {
    WN_MOST_SUBCOMPACTIONS = 16
};

typedef struct {
    wn_iterator *entries;
    wn_bounds bounds;
} wn_subcompaction;

/* Cuts the bounds into at most `most` ranges, and at least one, of about two tables or more. Sets
 * only their bounds, which point into the version. Returns how many. */
size_t wn_cut_into_subcompactions(const wn_version *version, const wn_selection *inputs,
                                  wn_bounds bounds, uint64_t table_size, size_t most,
                                  wn_subcompaction *ranges);

/* wn_rewrite for each range, with its bounds in place of the job's. */
WN_MUST_USE winnow_status wn_rewrite_ranges(const wn_rewrite_job *job,
                                            const wn_subcompaction *ranges, size_t count,
                                            wn_outputs *outputs);

#endif
