/* A version summed up level by level, for reports. */
#ifndef WINNOW_DB_LEVELS_H
#define WINNOW_DB_LEVELS_H

#include "compaction/budget.h"

typedef struct {
    uint32_t level;
    uint64_t runs;
    wn_totals totals;
    wn_tally tally;
    uint64_t index_bytes;
    double rate_by_keys; /* the sum of each table's predicted rate times its keys */
    double wasted_reads; /* per absent key spread like the stored keys */
} wn_level;

typedef struct {
    wn_level all;
    wn_level *levels; /* free() them */
    size_t count;
} wn_levels;

/* With a budget, the filter figures are those that it would give; with NULL, those there are. */
WN_MUST_USE winnow_status wn_levels_sum(const wn_version *version, const wn_budget *proposed,
                                        wn_levels *levels);

/* Adds `tables`, `keys`, `filter_bytes` and `filter_bits_per_key`. */
void wn_level_report_filters(const wn_level *level, winnow_report *report);

/* Starts a `level` row with its number, its runs, its filters and `predicted_rate`. */
void wn_level_report(const wn_level *level, winnow_report *report);

#endif
