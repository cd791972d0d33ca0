/* Chooses the memtables and tables that a walk has to merge. */
#include "os/thread.h"
#include "read/walk.h"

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

winnow_status wn_walk_open_sources(wn_walk *walk, const wn_read_state *state, wn_metrics *by_run) {
    const wn_version *version = state->version;
    winnow_status status = wn_merge_open(walk->order, version->count + 2, &walk->entries);
    uint64_t sequence = walk->snapshot.sequence;
    walk->sees_all_tables = sequence >= version->sequence;
    walk->is_plain = wn_is_bytewise(walk->order);
    for (size_t i = 0; i < WN_RANGE_TOMBSTONE_SOURCES; i++)
        walk->is_plain &= !walk->snapshot.range_tombstones[i];
    if (!status &&
        sequence > (state->immutable.memtable ? state->immutable_sequence : version->sequence))
        status = wn_merge_add_memtable(walk->entries, state->active.memtable);
    if (!status && sequence > version->sequence)
        status = wn_merge_add_memtable(walk->entries, state->immutable.memtable);
    _Atomic(wn_iterator *) *spares = walk->path->spare_iterators[wn_thread_number() % WN_STRIPES];
    for (size_t r = 0; r < version->count && !status; r++) {
        const wn_run *run = version->runs[r].run;
        wn_metrics *metrics = by_run ? &by_run[r] : walk->path->metrics;
        wn_scan scan = {.read_ahead = wn_read_ahead_for(version->count),
                        .placeholders = true,
                        .prefetch = walk->path->versions->config->background_threads > 1,
                        .reads = &metrics->of[WN_CURSOR_FILE_READS],
                        .skips = &metrics->of[WN_RANGE_SKIPS],
                        .spare = r < WN_SPARE_ITERATORS ? &spares[r] : NULL};
        wn_span span = wn_run_within(run, walk->bounds);
        /* If the bounds meet two tables, each has a first or last key with the prefix. */
        if (span.begin + 1 == span.end && lacks_prefix(&run->tables[span.begin], walk->bounds))
            wn_metrics_add(metrics, WN_PREFIX_SKIPS, 1);
        else
            status = wn_merge_add_run(walk->entries, run, span, scan);
    }
    return status;
}
