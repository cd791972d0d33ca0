#include "sstable/block.h"

#include <assert.h>

enum {
    RESTART_SIZE = sizeof(uint32_t),
    END_SIZE = sizeof(uint32_t)
};

static winnow_status add_restart(wn_block_builder *builder) {
    assert(builder->headers.size <= UINT16_MAX && builder->values.size <= UINT16_MAX);
    uint8_t bytes[RESTART_SIZE];
    wn_store32(bytes, (uint32_t)(builder->headers.size | builder->values.size << 16));
    return wn_buffer_append(&builder->restarts, bytes, sizeof bytes);
}

winnow_status wn_block_add(wn_block_builder *builder, const wn_entry *entry, size_t shared) {
    winnow_buffer *headers = &builder->headers;
    winnow_status status =
        wn_buffer_reserve(headers, headers->size + (size_t)4 * WN_MAX_VARINT + entry->key.size);
    if (!status && builder->count % WN_RESTART_INTERVAL == 0) {
        status = add_restart(builder);
        shared = 0;
    }
    if (!status)
        status = wn_buffer_append(&builder->values, entry->value.data, entry->value.size);
    if (status)
        return status;
    winnow_slice unshared = wn_slice(wn_bytes(entry->key) + shared, entry->key.size - shared);
    uint8_t *at = (uint8_t *)headers->data + headers->size;
    at = wn_store_varint(at, shared);
    at = wn_store_varint(at, unshared.size);
    at = wn_store_varint(at, entry->value.size);
    at = wn_store_varint(at, entry->tag);
    headers->size = (size_t)(wn_store_bytes(at, unshared) - (uint8_t *)headers->data);
    builder->count++;
    return WINNOW_OK;
}

winnow_status wn_block_finish(wn_block_builder *builder, wn_contents *block) {
    winnow_status status = wn_buffer_reserve(
        &builder->block, (size_t)2 * WN_MAX_VARINT + builder->restarts.size +
                             builder->headers.size + builder->values.size + END_SIZE);
    if (status)
        return status;
    uint8_t *start = builder->block.data;
    uint8_t *at = wn_store_varint(start, builder->restarts.size / RESTART_SIZE);
    at = wn_store_varint(at, builder->headers.size);
    at = wn_store_bytes(at, wn_buffer_slice(&builder->restarts));
    at = wn_store_bytes(at, wn_buffer_slice(&builder->headers));
    block->key_section_size = (size_t)(at - start);
    at = wn_store_bytes(at, wn_buffer_slice(&builder->values));
    block->bytes = wn_slice(start, (size_t)(wn_store32(at, WN_BLOCK_END) - start));
    builder->restarts.size = builder->headers.size = builder->values.size = builder->count = 0;
    wn_buffer_trim(&builder->values);
    return WINNOW_OK;
}

void wn_block_builder_deinit(wn_block_builder *builder) {
    winnow_buffer_free(&builder->restarts);
    winnow_buffer_free(&builder->headers);
    winnow_buffer_free(&builder->values);
    winnow_buffer_free(&builder->block);
}

bool wn_block_sole_key(winnow_slice start, winnow_slice *key) {
    wn_decoder in = wn_decoder_over(start);
    wn_decoder_require(&in, wn_decode_varint(&in) == 1);
    uint64_t headers_size = wn_decode_varint(&in);
    (void)wn_decode_raw(&in, RESTART_SIZE);
    wn_decoder header = wn_decoder_over(wn_decode_raw(&in, headers_size));
    wn_decoder_require(&header, wn_decode_varint(&header) == 0);
    uint64_t key_size = wn_decode_varint(&header);
    (void)wn_decode_varint(&header); /* the value's size */
    (void)wn_decode_varint(&header); /* the tag */
    *key = wn_decode_raw(&header, key_size);
    return !in.failed && wn_decoder_done(&header);
}

void wn_block_iterator_init(wn_block_iterator *iterator, winnow_slice block, uint8_t *key,
                            size_t longest_key) {
    wn_decoder in =
        wn_decoder_over(wn_slice(block.data, block.size - wn_min(block.size, END_SIZE)));
    uint64_t restart_count = wn_decode_varint(&in);
    uint64_t headers_size = wn_decode_varint(&in);
    wn_decoder_require(&in, restart_count > 0 && restart_count <= WN_BLOCK_SIZE);
    const uint8_t *restarts = wn_decode_raw(&in, restart_count * RESTART_SIZE).data;
    const uint8_t *headers = wn_decode_raw(&in, headers_size).data;
    *iterator = (wn_block_iterator){.restarts = in.failed ? headers : restarts,
                                    .headers = headers,
                                    .values = in.at,
                                    .end = in.end,
                                    .longest_key = longest_key,
                                    .damaged = in.failed};
    iterator->entry.key.data = iterator->key = key;
}

bool wn_block_next_in_general(wn_block_iterator *iterator) {
    if (iterator->next == iterator->values)
        return false;
    wn_decoder in = {iterator->next, iterator->values, false};
    uint64_t shared = wn_decode_varint(&in);
    uint64_t unshared = wn_decode_varint(&in);
    uint64_t value_size = wn_decode_varint(&in);
    uint64_t tag = wn_decode_varint(&in);
    const uint8_t *value = wn_bytes(iterator->entry.value) + iterator->entry.value.size;
    if (in.failed || shared > iterator->entry.key.size ||
        unshared > iterator->longest_key - shared || unshared > wn_decoder_left(&in) ||
        value_size > (size_t)(iterator->end - value) ||
        !wn_is_valid_kind(tag & ((1U << WN_KIND_BITS) - 1), value_size) ||
        tag == wn_placeholder_tag(false)) {
        iterator->damaged = true;
        return false;
    }
    if (unshared <= WN_KEY_SLACK && iterator->end - in.at >= WN_KEY_SLACK)
        memcpy(iterator->key + shared, in.at, WN_KEY_SLACK);
    else
        memcpy(iterator->key + shared, in.at, unshared);
    iterator->entry.key.size = shared + unshared;
    iterator->entry.value = wn_slice(value, value_size);
    iterator->entry.tag = tag;
    iterator->at = iterator->next;
    iterator->next = in.at + unshared;
    return true;
}

static size_t restart_count(const wn_block_iterator *iterator) {
    return (size_t)(iterator->headers - iterator->restarts) / RESTART_SIZE;
}

static size_t header_offset(const wn_block_iterator *iterator, size_t restart) {
    return wn_load32(iterator->restarts + restart * RESTART_SIZE) & UINT16_MAX;
}

static size_t value_offset(const wn_block_iterator *iterator, size_t restart) {
    return wn_load32(iterator->restarts + restart * RESTART_SIZE) >> 16;
}

static bool go_to_restart(wn_block_iterator *iterator, size_t restart) {
    if (restart >= restart_count(iterator) ||
        header_offset(iterator, restart) >= (size_t)(iterator->values - iterator->headers) ||
        value_offset(iterator, restart) > (size_t)(iterator->end - iterator->values)) {
        iterator->damaged = true;
        return false;
    }
    iterator->next = iterator->headers + header_offset(iterator, restart);
    iterator->entry.value = wn_slice(iterator->values + value_offset(iterator, restart), 0);
    iterator->entry.key.size = 0;
    return wn_block_next(iterator);
}

bool wn_block_checks_out(const wn_block_iterator *iterator, size_t number) {
    size_t restart = number / WN_RESTART_INTERVAL;
    const uint8_t *value = iterator->entry.value.data;
    if (number % WN_RESTART_INTERVAL == 0 &&
        (restart >= restart_count(iterator) || *iterator->at != 0 ||
         header_offset(iterator, restart) != (size_t)(iterator->at - iterator->headers) ||
         value_offset(iterator, restart) != (size_t)(value - iterator->values)))
        return false;
    return iterator->next < iterator->values ||
           (restart + 1 == restart_count(iterator) &&
            value + iterator->entry.value.size == iterator->end &&
            wn_load32(iterator->end) == WN_BLOCK_END);
}

bool wn_block_first(wn_block_iterator *iterator) {
    return go_to_restart(iterator, 0);
}

/* Entries can only be read forward, so the way back starts at a restart. */
static bool go_to_entry_ending_at(wn_block_iterator *iterator, const uint8_t *end) {
    size_t restart = restart_count(iterator);
    while (restart > 0 && header_offset(iterator, restart - 1) >= (size_t)(end - iterator->headers))
        restart--;
    bool on_entry = go_to_restart(iterator, restart - 1);
    while (on_entry && iterator->next < end)
        on_entry = wn_block_next(iterator);
    return on_entry;
}

bool wn_block_last(wn_block_iterator *iterator) {
    return go_to_entry_ending_at(iterator, iterator->values);
}

bool wn_block_prev(wn_block_iterator *iterator) {
    return iterator->at != iterator->headers && go_to_entry_ending_at(iterator, iterator->at);
}

bool wn_block_seek(wn_block_iterator *iterator, const wn_order *order, winnow_slice key) {
    size_t low = 0; /* the last restart known to be before the key, or the first */
    for (size_t high = restart_count(iterator); high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (!go_to_restart(iterator, middle))
            return false;
        if (wn_compare(order, iterator->entry.key, key) < 0)
            low = middle;
        else
            high = middle;
    }
    bool on_entry = go_to_restart(iterator, low);
    while (on_entry && wn_compare(order, iterator->entry.key, key) < 0)
        on_entry = wn_block_next(iterator);
    return on_entry;
}
