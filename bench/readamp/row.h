/* The figures of one row, from its sums and those of its baseline. */
#ifndef WINNOW_BENCH_READAMP_ROW_H
#define WINNOW_BENCH_READAMP_ROW_H

#include "readamp/tally.h"

/* What a model of the time saved assumes. It is labelled as a model wherever it is shown. */
#define MODEL_PROBE_NS 100.0
#define MODEL_DISK_READ_NS 8e6
#define MODEL_NVME_READ_NS 8e4
#define MODEL_MEMORY_READ_NS 100.0

typedef struct {
    const filter_choice *filter;
    const tally *sums;
    const tally *baseline; /* the same lookups without filters */
    bool is_peer;
    bool predictable; /* no cache, and absent keys spread like the stored ones */
} row_source;

/* Figures that are undefined, such as a rate without a probe, are left out. */
void row_fill(json_t *row, const row_source *from);

#endif
