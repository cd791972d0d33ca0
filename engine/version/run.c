#include "version/run.h"

#include "base/iterator.h"

#include <stdlib.h>

void wn_totals_add(wn_totals *totals, const wn_totals *more) {
    totals->tables += more->tables;
    totals->bytes += more->bytes;
    totals->keys += more->keys;
    totals->entries += more->entries;
    totals->tombstones += more->tombstones;
    totals->filter_bytes += more->filter_bytes;
    totals->range_filter_bytes += more->range_filter_bytes;
    totals->expiring_tables += more->expiring_tables;
}

void wn_totals_add_table(wn_totals *totals, wn_table_ref ref) {
    const wn_table_meta *properties = &ref.table->meta;
    wn_totals_add(totals, &(wn_totals){1, ref.table->meta.size, properties->keys,
                                       properties->entries, properties->tombstones,
                                       wn_filter_bytes(ref.filter), properties->has_expiry,
                                       wn_range_filter_bytes(wn_filter_ranges(ref.filter))});
}

wn_totals wn_run_totals(const wn_run *run, wn_span span) {
    wn_totals totals = {0};
    for (size_t i = span.begin; i < span.end; i++)
        wn_totals_add_table(&totals, run->tables[i]);
    return totals;
}

void wn_table_refs_free(wn_table_ref *tables, size_t count) {
    for (size_t i = 0; i < count; i++) {
        wn_filter_release(tables[i].filter);
        wn_table_release(tables[i].table);
    }
    free(tables);
}

static winnow_status build_fences(wn_run *run) {
    winnow_slice *keys = malloc(run->count * sizeof *keys);
    if (!keys)
        return wn_no_memory();
    for (size_t i = 0; i < run->count; i++)
        keys[i] = run->tables[i].table->meta.largest;
    winnow_status status =
        wn_fences_init(&run->largest_keys, run->tables[0].table->env->order, keys, run->count);
    free(keys);
    return status;
}

winnow_status wn_run_new(const wn_table_ref *tables, size_t count, wn_run **run) {
    *run = NULL;
    if (count == 0)
        return WINNOW_OK;
    wn_run *made = malloc(sizeof *made + count * sizeof(wn_table_ref));
    if (!made)
        return wn_no_memory();
    *made = (wn_run){.refs = 1, .count = count};
    for (size_t i = 0; i < count; i++)
        made->tables[i] =
            (wn_table_ref){wn_table_retain(tables[i].table), wn_filter_retain(tables[i].filter)};
    made->totals = wn_run_totals(made, wn_whole_run(made));
    winnow_status status = build_fences(made);
    if (status)
        wn_run_release(made);
    else
        *run = made;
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
    return wn_compare(run->largest_keys.order, key, run->tables[index].table->meta.smallest);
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

/* ---- Walking the tables one after another, with one table iterator ---- */

typedef struct {
    wn_iterator iterator;
    const wn_run *run;
    wn_span span;
    size_t index; /* of the table that `inner` is in */
    wn_table_iterator inner;
    wn_gap gap;           /* after a seek that was put off */
    wn_entry placeholder; /* at its end */
    uint64_t skips;       /* seeks that were put off and never made, and are not yet counted */
} run_iterator;

/* An iterator has the second set while its seek is put off, so that other steps test nothing. */
static const wn_iterator_ops run_ops, waiting_ops;

/* Seeks in the table at `index`, and goes on to its neighbours while that finds nothing. */
static winnow_status enter(run_iterator *self, size_t index, const winnow_slice *key,
                           bool forward) {
    self->iterator.entry = NULL;
    while (!self->iterator.entry && index >= self->span.begin && index < self->span.end) {
        wn_table *table = self->run->tables[index].table;
        winnow_status status = forward ? wn_table_seek(&self->inner, table, key)
                                       : wn_table_seek_before(&self->inner, table, key);
        if (status)
            return status;
        self->iterator.entry = self->inner.entry;
        self->index = index;
        index = forward ? index + 1 : index - 1;
        key = NULL;
    }
    return WINNOW_OK;
}

static void count_skips(run_iterator *self) {
    if (self->skips > 0)
        atomic_fetch_add_explicit(self->inner.scan.skips, self->skips, memory_order_relaxed);
    self->skips = 0;
}

/* Seeks lazily. If the range filter shows a gap, the iterator reads nothing, and rests on a
 * placeholder at the gap's end. Only a merge that gets as far as that steps it, and pays the read.
 */
static winnow_status approach(run_iterator *self, size_t index, const winnow_slice *key,
                              bool forward) {
    enum {
        SKIPS_PER_COUNT = 64 /* all threads share the counter */
    };
    if (self->skips >= SKIPS_PER_COUNT)
        count_skips(self);
    self->iterator = (wn_iterator){&run_ops, NULL};
    self->inner.streak = 0;
    if (index < self->span.begin || index >= self->span.end)
        return WINNOW_OK;
    wn_table_ref ref = self->run->tables[index];
    if (!self->inner.scan.skips || !wn_filter_ranges(ref.filter))
        return enter(self, index, key, forward);
    winnow_status status =
        wn_range_filter_find_gap(ref.filter->ranges, ref.table, key, forward, &self->gap);
    if (status || !self->gap.found)
        return status ? status : enter(self, index, key, forward);
    atomic_fetch_add_explicit(&ref.table->stats.seeks, 1, memory_order_relaxed);
    self->index = index;
    self->skips++;
    self->placeholder = (wn_entry){.key = self->gap.end, .tag = wn_placeholder_tag(forward)};
    self->iterator = (wn_iterator){&waiting_ops, &self->placeholder};
    return WINNOW_OK;
}

static void run_prefetch(wn_iterator *iterator, winnow_slice key) {
    const wn_run *run = ((run_iterator *)iterator)->run;
    size_t index = wn_fences_find(&run->largest_keys, key);
    if (index == run->count)
        return;
    wn_table_ref ref = run->tables[index];
    size_t block = wn_fences_find(&ref.table->index, key);
    if (block == ref.table->index.count)
        return; /* only in a forged table */
    wn_prefetch_block(ref.table, block);
    wn_range_filter_prefetch(wn_filter_ranges(ref.filter), block);
}

static winnow_status run_seek(wn_iterator *iterator, const winnow_slice *key) {
    run_iterator *self = (run_iterator *)iterator;
    size_t index = key ? wn_fences_find(&self->run->largest_keys, *key) : 0;
    return approach(self, wn_max(index, self->span.begin), key, true);
}

static winnow_status run_seek_before(wn_iterator *iterator, const winnow_slice *key) {
    run_iterator *self = (run_iterator *)iterator;
    size_t end = wn_run_within(self->run, (wn_bounds){NULL, key}).end;
    return approach(self, wn_min(end, self->span.end) - 1, key, false);
}

static winnow_status run_next(wn_iterator *iterator) {
    run_iterator *self = (run_iterator *)iterator;
    winnow_status status = wn_table_next(&self->inner);
    return status || self->inner.entry ? status : enter(self, self->index + 1, NULL, true);
}

static winnow_status run_prev(wn_iterator *iterator) {
    run_iterator *self = (run_iterator *)iterator;
    winnow_status status = wn_table_prev(&self->inner);
    return status || self->inner.entry ? status : enter(self, self->index - 1, NULL, false);
}

/* Only a table's newest sequence number is known, so one that has a newer entry is not passed. */
static winnow_status run_skip(wn_iterator *iterator, const wn_skip *skip) {
    run_iterator *self = (run_iterator *)iterator;
    const wn_entry *target = skip->target;
    size_t last = target ? wn_fences_find(&self->run->largest_keys, target->key) : SIZE_MAX;
    size_t index = self->index;
    for (; index >= self->span.begin && index < self->span.end;
         index = skip->forward ? index + 1 : index - 1) {
        if (self->run->tables[index].table->meta.newest_sequence > skip->newest)
            return index == self->index ? WINNOW_OK : enter(self, index, NULL, skip->forward);
        if (index == last)
            break;
    }
    winnow_status status = WINNOW_OK;
    if (index != self->index)
        status = enter(self, index, target ? &target->key : NULL, skip->forward);
    if (status || !target || !wn_skip_passes(skip, self->run->largest_keys.order, iterator->entry))
        return status;
    status = wn_table_skip(&self->inner, target, skip->forward);
    if (status || self->inner.entry)
        return status;
    return enter(self, skip->forward ? self->index + 1 : self->index - 1, NULL, skip->forward);
}

/* Makes the seek that was put off. */
static winnow_status waiting_step(wn_iterator *iterator) {
    run_iterator *self = (run_iterator *)iterator;
    iterator->ops = &run_ops;
    self->skips--;
    return enter(self, self->index, &self->gap.end,
                 self->placeholder.tag == wn_placeholder_tag(true));
}

static winnow_status waiting_skip(wn_iterator *iterator, const wn_skip *skip) {
    const wn_order *order = ((run_iterator *)iterator)->run->largest_keys.order;
    winnow_status status = waiting_step(iterator);
    return status || !wn_skip_passes(skip, order, iterator->entry) ? status
                                                                   : run_skip(iterator, skip);
}

static void run_close(wn_iterator *iterator) {
    enum {
        MOST_KEPT = 32 << 10
    };
    run_iterator *self = (run_iterator *)iterator;
    count_skips(self);
    wn_table_iterator *inner = &self->inner;
    _Atomic(wn_iterator *) *spare = inner->scan.spare;
    if (spare && wn_table_iterator_memory(inner) + self->gap.room.capacity <= MOST_KEPT) {
        wn_table_iterator_reset(inner);
        wn_iterator_close(atomic_exchange(spare, iterator));
        return;
    }
    wn_table_iterator_deinit(inner);
    winnow_buffer_free(&self->gap.room);
    free(self);
}

static const wn_iterator_ops run_ops = {run_seek, run_seek_before, run_next,    run_prev,
                                        run_skip, run_close,       run_prefetch};
static const wn_iterator_ops waiting_ops = {
    run_seek, run_seek_before, waiting_step, waiting_step, waiting_skip, run_close, run_prefetch};

winnow_status wn_merge_add_run(wn_iterator *merge, const wn_run *run, wn_span span, wn_scan scan) {
    if (span.begin == span.end)
        return WINNOW_OK;
    run_iterator *self = scan.spare ? (run_iterator *)atomic_exchange(scan.spare, NULL) : NULL;
    if (!self)
        self = calloc(1, sizeof *self);
    if (!self)
        return wn_no_memory();
    self->iterator = (wn_iterator){&run_ops, NULL};
    self->run = run;
    self->span = span;
    self->inner.scan = scan;
    wn_merge_add(merge, &self->iterator);
    return WINNOW_OK;
}
