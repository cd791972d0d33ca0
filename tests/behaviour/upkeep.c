/* Background work neither leaves dead files behind nor does far more than it needs to. */
#include "behaviour/fixtures.h"

#include <pthread.h>
#include <string.h>

#define SMALL INLINE "memtable_size=64KiB table_size=32KiB "

static winnow_db *open_one_run(const char *dir, const char *settings, uint64_t keys) {
    winnow_db *db = test_open(dir, settings);
    put_range(db, 0, keys, 100);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    REQUIRE_OK(winnow_settle(db));
    return db;
}

START_TEST(an_old_reader_keeps_only_its_own_files_while_writers_come_and_go) {
    test_path dir = test_scratch();
    REQUIRE_OK(winnow_close(open_one_run(dir.text, SMALL, 2000)));
    uint64_t files = list_files(dir.text, "").files;
    winnow_db *reader = test_open(dir.text, "read_only=true max_open_files=16 cache_size=0");
    for (int life = 0; life < 10; life++)
        REQUIRE_OK(winnow_close(open_one_run(dir.text, SMALL, 2000)));
    ck_assert_uint_le(list_files(dir.text, "").files, 2 * files);
    require_range(reader, NULL, 0, 2000, 100);
    REQUIRE_OK(winnow_close(reader));
}
END_TEST

/* The snapshot stands for a drop that has not got round to the first delete's tables yet. */
START_TEST(a_delete_frees_tables_on_either_side_of_an_earlier_one) {
    winnow_db *db = open_one_run(test_scratch().text, SMALL, 4000);
    winnow_snapshot *snapshot = NULL;
    REQUIRE_OK(winnow_snapshot_open(db, &snapshot));
    delete_numbers(db, _i ? 2000 : 0, _i ? 4000 : 2000);
    delete_numbers(db, 0, 4000);
    winnow_snapshot_close(snapshot);
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_eq(test_count(db, "tables"), 0);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(deletes_that_cover_a_table_only_together_free_it) {
    winnow_db *db = open_one_run(test_scratch().text, SMALL, 4000);
    uint64_t tables = test_count(db, "tables");
    uint64_t flushes = test_count(db, "flushes");
    for (uint64_t from = 0; from < 4000; from += 50)
        delete_numbers(db, from, from + 50);
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_le(test_count(db, "tables"), 1);
    ck_assert_uint_le(test_count(db, "flushes") - flushes, tables);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* About 200 of these deletes fill the room that they may take, so 1,000 call for five passes over
 * the tree at most. There are 100 flushes. */
START_TEST(scattered_range_deletes_do_not_rewrite_the_tree_at_every_flush) {
    winnow_db *db = open_one_run(test_scratch().text, SMALL, 5000);
    uint64_t bytes = test_count(db, "table_bytes");
    uint64_t read = test_count(db, "compaction_bytes_read");
    uint64_t state = 1;
    for (int deletes = 1; deletes <= 1000; deletes++) {
        uint64_t key = test_random(&state) % 5000;
        delete_numbers(db, key, key + 1);
        if (deletes % 10 == 0)
            REQUIRE_OK(winnow_flush(db));
    }
    ck_assert_uint_le(test_count(db, "range_deletes"), 250);
    ck_assert_uint_le((test_count(db, "compaction_bytes_read") - read) / bytes, 5);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* Under a cap, every share shrinks a little at every flush. Here the tree grows by a twentieth. */
START_TEST(a_little_growth_under_a_cap_rebuilds_few_filters) {
    static const char *const settings[] = {SMALL "filter_memory=16KiB",
                                           SMALL "filter_memory=16KiB filter_allocation=uniform"};
    winnow_db *db = open_one_run(test_scratch().text, settings[_i], 20000);
    uint64_t read = test_count(db, "refilter_bytes_read");
    for (uint64_t first = 20000; first < 21000; first += 50) {
        put_range(db, first, first + 50, 100);
        REQUIRE_OK(winnow_flush(db));
        REQUIRE_OK(winnow_settle(db));
        ck_assert_uint_le(test_count(db, "filter_bytes"), 16 << 10);
    }
    ck_assert_uint_le(
        (test_count(db, "refilter_bytes_read") - read) / test_count(db, "table_bytes"), 3);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static void *flush_database(void *db) {
    REQUIRE_OK(winnow_flush(db));
    return NULL;
}

static int compare_keys(void *context, winnow_slice a, winnow_slice b) {
    (void)context;
    return memcmp(a.data, b.data, KEY_SIZE);
}

/* Has another thread flush the database that `context` points to, once. */
static uint64_t hash_after_flush(void *context, winnow_slice key) {
    winnow_db *db = *(winnow_db **)context;
    if (db) {
        *(winnow_db **)context = NULL;
        pthread_t thread;
        ck_assert_int_eq(pthread_create(&thread, NULL, flush_database, db), 0);
        ck_assert_int_eq(pthread_join(thread, NULL), 0);
    }
    uint64_t last_digits;
    memcpy(&last_digits, (const char *)key.data + KEY_SIZE - sizeof last_digits,
           sizeof last_digits);
    return last_digits;
}

START_TEST(a_flush_that_takes_a_rebuilds_room_leaves_no_table_unfiltered) {
    winnow_db *db = NULL;
    winnow_db *to_flush = NULL;
    winnow_comparator order = {sizeof order, "flushing",       &to_flush,
                               compare_keys, hash_after_flush, 0};
    winnow_options *options = test_options(INLINE "filter_bits=2 filter_memory=8KiB");
    REQUIRE_OK(winnow_options_set_comparator(options, &order));
    REQUIRE_OK(winnow_open(test_scratch().text, options, &db));
    winnow_options_free(options);
    put_range(db, 0, 5000, 10);
    REQUIRE_OK(winnow_flush(db));
    put_range(db, 5000, 5200, 10);

    to_flush = db;
    test_refilter(db, "filter_bits=20");
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_eq(test_count(db, "tables"), 2);
    ck_assert_uint_le(test_count(db, "filter_bytes"), 8 << 10);
    ck_assert_double_lt(test_real(db, "predicted_wasted_reads"), 0.01);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *upkeep_tests(void) {
    TCase *tests = tcase_create("upkeep");
    tcase_add_test(tests, an_old_reader_keeps_only_its_own_files_while_writers_come_and_go);
    tcase_add_loop_test(tests, a_delete_frees_tables_on_either_side_of_an_earlier_one, 0, 2);
    tcase_add_test(tests, deletes_that_cover_a_table_only_together_free_it);
    tcase_add_test(tests, scattered_range_deletes_do_not_rewrite_the_tree_at_every_flush);
    tcase_add_loop_test(tests, a_little_growth_under_a_cap_rebuilds_few_filters, 0, 2);
    tcase_add_test(tests, a_flush_that_takes_a_rebuilds_room_leaves_no_table_unfiltered);
    return tests;
}
