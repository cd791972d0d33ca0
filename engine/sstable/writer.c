#include "sstable/writer.h"

/* Writes are whole multiples of this. The kernel then caches the file in large pieces, and later
 * reads find them sooner. */
enum {
    WRITE_SIZE = 256 << 10
};

winnow_status wn_table_writer_init(wn_table_writer *writer, const wn_table_env *env,
                                   uint64_t number, bool compress) {
    *writer = (wn_table_writer){.env = env,
                                .number = number,
                                .compress = compress,
                                .properties.oldest_sequence = WN_MAX_SEQUENCE};
    return wn_file_create(&writer->file, env->dir, wn_file_name(WN_FILE_TABLE, number));
}

static uint64_t next_offset(const wn_table_writer *writer) {
    return writer->written + writer->pending.size;
}

static winnow_status write_pending(wn_table_writer *writer, size_t size) {
    winnow_buffer *pending = &writer->pending;
    winnow_status status =
        wn_file_write(&writer->file, writer->written, wn_slice(pending->data, size));
    writer->written += size;
    pending->size -= size;
    memmove(pending->data, (uint8_t *)pending->data + size, pending->size);
    return status;
}

static winnow_status add_frame(wn_table_writer *writer, wn_contents contents) {
    winnow_status status = wn_frame_append(&writer->pending, contents, writer->compress,
                                           writer->number, next_offset(writer), &writer->digest);
    size_t whole = writer->pending.size - writer->pending.size % WRITE_SIZE;
    return status || whole == 0 ? status : write_pending(writer, whole);
}

static winnow_status end_block(wn_table_writer *writer, winnow_slice fence) {
    uint64_t offset = next_offset(writer);
    wn_contents block = {0};
    winnow_status status = wn_block_finish(&writer->block, &block);
    if (!status)
        status = add_frame(writer, block);
    wn_encode_varint(&writer->index, next_offset(writer) - offset);
    wn_encode_string(&writer->index, fence);
    writer->properties.blocks++;
    return status ? status : writer->index.status;
}

/* In bytewise order, a short piece of the next key often parts two blocks as well as the last
 * key does, and takes less memory. But a large value's fence is its very key, so that readers can
 * pass it by; half the size is a margin for the rest of its frame. */
static winnow_slice fence_between(const wn_table_writer *writer, winnow_slice next, size_t shared) {
    winnow_slice last = wn_buffer_slice(&writer->last_key);
    bool large =
        writer->block.count == 1 &&
        writer->block.values.size > wn_max(WN_LARGE_VALUE / 2, WN_BLOCK_PER_FENCE * last.size);
    bool shorter = !large && shared + 1 < last.size && shared + 1 < next.size;
    return wn_is_bytewise(writer->env->order) && shorter ? wn_slice(next.data, shared + 1) : last;
}

/* Each block puts a fence in the index, which is held in memory. Where fences are long, blocks grow
 * with them, so that the index stays a small part of the table. */
static bool block_has_room(const wn_table_writer *writer, const wn_entry *entry, size_t shared) {
    return wn_block_has_room(&writer->block, entry, WN_BLOCK_SIZE) ||
           wn_block_has_room(&writer->block, entry,
                             WN_BLOCK_PER_FENCE * fence_between(writer, entry->key, shared).size);
}

static void note_entry(wn_table_meta *properties, const wn_entry *entry, bool new_key) {
    properties->entries++;
    properties->keys += new_key;
    properties->tombstones += wn_entry_kind(entry) == WN_TOMBSTONE;
    properties->longest_key = wn_max(properties->longest_key, entry->key.size);
    properties->oldest_sequence = wn_min(properties->oldest_sequence, wn_entry_sequence(entry));
    properties->newest_sequence = wn_max(properties->newest_sequence, wn_entry_sequence(entry));
}

winnow_status wn_table_writer_add(wn_table_writer *writer, const wn_entry *entry, bool new_key) {
    size_t shared = wn_common_prefix(wn_buffer_slice(&writer->last_key), entry->key);
    winnow_status status = WINNOW_OK;
    if (writer->properties.entries == 0)
        status = wn_buffer_assign(&writer->first_key, entry->key);
    else if (!block_has_room(writer, entry, shared))
        status = end_block(writer, fence_between(writer, entry->key, shared));
    if (!status)
        status = wn_block_add(&writer->block, entry, shared);
    if (!status)
        status = wn_buffer_assign(&writer->last_key, entry->key);
    note_entry(&writer->properties, entry, new_key);
    return status ? status : wn_expiry_sample_add(&writer->expiry, entry);
}

static winnow_status add_properties(wn_table_writer *writer) {
    writer->properties.smallest = wn_buffer_slice(&writer->first_key);
    writer->properties.largest = wn_buffer_slice(&writer->last_key);
    writer->properties.comparator = winnow_str(writer->env->order->name);
    wn_encoder out = {0};
    wn_properties_encode(&writer->properties, &out);
    winnow_status status =
        out.status ? out.status
                   : add_frame(writer, (wn_contents){.bytes = wn_buffer_slice(&out.bytes)});
    winnow_buffer_free(&out.bytes);
    return status;
}

winnow_status wn_table_writer_finish(wn_table_writer *writer, uint64_t applied_sequence,
                                     uint64_t now, wn_table **table) {
    writer->properties.applied_sequence = applied_sequence;
    writer->properties.has_expiry = writer->expiry.expiring_bytes > 0;
    writer->properties.expiry = wn_expiry_of(&writer->expiry, now);
    winnow_status status = end_block(writer, wn_buffer_slice(&writer->last_key));
    wn_footer footer = {.index_offset = next_offset(writer)};
    if (!status)
        status = add_frame(writer, (wn_contents){.bytes = wn_buffer_slice(&writer->index.bytes)});
    footer.properties_offset = next_offset(writer);
    if (!status)
        status = add_properties(writer);
    footer.digest = writer->digest;

    uint8_t bytes[WN_FOOTER_SIZE];
    wn_footer_store(bytes, &footer, writer->number);
    if (!status)
        status = wn_buffer_append(&writer->pending, bytes, sizeof bytes);
    if (!status)
        status = write_pending(writer, writer->pending.size);
    if (!status)
        status = wn_file_finish(&writer->file, true);
    if (status)
        return status;
    status = wn_dir_publish(writer->env->dir, writer->file.name);
    if (!status)
        status = wn_table_open(writer->env, writer->number, table);
    if (status)
        wn_dir_discard(writer->env->dir, writer->file.name);
    return status;
}

void wn_table_writer_deinit(wn_table_writer *writer) {
    wn_file_close(&writer->file);
    wn_block_builder_deinit(&writer->block);
    winnow_buffer_free(&writer->pending);
    winnow_buffer_free(&writer->index.bytes);
    winnow_buffer_free(&writer->first_key);
    winnow_buffer_free(&writer->last_key);
    winnow_buffer_free(&writer->expiry.times);
    *writer = (wn_table_writer){0};
}
