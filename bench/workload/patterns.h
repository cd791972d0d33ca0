/* Patterns of use that LSM trees are known to handle badly. Each starts from an empty database, and
 * makes one put for each of the slots [first, last), whose keys no other thread touches.
 *
 * Only the puts are counted and have their latency recorded. The reads and deletes between them
 * take their share of the elapsed time. Each returns the bytes that are live at its end. */
#ifndef WINNOW_BENCH_WORKLOAD_PATTERNS_H
#define WINNOW_BENCH_WORKLOAD_PATTERNS_H

#include "workload/operations.h"

typedef uint64_t pattern(workbench *bench, uint64_t first, uint64_t last);

pattern pattern_queue, pattern_counters, pattern_time_series, pattern_mixed_sizes, pattern_snapshot;

#endif
