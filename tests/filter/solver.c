/* The budget solver, against brute force on the real rate curves and at its edges. */
#include "sets.h"

#include <float.h>

enum {
    GROUPS = 3,
    STEPS_PER_BIT = 10,
    STEPS = 64 * STEPS_PER_BIT
};

static void solve(winnow_filter_kind kind, double total, winnow_filter_group *groups,
                  size_t count) {
    ck_assert_int_eq(winnow_filter_solve(kind, total, groups, count), WINNOW_FILTER_OK);
}

static double spent(const winnow_filter_group *groups, size_t count) {
    double bits = 0;
    for (size_t i = 0; i < count; i++) {
        bits += groups[i].keys * groups[i].bits_per_key;
    }
    return bits;
}

static double wasted(winnow_filter_kind kind, const winnow_filter_group *group, double bits) {
    uint64_t keys = (uint64_t)(group->keys / group->filters);
    return group->probes *
           predicted(WINNOW_FILTER_SPEC(.kind = kind, .keys = keys, .bits_per_key = bits)).rate;
}

static double wasted_in_all(winnow_filter_kind kind, const winnow_filter_group *groups,
                            size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += wasted(kind, &groups[i], groups[i].bits_per_key);
    }
    return sum;
}

/* Tries every tenth of a bit for the first two groups. The third gets the rest, between steps. */
static double least_wasted(winnow_filter_kind kind, const winnow_filter_group groups[GROUPS],
                           double total) {
    static double cost[GROUPS][STEPS + 1];
    for (int i = 0; i < GROUPS; i++) {
        for (int step = 0; step <= STEPS; step++) {
            cost[i][step] = wasted(kind, &groups[i], (double)step / STEPS_PER_BIT);
        }
    }
    double least = INFINITY;
    for (int first = 0; first <= STEPS; first++) {
        for (int second = 0; second <= STEPS; second++) {
            double rest = total * STEPS_PER_BIT - first * groups[0].keys - second * groups[1].keys;
            double third = fmin(rest / groups[2].keys, STEPS - 1);
            if (third >= 0) {
                const double *near = &cost[2][(int)third];
                double last = near[0] + (third - floor(third)) * (near[1] - near[0]);
                least = fmin(least, cost[0][first] + cost[1][second] + last);
            }
        }
    }
    return least;
}

static double between(double low, double high, uint64_t *state) {
    return low * pow(high / low, ldexp((double)test_random(state), -64));
}

/* The solver follows a smooth curve. A fingerprint kind's real one bulges above that between
 * whole widths, and brute force can pick the dips: by 6% for most, and 24% for cuckoo. */
START_TEST(no_split_wastes_much_less) {
    double allowed = _i == WINNOW_FILTER_CUCKOO ? 1.25 : _i > WINNOW_FILTER_CUCKOO ? 1.07 : 1.01;
    /* The other kinds' first bits buy so little that the best split jumps, which ours may not. */
    double fewest_bits = _i <= WINNOW_FILTER_BLOCKED ? 4 : 9;
    uint64_t state = test_seed();
    for (int round = 0; round < 6; round++) {
        winnow_filter_group groups[GROUPS];
        double keys = 0;
        for (int i = 0; i < GROUPS; i++) {
            double filters = round % 2 == 0 ? 1 : i * 4 + 1;
            groups[i] = (winnow_filter_group){floor(between(3e4, 3e5, &state)) * filters, filters,
                                              between(0.2, 1, &state), 0};
            keys += groups[i].keys;
        }
        double total = keys * between(fewest_bits, 20, &state);
        solve(_i, total, groups, GROUPS);
        ck_assert_double_eq_tol(spent(groups, GROUPS) / total, 1, 1e-9);
        double ratio = wasted_in_all(_i, groups, GROUPS) / least_wasted(_i, groups, total);
        ck_assert_msg(ratio <= allowed, "%s wastes %g times the least", winnow_filter_kind_name(_i),
                      ratio);
    }
}
END_TEST

/* Monkey's figures for a size ratio of 10. */
START_TEST(each_level_up_gets_the_known_extra_bits) {
    static const double gains[] = {2.1, 2.8, 3.5};
    for (size_t levels = 3; levels <= 5; levels++) {
        winnow_filter_group groups[5];
        double keys = 0;
        for (size_t i = 0; i < levels; i++) {
            groups[i] = (winnow_filter_group){1e5 * pow(10, (double)i), pow(10, (double)i), 1, 0};
            keys += groups[i].keys;
        }
        solve(WINNOW_FILTER_CLASSIC, 10 * keys, groups, levels);
        ck_assert_double_eq_tol(groups[0].bits_per_key - groups[1].bits_per_key, 4.8, 0.1);
        double uniform = (double)levels * wasted(WINNOW_FILTER_CLASSIC, &groups[0], 10);
        ck_assert_double_eq_tol(uniform / wasted_in_all(WINNOW_FILTER_CLASSIC, groups, levels),
                                gains[levels - 3], 0.06);
        solve(WINNOW_FILTER_RIBBON, 10 * keys, groups, levels);
        ck_assert_double_eq_tol(groups[0].bits_per_key - groups[1].bits_per_key, 3.35, 0.1);
    }
}
END_TEST

/* One group's probes rise by 0.5% a step, which takes it from no filter to the most bits. */
START_TEST(answers_move_smoothly) {
    double last = 0;
    double largest_move = 0;
    for (int step = 0; step < 14000; step++) {
        winnow_filter_group groups[] = {{1e4, 1, 1e-8 * pow(1.005, step), 0}, {1e6, 100, 1, 0}};
        winnow_filter_solve(_i, 1e7, groups, 2);
        if (groups[0].bits_per_key < last - 1e-6) {
            ck_abort_msg("more probes got fewer bits at step %d", step);
        }
        largest_move = fmax(largest_move, groups[0].bits_per_key - last);
        last = groups[0].bits_per_key;
    }
    ck_assert_double_eq(last, WINNOW_FILTER_MAX_BITS);
    ck_assert_double_lt(largest_move, 0.25);
}
END_TEST

START_TEST(groups_without_probes_get_only_what_is_left) {
    winnow_filter_group groups[] = {{1e5, 1, 1, 0}, {4e5, 4, 0, 0}, {2e5, 2, 0, 0}, {0, 0, 5, 9}};
    solve(_i, 3e6, groups, 4);
    ck_assert_double_eq_tol(groups[0].bits_per_key, 30, 1e-9);
    ck_assert_double_eq(groups[1].bits_per_key + groups[2].bits_per_key, 0);
    solve(_i, 64e5 + 6e6, groups, 4);
    ck_assert_double_eq(groups[0].bits_per_key, 64);
    ck_assert_double_eq_tol(groups[1].bits_per_key, 10, 1e-9);
    ck_assert_double_eq_tol(groups[2].bits_per_key, 10, 1e-9);
    solve(_i, 1e12, groups, 4);
    ck_assert_double_eq(spent(groups, 4), 64 * 7e5);
    ck_assert_double_eq(groups[3].bits_per_key, 0);
    solve(_i, 0, groups, 4);
    ck_assert_double_eq(spent(groups, 4), 0);
}
END_TEST

START_TEST(any_groups_spend_the_budget_exactly) {
    enum {
        MANY = 2000
    };
    static winnow_filter_group groups[MANY];
    uint64_t state = test_seed();
    double keys = 0;
    for (size_t i = 0; i < MANY; i++) {
        groups[i] = (winnow_filter_group){between(1, 1e7, &state), (double)(i % 3),
                                          between(1e-6, 1e6, &state), NAN};
        keys += groups[i].keys;
    }
    groups[0].probes = DBL_MAX;
    groups[1].probes = DBL_MIN;
    static const double averages[] = {0.001, 1, 10, 63.9};
    for (int i = 0; i < COUNT_OF(averages); i++) {
        solve(_i, keys * averages[i], groups, MANY);
        ck_assert_double_eq_tol(spent(groups, MANY) / keys, averages[i], 1e-9);
        size_t outside = 0;
        for (size_t j = 0; j < MANY; j++) {
            outside += !(groups[j].bits_per_key >= 0 && groups[j].bits_per_key <= 64);
        }
        ck_assert_uint_eq(outside, 0);
    }
}
END_TEST

START_TEST(bad_problems_are_refused) {
    const winnow_filter_kind kind = WINNOW_FILTER_BLOCKED;
    winnow_filter_group bad[] = {{-1, 1, 1, 0}, {1, NAN, 1, 0}, {1, 1, INFINITY, 0}};
    for (int i = 0; i < COUNT_OF(bad); i++) {
        ck_assert_int_eq(winnow_filter_solve(kind, 10, &bad[i], 1), WINNOW_FILTER_INVALID);
    }
    winnow_filter_group good = {100, 1, 1, 7};
    ck_assert_int_eq(winnow_filter_solve(kind, -1, &good, 1), WINNOW_FILTER_INVALID);
    ck_assert_int_eq(winnow_filter_solve(kind, 10, NULL, 1), WINNOW_FILTER_INVALID);
    ck_assert_int_eq(winnow_filter_solve(WINNOW_FILTER_COUNTING, 10, &good, 1),
                     WINNOW_FILTER_UNSUPPORTED);
    solve(kind, 10, NULL, 0);
    solve(WINNOW_FILTER_NONE, 1000, &good, 1);
    ck_assert_double_eq(good.bits_per_key, 0);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_of_one_case("filter solver", &tests);
    tcase_add_loop_test(tests, no_split_wastes_much_less, FIRST_KIND, END_OF_TABLE_KINDS);
    tcase_add_test(tests, each_level_up_gets_the_known_extra_bits);
    tcase_add_loop_test(tests, answers_move_smoothly, FIRST_KIND, END_OF_TABLE_KINDS);
    tcase_add_loop_test(tests, groups_without_probes_get_only_what_is_left, FIRST_KIND,
                        END_OF_TABLE_KINDS);
    tcase_add_loop_test(tests, any_groups_spend_the_budget_exactly, FIRST_KIND, END_OF_TABLE_KINDS);
    tcase_add_test(tests, bad_problems_are_refused);
    return suite;
}
