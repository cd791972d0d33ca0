#include "db/metrics.h"

#include "base/report.h"
#include "os/thread.h"

static const char *const names[WN_METRIC_COUNT] = {
    [WN_USER_BYTES_WRITTEN] = "user_bytes_written",
    [WN_LOG_BYTES_WRITTEN] = "log_bytes_written",
    [WN_FLUSHES] = "flushes",
    [WN_FLUSH_BYTES_WRITTEN] = "flush_bytes_written",
    [WN_COMPACTIONS] = "compactions",
    [WN_COMPACTION_BYTES_READ] = "compaction_bytes_read",
    [WN_COMPACTION_BYTES_WRITTEN] = "compaction_bytes_written",
    [WN_TABLES_MOVED] = "tables_moved",
    [WN_TABLES_DROPPED] = "tables_dropped",
    [WN_REFILTERS] = "refilters",
    [WN_REFILTER_BYTES_READ] = "refilter_bytes_read",
    [WN_CURSOR_FILE_READS] = "cursor_file_reads",
    [WN_PREFIX_SKIPS] = "prefix_skips",
    [WN_FLUSH_TIME] = "flush_seconds",
    [WN_COMPACTION_TIME] = "compaction_seconds",
    [WN_FILTER_BUILD_TIME] = "filter_build_seconds",
    [WN_STALL_TIME] = "stall_seconds",
};

void wn_metrics_report(const wn_metrics *metrics, winnow_report *report) {
    for (wn_metric metric = 0; metric < WN_METRIC_COUNT; metric++) {
        uint64_t value = wn_metrics_read(metrics, metric);
        if (metric < WN_FLUSH_TIME)
            wn_report_integer(report, names[metric], value);
        else
            wn_report_ratio(report, names[metric], (double)value, WN_SECOND);
    }
}
