#include "memtable/batch.h"

#include <stdlib.h>

enum {
    RANGE_DELETE = 1 << WN_KIND_BITS,
    HAS_FROM = 1,
    HAS_TO = 2
};

static winnow_status check_slice(winnow_slice bytes, const char *what, size_t limit,
                                 const char *limit_text) {
    if (bytes.size > limit)
        return wn_fail(WINNOW_INVALID, "a %s of %zu bytes is over the limit of %s", what,
                       bytes.size, limit_text);
    if (!bytes.data && bytes.size > 0)
        return wn_fail(WINNOW_INVALID, "a %s has a size but no data", what);
    return WINNOW_OK;
}

winnow_status wn_check_key(winnow_slice key) {
    return check_slice(key, "key", WINNOW_MAX_KEY_SIZE, "64 KiB");
}

winnow_status wn_check_bounds(wn_bounds bounds) {
    winnow_status status = bounds.from ? wn_check_key(*bounds.from) : WINNOW_OK;
    return status || !bounds.to ? status : wn_check_key(*bounds.to);
}

winnow_batch *winnow_batch_new(void) {
    winnow_batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        (void)wn_no_memory();
    return batch;
}

void winnow_batch_free(winnow_batch *batch) {
    if (!batch)
        return;
    winnow_buffer_free(&batch->bytes);
    winnow_buffer_free(&batch->expectations);
    free(batch);
}

void winnow_batch_clear(winnow_batch *batch) {
    if (!batch)
        return;
    batch->bytes.size = batch->expectations.size = batch->count = batch->user_bytes = 0;
    batch->has_puts = batch->has_deletes = batch->has_range_deletes = false;
}

size_t winnow_batch_count(const winnow_batch *batch) {
    return batch ? batch->count : 0;
}

size_t winnow_batch_size(const winnow_batch *batch) {
    return batch ? batch->bytes.size + batch->expectations.size : 0;
}

/* A field's size counts the `suffix` bytes that follow it. */
static size_t field_size(const winnow_slice *field, size_t suffix) {
    return field ? wn_varint_size(field->size + suffix) + field->size + suffix : 0;
}

static uint8_t *store_field(uint8_t *at, const winnow_slice *field, size_t suffix) {
    return field ? wn_store_bytes(wn_store_varint(at, field->size + suffix), *field) : at;
}

/* Makes room for `more` bytes in one of the batch's two lists. */
static winnow_status reserve(const winnow_batch *batch, winnow_buffer *list, size_t more) {
    size_t size = winnow_batch_size(batch) + more;
    if (size > WINNOW_MAX_BATCH_SIZE)
        return wn_fail(WINNOW_INVALID, "a batch of %zu bytes is over the limit of 1 GiB", size);
    return wn_buffer_reserve(list, list->size + more);
}

static winnow_status append(winnow_batch *batch, uint8_t code, const winnow_slice *first,
                            const winnow_slice *second, uint64_t expiry) {
    if (!batch)
        return wn_fail(WINNOW_INVALID, "the batch is NULL");
    size_t suffix = code == WN_EXPIRING ? WN_EXPIRY_SIZE : 0;
    size_t size = 1 + field_size(first, 0) + field_size(second, suffix);
    winnow_status status = reserve(batch, &batch->bytes, size);
    if (status)
        return status;
    uint8_t *at = (uint8_t *)batch->bytes.data + batch->bytes.size;
    *at++ = code;
    at = store_field(store_field(at, first, 0), second, suffix);
    if (suffix > 0)
        wn_store64(at, expiry);
    batch->bytes.size += size;
    batch->count++;
    batch->user_bytes += (first ? first->size : 0) + (second ? second->size : 0);
    bool is_put = code == WN_VALUE || code == WN_EXPIRING;
    batch->has_puts |= is_put;
    batch->has_deletes |= !is_put;
    batch->has_range_deletes |= code >= RANGE_DELETE;
    return WINNOW_OK;
}

winnow_status winnow_batch_put_until(winnow_batch *batch, winnow_slice key, winnow_slice value,
                                     uint64_t unix_ms) {
    winnow_status status = wn_check_key(key);
    if (!status)
        status = check_slice(value, "value", WINNOW_MAX_VALUE_SIZE, "256 MiB");
    return status ? status
                  : append(batch, unix_ms == WINNOW_NEVER ? WN_VALUE : WN_EXPIRING, &key, &value,
                           unix_ms);
}

winnow_status winnow_batch_put(winnow_batch *batch, winnow_slice key, winnow_slice value) {
    return winnow_batch_put_until(batch, key, value, WINNOW_NEVER);
}

winnow_status winnow_batch_delete(winnow_batch *batch, winnow_slice key) {
    winnow_status status = wn_check_key(key);
    return status ? status : append(batch, WN_TOMBSTONE, &key, NULL, 0);
}

winnow_status winnow_batch_delete_range(winnow_batch *batch, const winnow_slice *from,
                                        const winnow_slice *to) {
    winnow_status status = wn_check_bounds((wn_bounds){from, to});
    uint8_t code = (uint8_t)(RANGE_DELETE | (from ? HAS_FROM : 0) | (to ? HAS_TO : 0));
    return status ? status : append(batch, code, from, to, 0);
}

winnow_status winnow_batch_expect(winnow_batch *batch, winnow_slice key,
                                  const winnow_slice *value) {
    winnow_status status = batch ? wn_check_key(key) : wn_null_argument();
    if (!status && value)
        status = check_slice(*value, "value", WINNOW_MAX_VALUE_SIZE, "256 MiB");
    size_t size = 1 + field_size(&key, 0) + field_size(value, 0);
    if (!status)
        status = reserve(batch, &batch->expectations, size);
    if (status)
        return status;
    uint8_t *at = (uint8_t *)batch->expectations.data + batch->expectations.size;
    *at++ = value ? WN_VALUE : WN_TOMBSTONE;
    store_field(store_field(at, &key, 0), value, 0);
    batch->expectations.size += size;
    return WINNOW_OK;
}

winnow_status wn_batch_add(winnow_batch *batch, const wn_write *write) {
    wn_bounds bounds = wn_write_bounds(write);
    if (write->is_range)
        return winnow_batch_delete_range(batch, bounds.from, bounds.to);
    if (write->kind == WN_TOMBSTONE)
        return winnow_batch_delete(batch, write->key);
    return winnow_batch_put_until(batch, write->key, write->value,
                                  write->kind == WN_EXPIRING ? write->expiry : WINNOW_NEVER);
}

bool wn_batch_next(wn_decoder *batch, wn_write *write) {
    if (wn_decoder_left(batch) == 0)
        return false;
    uint64_t code = wn_decode_varint(batch);
    *write = (wn_write){.is_range = (code & ~(uint64_t)(HAS_FROM | HAS_TO)) == RANGE_DELETE};
    if (write->is_range) {
        write->has_from = code & HAS_FROM;
        write->has_to = code & HAS_TO;
        if (write->has_from)
            write->key = wn_decode_string(batch, WINNOW_MAX_KEY_SIZE);
        if (write->has_to)
            write->value = wn_decode_string(batch, WINNOW_MAX_KEY_SIZE);
    } else {
        write->key = wn_decode_string(batch, WINNOW_MAX_KEY_SIZE);
        if (code != WN_TOMBSTONE)
            write->value = wn_decode_string(batch, WINNOW_MAX_VALUE_SIZE + WN_EXPIRY_SIZE);
        wn_decoder_require(batch, wn_is_valid_kind(code, write->value.size));
        write->kind = batch->failed ? WN_TOMBSTONE : (wn_kind)code;
    }
    return !batch->failed;
}

winnow_status wn_batch_count(void *context, uint64_t sequence, winnow_slice batch,
                             uint64_t *count) {
    (void)context;
    (void)sequence;
    wn_decoder in = wn_decoder_over(batch);
    wn_write write;
    for (*count = 0; wn_batch_next(&in, &write);)
        ++*count;
    return in.failed ? WINNOW_CORRUPT : WINNOW_OK;
}
