/* Builds: no false negative at any size, with repeats or with poor hashes; and every way of
 * probing gives the same answers. */
#include "avx2.h"
#include "sets.h"

#include <xxhash.h>

START_TEST(any_size_holds_its_keys_as_predicted) {
    static const double bits[] = {0.01, 0.9, 3, 4.4, 10, 25.7, 64};
    uint64_t *hashes = random_hashes(20000, 0);
    for (size_t count = 0; count <= 20000; count += 1 + count / 3) {
        for (int i = 0; i < COUNT_OF(bits); i++) {
            winnow_filter_spec spec = *WINNOW_FILTER_SPEC(.kind = _i, .bits_per_key = bits[i]);
            winnow_filter *filter = built(&spec, hashes, count);
            expect_all(filter, hashes, count);
            spec.keys = count;
            winnow_filter_prediction model = predicted(&spec);
            ck_assert_int_eq(winnow_filter_kind_of(filter), model.kind);
            ck_assert_uint_eq(winnow_filter_bytes(filter), model.bytes);
            ck_assert_uint_eq(winnow_filter_k(filter), model.k);
            ck_assert_double_le(winnow_filter_rate(filter), model.rate);
            if (model.kind != WINNOW_FILTER_SCALABLE) {
                ck_assert_double_eq(winnow_filter_rate(filter), model.rate);
                ck_assert_uint_eq(winnow_filter_keys(filter), count);
            }
            winnow_filter_free(filter);
        }
    }
    free(hashes);
}
END_TEST

static void expect_built_as_asked(winnow_filter_kind kind, const uint64_t *hashes, size_t count) {
    winnow_filter *filter =
        built(WINNOW_FILTER_SPEC(.kind = kind, .bits_per_key = 10), hashes, count);
    ck_assert_int_eq(winnow_filter_kind_of(filter), kind);
    expect_all(filter, hashes, count);
    winnow_filter_free(filter);
}

START_TEST(a_large_build_keeps_its_kind) {
    uint64_t *hashes = random_hashes(300000, 0);
    expect_built_as_asked(_i, hashes, 300000);
    free(hashes);
}
END_TEST

START_TEST(hashes_may_repeat) {
    static const size_t distinct[] = {1, 30, 2000, 19999};
    for (int i = 0; i < COUNT_OF(distinct); i++) {
        uint64_t *hashes = random_hashes(20000, 0);
        for (size_t j = distinct[i]; j < 20000; j++) {
            hashes[j] = hashes[j % distinct[i]];
        }
        expect_built_as_asked(_i, hashes, 20000);
        free(hashes);
    }
}
END_TEST

START_TEST(hashes_need_not_be_random) {
    uint64_t hashes[3000];
    for (uint64_t i = 0; i < 1000; i++) {
        hashes[i] = i;
        hashes[1000 + i] = UINT64_MAX - i;
        hashes[2000 + i] = (i + 1) << 54;
    }
    expect_built_as_asked(_i, hashes, 3000);
}
END_TEST

START_TEST(more_keys_than_planned_keep_the_size) {
    uint64_t *hashes = random_hashes(40000, 0);
    for (size_t count = 2500; count <= 40000; count *= 4) {
        winnow_filter *filter =
            built(WINNOW_FILTER_SPEC(.kind = _i, .keys = 2048, .bits_per_key = 10), hashes, count);
        ck_assert_uint_eq(winnow_filter_bytes(filter), 2560);
        expect_all(filter, hashes, count);
        ck_assert_double_eq_tol(measured_rate(filter, 50000), winnow_filter_rate(filter), 0.03);
        winnow_filter_free(filter);
    }
    free(hashes);
}
END_TEST

START_TEST(too_few_keys_or_bits_fall_back) {
    static const struct {
        winnow_filter_kind kind;
        double bits;
        size_t keys;
    } cases[] = {{WINNOW_FILTER_RIBBON, 10, 40},
                 {WINNOW_FILTER_FUSE, 10, 100},
                 {WINNOW_FILTER_CUCKOO, 4, 1000},
                 {WINNOW_FILTER_QUOTIENT, 3, 1000}};
    uint64_t *hashes = random_hashes(1000, 0);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        winnow_filter *filter =
            built(WINNOW_FILTER_SPEC(.kind = cases[i].kind, .bits_per_key = cases[i].bits), hashes,
                  cases[i].keys);
        ck_assert_int_eq(winnow_filter_kind_of(filter), WINNOW_FILTER_CLASSIC);
        winnow_filter_free(filter);
    }
    free(hashes);
}
END_TEST

/* Nine hashes that cuckoo cannot tell apart fit under no seed. There are nine for every seed. */
START_TEST(a_build_that_no_seed_can_place_falls_back) {
    enum {
        SEEDS = 23,
        CLASHING = 9,
        COUNT = SEEDS * CLASHING
    };
    const winnow_filter_spec *spec =
        WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_CUCKOO, .keys = COUNT, .bits_per_key = 5);
    uint64_t hashes[COUNT];
    uint64_t state = test_seed();
    for (size_t count = 0; count < COUNT;) {
        winnow_filter *one_key = empty(spec);
        one_key->shape.seed = (unsigned)(count / CLASHING);
        hashes[count] = test_random(&state);
        add_each(one_key, &hashes[count++], 1);
        while (count % CLASHING != 0) {
            hashes[count] = test_random(&state);
            count += winnow_filter_contains(one_key, hashes[count]);
        }
        winnow_filter_free(one_key);
    }
    winnow_filter *filter = built(spec, hashes, COUNT);
    ck_assert_int_eq(winnow_filter_kind_of(filter), WINNOW_FILTER_CLASSIC);
    ck_assert_uint_eq(winnow_filter_bytes(filter), predicted(spec).bytes);
    expect_all(filter, hashes, COUNT);
    winnow_filter_free(filter);
}
END_TEST

START_TEST(no_bits_make_a_filter_that_passes_everything) {
    uint64_t hash = 7;
    winnow_filter *filter = built(WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_RIBBON), &hash, 1);
    ck_assert_int_eq(winnow_filter_kind_of(filter), WINNOW_FILTER_NONE);
    ck_assert_uint_eq(winnow_filter_bytes(filter), 0);
    ck_assert_double_eq(winnow_filter_rate(filter), 1);
    ck_assert_double_eq(winnow_filter_fill(filter), 0);
    ck_assert_double_eq(measured_rate(filter, 100), 1);
    winnow_filter_free(filter);
}
END_TEST

START_TEST(a_batch_answers_like_single_probes) {
    uint64_t *hashes = random_hashes(4000, 0);
    winnow_filter *filter = built(WINNOW_FILTER_SPEC(.kind = _i, .bits_per_key = 6), hashes, 2000);
    for (size_t count = 0; count <= 2000; count = count * 2 + 1) {
        const uint64_t *asked = hashes + 2000 - count / 2;
        bool answers[2000];
        size_t maybes = winnow_filter_contains_many(filter, asked, count, answers);
        size_t differences = 0;
        for (size_t i = 0; i < count; i++) {
            winnow_filter_prefetch(filter, asked[i]);
            differences += answers[i] != winnow_filter_contains(filter, asked[i]);
            maybes -= answers[i];
        }
        ck_assert_uint_eq(differences, 0);
        ck_assert_uint_eq(maybes, 0);
    }
    winnow_filter_free(filter);
    free(hashes);
}
END_TEST

static void expect_plain_answers(const winnow_filter_spec *spec) {
    uint64_t *hashes = random_hashes(20000, spec->k);
    winnow_filter *filter = built(spec, hashes, 1000);
    ck_assert(filter->contains ==
              (cpu_has_avx2() ? filter->kind->contains_avx2 : filter->kind->contains));
    size_t differences = 0;
    size_t maybes = 0;
    for (size_t i = 0; i < 20000; i++) {
        bool plain = filter->kind->contains(filter, hashes[i]);
        differences += plain != winnow_filter_contains(filter, hashes[i]);
        maybes += plain;
    }
    ck_assert_uint_eq(differences, 0);
    ck_assert(maybes > 1100 && maybes < 19000);
    winnow_filter_free(filter);
    free(hashes);
}

/* The filters are overfull, so that many probes fail on just one of their bits. */
START_TEST(vector_probes_answer_like_plain_ones) {
    for (unsigned k = 1; k <= WINNOW_FILTER_MAX_K; k++) {
        double bits = k / log(2.0 + k);
        expect_plain_answers(
            WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_BLOCKED, .k = k, .bits_per_key = bits + 0.5));
    }
    expect_plain_answers(WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_SPLIT_BLOCK, .bits_per_key = 4));
}
END_TEST

START_TEST(split_block_sets_the_bits_that_parquet_publishes) {
    static const char *const words[] = {"hello", "parquet", "bloom", "filter"};
    static const unsigned blocks[] = {4, 5, 7, 10};
    static const unsigned bits[4][8] = {{20, 9, 10, 7, 9, 31, 28, 27},
                                        {23, 28, 0, 28, 5, 21, 30, 19},
                                        {2, 22, 22, 19, 26, 13, 4, 1},
                                        {21, 11, 8, 29, 23, 27, 8, 12}};
    uint8_t expected[1024] = {0};
    uint64_t hashes[4];
    for (size_t i = 0; i < 4; i++) {
        hashes[i] = XXH64(words[i], strlen(words[i]), 0);
        for (unsigned word = 0; word < 8; word++) {
            expected[blocks[i] * 32 + word * 4 + bits[i][word] / 8] = 1U << (bits[i][word] % 8);
        }
    }
    winnow_filter *filter =
        built(WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_SPLIT_BLOCK, .bytes = 1024), hashes, 4);
    ck_assert_mem_eq(winnow_filter_bitset(filter), expected, sizeof expected);

    winnow_filter *loaded = NULL;
    ck_assert_int_eq(winnow_filter_load_bitset(expected, 1000, &loaded), WINNOW_FILTER_CORRUPT);
    ck_assert_int_eq(winnow_filter_load_bitset(expected, 1024, &loaded), WINNOW_FILTER_OK);
    ck_assert(same_bytes(filter, loaded));
    winnow_filter_free(filter);
    winnow_filter_free(loaded);
}
END_TEST

static bool all_traced_bits_are_set(const winnow_filter_trace *trace) {
    bool all = true;
    for (size_t i = 0; i < trace->k; i++) {
        uint64_t at = trace->blocks > 0 ? trace->bits[i] : 64 * i + trace->bits[i] % 64;
        ck_assert_uint_lt(at / 8, trace->map_bytes);
        all = all && (trace->map[at / 8] >> (at % 8) & 1) != 0;
    }
    return all;
}

START_TEST(the_explained_bits_give_the_probes_answer) {
    uint64_t *hashes = random_hashes(1000, 0);
    for (int bits = 4; bits <= 64; bits *= 4) {
        winnow_filter *filter =
            built(WINNOW_FILTER_SPEC(.kind = _i, .bits_per_key = bits), hashes, 300);
        bool tests_bits = winnow_filter_kind_of(filter) <= WINNOW_FILTER_SPLIT_BLOCK;
        winnow_filter_trace trace;
        ck_assert_int_eq(winnow_filter_explain(filter, 0, &trace),
                         tests_bits ? WINNOW_FILTER_OK : WINNOW_FILTER_UNSUPPORTED);
        for (size_t i = 0; tests_bits && i < 1000; i++) {
            winnow_filter_explain(filter, hashes[i], &trace);
            ck_assert(trace.k == winnow_filter_k(filter) &&
                      all_traced_bits_are_set(&trace) == winnow_filter_contains(filter, hashes[i]));
        }
        winnow_filter_free(filter);
    }
    free(hashes);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_of_one_case("filter building", &tests);
    tcase_add_loop_test(tests, any_size_holds_its_keys_as_predicted, 0, END_OF_KINDS);
    tcase_add_loop_test(tests, a_large_build_keeps_its_kind, FIRST_KIND, END_OF_KINDS);
    tcase_add_loop_test(tests, hashes_may_repeat, FIRST_KIND, END_OF_KINDS);
    tcase_add_loop_test(tests, hashes_need_not_be_random, FIRST_KIND, END_OF_KINDS);
    tcase_add_loop_test(tests, more_keys_than_planned_keep_the_size, FIRST_KIND,
                        WINNOW_FILTER_SCALABLE);
    tcase_add_test(tests, too_few_keys_or_bits_fall_back);
    tcase_add_test(tests, a_build_that_no_seed_can_place_falls_back);
    tcase_add_test(tests, no_bits_make_a_filter_that_passes_everything);
    tcase_add_loop_test(tests, a_batch_answers_like_single_probes, FIRST_KIND, END_OF_KINDS);
    tcase_add_loop_test(tests, the_explained_bits_give_the_probes_answer, FIRST_KIND, END_OF_KINDS);
    tcase_add_test(tests, vector_probes_answer_like_plain_ones);
    tcase_add_test(tests, split_block_sets_the_bits_that_parquet_publishes);
    return suite;
}
