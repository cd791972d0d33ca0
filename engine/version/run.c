#include "version/run.h"

#include <stdlib.h>

void wn_totals_add(wn_totals *totals, const wn_totals *more) {
    totals->tables += more->tables;
    totals->bytes += more->bytes;
    totals->keys += more->keys;
    totals->entries += more->entries;
    totals->tombstones += more->tombstones;
    totals->filter_bytes += more->filter_bytes;
}

void wn_totals_add_table(wn_totals *totals, wn_table_ref ref) {
    const wn_properties *properties = &ref.table->properties;
    wn_totals_add(totals, &(wn_totals){1, ref.table->size, properties->keys, properties->entries,
                                       properties->tombstones, wn_filter_bytes(ref.filter)});
}

wn_totals wn_run_totals(const wn_run *run, wn_span span) {
    wn_totals totals = {0};
    for (size_t i = span.begin; i < span.end; i++)
        wn_totals_add_table(&totals, run->tables[i]);
    return totals;
}

static void append(wn_run *run, const wn_table_ref *tables, size_t count) {
    for (size_t i = 0; i < count; i++)
        run->tables[run->count++] =
            (wn_table_ref){wn_table_retain(tables[i].table), wn_filter_retain(tables[i].filter)};
}

static winnow_status build_fences(wn_run *run) {
    size_t key_bytes = 0;
    for (size_t i = 0; i < run->count; i++)
        key_bytes += run->tables[i].table->properties.largest.size;
    winnow_status status =
        wn_fences_init(&run->largest_keys, run->tables[0].table->env->order, run->count, key_bytes);
    if (status)
        return status;
    for (size_t i = 0; i < run->count; i++)
        wn_fences_add(&run->largest_keys, run->tables[i].table->properties.largest);
    wn_fences_finish(&run->largest_keys);
    return WINNOW_OK;
}

winnow_status wn_run_splice(const wn_run *run, wn_span removed, const wn_table_ref *added,
                            size_t added_count, wn_run **result) {
    size_t count = (run ? run->count - (removed.end - removed.begin) : 0) + added_count;
    *result = NULL;
    if (count == 0)
        return WINNOW_OK;
    wn_run *made = malloc(sizeof *made + count * sizeof(wn_table_ref));
    if (!made)
        return wn_no_memory();
    *made = (wn_run){.refs = 1};
    if (run)
        append(made, run->tables, removed.begin);
    append(made, added, added_count);
    if (run)
        append(made, run->tables + removed.end, run->count - removed.end);
    made->totals = wn_run_totals(made, wn_whole_run(made));
    winnow_status status = build_fences(made);
    if (status)
        wn_run_release(made);
    else
        *result = made;
    return status;
}

wn_run *wn_run_retain(wn_run *run) {
    wn_refs_retain(&run->refs);
    return run;
}

void wn_run_release(wn_run *run) {
    if (!run || !wn_refs_release(&run->refs))
        return;
    for (size_t i = 0; i < run->count; i++) {
        wn_filter_release(run->tables[i].filter);
        wn_table_release(run->tables[i].table);
    }
    wn_fences_deinit(&run->largest_keys);
    free(run);
}

/* Compares a key with the smallest key of a table, which may be the one past the last. */
static int compare_with_start(const wn_run *run, winnow_slice key, size_t index) {
    if (index == run->count)
        return -1;
    return wn_compare(run->largest_keys.order, key, run->tables[index].table->properties.smallest);
}

const wn_table_ref *wn_run_find(const wn_run *run, winnow_slice key) {
    size_t index = wn_fences_find(&run->largest_keys, key);
    return compare_with_start(run, key, index) >= 0 ? &run->tables[index] : NULL;
}

wn_span wn_run_within(const wn_run *run, wn_bounds bounds) {
    wn_span span = wn_whole_run(run);
    if (bounds.from)
        span.begin = wn_fences_find(&run->largest_keys, *bounds.from);
    if (bounds.to) {
        span.end = wn_fences_find(&run->largest_keys, *bounds.to);
        span.end =
            wn_max(span.begin, span.end + (compare_with_start(run, *bounds.to, span.end) > 0));
    }
    return span;
}

wn_span wn_run_touching(const wn_run *run, winnow_slice smallest, winnow_slice largest) {
    size_t last = wn_fences_find(&run->largest_keys, largest);
    return (wn_span){wn_fences_find(&run->largest_keys, smallest),
                     last + (compare_with_start(run, largest, last) >= 0)};
}
