/* Walks a run's tables one after another, with one table iterator. */
#include "version/run.h"

#include <stdlib.h>

typedef struct {
    wn_iterator iterator;
    const wn_run *run;
    wn_span span;
    size_t index; /* of the table that `inner` is in */
    wn_table_iterator inner;
} run_iterator;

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

static winnow_status run_seek(wn_iterator *iterator, const winnow_slice *key) {
    run_iterator *self = (run_iterator *)iterator;
    self->inner.streak = 0;
    size_t index = key ? wn_fences_find(&self->run->largest_keys, *key) : 0;
    return enter(self, wn_max(index, self->span.begin), key, true);
}

static winnow_status run_seek_before(wn_iterator *iterator, const winnow_slice *key) {
    run_iterator *self = (run_iterator *)iterator;
    self->inner.streak = 0;
    size_t end = wn_run_within(self->run, (wn_bounds){NULL, key}).end;
    return enter(self, wn_min(end, self->span.end) - 1, key, false);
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

static void run_close(wn_iterator *iterator) {
    wn_table_iterator_deinit(&((run_iterator *)iterator)->inner);
    free(iterator);
}

winnow_status wn_run_iterator_open(const wn_run *run, wn_span span, wn_scan scan,
                                   wn_iterator **iterator) {
    static const wn_iterator_ops ops = {run_seek, run_seek_before, run_next, run_prev, run_close};
    run_iterator *self = malloc(sizeof *self);
    if (!self)
        return wn_no_memory();
    *self = (run_iterator){.iterator.ops = &ops, .run = run, .span = span, .inner.scan = scan};
    *iterator = &self->iterator;
    return WINNOW_OK;
}
