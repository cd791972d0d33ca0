#include "parts.h"

#include <string.h>

test_key awkward_key(uint64_t *random, size_t shared) {
    static const uint8_t alphabet[] = {0, 1, 'a', 0xff};
    test_key key = {.size = shared + test_random(random) % 14};
    memset(key.bytes, 'p', shared);
    for (size_t i = shared; i < key.size; i++)
        key.bytes[i] = alphabet[test_random(random) % sizeof alphabet];
    return key;
}

int compare_test_keys(const void *left, const void *right) {
    const test_key *a = left;
    const test_key *b = right;
    int sign = memcmp(a->bytes, b->bytes, a->size < b->size ? a->size : b->size);
    return sign != 0 ? sign : (a->size > b->size) - (a->size < b->size);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("engine parts");
    suite_add_tcase(suite, picker_tests());
    suite_add_tcase(suite, scheduler_tests());
    suite_add_tcase(suite, path_tests());
    suite_add_tcase(suite, fences_tests());
    suite_add_tcase(suite, memtable_tests());
    suite_add_tcase(suite, merge_tests());
    suite_add_tcase(suite, ranges_tests());
    suite_add_tcase(suite, cache_tests());
    suite_add_tcase(suite, block_tests());
    suite_add_tcase(suite, options_tests());
    suite_add_tcase(suite, range_filter_tests());
    return suite;
}
