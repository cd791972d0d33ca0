#include "table/block.h"

enum {
    RESTART_INTERVAL = 16,
    RESTART_SIZE = sizeof(uint32_t),
    END_SIZE = sizeof(uint32_t)
};

_Static_assert(WN_BLOCK_SIZE <= UINT16_MAX, "an entry's offsets must fit a restart");

static winnow_status add_restart(wn_block_builder *builder) {
    uint8_t bytes[RESTART_SIZE];
    wn_store32(bytes, (uint32_t)(builder->heads.size | builder->values.size << 16));
    return wn_buffer_append(&builder->restarts, bytes, sizeof bytes);
}

winnow_status wn_block_add(wn_block_builder *builder, const wn_entry *entry, size_t shared) {
    winnow_buffer *heads = &builder->heads;
    winnow_status status =
        wn_buffer_reserve(heads, heads->size + (size_t)4 * WN_MAX_VARINT + entry->key.size);
    if (!status && builder->count % RESTART_INTERVAL == 0) {
        status = add_restart(builder);
        shared = 0;
    }
    if (!status)
        status = wn_buffer_append(&builder->values, entry->value.data, entry->value.size);
    if (status)
        return status;
    winnow_slice unshared = wn_slice(wn_bytes(entry->key) + shared, entry->key.size - shared);
    uint8_t *at = (uint8_t *)heads->data + heads->size;
    at = wn_store_varint(at, shared);
    at = wn_store_varint(at, unshared.size);
    at = wn_store_varint(at, entry->value.size);
    at = wn_store_varint(at, entry->tag);
    heads->size = (size_t)(wn_store_bytes(at, unshared) - (uint8_t *)heads->data);
    builder->count++;
    return WINNOW_OK;
}

winnow_status wn_block_finish(wn_block_builder *builder, wn_contents *block) {
    winnow_status status = wn_buffer_reserve(
        &builder->block, (size_t)2 * WN_MAX_VARINT + builder->restarts.size + builder->heads.size +
                             builder->values.size + END_SIZE);
    if (status)
        return status;
    uint8_t *start = builder->block.data;
    uint8_t *at = wn_store_varint(start, builder->restarts.size / RESTART_SIZE);
    at = wn_store_varint(at, builder->heads.size);
    at = wn_store_bytes(at, wn_buffer_slice(&builder->restarts));
    at = wn_store_bytes(at, wn_buffer_slice(&builder->heads));
    block->front_size = (size_t)(at - start);
    at = wn_store_bytes(at, wn_buffer_slice(&builder->values));
    block->bytes = wn_slice(start, (size_t)(wn_store32(at, WN_BLOCK_END) - start));
    builder->restarts.size = builder->heads.size = builder->values.size = builder->count = 0;
    wn_buffer_trim(&builder->values);
    return WINNOW_OK;
}

void wn_block_builder_deinit(wn_block_builder *builder) {
    winnow_buffer_free(&builder->restarts);
    winnow_buffer_free(&builder->heads);
    winnow_buffer_free(&builder->values);
    winnow_buffer_free(&builder->block);
}

void wn_block_cursor_init(wn_block_cursor *cursor, winnow_slice block, uint8_t *key,
                          size_t longest_key) {
    wn_decoder in =
        wn_decoder_over(wn_slice(block.data, block.size - wn_min(block.size, END_SIZE)));
    uint64_t restart_count = wn_decode_varint(&in);
    uint64_t heads_size = wn_decode_varint(&in);
    wn_decoder_require(&in, restart_count > 0 && restart_count <= WN_BLOCK_SIZE);
    const uint8_t *restarts = wn_decode_raw(&in, restart_count * RESTART_SIZE).data;
    const uint8_t *heads = wn_decode_raw(&in, heads_size).data;
    *cursor = (wn_block_cursor){.restarts = in.failed ? heads : restarts,
                                .heads = heads,
                                .values = in.at,
                                .end = in.end,
                                .longest_key = longest_key,
                                .damaged = in.failed};
    cursor->entry.key.data = cursor->key = key;
}

static size_t restart_count(const wn_block_cursor *cursor) {
    return (size_t)(cursor->heads - cursor->restarts) / RESTART_SIZE;
}

static size_t head_offset(const wn_block_cursor *cursor, size_t restart) {
    return wn_load32(cursor->restarts + restart * RESTART_SIZE) & UINT16_MAX;
}

static size_t value_offset(const wn_block_cursor *cursor, size_t restart) {
    return wn_load32(cursor->restarts + restart * RESTART_SIZE) >> 16;
}

static bool go_to_restart(wn_block_cursor *cursor, size_t restart) {
    if (restart >= restart_count(cursor) ||
        head_offset(cursor, restart) >= (size_t)(cursor->values - cursor->heads) ||
        value_offset(cursor, restart) > (size_t)(cursor->end - cursor->values)) {
        cursor->damaged = true;
        return false;
    }
    cursor->next = cursor->heads + head_offset(cursor, restart);
    cursor->entry.value = wn_slice(cursor->values + value_offset(cursor, restart), 0);
    cursor->entry.key.size = 0;
    return wn_block_next(cursor);
}

bool wn_block_checks_out(const wn_block_cursor *cursor, size_t number) {
    size_t restart = number / RESTART_INTERVAL;
    const uint8_t *value = cursor->entry.value.data;
    if (number % RESTART_INTERVAL == 0 &&
        (restart >= restart_count(cursor) || *cursor->at != 0 ||
         head_offset(cursor, restart) != (size_t)(cursor->at - cursor->heads) ||
         value_offset(cursor, restart) != (size_t)(value - cursor->values)))
        return false;
    return cursor->next < cursor->values || (restart + 1 == restart_count(cursor) &&
                                             value + cursor->entry.value.size == cursor->end &&
                                             wn_load32(cursor->end) == WN_BLOCK_END);
}

bool wn_block_first(wn_block_cursor *cursor) {
    return go_to_restart(cursor, 0);
}

/* Entries can only be read forward, so the way back starts at a restart. */
static bool go_to_entry_ending_at(wn_block_cursor *cursor, const uint8_t *end) {
    size_t restart = restart_count(cursor);
    while (restart > 0 && head_offset(cursor, restart - 1) >= (size_t)(end - cursor->heads))
        restart--;
    bool on_entry = go_to_restart(cursor, restart - 1);
    while (on_entry && cursor->next < end)
        on_entry = wn_block_next(cursor);
    return on_entry;
}

bool wn_block_last(wn_block_cursor *cursor) {
    return go_to_entry_ending_at(cursor, cursor->values);
}

bool wn_block_prev(wn_block_cursor *cursor) {
    return cursor->at != cursor->heads && go_to_entry_ending_at(cursor, cursor->at);
}

bool wn_block_seek(wn_block_cursor *cursor, const wn_order *order, winnow_slice key) {
    size_t low = 0; /* the last restart known to be before the key, or the first */
    for (size_t high = restart_count(cursor); high - low > 1;) {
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
