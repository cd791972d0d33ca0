#include "sstable/reader.h"

static void let_go(wn_block_reader *reader) {
    wn_cached_release(reader->cached);
    reader->cached = NULL;
    reader->table = NULL;
    reader->values_compressed = false;
}

static winnow_status hold(wn_block_reader *reader, wn_table *table, size_t block,
                          winnow_slice contents) {
    size_t longest_key = table->meta.longest_key;
    winnow_status status = wn_buffer_reserve(&reader->key, longest_key + WN_KEY_SLACK);
    if (status)
        return status;
    wn_block_iterator_init(&reader->entries, contents, reader->key.data, longest_key);
    reader->table = table;
    reader->block = block;
    return WINNOW_OK;
}

winnow_status wn_block_reader_decode(wn_block_reader *reader, wn_table *table, size_t block,
                                     winnow_slice bytes) {
    let_go(reader);
    wn_frame *frame = &reader->frame;
    if (!wn_frame_open(bytes, table->meta.number, wn_block_offset(table, block), frame))
        return wn_table_fail_block(table, block);
    if (!frame->compressed)
        return hold(reader, table, block, frame->rest);
    winnow_status status = wn_buffer_reserve(&reader->plain, frame->size);
    if (status)
        return status;
    uint8_t *contents = reader->plain.data;
    if (!wn_frame_decompress_keys(frame, contents))
        return wn_table_fail_block(table, block);
    status = hold(reader, table, block, wn_slice(contents, frame->size));
    if (status)
        return status;
    if (reader->entries.values != contents + frame->key_section_size) {
        let_go(reader);
        return wn_table_fail_block(table, block);
    }
    reader->values_compressed = true;
    return WINNOW_OK;
}

static winnow_status read_block(wn_block_reader *reader, wn_table *table, size_t block, bool peek) {
    winnow_slice bytes;
    winnow_status status = wn_table_read_frames(table, block, block + 1, &reader->stored, &bytes);
    if (!status)
        status = wn_block_reader_decode(reader, table, block, bytes);
    wn_cache *cache = table->env->cache;
    wn_block_id id = {table->meta.number, block};
    const wn_frame *frame = &reader->frame;
    if (status || peek || !cache || !wn_cache_admits(cache, id, frame->size))
        return status;
    status = wn_block_reader_decompress_values(reader);
    const void *contents = frame->compressed ? reader->plain.data : frame->rest.data;
    if (!status)
        wn_cache_insert(cache, id, wn_slice(contents, frame->size));
    return status;
}

/* In a block that has gone cold, each hop of a search and each value would be a miss. */
static void prefetch_block(winnow_slice contents) {
    for (size_t at = 0; at < wn_min(contents.size, WN_BLOCK_SIZE); at += WN_CACHE_LINE)
        __builtin_prefetch(wn_bytes(contents) + at);
}

winnow_status wn_block_reader_fetch(wn_block_reader *reader, wn_table *table, size_t block,
                                    bool peek, wn_tally *tally) {
    /* Decompression starts over each time, so a block that is wanted twice is decompressed whole.
     */
    if (reader->table == table && reader->block == block)
        return wn_block_reader_decompress_values(reader);
    let_go(reader);
    wn_cache *cache = table->env->cache;
    __builtin_prefetch(table->offsets.bytes + block * table->offsets.width);
    reader->cached =
        cache ? wn_cache_find(cache, (wn_block_id){table->meta.number, block}, peek) : NULL;
    tally->of[reader->cached ? WN_CACHE_HITS : WN_FILE_READS]++;
    if (!reader->cached)
        return read_block(reader, table, block, peek);
    prefetch_block(wn_cached_bytes(reader->cached));
    return hold(reader, table, block, wn_cached_bytes(reader->cached));
}

/* `end` is an offset in the block. */
static winnow_status decompress_values_to(wn_block_reader *reader, size_t end) {
    if (!wn_frame_decompress_rest(&reader->frame, reader->plain.data, end))
        return wn_table_fail_block(reader->table, reader->block);
    reader->values_compressed = end < reader->frame.size;
    return WINNOW_OK;
}

winnow_status wn_block_reader_decompress_values(wn_block_reader *reader) {
    return reader->values_compressed ? decompress_values_to(reader, reader->frame.size) : WINNOW_OK;
}

static winnow_status decompress_value(wn_block_reader *reader, winnow_slice value) {
    if (!reader->values_compressed || value.size == 0)
        return WINNOW_OK;
    size_t offset = (size_t)(wn_bytes(value) - (uint8_t *)reader->plain.data);
    return decompress_values_to(reader, offset + value.size);
}

winnow_status wn_block_reader_learn_key(wn_block_reader *reader, wn_table *table, size_t block,
                                        wn_tally *tally, bool *known) {
    /* Room for the numbers before the key, and for LZ4 to lengthen it by 1 part in 255. */
    size_t fence_size = wn_fence_size(&table->index, block);
    size_t size = 128 + fence_size + fence_size / 128;
    winnow_slice head = {0};
    let_go(reader);
    tally->of[WN_FILE_READS]++;
    winnow_status status = wn_buffer_reserve(&reader->plain, size);
    if (!status)
        status = wn_table_read(table, block, size, &reader->stored, &head);
    reader->entries = (wn_block_iterator){0};
    winnow_slice *key = &reader->entries.entry.key;
    *known = !status && wn_block_sole_key(wn_frame_peek(head, reader->plain.data), key) &&
             key->size == fence_size && wn_fence_equals(&table->index, block, *key);
    return status;
}

void wn_block_reader_drop(wn_block_reader *reader) {
    let_go(reader);
    wn_buffer_trim(&reader->stored);
    wn_buffer_trim(&reader->plain);
}

void wn_block_reader_deinit(wn_block_reader *reader) {
    let_go(reader);
    winnow_buffer_free(&reader->stored);
    winnow_buffer_free(&reader->plain);
    winnow_buffer_free(&reader->key);
}

winnow_status wn_block_reader_bisect(wn_block_reader *reader, wn_table *table,
                                     const wn_entry *target, bool peek, size_t *block,
                                     wn_tally *tally) {
    const wn_order *order = table->env->order;
    for (size_t end = table->index.count; *block < end;) {
        size_t middle = *block + (end - *block) / 2;
        bool ends_before = wn_fence_equals(&table->index, middle, target->key);
        if (ends_before) {
            winnow_status status = wn_block_reader_fetch(reader, table, middle, peek, tally);
            if (status)
                return status;
            if (!wn_block_last(&reader->entries))
                return wn_table_fail_block(table, middle);
            ends_before = wn_entry_before(order, &reader->entries.entry, target);
        }
        if (ends_before)
            *block = middle + 1;
        else
            end = middle;
    }
    return WINNOW_OK;
}

/* Returns whether the key's versions go on to the end of the block. */
static bool search_block(wn_block_reader *reader, const wn_query *query, wn_found *found) {
    const wn_order *order = reader->table->env->order;
    wn_block_iterator *entries = &reader->entries;
    for (bool more = wn_block_seek(entries, order, query->key); more;
         more = wn_block_next(entries)) {
        if (wn_compare(order, entries->entry.key, query->key) != 0)
            return false;
        found->has_key = true;
        if (wn_entry_sequence(&entries->entry) <= query->sequence) {
            found->entry = &entries->entry;
            return false;
        }
    }
    return found->has_key;
}

winnow_status wn_block_reader_find(wn_block_reader *reader, wn_table *table, size_t block,
                                   const wn_query *query, wn_tally *tally, wn_found *found) {
    *found = (wn_found){0};
    wn_entry target = {.key = query->key, .tag = wn_tag(query->sequence + 1, 0) - 1};
    while (block < table->index.count) {
        bool other_key = false;
        winnow_status status = WINNOW_OK;
        if (wn_block_is_large(table, block) && !wn_fence_equals(&table->index, block, query->key))
            status = wn_block_reader_learn_key(reader, table, block, tally, &other_key);
        if (status || other_key)
            return status;
        status = wn_block_reader_fetch(reader, table, block, query->peek, tally);
        if (status)
            return status;
        bool more = search_block(reader, query, found);
        if (reader->entries.damaged)
            return wn_table_fail_block(table, block);
        if (!more)
            break;
        block++;
        status = wn_block_reader_bisect(reader, table, &target, query->peek, &block, tally);
        if (status)
            return status;
    }
    return found->entry ? decompress_value(reader, found->entry->value) : WINNOW_OK;
}
