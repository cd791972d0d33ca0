/* `winnow-bench filters` and `bloomier`: their counts, sweeps and refusals. Times are only checked
 * for being there. */
#include "commands.h"
#include "filters/keys.h"
#include "filters/sorted.h"
#include "support/interval.h"
#include "support/result.h"
#include "support/test.h"

#include <inttypes.h>
#include <math.h>

static json_t *result;

static const json_t *run_filters(const char *flags) {
    json_decref(result);
    result = json_loads(output_of("winnow-bench filters --json --seed %" PRIu64 " --keys 20000 %s",
                                  test_seed() % INT64_MAX, flags),
                        0, NULL);
    ck_assert_ptr_nonnull(result);
    return json_object_get(result, "rows");
}

static const json_t *row_with(const char *filter, const char *name, double value) {
    const json_t *rows = json_object_get(result, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(text_in(row, "filter"), filter) == 0 && number_in(row, name) == value)
            return row;
    }
    ck_abort_msg("no row of %s with %s = %g", filter, name, value);
    return NULL;
}

static void assert_rate_near(const json_t *row, double expected) {
    const double error = sqrt(expected / number_in(row, "lookups"));
    ck_assert_double_eq_tol(number_in(row, "rate"), expected, expected * 0.1 + 4 * error);
}

static void assert_timed(const json_t *row) {
    static const char *const times[] = {"build_ns", "hit_ns", "miss_ns", "batch_hit_ns",
                                        "batch_miss_ns"};
    for (size_t i = 0; i < sizeof times / sizeof *times; i++)
        ck_assert_double_gt(number_in(row, times[i]), 0);
}

START_TEST(every_kind_agrees_with_its_model) {
    const json_t *rows = run_filters("--bits 10 --lookups 200000 --large-size 0");
    ck_assert_uint_eq(json_array_size(rows), 15);
    for (size_t i = 0; i < 14; i++) {
        const json_t *row = json_array_get(rows, i);
        const double rate = number_in(row, "rate");
        ck_assert_str_eq(text_in(row, "built"), text_in(row, "filter"));
        assert_rate_near(row, number_in(row, "predicted_rate"));
        ck_assert_double_eq(rate, number_in(row, "false_positives") / number_in(row, "lookups"));
        ck_assert(number_in(row, "rate_low") < rate && rate < number_in(row, "rate_high"));
        ck_assert_double_eq(number_in(row, "bits_per_key"), number_in(row, "bytes") * 8 / 20000);
        ck_assert_double_eq_tol(
            number_in(row, "floor_bits_per_key"),
            (strcmp(text_in(row, "filter"), "bloomier") == 0 ? 8 : 0) - log2(rate), 1e-6);
        assert_timed(row);
    }
    assert_rate_near(row_with("classic", "bits", 10), 0.00819);
    assert_rate_near(row_with("blocked", "bits", 10), 0.00967);
    const json_t *spectral = row_with("spectral", "value_bits", 8);
    ck_assert_double_eq_tol(number_in(spectral, "too_high"), number_in(spectral, "predicted_rate"),
                            0.03);
    const json_t *exact = row_with("sorted_array", "bits_per_key", 64);
    ck_assert_double_eq(number_in(exact, "false_positives"), 0);
    assert_timed(exact);
}
END_TEST

START_TEST(a_low_rate_gets_more_lookups) {
    run_filters("--filter classic --bits 4,16,32 --lookups 50000 --large-size 0");
    ck_assert_double_eq(number_in(row_with("classic", "bits", 4), "lookups"), 50000);
    ck_assert_double_eq_tol(number_in(row_with("classic", "bits", 16), "lookups"), 218000, 3000);
    ck_assert_double_eq(number_in(row_with("classic", "bits", 32), "lookups"), 500000);
}
END_TEST

START_TEST(the_valley_lies_where_half_the_bits_are_set) {
    ck_assert_uint_eq(json_array_size(run_filters("--sweep k --filter classic --lookups 100000")),
                      16);
    assert_rate_near(row_with("classic", "k", 1), 0.0952);
    assert_rate_near(row_with("classic", "k", 7), 0.00819);
    assert_rate_near(row_with("classic", "k", 16), 0.0271);
    ck_assert_double_eq_tol(number_in(row_with("classic", "k", 7), "fill"), 0.503, 0.005);
}
END_TEST

START_TEST(an_overfilled_filter_decays_or_refuses) {
    const json_t *rows = run_filters("--sweep load --filter classic,cuckoo --lookups 50000");
    assert_rate_near(row_with("classic", "load", 1), 0.00819);
    assert_rate_near(row_with("classic", "load", 4), 0.644);
    ck_assert_double_eq(number_in(row_with("classic", "load", 4), "bytes"),
                        number_in(row_with("classic", "load", 0.5), "bytes"));
    const json_t *last = json_array_get(rows, json_array_size(rows) - 1);
    ck_assert(json_is_true(json_object_get(last, "full")));
    ck_assert_double_eq(number_in(last, "load"), number_in(last, "keys") / 20000);
    ck_assert_double_lt(number_in(last, "load"), 1.5);
}
END_TEST

START_TEST(size_ignores_key_length) {
    run_filters("--filter blocked --key-size 12,300 --lookups 50000");
    const json_t *long_keys = row_with("blocked", "key_size", 300);
    ck_assert_double_eq(number_in(row_with("blocked", "key_size", 12), "bytes"),
                        number_in(long_keys, "bytes"));
    assert_rate_near(long_keys, 0.00967);
}
END_TEST

START_TEST(large_filters_give_the_speedup) {
    run_filters("--filter blocked --bits 10 --lookups 50000 --large-size 1MiB");
    const json_t *classic = row_with("classic", "keys", 838860);
    const json_t *blocked = row_with("blocked", "keys", 838860);
    assert_rate_near(blocked, 0.00967);
    assert_timed(row_with("sorted_array", "bytes", 1 << 20));
    ck_assert_double_eq_tol(number_in(json_object_get(result, "blocked_speedup"), "hit"),
                            number_in(classic, "hit_ns") / number_in(blocked, "hit_ns"), 1e-6);
}
END_TEST

START_TEST(a_seed_repeats_its_counts) {
    const char *run = "winnow-bench filters --sweep k --bits 4 --keys 999 --lookups 9999 --json";
    enter_scratch();
    output_of("counts() { %s --seed $1 | grep false_positives; }; counts 5 >a; counts 5 >b; "
              "counts 6 >c; cmp a b && ! cmp -s a c",
              run);
}
END_TEST

START_TEST(the_weak_hash_breaks_the_model) {
    const json_t *rows =
        run_filters("--seed 1 --keys 1000 --hash xxh3,weak --filter blocked --lookups 100000");
    ck_assert_double_lt(number_in(json_array_get(rows, 0), "rate"), 0.00967 * 1.3);
    ck_assert_str_eq(text_in(json_array_get(rows, 2), "hash"), "weak");
    ck_assert_double_gt(number_in(json_array_get(rows, 2), "rate"), 0.00967 * 1.8);
}
END_TEST

START_TEST(text_names_a_fallback) {
    assert_contains(output_of("winnow-bench filters --filter cuckoo --bits 2 --keys 1000 "
                              "--lookups 1000"),
                    "cuckoo (as classic)");
    assert_contains(
        output_of("winnow-bench filters --filter bloomier --bits 8 --keys 1000 --lookups 1000"),
        "bloomier has no row");
}
END_TEST

START_TEST(bad_flags_are_refused) {
    assert_contains(refusal_of("winnow-bench filters --filter bloom"), "blocked");
    assert_contains(refusal_of("winnow-bench filters --sweep k --filter ribbon"), "classic");
    assert_contains(refusal_of("winnow-bench filters --sweep load --filter fuse"), "cuckoo");
    assert_contains(refusal_of("winnow-bench filters --sweep k --large-size 1MiB"), "--sweep k");
    assert_contains(refusal_of("winnow-bench filters --sweep load --filter cuckoo --bits 1"),
                    "more --bits");
    assert_contains(refusal_of("winnow-bench filters --bits 0"), "--bits");
    assert_contains(refusal_of("winnow-bench filters --key-size 4"), "--key-size");
    assert_contains(refusal_of("winnow-bench filters --large-size 9"), "4KiB");
}
END_TEST

/* Four equal runs, so the map needs 2 bits for a run's number, and by_size has nothing to gain. */
START_TEST(a_map_wastes_what_uniform_filters_do_and_costs_more_to_keep) {
    json_decref(result);
    result = json_loads(
        output_of("winnow-bench bloomier --json --keys 20000 --flushes 4 --bits 2,6 --value-size 0 "
                  "-o compaction=none -o table_size=64MiB --seed %" PRIu64,
                  test_seed() % INT64_MAX),
        0, NULL);
    ck_assert_uint_eq(json_array_size(json_object_get(result, "rows")), 7);
    ck_assert_double_eq(number_in(json_object_get(result, "tree"), "run_bits"), 2);
    const json_t *map = row_with("bloomier", "bits", 6);
    const json_t *filters = row_with("ribbon", "bits", 6);
    ck_assert_double_eq_tol(number_in(map, "bytes") / number_in(filters, "bytes"), 1, 0.01);
    ck_assert_double_eq_tol(number_in(map, "wasted_per_absent"), 4 * exp2(-6 / 1.03), 0.012);
    ck_assert_double_eq_tol(number_in(filters, "wasted_per_absent"), 4 * exp2(-6 / 1.03), 0.012);
    ck_assert_double_eq_tol(number_in(filters, "wasted_per_present"), 1.5 * exp2(-6 / 1.03), 0.007);
    const json_t *upkeep = json_object_get(result, "upkeep");
    ck_assert_double_eq(number_in(upkeep, "filter_builds_per_key"), 1);
    ck_assert_double_eq(number_in(upkeep, "map_builds_per_key"), (1 + 2 + 3 + 4) / 4.0);
    assert_contains(refusal_of("winnow-bench bloomier -o filter=ribbon"), "chooses the filters");
    assert_contains(refusal_of("winnow-bench bloomier --keys 20"), "fewer keys");
}
END_TEST

START_TEST(the_weak_hash_is_fnv_1a_above_djb2) {
    ck_assert_uint_eq(weak_hash("", 0), 0x811c9dc500001505U);
    ck_assert_uint_eq(weak_hash("a", 1), 0xe40c292c0002b606U);
    ck_assert_uint_eq(weak_hash("foobar", 6) >> 32, 0xbf9cf968U);
}
END_TEST

START_TEST(the_sorted_set_is_exact) {
    uint64_t state = test_seed();
    uint64_t hashes[140] = {0, UINT64_MAX};
    for (size_t i = 2; i < 140; i++)
        hashes[i] = test_random(&state);
    for (size_t count = 1; count <= 70; count++) {
        sorted_set set;
        sorted_init(&set, hashes, count);
        size_t wrong = 0;
        for (size_t i = 0; i < 140; i++)
            wrong += sorted_contains(&set, hashes[i]) != (i < count);
        ck_assert_uint_eq(wrong, 0);
        ck_assert_uint_eq(sorted_contains_many(&set, hashes, 140), count);
        sorted_deinit(&set);
    }
}
END_TEST

START_TEST(intervals_are_wilsons) {
    ck_assert_double_eq_tol(rate_interval(0.5, 100).low, 0.4038, 1e-4);
    ck_assert_double_eq_tol(rate_interval(0.1, 10).high, 0.4042, 1e-4);
    ck_assert_double_eq(rate_interval(0, 100).low, 0);
    ck_assert_double_eq_tol(rate_interval(0, 100).high, 0.0370, 1e-4);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("bench filters");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, every_kind_agrees_with_its_model);
    tcase_add_test(tests, a_low_rate_gets_more_lookups);
    tcase_add_test(tests, the_valley_lies_where_half_the_bits_are_set);
    tcase_add_test(tests, an_overfilled_filter_decays_or_refuses);
    tcase_add_test(tests, size_ignores_key_length);
    tcase_add_test(tests, large_filters_give_the_speedup);
    tcase_add_test(tests, a_seed_repeats_its_counts);
    tcase_add_test(tests, the_weak_hash_breaks_the_model);
    tcase_add_test(tests, text_names_a_fallback);
    tcase_add_test(tests, bad_flags_are_refused);
    tcase_add_test(tests, a_map_wastes_what_uniform_filters_do_and_costs_more_to_keep);
    tcase_add_test(tests, the_weak_hash_is_fnv_1a_above_djb2);
    tcase_add_test(tests, the_sorted_set_is_exact);
    tcase_add_test(tests, intervals_are_wilsons);
    suite_add_tcase(suite, tests);
    return suite;
}
