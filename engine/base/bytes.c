#include "base/bytes.h"

#include <stdlib.h>

winnow_slice winnow_str(const char *text) {
    return wn_slice(text, text ? strlen(text) : 0);
}

size_t wn_common_prefix(winnow_slice a, winnow_slice b) {
    size_t limit = wn_min(a.size, b.size);
    size_t shared = 0;
    while (shared + 8 <= limit && memcmp(wn_bytes(a) + shared, wn_bytes(b) + shared, 8) == 0)
        shared += 8;
    while (shared < limit && wn_bytes(a)[shared] == wn_bytes(b)[shared])
        shared++;
    return shared;
}

void winnow_buffer_free(winnow_buffer *buffer) {
    if (!buffer)
        return;
    free(buffer->data);
    *buffer = (winnow_buffer){0};
}

winnow_status wn_buffer_grow(winnow_buffer *buffer, size_t capacity) {
    capacity = wn_max(wn_max(capacity, 64), buffer->capacity + buffer->capacity / 2);
    void *data = realloc(buffer->data, capacity);
    if (!data)
        return wn_no_memory();
    buffer->data = data;
    buffer->capacity = capacity;
    return WINNOW_OK;
}

winnow_status wn_buffer_append(winnow_buffer *buffer, const void *data, size_t size) {
    winnow_status status = wn_buffer_reserve(buffer, buffer->size + size);
    if (status)
        return status;
    wn_copy((uint8_t *)buffer->data + buffer->size, data, size);
    buffer->size += size;
    return WINNOW_OK;
}

void *wn_alloc_lines(size_t size) {
    size = (size + WN_CACHE_LINE - 1) / WN_CACHE_LINE * WN_CACHE_LINE;
    void *memory = aligned_alloc(WN_CACHE_LINE, size);
    return memory ? memset(memory, 0, size) : NULL;
}

int wn_compare_numbers(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}
