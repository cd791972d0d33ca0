#include "sstable/window.h"

#include "sstable/reader.h"

winnow_status wn_window_read(wn_window *window, wn_table *table, size_t block, wn_reach reach) {
    size_t first = block;
    size_t end = block + 1;
    while (end - first < reach.blocks && wn_blocks_size(table, first, end) < reach.bytes) {
        size_t next = reach.forward ? end : first - 1;
        if (next >= table->index.count ||
            (reach.stops_at_large_value && wn_block_is_large(table, next)))
            break;
        first = wn_min(first, next);
        end = wn_max(end, next + 1);
    }
    winnow_status status = wn_table_read_frames(table, first, end, &window->room, &window->frames);
    window->table = status ? NULL : table;
    window->first = first;
    window->end = end;
    return status;
}
