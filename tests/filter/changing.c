/* Sets that change: adds, removes, full filters, unions, estimates and growth. */
#include "kind.h"
#include "sets.h"

static const winnow_filter_kind adding[] = {WINNOW_FILTER_CLASSIC,     WINNOW_FILTER_BLOCKED,
                                            WINNOW_FILTER_SPLIT_BLOCK, WINNOW_FILTER_COUNTING,
                                            WINNOW_FILTER_CUCKOO,      WINNOW_FILTER_QUOTIENT,
                                            WINNOW_FILTER_D_LEFT,      WINNOW_FILTER_SCALABLE};
static const winnow_filter_kind removing[] = {WINNOW_FILTER_CUCKOO, WINNOW_FILTER_QUOTIENT,
                                              WINNOW_FILTER_D_LEFT, WINNOW_FILTER_COUNTING};
enum {
    MERGING = 4, /* the first so many of `adding` */
    FILLING = 3  /* the first so many of `removing` */
};

static winnow_filter *empty_for(winnow_filter_kind kind, uint64_t keys, double bits) {
    return empty(WINNOW_FILTER_SPEC(.kind = kind, .keys = keys, .bits_per_key = bits));
}

START_TEST(adds_give_the_filter_that_a_build_gives) {
    uint64_t *hashes = random_hashes(5000, 0);
    winnow_filter *filter = empty_for(adding[_i], 5000, 12.3);
    ck_assert_double_eq(winnow_filter_rate(filter), 0);
    ck_assert_double_eq(winnow_filter_fill(filter), 0);
    ck_assert_double_eq(measured_rate(filter, 1000), 0);
    add_each(filter, hashes, 5000);
    winnow_filter *whole =
        built(WINNOW_FILTER_SPEC(.kind = adding[_i], .bits_per_key = 12.3), hashes, 5000);
    ck_assert(same_bytes(filter, whole));
    ck_assert_double_eq(winnow_filter_rate(filter), winnow_filter_rate(whole));
    winnow_filter_free(filter);
    winnow_filter_free(whole);
    free(hashes);
}
END_TEST

START_TEST(what_a_kind_cannot_do_is_refused) {
    uint64_t *hashes = random_hashes(1000, 0);
    const winnow_filter_spec *spec =
        WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_RIBBON, .keys = 1000, .bits_per_key = 10);
    winnow_filter *filter = built(spec, hashes, 1000);
    ck_assert_int_eq(winnow_filter_add(filter, 1), WINNOW_FILTER_UNSUPPORTED);
    ck_assert_int_eq(winnow_filter_remove(filter, hashes[0]), WINNOW_FILTER_UNSUPPORTED);
    ck_assert_int_eq(winnow_filter_share(filter), WINNOW_FILTER_UNSUPPORTED);
    ck_assert_int_eq(winnow_filter_union(filter, filter), WINNOW_FILTER_UNSUPPORTED);
    ck_assert_ptr_null(winnow_filter_bitset(filter));
    winnow_filter_free(filter);

    ck_assert_int_eq(winnow_filter_new(spec, &filter), WINNOW_FILTER_UNSUPPORTED);
    ck_assert_ptr_null(filter);
    spec = WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_CUCKOO, .keys = 1000, .bits_per_key = 2);
    ck_assert_int_eq(winnow_filter_new(spec, &filter), WINNOW_FILTER_INVALID);
    free(hashes);
}
END_TEST

/* The list of what is in the filter is the model. Small filters with narrow fingerprints make
 * collisions, long runs and refusals common. */
static void add_and_remove_at_random(winnow_filter *filter, size_t most, uint64_t *state) {
    uint64_t *held = calloc(most, sizeof *held);
    size_t count = 0;
    size_t faults = 0;
    for (int step = 0; step < 4000; step++) {
        uint64_t choice = test_random(state);
        if (count < most && (count == 0 || choice % 8 < 5)) {
            held[count] = choice % 8 == 0 ? held[choice % (count + 1)] : test_random(state);
            count += winnow_filter_add(filter, held[count]) == WINNOW_FILTER_OK;
        } else {
            uint64_t *gone = &held[choice / 8 % count];
            faults += winnow_filter_remove(filter, *gone) != WINNOW_FILTER_OK;
            *gone = held[--count];
        }
        if (step % 8 == 0) {
            faults += winnow_filter_contains_many(filter, held, count, NULL) != count;
            faults += filter->kind->check != NULL && !filter->kind->check(filter);
        }
    }
    ck_assert_uint_eq(winnow_filter_keys(filter), count);
    while (count > 0) {
        faults += winnow_filter_remove(filter, held[--count]) != WINNOW_FILTER_OK;
    }
    ck_assert_uint_eq(faults, 0);
    free(held);
}

START_TEST(removes_lose_no_other_key) {
    static const double bits[] = {6.3, 9, 20.5};
    uint64_t state = test_seed();
    for (int i = 0; i < COUNT_OF(bits); i++) {
        winnow_filter *filter = empty_for(
            removing[_i], 300, removing[_i] == WINNOW_FILTER_D_LEFT ? bits[i] + 3 : bits[i]);
        add_and_remove_at_random(filter, 400, &state);
        if (_i < FILLING) {
            ck_assert_double_eq(measured_rate(filter, 10000), 0);
            ck_assert_int_eq(winnow_filter_remove(filter, 1), WINNOW_FILTER_NOT_FOUND);
        }
        winnow_filter_free(filter);
    }
}
END_TEST

START_TEST(removed_keys_are_gone) {
    uint64_t *hashes = random_hashes(10000, 0);
    winnow_filter *filter = empty_for(removing[_i], 10000, 40);
    add_each(filter, hashes, 10000);
    size_t removed = 0;
    for (size_t i = 0; i < 5000; i++) {
        removed += winnow_filter_remove(filter, hashes[i]) == WINNOW_FILTER_OK;
    }
    ck_assert_uint_eq(removed, 5000);
    ck_assert_uint_le(winnow_filter_contains_many(filter, hashes, 5000, NULL), 10);
    expect_all(filter, hashes + 5000, 5000);
    winnow_filter_free(filter);
    free(hashes);
}
END_TEST

START_TEST(a_refused_add_changes_nothing) {
    uint64_t *hashes = random_hashes(6000, 0);
    bool is_d_left = removing[_i] == WINNOW_FILTER_D_LEFT;
    double bits = is_d_left ? 21.4 : 11.5;
    winnow_filter *filter = empty_for(removing[_i], 4000, bits);
    size_t count = 0;
    while (count < 6000 && winnow_filter_add(filter, hashes[count]) == WINNOW_FILTER_OK) {
        count++;
    }
    ck_assert(count >= 4000 && count < (is_d_left ? 5400 : 4600));
    ck_assert_int_eq(winnow_filter_add(filter, hashes[count]), WINNOW_FILTER_FULL);
    winnow_filter *unrefused = empty_for(removing[_i], 4000, bits);
    add_each(unrefused, hashes, count);
    ck_assert(same_bytes(filter, unrefused));
    expect_all(filter, hashes, count);
    winnow_filter_free(filter);
    winnow_filter_free(unrefused);
    free(hashes);
}
END_TEST

/* At its highest load, with every key replaced ten times over. */
START_TEST(d_left_has_room_while_keys_come_and_go) {
    enum {
        KEYS = 10000
    };
    uint64_t *hashes = random_hashes(11 * KEYS, 0);
    winnow_filter *filter = empty_for(WINNOW_FILTER_D_LEFT, KEYS, 20.49);
    add_each(filter, hashes, KEYS);
    ck_assert_double_eq(winnow_filter_fill(filter), 25.0 / 32);
    size_t faults = 0;
    for (size_t i = 0; i < 10 * KEYS; i++) {
        faults += winnow_filter_remove(filter, hashes[i]) != WINNOW_FILTER_OK;
        faults += winnow_filter_add(filter, hashes[i + KEYS]) != WINNOW_FILTER_OK;
    }
    ck_assert_uint_eq(faults, 0);
    expect_all(filter, hashes + 10 * KEYS, KEYS);
    winnow_filter_free(filter);
    free(hashes);
}
END_TEST

/* Four buckets of eight cells hold four copies each. */
START_TEST(d_left_counts_copies_until_its_buckets_are_full) {
    winnow_filter *filter = empty_for(WINNOW_FILTER_D_LEFT, 1000, 21.4);
    uint64_t hash = test_seed();
    for (int i = 0; i < 128; i++) {
        add_each(filter, &hash, 1);
    }
    ck_assert_int_eq(winnow_filter_add(filter, hash), WINNOW_FILTER_FULL);
    for (int i = 0; i < 128; i++) {
        ck_assert_int_eq(winnow_filter_remove(filter, hash), WINNOW_FILTER_OK);
    }
    ck_assert(!winnow_filter_contains(filter, hash));
    winnow_filter_free(filter);
}
END_TEST

/* 16 adds would wrap a counter to 0, and 16 removes would empty one that merely stopped at 15. */
START_TEST(a_full_counter_sticks) {
    uint64_t *hashes = random_hashes(20, 0);
    winnow_filter *filter =
        empty(WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_COUNTING, .bytes = 8, .k = 3));
    if (_i == 1) {
        ck_assert_int_eq(winnow_filter_share(filter), WINNOW_FILTER_OK);
    }
    for (int i = 0; i < 16; i++) {
        add_each(filter, hashes, 1);
        expect_all(filter, hashes, 1);
    }
    ck_assert_double_le(winnow_filter_fill(filter), 3.0 / 16);
    add_each(filter, hashes + 1, 19);
    for (int i = 0; i < 16; i++) {
        ck_assert_int_eq(winnow_filter_remove(filter, hashes[0]), WINNOW_FILTER_OK);
    }
    expect_all(filter, hashes, 20);
    winnow_filter_free(filter);
    free(hashes);
}
END_TEST

START_TEST(a_union_is_the_filter_of_both_sets) {
    uint64_t *hashes = random_hashes(9000, 0);
    const winnow_filter_spec *spec =
        WINNOW_FILTER_SPEC(.kind = adding[_i], .keys = 9000, .bits_per_key = 16);
    winnow_filter *filter = built(spec, hashes, 6000);
    winnow_filter *other = built(spec, hashes + 3000, 6000);
    winnow_filter *both = built(spec, hashes, 9000);
    ck_assert_int_eq(winnow_filter_union(filter, other), WINNOW_FILTER_OK);
    expect_all(filter, hashes, 9000);
    ck_assert_double_eq(winnow_filter_fill(filter), winnow_filter_fill(both));
    double keys = adding[_i] == WINNOW_FILTER_COUNTING ? 12000 : 9000;
    ck_assert_double_eq_tol((double)winnow_filter_keys(filter), keys, 300);

    winnow_filter *smaller = empty_for(adding[_i], 8000, 16);
    ck_assert_int_eq(winnow_filter_union(filter, smaller), WINNOW_FILTER_INVALID);
    winnow_filter_free(filter);
    winnow_filter_free(other);
    winnow_filter_free(both);
    winnow_filter_free(smaller);
    free(hashes);
}
END_TEST

START_TEST(the_fill_tells_the_distinct_keys) {
    uint64_t *hashes = random_hashes(20000, 0);
    winnow_filter *filter = empty_for(adding[_i], 20000, 10);
    add_each(filter, hashes, 20000);
    if (filter->kind->is_bloom) {
        add_each(filter, hashes, 20000);
    }
    ck_assert_double_eq_tol(winnow_filter_estimate_keys(filter), 20000, 600);
    ck_assert_double_eq_tol(winnow_filter_fill(filter),
                            filter->kind->is_bloom               ? 0.5
                            : adding[_i] == WINNOW_FILTER_D_LEFT ? 0.72
                                                                 : 0.91,
                            0.06);
    winnow_filter_free(filter);
    free(hashes);
}
END_TEST

START_TEST(a_scalable_filter_holds_its_rate) {
    static const double rates[] = {0.3, 0.01};
    uint64_t *hashes = random_hashes(300000, 0);
    winnow_filter *filter =
        empty(WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_SCALABLE, .rate = rates[_i]));
    ck_assert_uint_lt(winnow_filter_bytes(filter), 2000);
    for (size_t count = 0; count < 300000; count += 60000) {
        add_each(filter, hashes + count, 60000);
        double measured = measured_rate(filter, 200000);
        ck_assert_double_le(measured, rates[_i]);
        ck_assert_double_eq_tol(measured / winnow_filter_rate(filter), 1, 0.2);
    }
    expect_all(filter, hashes, 300000);
    uint64_t bytes = winnow_filter_bytes(filter);
    ck_assert_uint_lt(bytes, 300000 * 32 / 8);
    add_each(filter, hashes, 300000);
    ck_assert_uint_eq(winnow_filter_bytes(filter), bytes);
    winnow_filter_free(filter);
    free(hashes);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_of_one_case("filter changing", &tests);
    tcase_add_loop_test(tests, adds_give_the_filter_that_a_build_gives, 0, COUNT_OF(adding));
    tcase_add_test(tests, what_a_kind_cannot_do_is_refused);
    tcase_add_loop_test(tests, removes_lose_no_other_key, 0, COUNT_OF(removing));
    tcase_add_loop_test(tests, removed_keys_are_gone, 0, COUNT_OF(removing));
    tcase_add_loop_test(tests, a_refused_add_changes_nothing, 0, FILLING);
    tcase_add_test(tests, d_left_has_room_while_keys_come_and_go);
    tcase_add_test(tests, d_left_counts_copies_until_its_buckets_are_full);
    tcase_add_loop_test(tests, a_full_counter_sticks, 0, 2);
    tcase_add_loop_test(tests, a_union_is_the_filter_of_both_sets, 0, MERGING);
    tcase_add_loop_test(tests, the_fill_tells_the_distinct_keys, 0, COUNT_OF(adding));
    tcase_add_loop_test(tests, a_scalable_filter_holds_its_rate, 0, 2);
    return suite;
}
