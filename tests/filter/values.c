/* The kinds that give a number for each key: spectral and Bloomier filters. */
#include "sets.h"

enum {
    KEYS = 20000
};

#define SPECTRAL(...) WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_SPECTRAL, __VA_ARGS__)
#define BLOOMIER(...) WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_BLOOMIER, __VA_ARGS__)

static winnow_filter *built_map(const winnow_filter_spec *spec, const uint64_t *hashes,
                                const uint64_t *values, size_t count) {
    winnow_filter *filter = NULL;
    ck_assert_int_eq(winnow_filter_build_map(spec, hashes, values, count, &filter),
                     WINNOW_FILTER_OK);
    return filter;
}

static uint64_t value_of(const winnow_filter *filter, uint64_t hash) {
    uint64_t value = 0;
    winnow_filter_get(filter, hash, &value);
    return value;
}

static uint64_t *random_values(size_t count, unsigned bits) {
    uint64_t *values = random_hashes(count, 1);
    for (size_t i = 0; i < count; i++) {
        values[i] >>= 64 - bits;
    }
    return values;
}

/* Counts follow Zipf's law. The same filter comes from a table of counts and from single adds. */
START_TEST(spectral_is_never_too_low_and_too_high_at_its_rate) {
    static const double rates[] = {0.3, 0.03};
    uint64_t *hashes = random_hashes(KEYS, 0);
    uint64_t *counts = calloc(KEYS, sizeof *counts);
    winnow_filter *added = empty(SPECTRAL(.keys = KEYS, .rate = rates[_i]));
    size_t faults = 0;
    for (size_t i = 0; i < KEYS; i++) {
        for (; counts[i] <= 5000 / (i + 1); counts[i]++) {
            faults += winnow_filter_add(added, hashes[i]) != WINNOW_FILTER_OK;
        }
    }
    winnow_filter *filter = built_map(SPECTRAL(.rate = rates[_i]), hashes, counts, KEYS);
    double too_high = 0;
    for (size_t i = 0; i < KEYS; i++) {
        uint64_t estimate = value_of(filter, hashes[i]);
        faults += estimate < counts[i] || estimate != value_of(added, hashes[i]);
        too_high += estimate > counts[i];
    }
    ck_assert_uint_eq(faults, 0);
    ck_assert_uint_eq(winnow_filter_keys(filter), KEYS);
    ck_assert_double_eq_tol(too_high / KEYS / winnow_filter_rate(filter), 1, 0.2);
    ck_assert_double_eq_tol((double)winnow_filter_keys(added), KEYS, KEYS * 0.025);
    winnow_filter_free(filter);
    winnow_filter_free(added);
    free(hashes);
    free(counts);
}
END_TEST

/* With 16 places among 16 counters, the key picks some of them twice. */
START_TEST(spectral_counts_up_and_down_and_a_full_counter_says_so) {
    winnow_filter *filter = empty(SPECTRAL(.bytes = 8, .k = 16, .value_bits = 3));
    ck_assert_uint_eq(winnow_filter_value_bits(filter), 4);
    uint64_t hash = test_seed();
    uint64_t value = 1;
    ck_assert_int_eq(winnow_filter_get(filter, hash, &value), WINNOW_FILTER_NOT_FOUND);
    ck_assert_uint_eq(value, 0);
    for (uint64_t count = 1; count < 15; count++) {
        add_each(filter, &hash, 1);
        ck_assert_uint_eq(value_of(filter, hash), count);
    }
    for (uint64_t count = 14; count-- > 0;) {
        ck_assert_int_eq(winnow_filter_remove(filter, hash), WINNOW_FILTER_OK);
        ck_assert_uint_eq(value_of(filter, hash), count);
    }
    ck_assert_double_eq(winnow_filter_fill(filter), 0);
    for (int i = 0; i < 20; i++) {
        add_each(filter, &hash, 1);
    }
    ck_assert_int_eq(winnow_filter_remove(filter, hash), WINNOW_FILTER_OK);
    ck_assert_uint_eq(value_of(filter, hash), UINT64_MAX);
    winnow_filter_free(filter);
}
END_TEST

START_TEST(a_spectral_union_adds_the_counts) {
    const uint64_t hashes[] = {11, 22, 11};
    const uint64_t counts[] = {70000, UINT64_MAX, 5};
    winnow_filter *filter =
        built_map(SPECTRAL(.bytes = 4096, .k = 3, .value_bits = 32), hashes, counts, 3);
    winnow_filter *other = built(SPECTRAL(.bytes = 4096, .k = 3, .value_bits = 32), hashes, 3);
    winnow_filter *narrower = built(SPECTRAL(.bytes = 4096, .k = 3), hashes, 3);
    ck_assert_int_eq(winnow_filter_union(filter, other), WINNOW_FILTER_OK);
    ck_assert_int_eq(winnow_filter_union(filter, narrower), WINNOW_FILTER_INVALID);
    ck_assert_uint_eq(value_of(filter, 11), 70007);
    ck_assert_uint_eq(value_of(filter, 22), UINT64_MAX);
    ck_assert_uint_eq(winnow_filter_keys(filter), 2);
    winnow_filter_free(filter);
    winnow_filter_free(other);
    winnow_filter_free(narrower);
}
END_TEST

START_TEST(bloomier_gives_every_value_back_at_any_size) {
    static const unsigned widths[] = {1, 5, 32};
    uint64_t *hashes = random_hashes(KEYS, 0);
    uint64_t *values = random_values(KEYS, widths[_i]);
    for (size_t count = 0; count <= KEYS; count += 1 + count / 2) {
        winnow_filter *filter =
            built_map(BLOOMIER(.rate = 0.003, .value_bits = widths[_i]), hashes, values, count);
        saved_filter file = saved(filter);
        winnow_filter_free(filter);
        ck_assert_int_eq(winnow_filter_load(file.bytes, file.size, &filter), WINNOW_FILTER_OK);
        size_t wrong = 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t value = 0;
            wrong += winnow_filter_get(filter, hashes[i], &value) != WINNOW_FILTER_OK ||
                     value != values[i];
        }
        ck_assert_uint_eq(wrong, 0);
        ck_assert_double_le(winnow_filter_rate(filter), 0.003);
        winnow_filter_free(filter);
        free(file.bytes);
    }
    free(hashes);
    free(values);
}
END_TEST

START_TEST(bloomier_takes_1_02_times_its_value_and_check_bits) {
    uint64_t *hashes = random_hashes(100000, 0);
    uint64_t *values = random_values(100000, 4);
    winnow_filter *filter =
        built_map(BLOOMIER(.rate = 1.0 / 256, .value_bits = 4), hashes, values, 100000);
    ck_assert_double_eq_tol((double)winnow_filter_bytes(filter) * 8 / 100000 / (4 + 8), 1.02,
                            0.005);
    ck_assert_double_eq_tol(measured_rate(filter, 200000) * 256, 1, 0.15);
    winnow_filter_free(filter);
    free(hashes);
    free(values);
}
END_TEST

START_TEST(maps_that_cannot_be_right_are_refused) {
    const uint64_t hashes[] = {1, 2, 1};
    const winnow_filter_spec *spec = BLOOMIER(.rate = 0.01, .value_bits = 2);
    winnow_filter *filter = built_map(spec, hashes, (uint64_t[]){3, 0, 3}, 3);
    ck_assert_uint_eq(value_of(filter, 1), 3);
    winnow_filter_free(filter);
    const struct {
        const winnow_filter_spec *spec;
        const uint64_t *values;
        winnow_filter_status status;
    } cases[] = {{spec, (uint64_t[]){3, 0, 2}, WINNOW_FILTER_INVALID},
                 {spec, (uint64_t[]){3, 4, 3}, WINNOW_FILTER_INVALID},
                 {spec, NULL, WINNOW_FILTER_INVALID},
                 {BLOOMIER(.bytes = 8, .value_bits = 2), hashes, WINNOW_FILTER_INVALID},
                 {BLOOMIER(.value_bits = 2), hashes, WINNOW_FILTER_INVALID},
                 {BLOOMIER(.rate = 0.01, .value_bits = 33), hashes, WINNOW_FILTER_INVALID},
                 {BLOOMIER(.rate = 1e-9, .value_bits = 32), hashes, WINNOW_FILTER_INVALID},
                 {WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_RIBBON, .rate = 0.01), hashes,
                  WINNOW_FILTER_UNSUPPORTED}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_int_eq(
            winnow_filter_build_map(cases[i].spec, hashes, cases[i].values, 3, &filter),
            cases[i].status);
        ck_assert_ptr_null(filter);
    }
    filter = built(WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_BLOCKED, .bytes = 64), hashes, 3);
    ck_assert_int_eq(winnow_filter_get(filter, 1, &(uint64_t){0}), WINNOW_FILTER_UNSUPPORTED);
    winnow_filter_free(filter);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_of_one_case("filter values", &tests);
    tcase_add_loop_test(tests, spectral_is_never_too_low_and_too_high_at_its_rate, 0, 2);
    tcase_add_test(tests, spectral_counts_up_and_down_and_a_full_counter_says_so);
    tcase_add_test(tests, a_spectral_union_adds_the_counts);
    tcase_add_loop_test(tests, bloomier_gives_every_value_back_at_any_size, 0, 3);
    tcase_add_test(tests, bloomier_takes_1_02_times_its_value_and_check_bits);
    tcase_add_test(tests, maps_that_cannot_be_right_are_refused);
    return suite;
}
