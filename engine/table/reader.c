#include "table/reader.h"

static void let_go(wn_reader *reader) {
    wn_cached_release(reader->cached);
    reader->cached = NULL;
    reader->table = NULL;
}

static winnow_status hold(wn_reader *reader, const wn_table *table, size_t block,
                          winnow_slice contents) {
    size_t longest_key = table->properties.longest_key;
    winnow_status status = wn_buffer_reserve(&reader->key, longest_key + WN_KEY_SLACK);
    if (status)
        return status;
    wn_block_cursor_init(&reader->entries, contents, reader->key.data, longest_key);
    reader->table = table;
    reader->block = block;
    return WINNOW_OK;
}

static winnow_status decode(wn_reader *reader, const wn_table *table, size_t block,
                            winnow_slice frame, winnow_slice *contents) {
    winnow_status status =
        wn_frame_decode(frame, table->number, table->offsets[block], &reader->plain, contents);
    if (status == WINNOW_CORRUPT)
        return wn_table_fail_block(table, block);
    return status ? status : hold(reader, table, block, *contents);
}

winnow_status wn_reader_decode(wn_reader *reader, const wn_table *table, size_t block,
                               winnow_slice frame) {
    let_go(reader);
    winnow_slice contents;
    return decode(reader, table, block, frame, &contents);
}

/* A search hops from entry to entry, and in a block that has gone cold each hop would be a miss. */
static void prefetch_block(winnow_slice contents) {
    for (size_t at = wn_min(contents.size, WN_BLOCK_SIZE); at >= WN_CACHE_LINE; at -= WN_CACHE_LINE)
        __builtin_prefetch(wn_bytes(contents) + at - 1);
}

winnow_status wn_reader_fetch(wn_reader *reader, wn_table *table, size_t block, wn_tally *tally) {
    if (reader->table == table && reader->block == block)
        return WINNOW_OK;
    let_go(reader);
    wn_cache *cache = table->env->cache;
    wn_block_id id = {table->number, block};
    bool wanted = false;
    __builtin_prefetch(&table->offsets[block]);
    reader->cached = cache ? wn_cache_find(cache, id, &wanted) : NULL;
    if (reader->cached) {
        tally->of[WN_CACHE_HITS]++;
        prefetch_block(wn_cached_bytes(reader->cached));
        return hold(reader, table, block, wn_cached_bytes(reader->cached));
    }

    tally->of[WN_FILE_READS]++;
    winnow_slice frame;
    winnow_slice contents = {0};
    winnow_status status = wn_table_read_frames(table, block, block + 1, &reader->stored, &frame);
    if (!status)
        status = decode(reader, table, block, frame, &contents);
    if (!status && wanted)
        wn_cache_insert(cache, id, contents);
    return status;
}

void wn_reader_drop(wn_reader *reader) {
    let_go(reader);
    wn_buffer_trim(&reader->stored);
    wn_buffer_trim(&reader->plain);
}

void wn_reader_deinit(wn_reader *reader) {
    let_go(reader);
    winnow_buffer_free(&reader->stored);
    winnow_buffer_free(&reader->plain);
    winnow_buffer_free(&reader->key);
}

winnow_status wn_reader_find(wn_reader *reader, wn_table *table, size_t block, winnow_slice key,
                             uint64_t sequence, wn_tally *tally, wn_found *found) {
    const wn_order *order = table->env->order;
    wn_block_cursor *entries = &reader->entries;
    *found = (wn_found){0};
    for (; block < table->index.count; block++) {
        winnow_status status = wn_reader_fetch(reader, table, block, tally);
        if (status)
            return status;
        for (bool more = wn_block_seek(entries, order, key); more; more = wn_block_next(entries)) {
            if (wn_compare(order, entries->entry.key, key) != 0)
                return WINNOW_OK;
            found->has_key = true;
            if (wn_entry_sequence(&entries->entry) <= sequence) {
                found->entry = &entries->entry;
                return WINNOW_OK;
            }
        }
        if (entries->damaged)
            return wn_table_fail_block(table, block);
        if (!found->has_key)
            break; /* otherwise its older versions may go on in the next block */
    }
    return WINNOW_OK;
}
