/* A user's cursor: a walk (read/walk.h) over the memtables and runs that its bounds meet. To turn
 * round, it seeks again. */
#include "memtable/batch.h"
#include "read/walk.h"

#include <stdlib.h>

struct winnow_cursor {
    wn_walk walk;
    wn_read_state *state;
    winnow_slice from, to;
    winnow_status status; /* of the last move: WINNOW_OK on an entry */
    bool forward;
    wn_failure *failure; /* of the last move, if there was memory to keep it */
    uint8_t bound_bytes[];
};

static winnow_status end_move(winnow_cursor *cursor, winnow_status status) {
    cursor->status = status;
    if (status == WINNOW_OK || status == WINNOW_NOT_FOUND)
        return status;
    if (!cursor->failure)
        cursor->failure = malloc(sizeof *cursor->failure);
    if (cursor->failure)
        wn_failure_keep(cursor->failure, status);
    return status;
}

static winnow_status repeat_status(const winnow_cursor *cursor) {
    return cursor->status != WINNOW_NOT_FOUND && cursor->failure ? wn_failure_raise(cursor->failure)
                                                                 : cursor->status;
}

/* Seeks can make a merge of level 0 worth while, and nothing else may prompt a look at that. */
static void note_seek(const winnow_cursor *cursor) {
    enum {
        SEEKS_PER_LOOK = 2048
    };
    wn_read_path *path = cursor->walk.path;
    const wn_version *version = cursor->state->version;
    if (path->versions->config->compaction != WN_LEVELED || version->count < 2 ||
        version->runs[0].level > 0)
        return;
    uint64_t seeks = atomic_fetch_add_explicit(&path->seeks, 1, memory_order_relaxed) + 1;
    if (seeks % SEEKS_PER_LOOK == 0 && cursor->state == atomic_load(&path->versions->current))
        path->wake_compaction(path->context);
}

static winnow_status place_forward(winnow_cursor *cursor, const winnow_slice *key, bool skip_key) {
    note_seek(cursor);
    cursor->forward = true;
    return end_move(cursor, wn_walk_seek(&cursor->walk, key, skip_key));
}

static winnow_status place_backward(winnow_cursor *cursor, const winnow_slice *before) {
    note_seek(cursor);
    cursor->forward = false;
    return end_move(cursor, wn_walk_seek_before(&cursor->walk, before));
}

winnow_status winnow_cursor_first(winnow_cursor *cursor) {
    return cursor ? place_forward(cursor, cursor->walk.bounds.from, false) : wn_null_argument();
}

winnow_status winnow_cursor_last(winnow_cursor *cursor) {
    return cursor ? place_backward(cursor, cursor->walk.bounds.to) : wn_null_argument();
}

winnow_status winnow_cursor_seek(winnow_cursor *cursor, winnow_slice key) {
    if (!cursor)
        return wn_null_argument();
    winnow_status status = wn_check_key(key);
    /* The key may be the cursor's own value, which the seek would move from under it. */
    if (!status)
        status = wn_buffer_assign(&cursor->walk.key, key);
    if (status)
        return end_move(cursor, status);
    key = wn_buffer_slice(&cursor->walk.key);
    bool below = wn_below(cursor->walk.order, key, cursor->walk.bounds);
    return place_forward(cursor, below ? cursor->walk.bounds.from : &key, false);
}

winnow_status winnow_cursor_next(winnow_cursor *cursor) {
    if (!cursor || cursor->status)
        return cursor ? repeat_status(cursor) : wn_null_argument();
    if (!cursor->forward) {
        winnow_slice key = wn_buffer_slice(&cursor->walk.key);
        return place_forward(cursor, &key, true);
    }
    return end_move(cursor, wn_walk_next(&cursor->walk));
}

winnow_status winnow_cursor_prev(winnow_cursor *cursor) {
    if (!cursor || cursor->status)
        return cursor ? repeat_status(cursor) : wn_null_argument();
    winnow_slice key = wn_buffer_slice(&cursor->walk.key);
    return cursor->forward ? place_backward(cursor, &key)
                           : end_move(cursor, wn_walk_prev(&cursor->walk));
}

winnow_slice winnow_cursor_key(const winnow_cursor *cursor) {
    return cursor && !cursor->status ? wn_buffer_slice(&cursor->walk.key) : (winnow_slice){0};
}

winnow_slice winnow_cursor_value(const winnow_cursor *cursor) {
    return cursor && !cursor->status ? cursor->walk.value : (winnow_slice){0};
}

uint64_t winnow_cursor_expiry(const winnow_cursor *cursor) {
    return cursor && !cursor->status ? cursor->walk.expiry : WINNOW_NEVER;
}

/* ---- Opening ---- */

static const winnow_slice *copy_bound(const winnow_slice *bound, winnow_slice *copy,
                                      uint8_t *room) {
    if (!bound)
        return NULL;
    wn_store_bytes(room, *bound);
    *copy = wn_slice(room, bound->size);
    return copy;
}

static winnow_cursor *cursor_new(wn_read_path *path, const wn_reading *reading) {
    size_t from_size = reading->bounds.from ? reading->bounds.from->size : 0;
    size_t to_size = reading->bounds.to ? reading->bounds.to->size : 0;
    winnow_cursor *cursor = malloc(sizeof *cursor + from_size + to_size);
    if (!cursor)
        return NULL;
    *cursor = (winnow_cursor){
        .walk = {.path = path, .order = reading->order, .snapshot = reading->snapshot},
        .state = reading->slot->state,
        .status = WINNOW_NOT_FOUND};
    cursor->walk.bounds.from = copy_bound(reading->bounds.from, &cursor->from, cursor->bound_bytes);
    cursor->walk.bounds.to =
        copy_bound(reading->bounds.to, &cursor->to, cursor->bound_bytes + from_size);
    wn_refs_retain(&cursor->state->refs);
    wn_read_snapshot_retain(&cursor->walk.snapshot);
    atomic_fetch_add(&path->open_cursors, 1);
    return cursor;
}

winnow_status wn_cursor_open(wn_read_path *path, const winnow_read *read, winnow_cursor **cursor) {
    if (!cursor)
        return wn_null_argument();
    *cursor = NULL;
    wn_dead_ranges dead = wn_dead_ranges_borrow(path);
    wn_reading reading;
    winnow_cursor *opened = NULL;
    winnow_status status = wn_reading_begin(&reading, path, read);
    if (!status) {
        opened = cursor_new(path, &reading);
        wn_reading_end(&reading);
    }
    wn_range_tombstones *own = wn_dead_ranges_keep(dead, opened ? &opened->walk.snapshot : NULL);
    if (!opened)
        return status ? status : wn_no_memory();
    opened->walk.dead_ranges = own;
    opened->walk.origin = wn_snapshot_retain(read ? read->snapshot : NULL);
    status = wn_walk_open_sources(&opened->walk, opened->state, NULL);
    if (status)
        winnow_cursor_close(opened);
    else
        *cursor = opened;
    return status;
}

winnow_status wn_snapshot_open(wn_read_path *path, winnow_snapshot **snapshot) {
    wn_dead_ranges dead = wn_dead_ranges_borrow(path);
    winnow_status status = wn_version_set_snapshot(path->versions, snapshot);
    wn_range_tombstones *own = wn_dead_ranges_keep(dead, status ? NULL : &(*snapshot)->sees);
    if (!status)
        (*snapshot)->dead_ranges = own;
    return status;
}

void winnow_cursor_close(winnow_cursor *cursor) {
    if (!cursor)
        return;
    wn_walk_deinit(&cursor->walk);
    wn_read_state_release(cursor->state);
    free(cursor->failure);
    atomic_fetch_sub(&cursor->walk.path->open_cursors, 1);
    free(cursor);
}
