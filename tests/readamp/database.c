/* readamp on a user's own database and files. */
#include "runner.h"

#include "support/random.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEYS = 40000
};

static test_path dir;

static winnow_db *open_with(const char *name, const char *value) {
    winnow_options *options = winnow_options_new();
    set_option(options, "background_threads", "0");
    set_option(options, "memtable_size", "64KiB");
    set_option(options, "table_size", "32KiB");
    set_option(options, name, value);
    winnow_db *db = NULL;
    ck_assert_int_eq(winnow_open(dir.text, options, &db), WINNOW_OK);
    winnow_options_free(options);
    return db;
}

/* Holds user0, user2, user4 and so on; the last of them are in the log alone. */
static void make_database(void) {
    dir = test_scratch();
    winnow_db *db = open_with("filter", "classic");
    winnow_status status = WINNOW_OK;
    for (uint64_t i = 0; i < KEYS && status == WINNOW_OK; i++) {
        char key[32];
        snprintf(key, sizeof key, "user%d", 2 * (int)random_permute(i, KEYS, test_seed()));
        status = winnow_put(db, winnow_str(key), winnow_str("value"), 0);
    }
    ck_assert_int_eq(status, WINNOW_OK);
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}

/* Every name, time and byte. */
static char *fingerprint(void) {
    const outcome listed = run_shell("cd '%s' && stat -c '%%n %%y %%z' . * && cksum *", dir.text);
    ck_assert_int_eq(listed.status, 0);
    return listed.text;
}

static test_path file_from(const char *shell_command) {
    const test_path path = test_scratch();
    const outcome written = run_shell("(%s) >'%s'", shell_command, path.text);
    ck_assert_int_eq(written.status, 0);
    free(written.text);
    return path;
}

START_TEST(the_database_is_left_unchanged) {
    char *before = fingerprint();
    json_t *result = run_bench("readamp --db '%s' --lookups 2000 --filter ribbon --bits 6 "
                               "--allocation uniform,by_reads -o filter_prefix=4",
                               dir.text);
    char *after = fingerprint();
    ck_assert_str_eq(before, after);
    ck_assert_str_eq(text_in(row_at(result, "rows", 1), "filters_are"), "stored");
    ck_assert_str_eq(text_in(row_at(result, "rows", 1), "filter"), "classic");
    ck_assert_str_eq(text_in(row_at(result, "rows", 2), "filter"), "ribbon");
    ck_assert_double_gt(figure(row_at(result, "rows", 2), "reads_avoided"), 0);
    free(before);
    free(after);
    json_decref(result);
}
END_TEST

START_TEST(a_file_of_lookups_is_judged_by_the_database) {
    const test_path lookups = file_from("seq -f user%g 0 999; seq -f user%g 1 2 999");
    winnow_db *writer = open_with("create", "false"); /* an idle writer is no obstacle */
    json_t *result = run_bench("readamp --db '%s' --lookups-from '%s'", dir.text, lookups.text);
    ck_assert_int_eq(winnow_close(writer), WINNOW_OK);
    const json_t *row = row_at(result, "rows", 1);
    ck_assert_double_eq(figure(row, "lookups"), 1500);
    ck_assert_double_eq(figure(row, "absent_lookups"), 1000);
    ck_assert_double_eq(figure(row, "distinct_keys"), 1000);
    json_decref(result);

    result = run_bench("readamp --db '%s' --lookups-from '%s' --bits 10 --warm-up 1000", dir.text,
                       lookups.text);
    ck_assert_double_eq(figure(row_at(result, "rows", 1), "lookups"), 500);
    ck_assert_double_eq(figure(row_at(result, "rows", 1), "absent_percent"), 100);
    json_decref(result);
}
END_TEST

/* The lookups fill 24 MB. A sanitizer's own memory would be over any limit. */
START_TEST(a_trace_needs_no_memory_for_its_lookups) {
    const test_path trace = file_from("echo op,key,count; echo get,a,999999; echo get,b,1");
    const outcome ended = run_shell("ulimit -d 16000; '%s' --version >/dev/null 2>&1 || exit 77; "
                                    "'%s' readamp --keys-from '%s' --lookups-from '%s' --bits 10 "
                                    "--allocation uniform --warm-up 999990",
                                    BENCH_PROGRAM, BENCH_PROGRAM, SAMPLE_WORDS, trace.text);
    ck_assert_msg(ended.status == 77 || (ended.status == 0 && strstr(ended.text, "Lookups: 10,")),
                  "%.300s", ended.text);
    free(ended.text);
}
END_TEST

START_TEST(a_dry_run_predicts_what_readamp_measures) {
    static const char *const proposals[][3] = {
        {"blocked", "uniform", "8"}, {"blocked", "by_size", "6"}, {"ribbon", "by_size", "5"}};
    const char *const *proposal = proposals[_i];
    winnow_options *options = winnow_options_new();
    set_option(options, "filter", proposal[0]);
    set_option(options, "filter_allocation", proposal[1]);
    set_option(options, "filter_bits", proposal[2]);
    winnow_db *db = open_with("read_only", "true");
    winnow_report *dry_run = NULL;
    ck_assert_int_eq(winnow_refilter(db, options, WINNOW_DRY_RUN, &dry_run), WINNOW_OK);
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);

    json_t *result = run_bench("readamp --db '%s' --absent 100 --lookups 50000 --filter %s "
                               "--allocation %s --bits %s",
                               dir.text, proposal[0], proposal[1], proposal[2]);
    const json_t *row = row_at(result, "rows", 2);
    assert_within(winnow_report_find(dry_run, 0, "predicted_wasted_reads")->real,
                  figure(row, "reads_per_absent"), 0.15);
    assert_within(winnow_report_find(dry_run, 0, "filter_bytes")->real, figure(row, "filter_bytes"),
                  0.15);
    winnow_report_free(dry_run);
    winnow_options_free(options);
    json_decref(result);
}
END_TEST

START_TEST(a_damaged_table_is_one_line_of_error) {
    const outcome ended =
        run_shell("cd '%s' && for table in $(ls -S | head -n 20); do "
                  "printf damage | dd of=$table bs=1 seek=100 conv=notrunc status=none; done; "
                  "'%s' readamp --db .",
                  dir.text, BENCH_PROGRAM);
    ck_assert_int_eq(ended.status, 2);
    ck_assert_ptr_eq(strchr(ended.text, '\n'), ended.text + strlen(ended.text) - 1);
    free(ended.text);
}
END_TEST

START_TEST(a_file_of_keys_loses_its_duplicates_and_a_fifth) {
    const test_path keys = file_from("seq -f key%g 1000; seq -f key%g 500");
    json_t *result =
        run_bench("readamp --keys-from '%s' --bits 10 --lookups 10000 --absent 100", keys.text);
    ck_assert_double_eq(figure(row_at(result, "trees", 0), "keys"), 800);
    ck_assert_double_eq(figure(row_at(result, "rows", 0), "distinct_keys"), 200);
    json_decref(result);

    /* With lookups of the user's own, nothing needs holding out. */
    result =
        run_bench("readamp --keys-from '%s' --lookups-from '%s' --bits 10", keys.text, keys.text);
    ck_assert_double_eq(figure(row_at(result, "trees", 0), "keys"), 1000);
    ck_assert_double_eq(figure(row_at(result, "rows", 0), "absent_lookups"), 0);
    json_decref(result);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("readamp on a user's data");
    TCase *tests = add_case(suite, "database");
    tcase_add_checked_fixture(tests, make_database, NULL);
    tcase_add_test(tests, the_database_is_left_unchanged);
    tcase_add_test(tests, a_file_of_lookups_is_judged_by_the_database);
    tcase_add_test(tests, a_trace_needs_no_memory_for_its_lookups);
    tcase_add_loop_test(tests, a_dry_run_predicts_what_readamp_measures, 0, 3);
    tcase_add_test(tests, a_damaged_table_is_one_line_of_error);
    tcase_add_test(add_case(suite, "files"), a_file_of_keys_loses_its_duplicates_and_a_fifth);
    return suite;
}
