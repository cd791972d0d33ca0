#include "sstable/iterator.h"

enum {
    SHORT_WALK = 4, /* these two are in blocks */
    VERY_LONG_WALK = 1024,
    MOST_READ_AHEAD = 128 << 10,
    READ_AHEAD_IN_ALL = 2 << 20,
};

size_t wn_read_ahead_for(size_t iterators) {
    return wn_min(READ_AHEAD_IN_ALL / wn_max(iterators, 1), MOST_READ_AHEAD);
}

static void count_reads(const wn_table_iterator *iterator, uint64_t reads) {
    if (iterator->scan.reads && reads > 0)
        atomic_fetch_add_explicit(iterator->scan.reads, reads, memory_order_relaxed);
}

static winnow_status fetch_block(wn_table_iterator *iterator, size_t block) {
    wn_table *table = iterator->table;
    wn_tally tally = {0};
    winnow_status status = wn_block_reader_fetch(&iterator->reader, table, block, false, &tally);
    count_reads(iterator, tally.of[WN_FILE_READS]);
    if (iterator->streak == 0) {
        atomic_fetch_add_explicit(&table->stats.seeks, 1, memory_order_relaxed);
        if (tally.of[WN_FILE_READS] > 0)
            atomic_fetch_add_explicit(&table->stats.seek_reads, 1, memory_order_relaxed);
    }
    return status;
}

static bool is_deferred(const wn_table_iterator *iterator, size_t block) {
    return iterator->scan.placeholders && block < iterator->table->index.count &&
           wn_block_is_large(iterator->table, block);
}

/* Reads `block` and, in the direction of travel, about as many again as were walked so far. */
static winnow_status read_ahead(wn_table_iterator *iterator, size_t block, bool forward) {
    const wn_scan *scan = &iterator->scan;
    wn_block_reader_drop(&iterator->reader); /* its block may lie in the window */
    count_reads(iterator, 1);
    return wn_window_read(&iterator->ahead, iterator->table, block,
                          (wn_reach){forward, scan->whole ? SIZE_MAX : iterator->streak,
                                     scan->read_ahead, scan->placeholders});
}

/* The kernel reads ahead by itself, so blocks that need no decompressing would only gain a copy. */
static bool is_worth_prefetching(const wn_table_iterator *iterator) {
    return iterator->scan.prefetch && iterator->unbroken >= VERY_LONG_WALK &&
           (iterator->reader.frame.compressed || iterator->table->file.file.direct);
}

/* Has the blocks beyond those just read fetched in the background. */
static void start_prefetching(wn_table_iterator *iterator, bool forward) {
    if (!iterator->prefetcher)
        iterator->prefetcher = wn_prefetcher_new(iterator->scan.reads);
    wn_prefetcher_start(iterator->prefetcher, iterator->table,
                        forward ? iterator->ahead.end : iterator->ahead.first - 1, forward);
}

static winnow_status load_block(wn_table_iterator *iterator, size_t block, bool forward) {
    wn_table *table = iterator->table;
    if (!wn_window_holds(&iterator->ahead, table, block)) {
        if (!iterator->scan.whole && iterator->streak < SHORT_WALK)
            return fetch_block(iterator, block);
        bool prefetch = is_worth_prefetching(iterator);
        winnow_slice contents;
        if (wn_prefetcher_take(iterator->prefetcher, table, block, prefetch, &contents))
            return wn_block_reader_adopt(&iterator->reader, table, block, contents);
        winnow_status status = read_ahead(iterator, block, forward);
        if (status)
            return status;
        if (prefetch)
            start_prefetching(iterator, forward);
    }
    return wn_block_reader_decode(&iterator->reader, table, block,
                                  wn_window_frame(&iterator->ahead, block));
}

static winnow_status enter_block(wn_table_iterator *iterator, size_t block, bool forward) {
    iterator->entry = NULL;
    iterator->on_placeholder = false;
    if (block >= iterator->table->index.count)
        return WINNOW_OK; /* past either end, since the block before the first wraps round */
    winnow_status status = load_block(iterator, block, forward);
    if (!status && !iterator->scan.keys_only)
        status = wn_block_reader_decompress_values(&iterator->reader);
    if (status)
        return status;
    wn_block_iterator *entries = &iterator->reader.entries;
    if (!(forward ? wn_block_first(entries) : wn_block_last(entries)))
        return wn_table_fail_block(iterator->table, block);
    iterator->entry = &entries->entry;
    return WINNOW_OK;
}

/* Enters a block, or stops short of a large one. `key`, if given, is one that the walk has reached:
 * a placeholder for that would come too late. */
static winnow_status approach_block(wn_table_iterator *iterator, size_t block,
                                    const winnow_slice *key, bool forward) {
    if (!is_deferred(iterator, block) ||
        (key && wn_fence_equals(&iterator->table->index, block, *key)))
        return enter_block(iterator, block, forward);
    wn_block_reader *reader = &iterator->reader;
    wn_tally tally = {0};
    iterator->entry = NULL;
    winnow_status status = wn_block_reader_learn_key(reader, iterator->table, block, &tally,
                                                     &iterator->on_placeholder);
    count_reads(iterator, tally.of[WN_FILE_READS]);
    if (status || !iterator->on_placeholder)
        return status ? status : enter_block(iterator, block, forward);
    reader->block = block;
    reader->entries.entry.tag = wn_placeholder_tag(forward);
    iterator->entry = &reader->entries.entry;
    return WINNOW_OK;
}

winnow_status wn_table_leave_block(wn_table_iterator *iterator, bool forward) {
    size_t block = iterator->reader.block;
    if (iterator->reader.entries.damaged)
        return wn_table_fail_block(iterator->table, block);
    if (iterator->on_placeholder)
        return enter_block(iterator, block, forward);
    iterator->streak++;
    iterator->unbroken++;
    return approach_block(iterator, forward ? block + 1 : block - 1,
                          &iterator->reader.entries.entry.key, forward);
}

static void begin_walk(wn_table_iterator *iterator, wn_table *table, const winnow_slice *key) {
    /* Only a walk that runs on into the next table is unbroken. */
    if (key || iterator->streak == 0)
        iterator->unbroken = 0;
    if (iterator->table != table) {
        wn_block_reader_drop(&iterator->reader);
        iterator->ahead.table = NULL;
    }
    iterator->table = table;
    iterator->entry = NULL;
}

winnow_status wn_table_seek(wn_table_iterator *iterator, wn_table *table, const winnow_slice *key) {
    begin_walk(iterator, table, key);
    size_t block = key ? wn_fences_find(&table->index, *key) : 0;
    winnow_status status = approach_block(iterator, block, key, true);
    if (status || !key || !iterator->entry || iterator->on_placeholder ||
        wn_block_seek(&iterator->reader.entries, table->env->order, *key))
        return status;
    return wn_table_leave_block(iterator, true);
}

winnow_status wn_table_seek_before(wn_table_iterator *iterator, wn_table *table,
                                   const winnow_slice *key) {
    begin_walk(iterator, table, key);
    size_t last = table->index.count - 1;
    size_t block = key ? wn_min(wn_fences_find(&table->index, *key), last) : last;
    winnow_status status = approach_block(iterator, block, NULL, false);
    if (status || !key || !iterator->entry ||
        wn_compare(table->env->order, iterator->entry->key, *key) < 0)
        return status;
    if (iterator->on_placeholder)
        return approach_block(iterator, block - 1, NULL, false);
    if (!wn_block_seek(&iterator->reader.entries, table->env->order, *key))
        return wn_table_fail_block(table, block);
    return wn_table_prev(iterator);
}

winnow_status wn_table_skip(wn_table_iterator *iterator, const wn_entry *target, bool forward) {
    wn_table *table = iterator->table;
    wn_block_reader *reader = &iterator->reader;
    size_t block = wn_fences_find(&table->index, target->key);
    if (!forward && (block < reader->block || iterator->on_placeholder))
        return wn_table_seek_before(iterator, table, &target->key);
    winnow_status status = WINNOW_OK;
    if (forward && block > reader->block)
        status = wn_table_seek(iterator, table, &target->key);
    while (!status && iterator->entry &&
           wn_entry_before(table->env->order, iterator->entry, target) == forward) {
        if (iterator->on_placeholder) {
            status = enter_block(iterator, reader->block, forward);
            continue;
        }
        if (forward ? wn_block_next(&reader->entries) : wn_block_prev(&reader->entries))
            continue;
        if (!forward || reader->entries.damaged)
            return wn_table_leave_block(iterator, forward);
        wn_tally tally = {0};
        block = reader->block + 1;
        status = wn_block_reader_bisect(reader, table, target, false, &block, &tally);
        count_reads(iterator, tally.of[WN_FILE_READS]);
        if (!status)
            status = enter_block(iterator, block, true);
    }
    return status;
}

void wn_table_iterator_reset(wn_table_iterator *iterator) {
    begin_walk(iterator, NULL, NULL);
    wn_prefetcher_free(iterator->prefetcher);
    iterator->prefetcher = NULL;
    iterator->scan = (wn_scan){0};
}

size_t wn_table_iterator_memory(const wn_table_iterator *iterator) {
    const wn_block_reader *reader = &iterator->reader;
    return iterator->ahead.room.capacity + reader->stored.capacity + reader->plain.capacity +
           reader->key.capacity;
}

void wn_table_iterator_deinit(wn_table_iterator *iterator) {
    wn_prefetcher_free(iterator->prefetcher);
    wn_block_reader_deinit(&iterator->reader);
    winnow_buffer_free(&iterator->ahead.room);
}
