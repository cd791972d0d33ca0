/* The heart of both flush and compaction: entries in, the survivors out as tables with filters. */
#ifndef WINNOW_COMPACTION_REWRITE_H
#define WINNOW_COMPACTION_REWRITE_H

#include "compaction/retention.h"

typedef struct {
    const wn_table_env *env;
    _Atomic uint64_t *next_file_number;
    uint64_t table_size;
    bool compress;
    wn_filter_recipe recipe;
    wn_retention retention;
    const atomic_bool *cancel; /* may be NULL */
} wn_rewrite_job;

/* Tables in key order. Start it zeroed. */
typedef struct {
    wn_table_ref *tables;
    size_t count;
    uint64_t bytes;
    uint64_t filter_nanoseconds;
} wn_outputs;

/* Writes and syncs the tables. A key is never split between two. WINNOW_NOT_FOUND if it was
 * cancelled. Unless it succeeds, it leaves no file and no output. */
WN_MUST_USE winnow_status wn_rewrite(const wn_rewrite_job *job, wn_iterator *entries,
                                     wn_outputs *outputs);

/* Releases the tables. _discard also removes their files. */
void wn_outputs_deinit(wn_outputs *outputs);
void wn_outputs_discard(wn_outputs *outputs);

#endif
