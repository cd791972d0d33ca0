#include "table/cursor.h"

enum {
    SHORT_WALK = 4, /* blocks */
    MOST_READ_AHEAD = 128 << 10,
    READ_AHEAD_IN_ALL = 2 << 20,
};

size_t wn_read_ahead_for(size_t cursors) {
    return wn_min(READ_AHEAD_IN_ALL / wn_max(cursors, 1), MOST_READ_AHEAD);
}

static void count_reads(const wn_table_cursor *cursor, uint64_t reads) {
    if (cursor->scan.reads && reads > 0)
        atomic_fetch_add_explicit(cursor->scan.reads, reads, memory_order_relaxed);
}

static winnow_status fetch_block(wn_table_cursor *cursor, size_t block) {
    wn_table *table = cursor->table;
    wn_tally tally = {0};
    winnow_status status = wn_reader_fetch(&cursor->reader, table, block, &tally);
    count_reads(cursor, tally.of[WN_FILE_READS]);
    if (cursor->streak == 0) {
        atomic_fetch_add_explicit(&table->seeks, 1, memory_order_relaxed);
        if (tally.of[WN_FILE_READS] > 0)
            atomic_fetch_add_explicit(&table->seek_reads, 1, memory_order_relaxed);
    }
    return status ? status : wn_reader_offer(&cursor->reader, false);
}

/* Reads `block` and, in the direction of travel, about as many again as were walked so far. */
static winnow_status read_ahead(wn_table_cursor *cursor, size_t block, bool forward) {
    const uint64_t *offsets = cursor->table->offsets;
    size_t most = cursor->scan.whole ? SIZE_MAX : cursor->streak;
    size_t first = block;
    size_t end = block + 1;
    while (end - first < most && (forward ? end < cursor->table->index.count : first > 0) &&
           offsets[end] - offsets[first] < cursor->scan.read_ahead) {
        if (forward)
            end++;
        else
            first--;
    }
    cursor->first_ahead = cursor->end_ahead = 0;
    wn_reader_drop(&cursor->reader); /* its block may lie in the buffer */
    count_reads(cursor, 1);
    winnow_status status =
        wn_table_read_frames(cursor->table, first, end, &cursor->ahead, &cursor->frames);
    if (!status) {
        cursor->first_ahead = first;
        cursor->end_ahead = end;
    }
    return status;
}

static winnow_status load_block(wn_table_cursor *cursor, size_t block, bool forward) {
    if (block < cursor->first_ahead || block >= cursor->end_ahead) {
        if (!cursor->scan.whole && cursor->streak < SHORT_WALK)
            return fetch_block(cursor, block);
        winnow_status status = read_ahead(cursor, block, forward);
        if (status)
            return status;
    }
    const uint64_t *offsets = cursor->table->offsets;
    winnow_slice frame =
        wn_slice(wn_bytes(cursor->frames) + (offsets[block] - offsets[cursor->first_ahead]),
                 offsets[block + 1] - offsets[block]);
    return wn_reader_decode(&cursor->reader, cursor->table, block, frame);
}

static winnow_status enter_block(wn_table_cursor *cursor, size_t block, bool forward) {
    cursor->entry = NULL;
    if (block >= cursor->table->index.count)
        return WINNOW_OK; /* past either end, since the block before the first wraps round */
    winnow_status status = load_block(cursor, block, forward);
    if (!status && !cursor->scan.keys_only)
        status = wn_reader_unpack_values(&cursor->reader);
    if (status)
        return status;
    wn_block_cursor *entries = &cursor->reader.entries;
    if (!(forward ? wn_block_first(entries) : wn_block_last(entries)))
        return wn_table_fail_block(cursor->table, block);
    cursor->entry = &entries->entry;
    return WINNOW_OK;
}

winnow_status wn_table_leave_block(wn_table_cursor *cursor, bool forward) {
    size_t block = cursor->reader.block;
    if (cursor->reader.entries.damaged)
        return wn_table_fail_block(cursor->table, block);
    cursor->streak++;
    return enter_block(cursor, forward ? block + 1 : block - 1, forward);
}

static void begin_walk(wn_table_cursor *cursor, wn_table *table) {
    if (cursor->table != table) {
        wn_reader_drop(&cursor->reader);
        cursor->first_ahead = cursor->end_ahead = 0;
    }
    cursor->table = table;
    cursor->entry = NULL;
}

winnow_status wn_table_seek(wn_table_cursor *cursor, wn_table *table, const winnow_slice *key) {
    begin_walk(cursor, table);
    size_t block = key ? wn_fences_find(&table->index, *key) : 0;
    winnow_status status = enter_block(cursor, block, true);
    if (status || !key || !cursor->entry ||
        wn_block_seek(&cursor->reader.entries, table->env->order, *key))
        return status;
    return wn_table_leave_block(cursor, true);
}

winnow_status wn_table_seek_before(wn_table_cursor *cursor, wn_table *table,
                                   const winnow_slice *key) {
    begin_walk(cursor, table);
    size_t last = table->index.count - 1;
    size_t block = key ? wn_min(wn_fences_find(&table->index, *key), last) : last;
    winnow_status status = enter_block(cursor, block, false);
    if (status || !key || !cursor->entry ||
        wn_compare(table->env->order, cursor->entry->key, *key) < 0)
        return status;
    if (!wn_block_seek(&cursor->reader.entries, table->env->order, *key))
        return wn_table_fail_block(table, block);
    return wn_table_prev(cursor);
}

void wn_table_cursor_deinit(wn_table_cursor *cursor) {
    wn_reader_deinit(&cursor->reader);
    winnow_buffer_free(&cursor->ahead);
}
