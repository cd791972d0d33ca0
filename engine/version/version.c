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

/* No other run can have begun with the same table, so its number serves as the id. */
void wn_version_append(wn_version *version, wn_run *run, uint32_t level) {
    if (!run)
        return;
    version->runs[version->count++] =
        (wn_leveled_run){run, level, run->tables[0].table->meta.number};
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

bool wn_version_next_table(const wn_version *version, wn_table_walk *at) {
    if (at->ref.table && ++at->index == version->runs[at->run].run->count) {
        at->run++;
        at->index = 0;
    }
    if (at->run == version->count)
        return false;
    at->ref = version->runs[at->run].run->tables[at->index];
    return true;
}

static bool is_removed(const wn_edit *edit, const wn_table *table) {
    return edit->removed_count > 0 &&
           bsearch(&table->meta.number, edit->removed, edit->removed_count, sizeof(uint64_t),
                   wn_compare_numbers);
}

static wn_addition addition_to(const wn_edit *edit, uint64_t run) {
    if (run == edit->into_run)
        return (wn_addition){run, edit->added, edit->added_count};
    for (size_t i = 0; i < edit->remainder_count; i++) {
        if (edit->remainders[i].run == run)
            return edit->remainders[i];
    }
    return (wn_addition){0};
}

/* Gives NULL if the edit leaves the run empty. */
static winnow_status edit_run(wn_run *run, const wn_edit *edit, wn_addition addition,
                              wn_run **edited) {
    size_t added_count = addition.count;
    bool changes = added_count > 0;
    for (size_t i = 0; i < run->count && !changes; i++)
        changes = is_removed(edit, run->tables[i].table);
    if (!changes) {
        *edited = wn_run_retain(run);
        return WINNOW_OK;
    }
    wn_table_ref *tables = malloc((run->count + added_count) * sizeof *tables);
    if (!tables)
        return wn_no_memory();
    size_t place = added_count > 0
                       ? wn_fences_find(&run->largest_keys, addition.tables[0].table->meta.smallest)
                       : 0;
    size_t count = 0;
    for (size_t i = 0; i <= run->count; i++) {
        for (size_t added = 0; i == place && added < added_count; added++)
            tables[count++] = addition.tables[added];
        if (i < run->count && !is_removed(edit, run->tables[i].table))
            tables[count++] = run->tables[i];
    }
    winnow_status status = wn_run_new(tables, count, edited);
    free(tables);
    return status;
}

winnow_status wn_version_edit(const wn_version *version, const wn_edit *edit, wn_version **edited) {
    wn_version *next;
    winnow_status status = wn_version_new(version->count + 1, &next);
    if (status)
        return status;
    next->sequence = version->sequence;
    next->range_tombstones = wn_range_tombstones_retain(version->range_tombstones);
    uint64_t added_bytes = 0;
    for (size_t i = 0; i < edit->added_count; i++)
        added_bytes += edit->added[i].table->meta.size;

    wn_run *run = NULL;
    if (edit->into_run == 0)
        status = wn_run_new(edit->added, edit->added_count, &run);
    wn_version_append(next, run, edit->level);
    for (size_t i = 0; i < version->count && !status; i++) {
        wn_leveled_run old = version->runs[i];
        bool receives = old.id == edit->into_run;
        status = edit_run(old.run, edit, addition_to(edit, old.id), &run);
        if (!status && run) {
            wn_version_append(next, run, receives ? edit->level : old.level);
            next->runs[next->count - 1].id = old.id;
        }
    }
    if (status) {
        wn_version_release(next);
        return status;
    }
    uint64_t most = version->totals.bytes + added_bytes;
    next->unpruned_bytes =
        version->unpruned_bytes + added_bytes + most - wn_min(most, next->totals.bytes);
    for (size_t l0_runs = wn_version_l0_runs(next), i = l0_runs; edit->renumber && i < next->count;
         i++)
        next->runs[i].level = (uint32_t)(i - l0_runs + 1);
    *edited = next;
    return WINNOW_OK;
}

/* A table's writer has applied the range deletes up to its `applied_sequence`. */
static bool hides_something(const void *context, wn_bounds bounds, uint64_t sequence) {
    const wn_version *version = context;
    for (size_t i = version->count; i-- > 0;) {
        const wn_run *run = version->runs[i].run;
        for (wn_span span = wn_run_within(run, bounds); span.begin < span.end; span.begin++) {
            const wn_table_meta *meta = &run->tables[span.begin].table->meta;
            if (sequence > meta->oldest_sequence && sequence > meta->applied_sequence)
                return true;
        }
    }
    return false;
}

/* A thorough pruning looks at every range tombstone. It waits until as many bytes of tables have
 * come or gone as those take, so its cost stays small beside that of writing the tables. */
winnow_status wn_version_prune_range_tombstones(wn_version *version, const wn_order *order) {
    bool thorough =
        version->unpruned_bytes >=
        wn_min(wn_range_tombstones_memory(version->range_tombstones), version->totals.bytes / 4);
    if (thorough)
        version->unpruned_bytes = 0;
    return wn_range_tombstones_prune(&version->range_tombstones, order, thorough, hides_something,
                                     version);
}

static int compare_tables(const void *left, const void *right) {
    return wn_compare_numbers(&((const wn_table_ref *)left)->table->meta.number,
                              &((const wn_table_ref *)right)->table->meta.number);
}

static winnow_status swap_in_run(wn_version *version, wn_run **run, const wn_table_ref *sorted,
                                 size_t count) {
    wn_run *old = *run;
    wn_table_ref *tables = malloc(old->count * sizeof *tables);
    if (!tables)
        return wn_no_memory();
    bool changes = false;
    for (size_t i = 0; i < old->count; i++) {
        const wn_table_ref *found =
            bsearch(&old->tables[i], sorted, count, sizeof *sorted, compare_tables);
        tables[i] = found ? *found : old->tables[i];
        changes |= found != NULL;
    }
    wn_run *made = NULL;
    winnow_status status = changes ? wn_run_new(tables, old->count, &made) : WINNOW_OK;
    if (!status && made) {
        version->totals.filter_bytes += made->totals.filter_bytes - old->totals.filter_bytes;
        version->totals.range_filter_bytes +=
            made->totals.range_filter_bytes - old->totals.range_filter_bytes;
        wn_run_release(old);
        *run = made;
    }
    free(tables);
    return status;
}

winnow_status wn_version_swap_filters(wn_version *version, wn_table_ref *tables, size_t count) {
    qsort(tables, count, sizeof *tables, compare_tables);
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < version->count && !status; i++)
        status = swap_in_run(version, &version->runs[i].run, tables, count);
    return status;
}

winnow_status wn_version_cap_filters(wn_version *version, uint64_t bytes, bool remove_files) {
    uint64_t memory = wn_totals_filter_memory(&version->totals);
    if (memory <= bytes)
        return WINNOW_OK;
    wn_table_ref *bare = malloc(version->totals.tables * sizeof *bare);
    if (!bare)
        return wn_no_memory();
    size_t count = 0;
    for (size_t r = version->count; r-- > 0;) {
        const wn_run *run = version->runs[r].run;
        for (size_t i = 0; i < run->count && memory > bytes; i++) {
            wn_table *table = run->tables[i].table;
            memory -= wn_filter_memory(run->tables[i].filter);
            bare[count++] = (wn_table_ref){table, NULL};
            if (remove_files && run->tables[i].filter)
                wn_dir_discard(table->env->dir, wn_file_name(WN_FILE_FILTER, table->meta.number));
        }
    }
    winnow_status status = wn_version_swap_filters(version, bare, count);
    free(bare);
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
