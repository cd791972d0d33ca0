/* Predictions: the published figures, the use of a budget, and specs that are refused. */
#include "sets.h"

enum {
    MANY = 1 << 24
};

static winnow_filter_prediction at_bits(winnow_filter_kind kind, double bits, uint64_t keys) {
    return predicted(WINNOW_FILTER_SPEC(.kind = kind, .bits_per_key = bits, .keys = keys));
}

/* Known percentages, each with half of its last digit. */
static const struct {
    double bits, percent, within;
    winnow_filter_kind kind;
    unsigned k;
} published[] = {
    {6, 5.61, 0.005, WINNOW_FILTER_CLASSIC, 4},
    {8, 2.16, 0.005, WINNOW_FILTER_CLASSIC, 6},
    {10, 0.819, 0.0005, WINNOW_FILTER_CLASSIC, 7},
    {12, 0.314, 0.0005, WINNOW_FILTER_CLASSIC, 8},
    {16, 0.0459, 0.00005, WINNOW_FILTER_CLASSIC, 11},
    {24, 0.00098, 0.000005, WINNOW_FILTER_CLASSIC, 17},
    {6, 5.77, 0.005, WINNOW_FILTER_BLOCKED, 4},
    {8, 2.33, 0.005, WINNOW_FILTER_BLOCKED, 5},
    {10, 0.9665, 0.00005, WINNOW_FILTER_BLOCKED, 6},
    {12, 0.4135, 0.00005, WINNOW_FILTER_BLOCKED, 8},
    {16, 0.0844, 0.00005, WINNOW_FILTER_BLOCKED, 9},
    {24, 0.0053, 0.00005, WINNOW_FILTER_BLOCKED, 12},
    {6, 9.93, 0.005, WINNOW_FILTER_SPLIT_BLOCK, 8},
    {8, 3.32, 0.005, WINNOW_FILTER_SPLIT_BLOCK, 8},
    {10, 1.26, 0.005, WINNOW_FILTER_SPLIT_BLOCK, 8},
    {12, 0.542, 0.0005, WINNOW_FILTER_SPLIT_BLOCK, 8},
    {16, 0.132, 0.0005, WINNOW_FILTER_SPLIT_BLOCK, 8},
    {24, 0.016, 0.0005, WINNOW_FILTER_SPLIT_BLOCK, 8},
    {40, 0.819, 0.0005, WINNOW_FILTER_COUNTING, 7},
    {21.334, 0.146, 0.0005, WINNOW_FILTER_D_LEFT, 4},
    {54.4, 0.146, 0.0005, WINNOW_FILTER_COUNTING, 9},
    {12.77, 0.184, 0.001, WINNOW_FILTER_CUCKOO, 2},
    {9.001, 0.39, 0.005, WINNOW_FILTER_FUSE, 3},
};

START_TEST(models_give_the_published_rates) {
    winnow_filter_prediction model = at_bits(published[_i].kind, published[_i].bits, MANY);
    ck_assert_double_eq_tol(model.rate * 100, published[_i].percent, published[_i].within);
    ck_assert_uint_eq(model.k, published[_i].k);
}
END_TEST

START_TEST(a_rate_gets_the_fewest_bytes_that_reach_it) {
    for (int digits = 1; digits <= 5; digits++) {
        double rate = pow(10, -digits);
        winnow_filter_prediction enough =
            predicted(WINNOW_FILTER_SPEC(.kind = _i, .rate = rate, .keys = 50000));
        winnow_filter_prediction fewer =
            predicted(WINNOW_FILTER_SPEC(.kind = _i, .bytes = enough.bytes - 1, .keys = 50000));
        ck_assert_int_eq(enough.kind, _i);
        ck_assert_double_le(enough.rate, rate);
        ck_assert_double_gt(fewer.rate, rate);
    }
}
END_TEST

START_TEST(a_rate_is_reached_with_few_keys_too) {
    for (uint64_t keys = 0; keys < 400; keys += 1 + keys / 2) {
        ck_assert_double_le(
            predicted(WINNOW_FILTER_SPEC(.kind = _i, .rate = 0.001, .keys = keys)).rate, 0.001);
    }
}
END_TEST

START_TEST(the_chosen_k_is_the_best) {
    static const winnow_filter_kind kinds[] = {WINNOW_FILTER_CLASSIC, WINNOW_FILTER_BLOCKED};
    for (int quarters = 2; quarters <= 256; quarters++) {
        winnow_filter_spec spec =
            *WINNOW_FILTER_SPEC(.kind = kinds[_i], .bits_per_key = quarters / 4.0, .keys = 65536);
        winnow_filter_prediction best = predicted(&spec);
        for (spec.k = best.k > 1 ? best.k - 1 : 1; spec.k <= best.k + 1; spec.k++) {
            ck_assert_double_le(best.rate, predicted(&spec).rate * 1.001);
        }
    }
}
END_TEST

START_TEST(every_part_of_a_bit_is_used) {
    const uint64_t keys = 12345;
    double last_rate = 1;
    for (int quarters = 24; quarters <= 160; quarters++) {
        double budget = quarters / 4.0 * (double)keys / 8;
        winnow_filter_prediction model = at_bits(_i, quarters / 4.0, keys);
        ck_assert_int_eq(model.kind, _i);
        ck_assert_double_le((double)model.bytes, budget);
        ck_assert_double_gt((double)model.bytes, budget - 64);
        ck_assert_double_lt(model.rate, last_rate);
        ck_assert(quarters == 24 || model.rate > last_rate * 0.7);
        last_rate = model.rate;
    }
}
END_TEST

START_TEST(ribbon_is_within_six_percent_of_the_floor) {
    double worst = 0;
    for (uint64_t keys = 10000; keys <= 100000000; keys += keys < 11000 ? 7 : keys / 8) {
        for (int tenths = 70; tenths <= 320; tenths++) {
            winnow_filter_prediction model = at_bits(WINNOW_FILTER_RIBBON, tenths / 10.0, keys);
            worst = fmax(worst, tenths / 10.0 / -log2(model.rate));
        }
    }
    ck_assert_double_le(worst, 1.06);
}
END_TEST

START_TEST(fuse_and_ribbon_are_never_worse_than_their_fallback) {
    for (uint64_t keys = 1; keys < 1500; keys++) {
        for (int bits = 2; bits <= 32; bits += bits < 10 ? 4 : 11) {
            ck_assert_double_le(at_bits(_i, bits, keys).rate,
                                at_bits(WINNOW_FILTER_CLASSIC, bits, keys).rate);
        }
        winnow_filter_spec spec = *WINNOW_FILTER_SPEC(.kind = _i, .rate = 0.01, .keys = keys);
        uint64_t bytes = predicted(&spec).bytes;
        spec.kind = WINNOW_FILTER_CLASSIC;
        ck_assert_uint_le(bytes, predicted(&spec).bytes);
    }
}
END_TEST

/* A ribbon of 128 slots is at its best with 112 keys. */
START_TEST(a_small_ribbon_stays_where_it_is_better) {
    ck_assert_int_eq(at_bits(WINNOW_FILTER_RIBBON, 10, 102).kind, WINNOW_FILTER_CLASSIC);
    ck_assert_int_eq(at_bits(WINNOW_FILTER_RIBBON, 10, 103).kind, WINNOW_FILTER_RIBBON);
    ck_assert_int_eq(at_bits(WINNOW_FILTER_RIBBON, 10, 113).kind, WINNOW_FILTER_CLASSIC);
}
END_TEST

START_TEST(bad_specs_are_refused) {
    const winnow_filter_kind blocked = WINNOW_FILTER_BLOCKED;
    const winnow_filter_spec *bad[] = {
        NULL,
        &(winnow_filter_spec){.kind = blocked, .bits_per_key = 10},
        WINNOW_FILTER_SPEC(.kind = (winnow_filter_kind)END_OF_KINDS, .bits_per_key = 10),
        WINNOW_FILTER_SPEC(.kind = blocked, .bits_per_key = -1),
        WINNOW_FILTER_SPEC(.kind = blocked, .bits_per_key = NAN),
        WINNOW_FILTER_SPEC(.kind = blocked, .bits_per_key = 64.01),
        WINNOW_FILTER_SPEC(.kind = blocked, .rate = 1),
        WINNOW_FILTER_SPEC(.kind = blocked, .rate = 1e-30, .keys = 1000),
        WINNOW_FILTER_SPEC(.kind = blocked, .rate = 0.1, .bits_per_key = 10),
        WINNOW_FILTER_SPEC(.kind = blocked, .bytes = WINNOW_FILTER_MAX_BYTES + 1),
        WINNOW_FILTER_SPEC(.kind = blocked, .bytes = 64, .keys = WINNOW_FILTER_MAX_KEYS + 1),
        WINNOW_FILTER_SPEC(.kind = blocked, .bytes = 64, .k = WINNOW_FILTER_MAX_K + 1),
        WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_RIBBON, .bytes = 64, .k = 3),
        WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_RIBBON, .bytes = 64, .value_bits = 3),
    };
    for (int i = 0; i < COUNT_OF(bad); i++) {
        winnow_filter_prediction prediction;
        winnow_filter *filter = NULL;
        ck_assert_int_eq(winnow_filter_predict(bad[i], &prediction), WINNOW_FILTER_INVALID);
        ck_assert_int_eq(winnow_filter_new(bad[i], &filter), WINNOW_FILTER_INVALID);
        ck_assert_int_eq(winnow_filter_build(bad[i], NULL, 0, &filter), WINNOW_FILTER_INVALID);
    }
}
END_TEST

START_TEST(a_longer_spec_works_unless_it_sets_an_unknown_field) {
    struct {
        winnow_filter_spec spec;
        uint64_t later;
    } longer = {{.size = sizeof longer, .kind = WINNOW_FILTER_BLOCKED, .bytes = 640}, 0};
    winnow_filter_prediction prediction = predicted(&longer.spec);
    ck_assert_uint_eq(prediction.bytes, 640);
    longer.later = 1;
    ck_assert_int_eq(winnow_filter_predict(&longer.spec, &prediction), WINNOW_FILTER_INVALID);
}
END_TEST

START_TEST(extreme_sizes_have_sane_predictions) {
    static const uint64_t keys[] = {0, 1, 1000, WINNOW_FILTER_MAX_KEYS};
    static const uint64_t bytes[] = {1, 100, WINNOW_FILTER_MAX_BYTES};
    for (int i = 0; i < COUNT_OF(keys) * COUNT_OF(bytes); i++) {
        uint64_t budget = bytes[i % COUNT_OF(bytes)];
        winnow_filter_prediction model = predicted(
            WINNOW_FILTER_SPEC(.kind = _i, .keys = keys[i / COUNT_OF(bytes)], .bytes = budget));
        ck_assert(model.rate >= 0 && model.rate <= 1);
        ck_assert(model.bytes > 0 && (model.bytes <= budget || model.bytes <= 64));
    }
}
END_TEST

START_TEST(kinds_and_statuses_have_names) {
    winnow_filter_kind kind = WINNOW_FILTER_NONE;
    for (int i = 0; i < END_OF_KINDS; i++) {
        ck_assert_int_eq(winnow_filter_kind_named(winnow_filter_kind_name(i), &kind),
                         WINNOW_FILTER_OK);
        ck_assert_int_eq(kind, i);
    }
    ck_assert_str_eq(winnow_filter_kind_name(WINNOW_FILTER_SPLIT_BLOCK), "split_block");
    ck_assert_ptr_null(winnow_filter_kind_name((winnow_filter_kind)END_OF_KINDS));
    ck_assert_int_eq(winnow_filter_kind_named("bloom", &kind), WINNOW_FILTER_INVALID);
    for (int status = 0; status <= WINNOW_FILTER_NEWER; status++) {
        ck_assert_str_ne(winnow_filter_status_text(status), winnow_filter_status_text(status + 1));
    }
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_of_one_case("filter sizing", &tests);
    tcase_add_loop_test(tests, models_give_the_published_rates, 0, COUNT_OF(published));
    tcase_add_loop_test(tests, a_rate_gets_the_fewest_bytes_that_reach_it, FIRST_KIND,
                        END_OF_KINDS);
    tcase_add_loop_test(tests, a_rate_is_reached_with_few_keys_too, FIRST_KIND, END_OF_KINDS);
    tcase_add_loop_test(tests, the_chosen_k_is_the_best, 0, 2);
    tcase_add_loop_test(tests, every_part_of_a_bit_is_used, FIRST_KIND, END_OF_TABLE_KINDS);
    tcase_add_test(tests, ribbon_is_within_six_percent_of_the_floor);
    tcase_add_loop_test(tests, fuse_and_ribbon_are_never_worse_than_their_fallback,
                        WINNOW_FILTER_FUSE, WINNOW_FILTER_RIBBON + 1);
    tcase_add_test(tests, a_small_ribbon_stays_where_it_is_better);
    tcase_add_test(tests, bad_specs_are_refused);
    tcase_add_test(tests, a_longer_spec_works_unless_it_sets_an_unknown_field);
    tcase_add_loop_test(tests, extreme_sizes_have_sane_predictions, FIRST_KIND, END_OF_KINDS);
    tcase_add_test(tests, kinds_and_statuses_have_names);
    return suite;
}
