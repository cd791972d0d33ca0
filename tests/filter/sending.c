/* The kinds that are small to send: Golomb-coded sets, BIP 158, and compressed Bloom filters. */
#include "sets.h"

enum {
    KEYS = 50000,
    BIP158_M = 784931
};

static double bits_per_key(uint64_t bytes) {
    return (double)bytes * 8 / KEYS;
}

static saved_filter encoded(const uint64_t *hashes, size_t count) {
    saved_filter set = {.bytes = malloc(WINNOW_FILTER_BIP158_CAPACITY(count))};
    ck_assert_int_eq(winnow_filter_encode_bip158(hashes, count, set.bytes,
                                                 WINNOW_FILTER_BIP158_CAPACITY(count), &set.size),
                     WINNOW_FILTER_OK);
    return set;
}

static winnow_filter_status load_status(const void *bytes, size_t size) {
    winnow_filter *filter = NULL;
    winnow_filter_status status = winnow_filter_load_bip158(bytes, size, &filter);
    winnow_filter_free(filter);
    return status;
}

/* The one item of the testnet's first block scales to 769941. command.sh starts from the item. */
START_TEST(bip158_has_its_test_vector) {
    uint64_t step = UINT64_MAX / BIP158_M;
    uint64_t hash = 769941 * step + step / 2;
    saved_filter set = encoded(&hash, 1);
    ck_assert_uint_eq(set.size, 4);
    ck_assert_mem_eq(set.bytes, "\x01\x9d\xfc\xa8", 4);
    winnow_filter *filter = NULL;
    ck_assert_int_eq(winnow_filter_load_bip158(set.bytes, set.size, &filter), WINNOW_FILTER_OK);
    ck_assert(winnow_filter_contains(filter, hash));
    ck_assert(!winnow_filter_contains(filter, hash - step) &&
              !winnow_filter_contains(filter, hash + step));
    winnow_filter_free(filter);
    free(set.bytes);
}
END_TEST

START_TEST(bip158_sets_of_any_count_load_again) {
    static const struct {
        size_t count;
        const char *start;
        size_t length;
    } cases[] = {{0, "\0", 1},
                 {252, "\xfc", 1},
                 {253, "\xfd\xfd\0", 3},
                 {65535, "\xfd\xff\xff", 3},
                 {65536, "\xfe\0\0\1\0", 5}};
    uint64_t *hashes = random_hashes(cases[_i].count, 0);
    saved_filter set = encoded(hashes, cases[_i].count);
    ck_assert_mem_eq(set.bytes, cases[_i].start, cases[_i].length);
    winnow_filter *filter = NULL;
    ck_assert_int_eq(winnow_filter_load_bip158(set.bytes, set.size, &filter), WINNOW_FILTER_OK);
    expect_all(filter, hashes, cases[_i].count);
    ck_assert_double_lt(measured_rate(filter, 10000), 3e-4);
    ck_assert_int_eq(load_status(set.bytes, set.size - 1), WINNOW_FILTER_CORRUPT);
    ck_assert_int_eq(load_status(set.bytes, set.size + 1), WINNOW_FILTER_CORRUPT);
    winnow_filter_free(filter);
    free(set.bytes);
    free(hashes);
}
END_TEST

START_TEST(malformed_bip158_is_refused) {
    ck_assert_int_eq(load_status("\xfd\x01\0\x9d\xfc\xa8", 6),
                     WINNOW_FILTER_CORRUPT);                                     /* 1, in 3 bytes */
    ck_assert_int_eq(load_status("\x01\xdd\xfc\xa8", 4), WINNOW_FILTER_CORRUPT); /* past N * M */
    ck_assert_int_eq(load_status("\xfe\xff\xff\xff\xff\xff", 6), WINNOW_FILTER_CORRUPT);
    uint8_t room[8];
    size_t size = 0;
    ck_assert_int_eq(winnow_filter_encode_bip158(&(uint64_t){1}, 1, room, sizeof room, &size),
                     WINNOW_FILTER_INVALID);
}
END_TEST

START_TEST(bip158s_rate_takes_21_05_bits_a_key) {
    uint64_t *hashes = random_hashes(KEYS, 0);
    saved_filter set = encoded(hashes, KEYS);
    ck_assert_double_eq_tol(bits_per_key(set.size), 21.05, 0.008);
    winnow_filter *filter = built(
        WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_GOLOMB, .rate = 1.0 / BIP158_M), hashes, KEYS);
    ck_assert_double_eq_tol(bits_per_key(winnow_filter_bytes(filter)), 21.05, 0.012);
    winnow_filter_free(filter);
    free(set.bytes);
    free(hashes);
}
END_TEST

/* With many keys, a forecast of the code's length that is slightly low fits under no seed. */
START_TEST(the_code_fits_its_plan_at_few_bits) {
    uint64_t *hashes = random_hashes(20000, 0);
    for (int tenths = 12; tenths <= 60; tenths += 3) {
        winnow_filter *filter =
            built(WINNOW_FILTER_SPEC(.kind = _i, .bits_per_key = tenths / 10.0), hashes, 20000);
        ck_assert_int_eq(winnow_filter_kind_of(filter), _i);
        winnow_filter_free(filter);
    }
    free(hashes);
}
END_TEST

/* Bits sent and k, with the array and the rate that they give in the paper. */
static const struct {
    double sent, array, rate;
    unsigned k;
} mitzenmacher[] = {{8, 14, 0.0177, 2}, {8, 92, 0.0108, 1}, {16, 48, 0.000222, 3}};

/* The paper's arrays are whole bits a key, so those here are a little larger, and a little better.
 */
START_TEST(compressed_has_mitzenmachers_figures) {
    uint64_t *hashes = random_hashes(KEYS, 0);
    winnow_filter *filter =
        built(WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_COMPRESSED,
                                 .bits_per_key = mitzenmacher[_i].sent, .k = mitzenmacher[_i].k),
              hashes, KEYS);
    ck_assert_double_le(bits_per_key(winnow_filter_bytes(filter)), mitzenmacher[_i].sent);
    ck_assert_double_eq_tol(
        bits_per_key(winnow_filter_unpacked_bytes(filter)) / mitzenmacher[_i].array, 1.02, 0.025);
    ck_assert_double_eq_tol(winnow_filter_rate(filter) / mitzenmacher[_i].rate, 0.97, 0.04);
    ck_assert_double_eq_tol(measured_rate(filter, (size_t)(500 / mitzenmacher[_i].rate)) /
                                mitzenmacher[_i].rate,
                            1, 0.2);
    winnow_filter_free(filter);
    free(hashes);
}
END_TEST

START_TEST(compressed_is_within_two_percent_of_its_entropy) {
    uint64_t *hashes = random_hashes(KEYS, 0);
    for (int bits = 4; bits <= 32; bits += 4) {
        winnow_filter *filter =
            built(WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_COMPRESSED, .bits_per_key = bits),
                  hashes, KEYS);
        double fill = winnow_filter_fill(filter);
        double entropy = -(fill * log2(fill) + (1 - fill) * log2(1 - fill)) *
                         (double)winnow_filter_unpacked_bytes(filter);
        ck_assert_double_eq_tol((double)winnow_filter_bytes(filter) / entropy, 1.01, 0.01);
        ck_assert_double_lt(winnow_filter_rate(filter),
                            predicted(WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_CLASSIC,
                                                         .keys = KEYS, .bits_per_key = bits))
                                .rate);
        winnow_filter_free(filter);
    }
    free(hashes);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_of_one_case("filter sending", &tests);
    tcase_add_test(tests, bip158_has_its_test_vector);
    tcase_add_loop_test(tests, bip158_sets_of_any_count_load_again, 0, 5);
    tcase_add_test(tests, malformed_bip158_is_refused);
    tcase_add_test(tests, bip158s_rate_takes_21_05_bits_a_key);
    tcase_add_loop_test(tests, the_code_fits_its_plan_at_few_bits, WINNOW_FILTER_GOLOMB,
                        WINNOW_FILTER_COMPRESSED + 1);
    tcase_add_loop_test(tests, compressed_has_mitzenmachers_figures, 0, COUNT_OF(mitzenmacher));
    tcase_add_test(tests, compressed_is_within_two_percent_of_its_entropy);
    return suite;
}
