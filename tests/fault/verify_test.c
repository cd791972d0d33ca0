/* Verify's report, and what it finds beyond checksums. damage_test.c has it find every bad byte. */
#include "fault/harness/allocation.h"
#include "fault/harness/require.h"
#include "fault/harness/sample.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

START_TEST(the_totals_are_those_of_the_files) {
    workload *work = sample_large();
    file_list files = data_files(work->disk);
    size_t bytes = 0;
    for (size_t i = 0; i < files.count; i++)
        bytes += file_size(work->disk, files.names[i]);
    uint64_t changes = sim_changes(work->disk);
    winnow_report *report = NULL;
    REQUIRE_OK(sample_verify(work->disk, &report));
    ck_assert_uint_eq(sim_changes(work->disk), changes);
    ck_assert_uint_eq(winnow_report_rows(report), 1);
    ck_assert_uint_eq(report_integer(report, 0, "files"), files.count);
    ck_assert_uint_eq(report_integer(report, 0, "bytes"), bytes);
    ck_assert_uint_eq(report_integer(report, 0, "problems"), 0);
    ck_assert_uint_eq(report_integer(report, 0, "order_checked"), 1);
    workload_run(work, "o", 1);
    ck_assert_uint_eq(report_integer(report, 0, "tables"), store_stat(work->db, "tables"));
    ck_assert_uint_eq(report_integer(report, 0, "entries"), store_stat(work->db, "entries"));
    winnow_report_free(report);
    workload_free(work);
}
END_TEST

START_TEST(every_damaged_file_is_listed) {
    workload *work = sample_small(false);
    static const char *const suffixes[] = {".table", ".ranges", ".log", "MANIFEST"};
    size_t count = _i ? 4 : 3;
    for (size_t i = 0; i < count; i++)
        file_flip(work->disk, sample_largest(work->disk, suffixes[i]).text, 3, 1);
    winnow_report *report = NULL;
    REQUIRE_STATUS(sample_verify(work->disk, &report), WINNOW_CORRUPT);
    REQUIRE_MENTION(_i ? "4 problems" : "3 problems");
    ck_assert_uint_eq(report_integer(report, 0, "problems"), count);
    for (size_t i = 0; i < count; i++) {
        file_name name = sample_largest(work->disk, suffixes[i]);
        size_t row = report_row_about(report, "problem", name.text);
        ck_assert_ptr_nonnull(strstr(report_text(report, row, "message"), name.text));
    }
    winnow_report_free(report);
    workload_free(work);
}
END_TEST

/* The path is longer than any message, which therefore cannot name the log. */
START_TEST(a_damaged_log_is_listed_under_a_very_long_path) {
    char path[2000];
    int length = snprintf(path, sizeof path, "%s", test_scratch().text);
    for (; length < 1000; length += snprintf(path + length, 201, "/%0199d", 0))
        ck_assert_int_eq(mkdir(path, 0777), 0);
    winnow_db *db = NULL;
    REQUIRE_OK(winnow_open(path, NULL, &db));
    REQUIRE_OK(winnow_put(db, winnow_str("key"), winnow_str("value"), 0));
    REQUIRE_OK(winnow_close(db));
    snprintf(path + length, 100, "/000001.log");
    ck_assert_int_eq(truncate(path, 20), 0);
    path[length] = '\0';
    winnow_report *report = NULL;
    REQUIRE_STATUS(winnow_verify(path, NULL, &report), WINNOW_CORRUPT);
    ck_assert_uint_eq(report_row_about(report, "problem", "000001.log"), 1);
    winnow_report_free(report);
}
END_TEST

START_TEST(a_filter_that_hides_keys_is_a_problem) {
    workload *work = sample_large();
    file_name filter = sample_forge_filter(work->disk);
    winnow_report *report = NULL;
    REQUIRE_STATUS(sample_verify(work->disk, &report), WINNOW_CORRUPT);
    REQUIRE_MENTION("hides a key");
    ck_assert_uint_eq(report_row_about(report, "problem", filter.text), 1);
    winnow_report_free(report);
    workload_free(work);
}
END_TEST

START_TEST(order_is_checked_only_with_the_comparator) {
    workload *work = sample_reversed();
    winnow_report *report = NULL;
    REQUIRE_OK(sample_verify(work->disk, &report));
    ck_assert_uint_eq(report_integer(report, 0, "order_checked"), 0);
    ck_assert_uint_eq(winnow_report_rows(report), 1);
    winnow_report_free(report);

    REQUIRE_OK(winnow_verify(STORE_DIR, work->options, &report));
    ck_assert_uint_eq(report_integer(report, 0, "order_checked"), 1);
    winnow_report_free(report);

    winnow_options *changed = sample_comparator_options(work->disk, false);
    REQUIRE_STATUS(winnow_verify(STORE_DIR, changed, &report), WINNOW_CORRUPT);
    ck_assert_uint_ge(report_integer(report, 0, "problems"), report_integer(report, 0, "tables"));
    winnow_report_free(report);
    winnow_options_free(changed);
    workload_free(work);
}
END_TEST

START_TEST(leftovers_are_notes_and_unwanted_filters_are_not_missed) {
    workload *work = workload_new(test_seed(), "filter=none");
    workload_run(work, "bbbfx", 1);
    file_write(work->disk, "winnow-draft-000999.table", "half", 4);
    winnow_report *report = NULL;
    REQUIRE_OK(sample_verify(work->disk, &report));
    ck_assert_uint_eq(winnow_report_rows(report), 2);
    ck_assert_uint_eq(report_row_about(report, "note", "winnow-draft-000999.table"), 1);
    winnow_report_free(report);
    workload_free(work);
}
END_TEST

START_TEST(no_database_is_an_error_and_not_damage) {
    sim_disk *disk = sim_disk_new();
    wn_fs *fs = sim_fs(disk);
    winnow_report *report = NULL;
    for (int exists = 0; exists <= 1; exists++) {
        REQUIRE_STATUS(sample_verify(disk, &report), WINNOW_IO);
        REQUIRE_STATUS(sample_repair(disk, &report), WINNOW_IO);
        ck_assert_ptr_null(report);
        ck_assert_int_eq(fs->make_dir(fs, WN_WORKING_DIR, STORE_DIR) != 0, exists);
    }
    ck_assert_uint_eq(files_in(disk, STORE_DIR, "").count, 0);
    REQUIRE_STATUS(winnow_verify(NULL, NULL, &report), WINNOW_INVALID);
    REQUIRE_STATUS(winnow_repair(NULL, NULL, &report), WINNOW_INVALID);
    REQUIRE_STATUS(winnow_destroy(NULL, NULL), WINNOW_INVALID);
    sim_disk_free(disk);
}
END_TEST

START_TEST(a_failed_call_never_passes_for_health_or_for_damage) {
    bool allocations = _i % 2;
    bool damaged = _i / 2;
    workload *work = sample_small(false);
    if (damaged)
        file_flip(work->disk, sample_largest(work->disk, ".table").text, 10, 1);
    for (uint64_t skip = 0, failed = 1; failed; skip++) {
        require_case("after %zu", (size_t)skip);
        if (allocations)
            allocation_fail(skip, false);
        else
            sim_set_fault(work->disk, &(sim_fault){.calls = SIM_ANY_CALL, .skip = skip});
        winnow_report *report = NULL;
        winnow_status status = sample_verify(work->disk, &report);
        failed = allocation_mend() + sim_set_fault(work->disk, NULL);
        winnow_status verdict = damaged ? WINNOW_CORRUPT : WINNOW_OK;
        winnow_status failure = allocations ? WINNOW_NO_MEMORY : WINNOW_IO;
        REQUIRE_STATUS(status, report ? verdict : failure);
        winnow_report_free(report);
    }
    workload_free(work);
}
END_TEST

typedef struct {
    workload *work;
    atomic_bool done;
} writer;

static void *keep_writing(void *context) {
    writer *self = context;
    workload_run(self->work, "bbbBbbrbbBbbbbsbbbbbbbbbbbbBci", 30);
    self->done = true;
    return NULL;
}

START_TEST(a_live_database_is_sound) {
    writer live = {.work = workload_new(test_seed(), "background_threads=2")};
    workload_run(live.work, "o", 1);
    winnow_options *options = store_options(live.work->disk, "");
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_writing, &live), 0);
    do
        REQUIRE_OK(winnow_verify(STORE_DIR, options, NULL));
    while (!live.done);
    pthread_join(thread, NULL);
    winnow_options_free(options);
    workload_free(live.work);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("verify");
    TCase *tests = tcase_create("verify");
    tcase_add_test(tests, the_totals_are_those_of_the_files);
    tcase_add_loop_test(tests, every_damaged_file_is_listed, 0, 2);
    tcase_add_test(tests, a_damaged_log_is_listed_under_a_very_long_path);
    tcase_add_test(tests, a_filter_that_hides_keys_is_a_problem);
    tcase_add_test(tests, order_is_checked_only_with_the_comparator);
    tcase_add_test(tests, leftovers_are_notes_and_unwanted_filters_are_not_missed);
    tcase_add_test(tests, no_database_is_an_error_and_not_damage);
    tcase_add_loop_test(tests, a_failed_call_never_passes_for_health_or_for_damage, 0, 4);
    tcase_add_test(tests, a_live_database_is_sound);
    suite_add_tcase(suite, tests);
    return suite;
}
