/* What a handle has done since it opened. Times are in nanoseconds. */
#ifndef WINNOW_BASE_METRICS_H
#define WINNOW_BASE_METRICS_H

#include <stdatomic.h>
#include <stdint.h>

typedef enum {
    WN_USER_BYTES_WRITTEN,
    WN_WAL_BYTES_WRITTEN,
    WN_CONFLICTS,
    WN_FLUSHES,
    WN_FLUSH_BYTES_WRITTEN,
    WN_COMPACTIONS,
    WN_COMPACTION_BYTES_READ,
    WN_COMPACTION_BYTES_WRITTEN,
    WN_TABLES_MOVED,
    WN_TABLES_DROPPED,
    WN_REFILTERS,
    WN_REFILTER_BYTES_READ,
    WN_CURSOR_FILE_READS,
    WN_PREFIX_SKIPS,
    WN_RANGE_SKIPS,
    WN_TOMBSTONES_PASSED,
    WN_VERSIONS_PASSED,
    WN_FLUSH_TIME,
    WN_COMPACTION_TIME,
    WN_FILTER_BUILD_TIME,
    WN_STALL_TIME,
    WN_METRIC_COUNT,
} wn_metric;

typedef struct {
    _Atomic uint64_t of[WN_METRIC_COUNT];
} wn_metrics;

static inline void wn_metrics_add(wn_metrics *metrics, wn_metric metric, uint64_t amount) {
    atomic_fetch_add_explicit(&metrics->of[metric], amount, memory_order_relaxed);
}

static inline uint64_t wn_metrics_read(const wn_metrics *metrics, wn_metric metric) {
    return atomic_load_explicit(&metrics->of[metric], memory_order_relaxed);
}

#endif
