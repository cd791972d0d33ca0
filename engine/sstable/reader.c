#include "sstable/reader.h"

#include <limits.h>

/* A get wants a small part of a block, so a block must serve many to be worth as much as rows. Only
 * one in so many of their hits counts for the block, and copies the row out of it: a popular key
 * soon leaves its block, and data that fits in the cache is not held twice. If every hit counts,
 * Zipf gets miss a quarter more often. If none does, data that just fits misses one time in five.
 */
enum {
    GETS_PER_BLOCK_HIT = 7
};

/* Each table is two owners in the cache. `name` must outlive the key. */
static wn_cache_key block_key(const wn_table *table, const size_t *name) {
    winnow_slice bytes = wn_slice(name, sizeof *name);
    return wn_cache_key_of(2 * table->meta.number, bytes, wn_hash(bytes));
}

/* A comparator's own hash may give many keys one value. */
static wn_cache_key row_key(const wn_table *table, const wn_query *query) {
    return wn_cache_key_of(2 * table->meta.number + 1, query->key,
                           table->env->order->hash ? wn_hash(query->key) : query->hash);
}

/* Asking the cache costs a trip to main memory, and of data that outgrows it, few blocks are there.
 * So a table has a bit for each block, which is set when the block goes in, and cleared when it is
 * missed. If two threads race, a cached block may be read and offered again. */
static bool may_be_cached(const wn_table *table, size_t block) {
    uint8_t bits =
        atomic_load_explicit(&table->maybe_cached[block / CHAR_BIT], memory_order_relaxed);
    return (bits & (1U << block % CHAR_BIT)) != 0;
}

static void note_cached(const wn_table *table, size_t block, bool cached) {
    _Atomic uint8_t *bits = &table->maybe_cached[block / CHAR_BIT];
    uint8_t bit = (uint8_t)(1U << block % CHAR_BIT);
    if (cached)
        atomic_fetch_or_explicit(bits, bit, memory_order_relaxed);
    else
        atomic_fetch_and_explicit(bits, (uint8_t)~bit, memory_order_relaxed);
}

static void let_go(wn_block_reader *reader) {
    if (reader->cached.item)
        wn_cache_unpin(&reader->cached);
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

winnow_status wn_block_reader_adopt(wn_block_reader *reader, wn_table *table, size_t block,
                                    winnow_slice contents) {
    wn_block_reader_drop(reader);
    return hold(reader, table, block, contents);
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

typedef enum {
    FROM_READER,
    FROM_CACHE,
    FROM_FILE
} block_source;

/* `frame` is the block's, if it has been read already. */
static WN_NO_FRAME winnow_status take_block(wn_block_reader *reader, wn_table *table, size_t block,
                                            bool peek, winnow_slice frame, wn_tally *tally,
                                            block_source *source) {
    /* Decompression starts over each time, so a block that is wanted twice is decompressed whole.
     */
    *source = FROM_READER;
    if (reader->table == table && reader->block == block)
        return wn_block_reader_decompress_values(reader);
    let_go(reader);
    if (!frame.data && may_be_cached(table, block)) {
        if (wn_cache_pin(table->env->cache, block_key(table, &block), peek, &reader->plain,
                         &reader->cached)) {
            *source = FROM_CACHE;
            tally->of[WN_CACHE_HITS]++;
            return hold(reader, table, block, reader->cached.contents);
        }
        note_cached(table, block, false);
    }
    *source = FROM_FILE;
    tally->of[WN_FILE_READS]++;
    winnow_status status =
        frame.data ? WINNOW_OK
                   : wn_table_read_frames(table, block, block + 1, &reader->stored, &frame);
    return status ? status : wn_block_reader_decode(reader, table, block, frame);
}

/* For a block that has come from the file. */
static winnow_status offer_block(wn_block_reader *reader, bool useful) {
    wn_cache *cache = reader->table->env->cache;
    if (!cache)
        return WINNOW_OK;
    const wn_frame *frame = &reader->frame;
    wn_cache_key key = block_key(reader->table, &reader->block);
    if (!wn_cache_admits(cache, key, frame->size, useful))
        return WINNOW_OK;
    winnow_status status = wn_block_reader_decompress_values(reader);
    const void *contents = frame->compressed ? reader->plain.data : frame->rest.data;
    if (status)
        return status;
    wn_cache_insert(cache, key, wn_slice(contents, frame->size), (winnow_slice){0});
    note_cached(reader->table, reader->block, true);
    return WINNOW_OK;
}

winnow_status wn_block_reader_fetch(wn_block_reader *reader, wn_table *table, size_t block,
                                    bool peek, wn_tally *tally) {
    block_source source;
    winnow_status status =
        take_block(reader, table, block, peek, (winnow_slice){0}, tally, &source);
    return status || peek || source != FROM_FILE ? status : offer_block(reader, true);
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
    winnow_slice start = {0};
    let_go(reader);
    tally->of[WN_FILE_READS]++;
    winnow_status status = wn_buffer_reserve(&reader->plain, size);
    if (!status)
        status = wn_table_read(table, block, size, &reader->stored, &start);
    reader->entries = (wn_block_iterator){0};
    winnow_slice *key = &reader->entries.entry.key;
    *known = !status && wn_block_sole_key(wn_frame_peek(start, reader->plain.data), key) &&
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

/* ---- Gets ---- */

void wn_prefetch_block(const wn_table *table, size_t block) {
    __builtin_prefetch(table->offsets.bytes + block * table->offsets.width);
    if (may_be_cached(table, block))
        wn_cache_prefetch(table->env->cache, block_key(table, &block));
}

void wn_prefetch_row(const wn_table *table, const wn_query *query) {
    if (table->env->cache)
        wn_cache_prefetch(table->env->cache, row_key(table, query));
}

bool wn_block_reader_find_row(wn_block_reader *reader, const wn_table *table, const wn_query *query,
                              wn_tally *tally, wn_found *found) {
    wn_cache *cache = table->env->cache;
    if (!cache || !wn_cache_find(cache, row_key(table, query), query->peek, &reader->plain))
        return false;
    let_go(reader);
    *found = (wn_found){0};
    if (reader->plain.size > 0) {
        wn_decoder in = wn_decoder_over(wn_buffer_slice(&reader->plain));
        wn_entry *entry = &reader->entries.entry;
        entry->key = query->key;
        entry->tag = wn_decode_varint(&in);
        entry->value = wn_slice(in.at, wn_decoder_left(&in));
        if (wn_entry_sequence(entry) > query->sequence)
            return false; /* only the blocks have older entries */
        *found = (wn_found){true, entry};
    }
    tally->of[WN_CACHE_HITS]++;
    return true;
}

/* `newest` is NULL if the table lacks the key. */
static void offer_row(const wn_table *table, const wn_query *query, const wn_entry *newest) {
    wn_cache *cache = table->env->cache;
    if (!cache)
        return;
    uint8_t tag[WN_MAX_VARINT];
    size_t tag_size = newest ? (size_t)(wn_store_varint(tag, newest->tag) - tag) : 0;
    winnow_slice value = newest ? newest->value : (winnow_slice){0};
    wn_cache_key key = row_key(table, query);
    if (wn_cache_admits(cache, key, query->key.size + value.size, true))
        wn_cache_insert(cache, key, wn_slice(tag, tag_size), value);
}

bool wn_block_reader_lacks(const wn_block_reader *reader, const wn_table *table, size_t block) {
    return block < table->index.count && !wn_block_is_large(table, block) &&
           (reader->table != table || reader->block != block) &&
           !(may_be_cached(table, block) &&
             wn_cache_holds(table->env->cache, block_key(table, &block)));
}

/* Spares reading a large value that is not the key's. */
static winnow_status is_other_large_value(wn_block_reader *reader, wn_table *table, size_t block,
                                          winnow_slice key, wn_tally *tally, bool *other) {
    *other = false;
    if (!wn_block_is_large(table, block) || wn_fence_equals(&table->index, block, key))
        return WINNOW_OK;
    return wn_block_reader_learn_key(reader, table, block, tally, other);
}

/* Goes on from an entry of the key that is too new, to one that is not, if there is any. */
static winnow_status find_older(wn_block_reader *reader, const wn_query *query, wn_tally *tally,
                                wn_found *found) {
    wn_table *table = reader->table;
    const wn_order *order = table->env->order;
    wn_block_iterator *entries = &reader->entries;
    wn_entry target = {.key = query->key, .tag = wn_tag(query->sequence + 1, 0) - 1};
    do {
        size_t block = reader->block;
        if (wn_block_next(entries))
            continue;
        if (entries->damaged)
            return wn_table_fail_block(table, block);
        block++;
        winnow_status status =
            wn_block_reader_bisect(reader, table, &target, query->peek, &block, tally);
        bool done = block == table->index.count;
        if (!status && !done)
            status = is_other_large_value(reader, table, block, query->key, tally, &done);
        if (!status && !done)
            status = wn_block_reader_fetch(reader, table, block, query->peek, tally);
        if (status || done)
            return status;
        if (!wn_block_first(entries))
            return wn_table_fail_block(table, block);
    } while (wn_entry_before(order, &entries->entry, &target));
    if (wn_compare(order, entries->entry.key, query->key) != 0)
        return WINNOW_OK;
    found->entry = &entries->entry;
    return decompress_value(reader, found->entry->value);
}

winnow_status wn_block_reader_find(wn_block_reader *reader, wn_table *table, size_t block,
                                   const wn_query *query, wn_tally *tally, wn_found *found) {
    *found = (wn_found){0};
    bool absent = block >= table->index.count;
    winnow_status status =
        absent ? WINNOW_OK : is_other_large_value(reader, table, block, query->key, tally, &absent);
    if (!status && absent && !query->peek)
        offer_row(table, query, NULL);
    if (status || absent)
        return status;

    bool counts = !query->peek && reader->block_hits % GETS_PER_BLOCK_HIT == 0;
    block_source source;
    status = take_block(reader, table, block, !counts, query->frame, tally, &source);
    if (status)
        return status;
    reader->block_hits += !query->peek && source == FROM_CACHE;
    const wn_order *order = table->env->order;
    const wn_entry *newest = &reader->entries.entry;
    found->has_key = wn_block_seek(&reader->entries, order, query->key) &&
                     wn_compare(order, newest->key, query->key) == 0;
    if (reader->entries.damaged)
        return wn_table_fail_block(table, block);
    bool too_new = found->has_key && wn_entry_sequence(newest) > query->sequence;
    found->entry = found->has_key && !too_new ? newest : NULL;

    /* A block that is mostly this row is not worth holding beside it. */
    if (source == FROM_FILE && !query->peek &&
        !(found->entry && newest->value.size > reader->frame.size / 2))
        status = offer_block(reader, found->has_key);
    if (!status && too_new)
        return find_older(reader, query, tally, found);
    if (!status && found->entry)
        status = decompress_value(reader, newest->value);
    if (!status && !query->peek && (source != FROM_CACHE || counts))
        offer_row(table, query, found->entry);
    return status;
}
