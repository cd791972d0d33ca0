/* What the pickers make of some simple loads. */
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <winnow/winnow.h>

static winnow_db *open_with(const char *memtable_size, const char *cache_size) {
    winnow_options *options = winnow_options_new();
    ck_assert_int_eq(winnow_options_set(options, "memtable_size", memtable_size), WINNOW_OK);
    ck_assert_int_eq(winnow_options_set(options, "background_threads", "0"), WINNOW_OK);
    ck_assert_int_eq(winnow_options_set(options, "cache_size", cache_size), WINNOW_OK);
    test_path path = test_scratch();
    winnow_db *db;
    ck_assert_int_eq(winnow_open(path.text, options, &db), WINNOW_OK);
    winnow_options_free(options);
    return db;
}

static winnow_db *open_small(const char *memtable_size) {
    return open_with(memtable_size, "0");
}

static uint64_t total(winnow_db *db, const char *name) {
    winnow_report *report;
    ck_assert_int_eq(winnow_stats(db, &report), WINNOW_OK);
    uint64_t value = winnow_report_find(report, 0, name)->integer;
    winnow_report_free(report);
    return value;
}

static void put_and_flush(winnow_db *db, unsigned first, unsigned step, unsigned count) {
    winnow_status status = WINNOW_OK;
    for (unsigned i = 0; i < count && !status; i++) {
        char key[16];
        snprintf(key, sizeof key, "%08u", first + i * step);
        status = winnow_put(db, winnow_str(key), winnow_str(key), 0);
    }
    ck_assert_int_eq(status, WINNOW_OK);
    ck_assert_int_eq(winnow_flush(db), WINNOW_OK);
}

START_TEST(keys_in_order_move_down_without_being_rewritten) {
    winnow_db *db = open_small("64KiB");
    put_and_flush(db, 0, 1, 50000);
    ck_assert_uint_gt(total(db, "tables_moved"), 20);
    ck_assert_uint_eq(total(db, "compaction_bytes_written"), 0);
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}
END_TEST

START_TEST(tiny_flushes_do_not_leave_tiny_tables) {
    winnow_db *db = open_small("1MiB");
    for (unsigned i = 0; i < 60; i++)
        put_and_flush(db, i, 1, 1);
    ck_assert_uint_eq(total(db, "keys"), 60);
    ck_assert_uint_le(total(db, "tables"), 4);
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}
END_TEST

START_TEST(level_0_is_merged_at_its_trigger) {
    static const char *const triggers[] = {"1", "2", "4", "25"};
    const unsigned trigger = (unsigned)strtoul(triggers[_i], NULL, 10);
    winnow_options *options = winnow_options_new();
    ck_assert_int_eq(winnow_options_set(options, "level0_trigger", triggers[_i]), WINNOW_OK);
    ck_assert_int_eq(winnow_options_set(options, "background_threads", "0"), WINNOW_OK);
    winnow_db *db;
    ck_assert_int_eq(winnow_open(test_scratch().text, options, &db), WINNOW_OK);
    winnow_options_free(options);
    for (unsigned flushes = 1; flushes <= 2 * trigger; flushes++) {
        put_and_flush(db, flushes, 64, 100);
        ck_assert_uint_eq(total(db, "runs"), flushes < trigger       ? flushes
                                             : flushes < 2 * trigger ? flushes - trigger + 1
                                                                     : 1);
    }
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}
END_TEST

static void seek_often(winnow_db *db, unsigned seeks) {
    winnow_cursor *cursor;
    ck_assert_int_eq(winnow_cursor_open(db, NULL, &cursor), WINNOW_OK);
    unsigned found = 0;
    for (unsigned i = 0; i < seeks; i++) {
        char key[16];
        snprintf(key, sizeof key, "%08u", i * 7919 % 15000);
        found += winnow_cursor_seek(cursor, winnow_str(key)) == WINNOW_OK;
    }
    winnow_cursor_close(cursor);
    ck_assert_uint_eq(found, seeks);
    ck_assert_int_eq(winnow_settle(db), WINNOW_OK);
}

START_TEST(many_seeks_get_level_0_merged_and_a_few_do_not) {
    winnow_db *db = open_small("1MiB");
    for (unsigned run = 0; run < 3; run++)
        put_and_flush(db, run, 3, 5000);
    seek_often(db, 50);
    ck_assert_uint_eq(total(db, "runs"), 3);
    seek_often(db, 1000);
    ck_assert_uint_eq(total(db, "runs"), 1);
    ck_assert_uint_eq(total(db, "keys"), 15000);
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}
END_TEST

START_TEST(seeks_that_hit_the_cache_pay_for_a_merge_too_but_slowly) {
    winnow_db *db = open_with("1MiB", "8MiB");
    for (unsigned run = 0; run < 2; run++)
        put_and_flush(db, run, 2, 7500);
    seek_often(db, 1000);
    ck_assert_uint_eq(total(db, "runs"), 2);
    seek_often(db, 10000);
    ck_assert_uint_eq(total(db, "runs"), 1);
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}
END_TEST

START_TEST(small_runs_merge_with_each_other_before_a_large_one_is_rewritten) {
    winnow_db *db = open_small("64MiB");
    put_and_flush(db, 0, 1, 400000);
    ck_assert_int_eq(winnow_compact(db, NULL, NULL), WINNOW_OK);
    uint64_t written = total(db, "compaction_bytes_written");
    uint64_t large = total(db, "table_bytes");
    for (unsigned run = 0; run < 3; run++)
        put_and_flush(db, run, 3, 5000);
    ck_assert_uint_eq(total(db, "runs"), 4);
    winnow_options *options = winnow_options_new();
    ck_assert_int_eq(winnow_options_set(options, "range_filter_bits", "0"), WINNOW_OK);
    ck_assert_int_eq(winnow_refilter(db, options, 0, NULL), WINNOW_OK);
    winnow_options_free(options);
    seek_often(db, 95);
    ck_assert_uint_eq(total(db, "runs"), 2);
    ck_assert_uint_lt(total(db, "compaction_bytes_written") - written, large / 10);
    seek_often(db, 1000);
    ck_assert_uint_eq(total(db, "runs"), 1);
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}
END_TEST

START_TEST(an_l0_run_beyond_the_others_is_merged_for_seeks_too) {
    winnow_db *db = open_small("1MiB");
    put_and_flush(db, 0, 1, 15000);
    ck_assert_int_eq(winnow_compact(db, NULL, NULL), WINNOW_OK);
    put_and_flush(db, 20000, 1, 100);
    ck_assert_uint_eq(total(db, "runs"), 2);
    seek_often(db, 10000);
    ck_assert_uint_eq(total(db, "runs"), 1);
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("pickers");
    tcase_add_test(tests, keys_in_order_move_down_without_being_rewritten);
    tcase_add_test(tests, tiny_flushes_do_not_leave_tiny_tables);
    tcase_add_loop_test(tests, level_0_is_merged_at_its_trigger, 0, 4);
    tcase_add_test(tests, many_seeks_get_level_0_merged_and_a_few_do_not);
    tcase_add_test(tests, seeks_that_hit_the_cache_pay_for_a_merge_too_but_slowly);
    tcase_add_test(tests, small_runs_merge_with_each_other_before_a_large_one_is_rewritten);
    tcase_add_test(tests, an_l0_run_beyond_the_others_is_merged_for_seeks_too);
    Suite *suite = suite_create("tree");
    suite_add_tcase(suite, tests);
    return suite;
}
