#include "db/sources.h"

#include "base/merge.h"
#include "db/db.h"

/* Whether every key in the bounds starts with the first `length` bytes of `from`. */
static bool share_prefix(wn_bounds bounds, size_t length) {
    if (length == 0 || !bounds.from || bounds.from->size < length)
        return false;
    const uint8_t *prefix = bounds.from->data;
    /* The first key after all those with the prefix: drop trailing 0xff bytes, and add one. */
    size_t kept = length;
    while (kept > 0 && prefix[kept - 1] == UINT8_MAX)
        kept--;
    if (kept == 0 || !bounds.to)
        return kept == 0;
    size_t common = wn_common_prefix(wn_slice(prefix, length), *bounds.to);
    return common >= kept || (common + 1 == kept && bounds.to->size == kept &&
                              wn_bytes(*bounds.to)[common] == prefix[common] + 1);
}

static bool lacks_prefix(const wn_table_ref *ref, wn_bounds bounds) {
    size_t length = ref->filter ? ref->filter->recipe.prefix : 0;
    return share_prefix(bounds, length) &&
           !wn_filter_may_hold_prefix(ref->filter, wn_slice(bounds.from->data, length));
}

static wn_span tables_to_walk(winnow_db *db, const wn_run *run, wn_bounds bounds) {
    wn_span span = wn_run_within(run, bounds);
    /* If the bounds meet two tables, each has a first or last key with the prefix. */
    if (span.begin + 1 == span.end && lacks_prefix(&run->tables[span.begin], bounds)) {
        wn_metrics_add(&db->metrics, WN_PREFIX_SKIPS, 1);
        span.end = span.begin;
    }
    return span;
}

static winnow_status add_memtable(wn_iterator *merge, wn_memtable *memtable) {
    if (!memtable)
        return WINNOW_OK;
    wn_iterator *source;
    winnow_status status = wn_memtable_iterator_open(memtable, &source);
    if (!status)
        wn_merge_add(merge, source);
    return status;
}

winnow_status wn_sources_open(winnow_db *db, const wn_view *view, wn_bounds bounds,
                              wn_iterator **entries) {
    const wn_version *version = view->version;
    wn_scan scan = {.read_ahead = wn_read_ahead_for(version->count),
                    .reads = &db->metrics.of[WN_CURSOR_FILE_READS]};
    wn_iterator *merge = NULL;
    winnow_status status = wn_merge_open(db->tables.order, version->count + 2, &merge);
    if (!status)
        status = add_memtable(merge, view->active.memtable);
    if (!status)
        status = add_memtable(merge, view->sealed.memtable);
    for (size_t r = 0; r < version->count && !status; r++) {
        wn_span span = tables_to_walk(db, version->runs[r].run, bounds);
        if (span.begin == span.end)
            continue;
        wn_iterator *source;
        status = wn_run_iterator_open(version->runs[r].run, span, scan, &source);
        if (!status)
            wn_merge_add(merge, source);
    }
    if (status)
        wn_iterator_close(merge);
    else
        *entries = merge;
    return status;
}
