/* Measured against reported rates, over a grid of sizes from one key and rates down to 1e-9. */
#include "sets.h"

static const size_t sizes[] = {1, 2, 3, 6, 12, 30, 90, 400};

typedef struct {
    double passed, expected;
    double by_fill; /* the sum of fill^k over the filters, over the sum of their reported rates */
} cell;

/* Builds `filters` filters for the rate, and shares the probes between them. A kind may refuse a
 * rate below 1e-6, and the cell is then empty. */
static cell measure(winnow_filter_kind kind, size_t keys, double rate, size_t filters,
                    size_t probes) {
    winnow_filter_prediction plan;
    if (winnow_filter_predict(WINNOW_FILTER_SPEC(.kind = kind, .keys = keys, .rate = rate),
                              &plan) != WINNOW_FILTER_OK) {
        ck_assert_double_lt(rate, 1e-6);
        ck_assert(kind == WINNOW_FILTER_BLOCKED || kind == WINNOW_FILTER_SPLIT_BLOCK ||
                  kind == WINNOW_FILTER_SCALABLE);
        return (cell){0};
    }
    ck_assert_double_le(plan.rate, rate);
    uint64_t state = test_seed() + keys * 1000 + (uint64_t)-log2(rate);
    uint64_t *hashes = random_hashes(keys * filters, test_random(&state));
    cell sums = {0};
    size_t each = probes / filters;
    for (size_t i = 0; i < filters; i++) {
        winnow_filter *filter = built(WINNOW_FILTER_SPEC(.kind = plan.kind, .bytes = plan.bytes),
                                      hashes + i * keys, keys);
        for (size_t probe = 0; probe < each; probe++) {
            sums.passed += winnow_filter_contains(filter, test_random(&state));
        }
        sums.expected += winnow_filter_rate(filter) * (double)each;
        sums.by_fill += pow(winnow_filter_fill(filter), plan.k) / plan.rate / (double)filters;
        winnow_filter_free(filter);
    }
    free(hashes);
    return sums;
}

/* One small filter strays far from the mean by the luck of its keys, hence the many filters and the
 * 20% beside the error of counting. */
START_TEST(high_rates_are_as_reported) {
    static const double rates[] = {0.05, 0.002};
    for (int size = 0; size < COUNT_OF(sizes); size++) {
        for (int i = 0; i < COUNT_OF(rates); i++) {
            cell sums = measure(_i, sizes[size], rates[i], sizes[size] < 50 ? 100 : 20,
                                (size_t)(150 / rates[i]));
            ck_assert_msg(fabs(sums.passed - sums.expected) <=
                              0.2 * sums.expected + 4 * sqrt(sums.expected) + 2,
                          "%s of %zu keys at %g: %g passed, not %g", winnow_filter_kind_name(_i),
                          sizes[size], rates[i], sums.passed, sums.expected);
        }
    }
}
END_TEST

/* Too few patterns put a floor of some 1e-6 under the smallest filters, so they get most probes. */
START_TEST(low_rates_have_no_floor) {
    static const double rates[] = {1e-5, 1e-7, 1e-8, 1e-9};
    for (int i = 0; i < COUNT_OF(rates); i++) {
        cell all = {0};
        for (int size = 0; size < COUNT_OF(sizes); size++) {
            cell sums = measure(_i, sizes[size], rates[i], 10, 500000 / sizes[size]);
            all.passed += sums.passed;
            all.expected += sums.expected;
        }
        ck_assert_msg(all.passed <= 1.5 * all.expected + 4 * sqrt(all.expected) + 2,
                      "%s at %g: %g passed, not %g", winnow_filter_kind_name(_i), rates[i],
                      all.passed, all.expected);
    }
}
END_TEST

/* A classic filter's own rate is fill^k, which needs no probes. The textbook's formula is too low
 * here by a factor of 1.5 to 5. */
START_TEST(the_classic_model_is_exact_at_one_in_a_billion) {
    ck_assert_double_eq_tol(measure(WINNOW_FILTER_CLASSIC, sizes[_i], 1e-9, 2000, 0).by_fill, 1,
                            0.2);
}
END_TEST

/* Two bits of 64 are set, or with chance 1/64 one. */
START_TEST(one_key_has_the_rate_worked_out_by_hand) {
    double rate =
        predicted(WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_CLASSIC, .keys = 1, .bytes = 8, .k = 2))
            .rate;
    ck_assert_double_eq_tol(rate, (63.0 * 4 + 1) / (64 * 64 * 64), 1e-12);
}
END_TEST

/* Keys with the same low 32 bits have the same first eight places, so no lower rate is possible. */
START_TEST(blocks_report_the_limit_of_their_32_bits) {
    uint64_t hash = 0x0123456789abcdefU;
    winnow_filter *filter =
        built(WINNOW_FILTER_SPEC(.kind = _i, .bytes = 32, .k = _i == WINNOW_FILTER_BLOCKED ? 8 : 0),
              &hash, 1);
    ck_assert(winnow_filter_contains(filter, (uint32_t)hash));
    ck_assert_double_eq_tol(ldexp(winnow_filter_rate(filter), 32), 1, 0.01);
    winnow_filter_free(filter);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_of_one_case("filter small", &tests);
    tcase_add_loop_test(tests, high_rates_are_as_reported, FIRST_KIND, END_OF_KINDS);
    tcase_add_loop_test(tests, low_rates_have_no_floor, FIRST_KIND, END_OF_KINDS);
    tcase_add_loop_test(tests, the_classic_model_is_exact_at_one_in_a_billion, 0, 4);
    tcase_add_test(tests, one_key_has_the_rate_worked_out_by_hand);
    tcase_add_loop_test(tests, blocks_report_the_limit_of_their_32_bits, WINNOW_FILTER_BLOCKED,
                        WINNOW_FILTER_SPLIT_BLOCK + 1);
    return suite;
}
