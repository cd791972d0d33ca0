/* The instruments that every benchmark relies on. */
#include "support/generate.h"
#include "support/histogram.h"
#include "support/kernel_io.h"
#include "support/random.h"
#include "support/test.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

START_TEST(permutation_visits_each_index_once) {
    static const uint64_t counts[] = {1, 2, 3, 4, 5, 16, 17, 1000, 4096, 4097};
    const uint64_t count = counts[_i];
    bool seen[4097] = {false};
    uint64_t distinct = 0;
    uint64_t unmoved = 0;
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t to = random_permute(i, count, test_seed());
        distinct += to < count && !seen[to];
        seen[to % count] = true;
        unmoved += to == i;
    }
    ck_assert_uint_eq(distinct, count);
    ck_assert_uint_lt(unmoved, 18);
}
END_TEST

START_TEST(zipfian_ranks_follow_the_law) {
    enum {
        RANKS = 20,
        DRAWS = 400000
    };
    const zipfian law = zipfian_over(RANKS, ZIPFIAN_EXPONENT);
    random_source source = random_start(test_seed(), 0);
    double drawn[RANKS] = {0};
    for (int i = 0; i < DRAWS; i++)
        drawn[zipfian_next(&law, &source)]++;
    double total_weight = 0;
    for (int rank = 1; rank <= RANKS; rank++)
        total_weight += pow(rank, -0.99);
    for (int rank = 1; rank <= RANKS; rank++) {
        const double expected = DRAWS * pow(rank, -0.99) / total_weight;
        ck_assert_double_eq_tol(drawn[rank - 1], expected, 6 * sqrt(expected));
    }
}
END_TEST

/* In YCSB, at 3 million keys, the hottest 16,000 take 41% of requests, and the hottest 1 / 26.47.
 * Its first key is user6284781860667377211, which is the hash of 0. */
START_TEST(the_scrambled_zipfian_is_as_skewed_as_ycsbs) {
    enum {
        KEYS = 3000000,
        DRAWS = 4000000,
        HOT = 13 /* draws, which about 16,000 keys reach */
    };
    unsigned *drawn = calloc(KEYS, sizeof *drawn);
    random_source source = random_start(test_seed(), 0);
    double hot_keys = 0;
    for (int i = 0; i < DRAWS; i++)
        hot_keys += ++drawn[scrambled_zipfian_next(KEYS, &source)] == HOT;
    double hot_draws = 0;
    for (int i = 0; i < DRAWS; i++)
        hot_draws += drawn[scrambled_zipfian_next(KEYS, &source)] >= HOT;
    const double hottest = drawn[6284781860667377211 % KEYS];
    ck_assert_double_eq_tol(hottest / DRAWS, 1 / 26.47, 0.001);
    ck_assert_double_eq_tol(hot_keys, 16000, 1500);
    ck_assert_double_eq_tol(hot_draws / DRAWS, 0.41, 0.01);
    free(drawn);
}
END_TEST

START_TEST(generated_keys_sort_as_their_numbers) {
    static const uint64_t counts[] = {1, 10, 11, 255, 256, 257, 5000};
    const key_format format = (key_format)_i;
    size_t disorders = 0;
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        for (size_t size = least_key_size(format, counts[i]); size <= 17; size++) {
            const key_generator keys = key_generator_for(format, size, counts[i], test_seed());
            char pair[2][17];
            for (uint64_t number = 0; number < counts[i]; number++) {
                generate_key(&keys, number, pair[number % 2]);
                disorders +=
                    number > 0 && memcmp(pair[number % 2], pair[1 - number % 2], size) <= 0;
            }
        }
    }
    ck_assert_uint_eq(disorders, 0);
}
END_TEST

START_TEST(keys_are_padded_in_front) {
    char key[6];
    generate_decimal_key(key, sizeof key, 1203);
    ck_assert_mem_eq(key, "001203", sizeof key);
    generate_big_endian_key(key, sizeof key, 0x1ff02);
    ck_assert_mem_eq(key, "\0\0\0\x01\xff\x02", sizeof key);
}
END_TEST

START_TEST(values_repeat_their_first_half) {
    char value[101];
    char other[101];
    generate_value(value, sizeof value, 1);
    generate_value(other, sizeof other, 2);
    ck_assert_mem_eq(value, value + 51, 50);
    ck_assert_mem_ne(value, other, 8);
}
END_TEST

START_TEST(percentiles_are_exact_to_a_64th) {
    static histogram low;
    static histogram high;
    ck_assert_uint_eq(histogram_percentile(&low, 0.5), 0);
    for (uint64_t value = 1; value <= 100000; value++)
        histogram_add(value <= 50000 ? &low : &high, value);
    histogram_merge(&low, &high);
    ck_assert_uint_eq(histogram_percentile(&low, 0.0001), 10);
    ck_assert_double_eq_tol((double)histogram_percentile(&low, 0.5), 50000, 50000.0 / 64);
    ck_assert_double_eq_tol((double)histogram_percentile(&low, 0.99), 99000, 99000.0 / 64);
    ck_assert_uint_eq(histogram_percentile(&low, 1), 100000);
    histogram_add(&low, UINT64_MAX);
    ck_assert_uint_eq(histogram_percentile(&low, 1), UINT64_MAX);
}
END_TEST

START_TEST(kernel_count_leaves_out_its_own_reading) {
    const int file = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    char bytes[10];
    ssize_t total = 0;
    const kernel_io start = kernel_io_now();
    for (int i = 0; i < _i; i++)
        total += read(file, bytes, sizeof bytes);
    const kernel_io spent = kernel_io_since(&start);
    close(file);
    ck_assert_uint_eq(spent.read_calls, spent.available ? (uint64_t)_i : 0);
    ck_assert_uint_eq(spent.bytes_read, spent.available ? (uint64_t)total : 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("bench support");
    TCase *tests = tcase_create("support");
    tcase_add_loop_test(tests, permutation_visits_each_index_once, 0, 10);
    tcase_add_test(tests, zipfian_ranks_follow_the_law);
    tcase_add_test(tests, the_scrambled_zipfian_is_as_skewed_as_ycsbs);
    tcase_add_loop_test(tests, generated_keys_sort_as_their_numbers, 0, KEYS_LISTED);
    tcase_add_test(tests, keys_are_padded_in_front);
    tcase_add_test(tests, values_repeat_their_first_half);
    tcase_add_test(tests, percentiles_are_exact_to_a_64th);
    tcase_add_loop_test(tests, kernel_count_leaves_out_its_own_reading, 0, 3);
    suite_add_tcase(suite, tests);
    return suite;
}
