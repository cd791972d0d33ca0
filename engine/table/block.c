#include "table/block.h"

enum {
    RESTART_INTERVAL = 16,
    OFFSET_SIZE = sizeof(uint32_t)
};

static winnow_status append_u32(winnow_buffer *buffer, size_t value) {
    uint8_t bytes[OFFSET_SIZE];
    wn_store32(bytes, (uint32_t)value);
    return wn_buffer_append(buffer, bytes, sizeof bytes);
}

winnow_status wn_block_add(wn_block_builder *builder, const wn_entry *entry, size_t shared) {
    winnow_buffer *bytes = &builder->bytes;
    winnow_status status = wn_buffer_reserve(bytes, bytes->size + (size_t)4 * WN_MAX_VARINT +
                                                        entry->key.size + entry->value.size);
    if (!status && builder->count % RESTART_INTERVAL == 0) {
        status = append_u32(&builder->restarts, bytes->size);
        shared = 0;
    }
    if (status)
        return status;
    winnow_slice unshared = wn_slice(wn_bytes(entry->key) + shared, entry->key.size - shared);
    uint8_t *at = (uint8_t *)bytes->data + bytes->size;
    at = wn_store_varint(at, shared);
    at = wn_store_varint(at, unshared.size);
    at = wn_store_varint(at, entry->value.size);
    at = wn_store_varint(at, entry->tag);
    at = wn_store_bytes(wn_store_bytes(at, unshared), entry->value);
    bytes->size = (size_t)(at - (uint8_t *)bytes->data);
    builder->count++;
    return WINNOW_OK;
}

winnow_status wn_block_finish(wn_block_builder *builder, winnow_slice *block) {
    winnow_status status =
        wn_buffer_append(&builder->bytes, builder->restarts.data, builder->restarts.size);
    if (!status)
        status = append_u32(&builder->bytes, builder->restarts.size / OFFSET_SIZE);
    *block = wn_buffer_slice(&builder->bytes);
    builder->bytes.size = builder->restarts.size = builder->count = 0;
    return status;
}

void wn_block_builder_deinit(wn_block_builder *builder) {
    winnow_buffer_free(&builder->bytes);
    winnow_buffer_free(&builder->restarts);
}

void wn_block_cursor_init(wn_block_cursor *cursor, winnow_slice block, uint8_t *key,
                          size_t longest_key) {
    size_t words = block.size / OFFSET_SIZE;
    size_t count = words > 0 ? wn_load32(wn_bytes(block) + block.size - OFFSET_SIZE) : 0;
    bool damaged = count == 0 || count >= words;
    *cursor = (wn_block_cursor){
        .start = block.data,
        .restarts = wn_bytes(block) + (damaged ? 0 : block.size - (count + 1) * OFFSET_SIZE),
        .restart_count = damaged ? 0 : count,
        .longest_key = longest_key,
        .damaged = damaged,
    };
    cursor->entry.key.data = cursor->key = key;
}

static size_t restart_offset(const wn_block_cursor *cursor, size_t restart) {
    return wn_load32(cursor->restarts + restart * OFFSET_SIZE);
}

static bool go_to_restart(wn_block_cursor *cursor, size_t restart) {
    if (restart >= cursor->restart_count ||
        restart_offset(cursor, restart) >= (size_t)(cursor->restarts - cursor->start)) {
        cursor->damaged = true;
        return false;
    }
    cursor->next = cursor->start + restart_offset(cursor, restart);
    cursor->entry.key.size = 0;
    return wn_block_next(cursor);
}

bool wn_block_first(wn_block_cursor *cursor) {
    return go_to_restart(cursor, 0);
}

/* Entries can only be read forward, so the way back starts at a restart. */
static bool go_to_entry_ending_at(wn_block_cursor *cursor, const uint8_t *end) {
    size_t restart = cursor->restart_count;
    while (restart > 0 && restart_offset(cursor, restart - 1) >= (size_t)(end - cursor->start))
        restart--;
    bool on_entry = go_to_restart(cursor, restart - 1);
    while (on_entry && cursor->next < end)
        on_entry = wn_block_next(cursor);
    return on_entry;
}

bool wn_block_last(wn_block_cursor *cursor) {
    return go_to_entry_ending_at(cursor, cursor->restarts);
}

bool wn_block_prev(wn_block_cursor *cursor) {
    return cursor->at != cursor->start && go_to_entry_ending_at(cursor, cursor->at);
}

bool wn_block_seek(wn_block_cursor *cursor, const wn_order *order, winnow_slice key) {
    size_t low = 0; /* the last restart known to be before the key, or the first */
    for (size_t high = cursor->restart_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (!go_to_restart(cursor, middle))
            return false;
        if (wn_compare(order, cursor->entry.key, key) < 0)
            low = middle;
        else
            high = middle;
    }
    bool on_entry = go_to_restart(cursor, low);
    while (on_entry && wn_compare(order, cursor->entry.key, key) < 0)
        on_entry = wn_block_next(cursor);
    return on_entry;
}
