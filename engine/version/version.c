#include "version/version.h"

#include <stdlib.h>

winnow_status wn_version_new(size_t capacity, wn_version **version) {
    wn_version *made = malloc(sizeof *made + capacity * sizeof(wn_leveled_run));
    if (!made)
        return wn_no_memory();
    *made = (wn_version){.refs = 1};
    *version = made;
    return WINNOW_OK;
}

void wn_version_append(wn_version *version, wn_run *run, uint32_t level) {
    if (!run)
        return;
    version->runs[version->count++] = (wn_leveled_run){run, level};
    wn_totals_add(&version->totals, &run->totals);
}

wn_version *wn_version_retain(wn_version *version) {
    wn_refs_retain(&version->refs);
    return version;
}

void wn_version_release(wn_version *version) {
    if (!version || !wn_refs_release(&version->refs))
        return;
    for (size_t i = 0; i < version->count; i++)
        wn_run_release(version->runs[i].run);
    wn_range_tombstones_release(version->range_tombstones);
    free(version);
}

static winnow_status append_spliced(wn_version *version, const wn_run *run, wn_span removed,
                                    const wn_edit *receiving, uint32_t level) {
    wn_run *spliced;
    winnow_status status = wn_run_splice(run, removed, receiving ? receiving->added : NULL,
                                         receiving ? receiving->added_count : 0, &spliced);
    if (!status)
        wn_version_append(version, spliced, receiving ? receiving->level : level);
    return status;
}

static void renumber(wn_version *version) {
    uint32_t level = 0;
    for (size_t i = wn_version_l0_runs(version); i < version->count; i++)
        version->runs[i].level = ++level;
}

winnow_status wn_version_edit(const wn_version *version, const wn_edit *edit, wn_version **edited) {
    wn_version *next;
    winnow_status status = wn_version_new(version->count + 1, &next);
    if (status)
        return status;
    next->sequence = version->sequence;
    next->range_tombstones = wn_range_tombstones_retain(version->range_tombstones);

    size_t end = version->count - edit->older_runs;
    size_t first = end - edit->run_count;
    if (edit->run_count == 0)
        status = append_spliced(next, NULL, (wn_span){0}, edit, 0);
    for (size_t i = 0; i < version->count && !status; i++) {
        wn_leveled_run old = version->runs[i];
        if (i < first || i >= end)
            wn_version_append(next, wn_run_retain(old.run), old.level);
        else
            status = append_spliced(next, old.run, edit->removed[i - first],
                                    i + 1 == end ? edit : NULL, old.level);
    }
    if (status) {
        wn_version_release(next);
        return status;
    }
    if (edit->renumber)
        renumber(next);
    *edited = next;
    return WINNOW_OK;
}

static bool hides_something(const void *context, wn_bounds bounds, uint64_t sequence) {
    const wn_version *version = context;
    for (size_t i = version->count; i-- > 0;) {
        const wn_run *run = version->runs[i].run;
        for (wn_span span = wn_run_within(run, bounds); span.begin < span.end; span.begin++) {
            if (wn_may_hide_entries(run->tables[span.begin].table, sequence))
                return true;
        }
    }
    return false;
}

winnow_status wn_version_prune_ranges(wn_version *version) {
    return wn_range_tombstones_prune(&version->range_tombstones, hides_something, version);
}

static winnow_status cap_run(wn_version *version, wn_run **run, uint64_t bytes) {
    wn_table_ref *bare = malloc((*run)->count * sizeof *bare);
    if (!bare)
        return wn_no_memory();
    size_t count = 0;
    for (; count < (*run)->count && version->totals.filter_bytes > bytes; count++) {
        version->totals.filter_bytes -= wn_filter_bytes((*run)->tables[count].filter);
        bare[count] = (wn_table_ref){(*run)->tables[count].table, NULL};
    }
    wn_run *capped;
    winnow_status status = wn_run_splice(*run, (wn_span){0, count}, bare, count, &capped);
    if (!status) {
        wn_run_release(*run);
        *run = capped;
    }
    free(bare);
    return status;
}

winnow_status wn_version_cap_filters(wn_version *version, uint64_t bytes) {
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < version->count && version->totals.filter_bytes > bytes && !status; i++)
        status = cap_run(version, &version->runs[i].run, bytes);
    return status;
}

size_t wn_version_l0_runs(const wn_version *version) {
    size_t count = 0;
    while (count < version->count && version->runs[count].level == 0)
        count++;
    return count;
}

uint64_t wn_version_bytes_within(const wn_version *version, wn_bounds bounds) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < version->count; i++) {
        const wn_run *run = version->runs[i].run;
        for (wn_span span = wn_run_within(run, bounds); span.begin < span.end; span.begin++)
            bytes += wn_table_bytes_within(run->tables[span.begin].table, bounds);
    }
    return bytes;
}
