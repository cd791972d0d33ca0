/* What open remembers and refuses, and what close and destroy leave. */
#include "behaviour/fixtures.h"

#include <string.h>
#include <unistd.h>

START_TEST(a_database_remembers_its_shape_and_filters_but_not_its_handles_options) {
    static const char *const expected[][2] = {
        {"memtable_size", "32KiB"}, {"table_size", "8KiB"},           {"size_ratio", "4"},
        {"compaction", "tiered"},   {"compression", "none"},          {"filter", "ribbon"},
        {"filter_bits", "7.5"},     {"filter_allocation", "uniform"}, {"filter_memory", "1MiB"},
        {"filter_prefix", "3"},     {"cache_size", "64MiB"}};
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, "memtable_size=32KiB table_size=8KiB size_ratio=4 "
                                        "compaction=tiered compression=none filter_bits=7.5 "
                                        "filter_allocation=uniform filter_memory=1MiB "
                                        "filter_prefix=3 cache_size=1MiB");
    put_range(db, 0, 2000, 8);
    REQUIRE_OK(winnow_flush(db));
    test_refilter(db, "filter=ribbon");
    REQUIRE_OK(winnow_settle(db));
    REQUIRE_OK(winnow_close(db));
    listing filters = list_files(dir.text, ".filter");
    ck_assert_uint_gt(filters.files, 0);

    db = test_open(dir.text, "");
    REQUIRE_OK(winnow_settle(db));
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        require_option(db, expected[i][0], expected[i][1]);
    ck_assert_uint_eq(test_count(db, "refilters"), 0);
    REQUIRE_OK(winnow_close(db));
    ck_assert_uint_eq(list_files(dir.text, ".filter").digest, filters.digest);

    /* Setting an option to its default is not the same as leaving it out. */
    REQUIRE_OK(winnow_close(test_open(dir.text, "size_ratio=10")));
    db = test_open(dir.text, "read_only=true");
    require_option(db, "size_ratio", "10");
    require_option(db, "compaction", "tiered");
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static winnow_status open_ordered(const char *dir, const char *settings,
                                  const winnow_comparator *order, winnow_db **db) {
    winnow_options *options = test_options(settings);
    REQUIRE_OK(winnow_options_set_comparator(options, order));
    winnow_status status = winnow_open(dir, options, db);
    winnow_options_free(options);
    return status;
}

static test_path make_reversed_database(void) {
    test_path dir = test_scratch();
    winnow_db *db = NULL;
    REQUIRE_OK(open_ordered(dir.text, "table_size=4KiB", &test_reversed, &db));
    put_range(db, 0, 500, 60);
    REQUIRE_OK(winnow_flush(db));
    put_range(db, 500, 600, 60);
    winnow_slice bounds[] = {KEY(99), KEY(0)};
    REQUIRE_OK(winnow_delete_range(db, &bounds[0], &bounds[1], 0));
    REQUIRE_OK(winnow_close(db));
    return dir;
}

START_TEST(another_comparator_is_refused_by_name) {
    test_path dir = make_reversed_database();
    listing before = list_files(dir.text, "");
    winnow_db *db = NULL;
    REQUIRE_STATUS(open_ordered(dir.text, "", NULL, &db), WINNOW_INVALID);
    require_error_mentions("reversed");
    REQUIRE_STATUS(open_ordered(dir.text, "read_only=true", &test_folded, &db), WINNOW_INVALID);
    require_error_mentions("folded");
    REQUIRE_STATUS(open_ordered(dir.text, "ignore_comparator=true", NULL, &db), WINNOW_INVALID);
    ck_assert_uint_eq(list_files(dir.text, "").digest, before.digest);

    test_path plain = test_scratch();
    REQUIRE_OK(winnow_close(test_open(plain.text, "")));
    REQUIRE_STATUS(open_ordered(plain.text, "", &test_reversed, &db), WINNOW_INVALID);
}
END_TEST

START_TEST(statistics_backup_and_checksums_need_no_comparator) {
    test_path dir = make_reversed_database();
    test_path copy = test_scratch();
    winnow_db *db = test_open(dir.text, "read_only=true ignore_comparator=true");
    require_option(db, "comparator", "reversed");
    ck_assert_uint_ge(test_count(db, "keys"), 500);
    winnow_cursor *cursor = NULL;
    REQUIRE_STATUS(winnow_get(db, NULL, KEY(200), NULL), WINNOW_INVALID);
    REQUIRE_STATUS(winnow_cursor_open(db, NULL, &cursor), WINNOW_INVALID);
    REQUIRE_OK(winnow_checkpoint(db, copy.text));
    REQUIRE_OK(winnow_close(db));

    winnow_report *report = NULL;
    REQUIRE_OK(winnow_verify(copy.text, NULL, &report));
    ck_assert_uint_eq(test_value(report, 0, "order_checked")->integer, 0);
    winnow_report_free(report);
    REQUIRE_OK(open_ordered(copy.text, "", &test_reversed, &db));
    ck_assert_uint_eq(count_entries(db, NULL), 501);
    require_value(db, NULL, KEY(599), VALUE(599, 60));
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(a_directory_that_holds_something_else_is_left_alone) {
    test_path dir = test_scratch();
    if (_i == 0) {
        write_file(dir.text, "notes.txt", "mine");
    } else {
        write_file(dir.text, "CURRENT", "MANIFEST-000002\n");
        write_file(dir.text, "MANIFEST-000002", "edits");
        write_file(dir.text, "LOCK", "");
        write_file(dir.text, "000003.log", "writes");
    }
    listing before = list_files(dir.text, "");
    winnow_db *db = NULL;
    REQUIRE_STATUS(test_try_open(dir.text, "", &db), WINNOW_INVALID);
    require_error_mentions(_i == 0 ? dir.text : "LevelDB");
    /* Whether destroy refuses or finds nothing to do, it takes nothing. */
    (void)winnow_destroy(dir.text, NULL);
    ck_assert_uint_eq(list_files(dir.text, "").digest, before.digest);
}
END_TEST

START_TEST(destroy_removes_only_a_closed_databases_own_files) {
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, "memtable_size=4KiB");
    put_range(db, 0, 300, 60);
    REQUIRE_STATUS(winnow_destroy(dir.text, NULL), WINNOW_LOCKED);
    require_range(db, NULL, 0, 300, 60);
    REQUIRE_OK(winnow_close(db));
    REQUIRE_STATUS(test_try_open(dir.text, "error_if_exists=true", &db), WINNOW_INVALID);

    if (_i) {
        write_file(dir.text, "notes.txt", "mine");
        write_file(dir.text, "server.log", "mine");
    }
    REQUIRE_OK(winnow_destroy(dir.text, NULL));
    if (_i)
        ck_assert_uint_eq(list_files(dir.text, "").files, 2);
    else
        ck_assert_int_ne(access(dir.text, F_OK), 0);
}
END_TEST

START_TEST(close_is_refused_while_a_cursor_or_snapshot_is_open) {
    winnow_db *db = test_open(test_scratch().text, "");
    winnow_snapshot *snapshot = NULL;
    winnow_cursor *cursor = NULL;
    REQUIRE_OK(winnow_snapshot_open(db, &snapshot));
    REQUIRE_STATUS(winnow_close(db), WINNOW_INVALID);
    put_range(db, 0, 10, 8);
    REQUIRE_OK(winnow_cursor_open(db, NULL, &cursor));
    winnow_snapshot_close(snapshot);
    REQUIRE_STATUS(winnow_close(db), WINNOW_INVALID);
    REQUIRE_OK(winnow_flush(db));
    REQUIRE_OK(winnow_cursor_last(cursor));
    winnow_cursor_close(cursor);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(a_snapshot_of_another_database_is_refused) {
    winnow_db *db = test_open(test_scratch().text, INLINE);
    winnow_db *other = test_open(test_scratch().text, INLINE);
    winnow_snapshot *snapshot = NULL;
    REQUIRE_OK(winnow_snapshot_open(other, &snapshot));
    REQUIRE_STATUS(winnow_get(db, WINNOW_READ(.snapshot = snapshot), KEY(1), NULL), WINNOW_INVALID);
    winnow_snapshot_close(snapshot);
    REQUIRE_OK(winnow_close(other));
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static void count_event(void *counts, winnow_event event, const char *message) {
    REQUIRE(event <= WINNOW_EVENT_ERROR && *message && !strchr(message, '\n'), "a bad event");
    ((uint64_t *)counts)[event]++;
}

START_TEST(the_logger_hears_of_flushes_compactions_and_refilters) {
    uint64_t counts[WINNOW_EVENT_ERROR + 1] = {0};
    winnow_options *options = test_options(INLINE "memtable_size=16KiB");
    REQUIRE_OK(winnow_options_set_logger(options, count_event, counts));
    winnow_db *db = NULL;
    REQUIRE_OK(winnow_open(test_scratch().text, options, &db));
    winnow_options_free(options);
    put_scattered(db, 0, 3000, 3000, 60);
    test_refilter(db, "filter=cuckoo");
    ck_assert_uint_gt(test_count(db, "compactions"), 0);
    ck_assert_uint_eq(counts[WINNOW_EVENT_FLUSH], test_count(db, "flushes"));
    ck_assert_uint_ge(counts[WINNOW_EVENT_COMPACTION], test_count(db, "compactions"));
    ck_assert_uint_gt(counts[WINNOW_EVENT_REFILTER], 0);
    ck_assert_uint_eq(counts[WINNOW_EVENT_ERROR], 0);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *opening_tests(void) {
    TCase *tests = tcase_create("opening");
    tcase_add_test(tests, a_database_remembers_its_shape_and_filters_but_not_its_handles_options);
    tcase_add_test(tests, another_comparator_is_refused_by_name);
    tcase_add_test(tests, statistics_backup_and_checksums_need_no_comparator);
    tcase_add_loop_test(tests, a_directory_that_holds_something_else_is_left_alone, 0, 2);
    tcase_add_loop_test(tests, destroy_removes_only_a_closed_databases_own_files, 0, 2);
    tcase_add_test(tests, close_is_refused_while_a_cursor_or_snapshot_is_open);
    tcase_add_test(tests, a_snapshot_of_another_database_is_refused);
    tcase_add_test(tests, the_logger_hears_of_flushes_compactions_and_refilters);
    return tests;
}
