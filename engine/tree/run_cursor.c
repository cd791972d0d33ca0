/* Walks a run's tables one after another, with one table cursor. */
#include "tree/run.h"

#include <stdlib.h>

typedef struct {
    wn_cursor cursor;
    const wn_run *run;
    wn_span span;
    size_t index; /* of the member that `inner` is in */
    wn_table_cursor inner;
} run_cursor;

/* Seeks in the member at `index`, and goes on to its neighbours while that finds nothing. */
static winnow_status enter(run_cursor *self, size_t index, const winnow_slice *key, bool forward) {
    self->cursor.entry = NULL;
    while (!self->cursor.entry && index >= self->span.begin && index < self->span.end) {
        wn_table *table = self->run->members[index].table;
        winnow_status status = forward ? wn_table_seek(&self->inner, table, key)
                                       : wn_table_seek_before(&self->inner, table, key);
        if (status)
            return status;
        self->cursor.entry = self->inner.entry;
        self->index = index;
        index = forward ? index + 1 : index - 1;
        key = NULL;
    }
    return WINNOW_OK;
}

static winnow_status run_seek(wn_cursor *cursor, const winnow_slice *key) {
    run_cursor *self = (run_cursor *)cursor;
    self->inner.streak = 0;
    size_t index = key ? wn_fences_find(&self->run->largest_keys, *key) : 0;
    return enter(self, wn_max(index, self->span.begin), key, true);
}

static winnow_status run_seek_before(wn_cursor *cursor, const winnow_slice *key) {
    run_cursor *self = (run_cursor *)cursor;
    self->inner.streak = 0;
    size_t end = wn_run_within(self->run, (wn_bounds){NULL, key}).end;
    return enter(self, wn_min(end, self->span.end) - 1, key, false);
}

static winnow_status run_next(wn_cursor *cursor) {
    run_cursor *self = (run_cursor *)cursor;
    winnow_status status = wn_table_next(&self->inner);
    return status || self->inner.entry ? status : enter(self, self->index + 1, NULL, true);
}

static winnow_status run_prev(wn_cursor *cursor) {
    run_cursor *self = (run_cursor *)cursor;
    winnow_status status = wn_table_prev(&self->inner);
    return status || self->inner.entry ? status : enter(self, self->index - 1, NULL, false);
}

static void run_close(wn_cursor *cursor) {
    wn_table_cursor_deinit(&((run_cursor *)cursor)->inner);
    free(cursor);
}

winnow_status wn_run_cursor_open(const wn_run *run, wn_span span, wn_scan scan,
                                 wn_cursor **cursor) {
    static const wn_cursor_moves moves = {run_seek, run_seek_before, run_next, run_prev, run_close};
    run_cursor *self = malloc(sizeof *self);
    if (!self)
        return wn_no_memory();
    *self = (run_cursor){.cursor.moves = &moves, .run = run, .span = span, .inner.scan = scan};
    *cursor = &self->cursor;
    return WINNOW_OK;
}
