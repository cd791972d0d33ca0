#include "base/fences.h"
#include "parts.h"

#include <stdlib.h>

static int compare_bytes(void *context, winnow_slice a, winnow_slice b) {
    (void)context;
    return wn_compare_bytes(a, b);
}

START_TEST(search_agrees_with_a_linear_one) {
    static const wn_order bytewise;
    static const wn_order custom = {.compare = compare_bytes};
    const wn_order *order = _i % 5 == 4 ? &custom : &bytewise;
    uint64_t random = test_seed() + (uint64_t)_i;
    size_t shared = (size_t)_i;
    size_t count = 1 + test_random(&random) % 200;
    test_key keys[200];
    for (size_t i = 0; i < count; i++)
        keys[i] = awkward_key(&random, shared);
    qsort(keys, count, sizeof *keys, compare_test_keys);
    winnow_slice slices[200];
    for (size_t i = 0; i < count; i++)
        slices[i] = slice_of(&keys[i]);
    wn_fences fences;
    ck_assert_int_eq(wn_fences_init(&fences, order, slices, count), WINNOW_OK);

    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        uint8_t room[sizeof keys->bytes];
        wrong += wn_fence_size(&fences, i) != slices[i].size;
        wrong += !wn_same_bytes(wn_fence_copy(&fences, i, room), slices[i]);
    }
    for (size_t probe = 0; probe < 2000; probe++) {
        test_key key = awkward_key(&random, probe % 4 ? shared : probe % (shared + 2));
        size_t expected = 0;
        while (expected < count && compare_test_keys(&keys[expected], &key) < 0)
            expected++;
        wrong += wn_fences_find(&fences, slice_of(&key)) != expected;
        size_t near = wn_min(expected, count - 1);
        wrong += wn_fence_equals(&fences, near, slice_of(&key)) !=
                 (compare_test_keys(&keys[near], &key) == 0);
    }
    ck_assert_uint_eq(wrong, 0);
    size_t memory = 10 + shared;
    for (size_t i = 0; i < count; i++)
        memory += 2 + (order == &custom ? slices[i].size : 1 + wn_max(7, slices[i].size - shared));
    ck_assert_uint_le(wn_fences_memory(&fences), memory);
    wn_fences_deinit(&fences);
}
END_TEST

TCase *fences_tests(void) {
    TCase *tests = tcase_create("fences");
    tcase_add_loop_test(tests, search_agrees_with_a_linear_one, 0, 20);
    return tests;
}
