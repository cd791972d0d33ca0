/* Tests of the engine's parts on their own, each against a plain model. */
#ifndef WINNOW_TESTS_ENGINE_PARTS_H
#define WINNOW_TESTS_ENGINE_PARTS_H

#include "support/test.h"

#include <winnow/winnow.h>

TCase *picker_tests(void);
TCase *scheduler_tests(void);
TCase *path_tests(void);
TCase *fences_tests(void);
TCase *memtable_tests(void);
TCase *merge_tests(void);
TCase *ranges_tests(void);
TCase *cache_tests(void);
TCase *block_tests(void);
TCase *options_tests(void);
TCase *range_filter_tests(void);

typedef struct {
    uint8_t bytes[48];
    size_t size;
} test_key;

/* Keys that are hard on integer prefixes: a shared start of any length, zero and 0xff bytes, and
 * many that are prefixes of others. */
test_key awkward_key(uint64_t *random, size_t shared);

static inline winnow_slice slice_of(const test_key *key) {
    return (winnow_slice){key->bytes, key->size};
}

/* memcmp order, for qsort. */
int compare_test_keys(const void *left, const void *right);

#endif
