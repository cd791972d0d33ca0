/* A window holds the frames of neighbouring blocks, which were read in one call. */
#ifndef WINNOW_SSTABLE_WINDOW_H
#define WINNOW_SSTABLE_WINDOW_H

#include "sstable/table.h"

/* Start it zeroed, and free `room`. */
typedef struct {
    const wn_table *table; /* NULL if it holds nothing */
    size_t first, end;
    winnow_slice frames;
    winnow_buffer room;
} wn_window;

/* How far to read beyond the block that is wanted. */
typedef struct {
    bool forward;
    size_t blocks, bytes;
    bool stops_at_large_value;
} wn_reach;

WN_MUST_USE winnow_status wn_window_read(wn_window *window, wn_table *table, size_t block,
                                         wn_reach reach);

static inline bool wn_window_holds(const wn_window *window, const wn_table *table, size_t block) {
    return window->table == table && block >= window->first && block < window->end;
}

static inline winnow_slice wn_window_frame(const wn_window *window, size_t block) {
    return wn_slice(wn_bytes(window->frames) + wn_blocks_size(window->table, window->first, block),
                    wn_blocks_size(window->table, block, block + 1));
}

#endif
