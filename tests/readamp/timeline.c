/* A timeline's steps, applied one after another, must give the tree that each step reports. */
#include "runner.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEYS = 20000,
    MAX_TABLE_NUMBER = 4096
};

static const json_t *tables[MAX_TABLE_NUMBER];

static const json_t **slot_of(const json_t *number) {
    ck_assert(json_is_integer(number) && json_integer_value(number) < MAX_TABLE_NUMBER);
    return &tables[json_integer_value(number)];
}

static void apply(const json_t *step) {
    const json_t *entry;
    EACH_ROW(entry, step, "removed") {
        ck_assert_ptr_nonnull(*slot_of(entry));
        *slot_of(entry) = NULL;
    }
    EACH_ROW(entry, step, "added") {
        const json_t **slot = slot_of(json_object_get(entry, "table"));
        ck_assert_int_eq(*slot == NULL, strcmp(text_in(entry, "change"), "built") == 0);
        *slot = entry;
    }
}

static double total_of(const char *name) {
    double total = 0;
    for (size_t number = 0; number < MAX_TABLE_NUMBER; number++)
        if (tables[number])
            total += number_in(tables[number], name);
    return total;
}

START_TEST(steps_add_up_to_the_tree) {
    memset(tables, 0, sizeof tables);
    json_t *result =
        run_bench("timeline --keys %d --lookups 2000 -o filter_bits=4 -o compaction=%s", KEYS,
                  _i ? "tiered" : "leveled");
    double compactions = 0;
    double measured = 0;
    double predicted = 0;
    const json_t *step;
    EACH_ROW(step, result, "steps") {
        apply(step);
        ck_assert_double_eq(total_of("filter_bytes"), figure(step, "filter_bytes"));
        ck_assert_double_eq_tol(total_of("keys"), figure(step, "keys_written"), 1.5);
        compactions += strcmp(text_in(step, "event"), "compaction") == 0;
        measured += figure(step, "reads_per_absent");
        predicted += figure(step, "predicted_reads_per_absent");
    }
    ck_assert_str_eq(text_in(row_at(result, "steps", 0), "event"), "flush");
    ck_assert_double_eq(total_of("keys"), KEYS);
    ck_assert_double_ge(compactions, 2);
    assert_within(measured, predicted, 0.15);
    json_decref(result);
}
END_TEST

START_TEST(every_step_has_its_reason) {
    json_t *result = run_bench("timeline --keys %d --lookups 10", KEYS);
    size_t flushes = 0;
    size_t full = 0;
    const json_t *step;
    EACH_ROW(step, result, "steps") {
        ck_assert_uint_gt(strlen(text_in(step, "reason")), 0);
        flushes += strcmp(text_in(step, "event"), "flush") == 0;
        full += strcmp(text_in(step, "reason"), "the memtable is full") == 0;
    }
    ck_assert(flushes > 10 && full + 1 >= flushes); /* the last flush is asked for */
    json_decref(result);

    outcome told =
        run_shell("'%s' timeline --keys 500 --lookups 10 -o memtable_size=1MiB", BENCH_PROGRAM);
    ck_assert_ptr_nonnull(strstr(told.text, "Step 1: flush, after 500 keys: asked for\n"));
    free(told.text);
    told = run_shell("'%s' timeline --keys %d --lookups 10", BENCH_PROGRAM, KEYS);
    ck_assert(strstr(told.text, " keys: a level is full\n  (") &&
              strstr(told.text, "filters rebuilt, after"));
    free(told.text);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("timeline");
    tcase_add_loop_test(add_case(suite, "timeline"), steps_add_up_to_the_tree, 0, 2);
    tcase_add_test(add_case(suite, "story"), every_step_has_its_reason);
    return suite;
}
