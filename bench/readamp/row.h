/* The figures of one row, from its sums and those of its baseline. */
#ifndef WINNOW_BENCH_READAMP_ROW_H
#define WINNOW_BENCH_READAMP_ROW_H

#include "readamp/tally.h"

typedef struct {
    const filter_choice *filter;
    const tally *sums;
    const tally *baseline; /* the same lookups without filters */
    const plan *made;
    double write_amplification, live_bytes; /* means over the moments; NAN if not known */
    bool is_peer;
    bool predictable; /* no cache, and absent keys spread like the stored ones */
} row_source;

/* Figures that are undefined, such as a rate without a probe, are left out. */
void row_fill(json_t *row, const row_source *from);

#endif
