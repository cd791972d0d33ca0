/* The one interface for walking entries in order. Memtables and runs offer it, and a merge of
 * cursors is a cursor. It shows every entry: old versions and tombstones too.
 *
 * A cursor goes one way at a time: `next` follows `seek`, and `prev` follows `seek_before`. */
#ifndef WINNOW_BASE_CURSOR_H
#define WINNOW_BASE_CURSOR_H

#include "base/entry.h"

typedef struct wn_cursor wn_cursor;

/* Moving off the end is WINNOW_OK. After an error, only a seek or close may follow. */
typedef struct {
    /* To the first entry whose key is at least `key`; NULL: the first of all. */
    winnow_status (*seek)(wn_cursor *cursor, const winnow_slice *key);
    /* To the last entry whose key is less than `key`; NULL: the last of all. */
    winnow_status (*seek_before)(wn_cursor *cursor, const winnow_slice *key);
    winnow_status (*next)(wn_cursor *cursor);
    winnow_status (*prev)(wn_cursor *cursor);
    void (*close)(wn_cursor *cursor);
} wn_cursor_moves;

struct wn_cursor {
    const wn_cursor_moves *moves;
    const wn_entry *entry; /* NULL off the end; valid until the next move */
};

static inline void wn_cursor_close(wn_cursor *cursor) {
    if (cursor)
        cursor->moves->close(cursor);
}

#endif
