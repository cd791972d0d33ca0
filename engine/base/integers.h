/* An array of integers that each take only as many bytes as the largest needs. Zeroed, it is empty.
 */
#ifndef WINNOW_BASE_INTEGERS_H
#define WINNOW_BASE_INTEGERS_H

#include "base/coding.h"

#include <assert.h>
#include <stdlib.h>

typedef struct {
    uint8_t *bytes;
    size_t width;
    uint64_t mask;
} wn_integers;

/* An element is loaded as a whole word, so a word is spare at the end. */
static inline size_t wn_integers_memory(const wn_integers *array, size_t count) {
    return count * array->width + sizeof(uint64_t);
}

/* The elements start as 0. */
WN_MUST_USE static inline winnow_status wn_integers_init(wn_integers *array, size_t count,
                                                         uint64_t largest) {
    *array = (wn_integers){0};
    for (; array->mask < largest; array->width++)
        array->mask = array->mask << 8 | UINT8_MAX;
    array->bytes = calloc(wn_integers_memory(array, count), 1);
    return array->bytes ? WINNOW_OK : wn_no_memory();
}

static inline void wn_integers_deinit(wn_integers *array) {
    free(array->bytes);
    *array = (wn_integers){0};
}

static inline uint64_t wn_integers_get(const wn_integers *array, size_t index) {
    return wn_load64(array->bytes + index * array->width) & array->mask;
}

static inline void wn_integers_set(wn_integers *array, size_t index, uint64_t value) {
    assert(value <= array->mask);
    uint8_t *at = array->bytes + index * array->width;
    wn_store64(at, (wn_load64(at) & ~array->mask) | value);
}

#endif
