#include "base/range_tombstones.h"
#include "parts.h"

static const wn_order bytewise;

static size_t disagreements(const wn_range_tombstones *ranges, const uint64_t expected[256]) {
    size_t wrong = 0;
    for (unsigned i = 0; i < 256; i++) {
        uint8_t key = (uint8_t)i;
        wrong += wn_range_tombstones_cover(ranges, &bytewise, wn_slice(&key, 1)) != expected[i];
    }
    return wrong;
}

static bool is_even(const void *context, wn_bounds bounds, uint64_t sequence) {
    (void)context;
    (void)bounds;
    return sequence % 2 == 0;
}

START_TEST(agrees_with_an_array) {
    uint64_t random = test_seed() + (uint64_t)_i;
    uint64_t expected[256] = {0};
    wn_range_tombstones *layers = NULL;
    for (uint64_t sequence = 1; sequence <= 150; sequence++) {
        uint8_t from = (uint8_t)test_random(&random);
        uint8_t to = (uint8_t)wn_min(from + test_random(&random) % 9, 255);
        winnow_slice ends[] = {{&from, 1}, {&to, 1}};
        wn_bounds bounds = {from < 8 ? NULL : &ends[0], to > 248 ? NULL : &ends[1]};
        ck_assert_int_eq(wn_range_tombstones_add(&layers, &bytewise, bounds, sequence), WINNOW_OK);
        for (unsigned i = bounds.from ? from : 0; i < (bounds.to ? to : 256U); i++)
            expected[i] = sequence;
        ck_assert_uint_eq(disagreements(layers, expected), 0);
    }

    wn_range_tombstones *flat = NULL;
    ck_assert_int_eq(wn_range_tombstones_absorb(&flat, &bytewise, layers), WINNOW_OK);
    ck_assert_ptr_null(flat->older);
    ck_assert_uint_eq(disagreements(flat, expected), 0);
    ck_assert_int_eq(wn_range_tombstones_prune(&flat, &bytewise, true, is_even, NULL), WINNOW_OK);
    for (unsigned i = 0; i < 256; i++)
        expected[i] *= expected[i] % 2 == 0;
    ck_assert_uint_eq(disagreements(flat, expected), 0);
    wn_range_tombstones_release(flat);
    wn_range_tombstones_release(layers);
}
END_TEST

TCase *ranges_tests(void) {
    TCase *tests = tcase_create("ranges");
    tcase_add_loop_test(tests, agrees_with_an_array, 0, 5);
    return tests;
}
