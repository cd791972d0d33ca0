/* A reader beside the writer: it sees one moment, keeps it, and changes nothing. */
#include "behaviour/fixtures.h"
#include "behaviour/watched_fs.h"

#include <errno.h>
#include <unistd.h>

enum {
    ENTRIES = 9200 /* nine to a table */
};

static void read_through_a_compaction(const char *dir, int line) {
    limit_descriptors(64);
    hear(line);
    winnow_db *db = test_open(dir, "read_only=true cache_size=0");
    say(line, test_count(db, "tables"));
    hear(line);
    require_range(db, NULL, 0, ENTRIES + 3, MAX_VALUE_SIZE);
    REQUIRE_OK(winnow_close(db));
}

START_TEST(another_process_keeps_its_view_of_1000_tables_with_64_descriptors) {
    test_path dir = test_scratch();
    child reader = child_start(read_through_a_compaction, dir.text);
    limit_descriptors(64);
    winnow_db *db = test_open(dir.text, "table_size=4KiB");
    put_range(db, 0, ENTRIES, MAX_VALUE_SIZE);
    REQUIRE_OK(winnow_flush(db));
    put_range(db, ENTRIES, ENTRIES + 3, MAX_VALUE_SIZE);
    say(reader.line, 0);
    ck_assert_uint_ge(hear(reader.line), 1000);

    put_range(db, 0, ENTRIES, 8);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    delete_numbers(db, ENTRIES, ENTRIES + 3);
    require_range(db, NULL, 0, ENTRIES, 8);
    REQUIRE_OK(winnow_close(db));
    db = test_open(dir.text, "");
    say(reader.line, 0);
    child_finish(&reader);

    /* The tables that only the reader needed go with the writer's next change. */
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_lt(test_count(db, "tables"), 100);
    ck_assert_uint_eq(list_files(dir.text, ".table").files, test_count(db, "tables"));
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* Leaves tables, and a log that was never closed. */
static void write_and_vanish(const char *dir, int line) {
    (void)line;
    winnow_db *db = test_open(dir, INLINE "memtable_size=16KiB");
    put_range(db, 0, 1000, 50);
}

static int refuse_changes(void *attempts, watched_call call) {
    (void)call;
    ++*(int *)attempts;
    return EROFS;
}

static void require_writes_refused(winnow_db *db) {
    winnow_batch *batch = winnow_batch_new();
    REQUIRE_OK(winnow_batch_delete(batch, KEY(1)));
    REQUIRE_STATUS(winnow_write(db, batch, 0), WINNOW_INVALID);
    REQUIRE_STATUS(winnow_put(db, KEY(1), KEY(1), 0), WINNOW_INVALID);
    require_error_mentions("read");
    REQUIRE_STATUS(winnow_delete(db, KEY(1), 0), WINNOW_INVALID);
    REQUIRE_STATUS(winnow_delete_range(db, NULL, NULL, 0), WINNOW_INVALID);
    REQUIRE_STATUS(winnow_flush(db), WINNOW_INVALID);
    REQUIRE_STATUS(winnow_compact(db, NULL, NULL), WINNOW_INVALID);
    winnow_batch_free(batch);
}

START_TEST(a_reader_changes_no_file_and_works_on_a_read_only_file_system) {
    test_path dir = test_scratch();
    child writer = child_start(write_and_vanish, dir.text);
    child_finish(&writer);
    write_file(dir.text, "999999.table", "left by a crash");
    listing before = list_files(dir.text, "");

    watched_fs fs;
    int attempts = 0;
    winnow_db *db =
        open_watched(&fs, dir.text, "read_only=true filter_bits=5", refuse_changes, &attempts);
    require_writes_refused(db);
    require_range(db, NULL, 0, 1000, 50);
    uint64_t bytes = test_count(db, "filter_bytes");
    test_refilter(db, "filter=ribbon filter_bits=20");
    ck_assert_uint_gt(test_count(db, "filter_bytes"), bytes);
    REQUIRE_OK(winnow_settle(db));
    require_range(db, NULL, 0, 1000, 50);
    REQUIRE_OK(winnow_close(db));
    ck_assert_int_eq(attempts, 0);
    ck_assert_uint_eq(list_files(dir.text, "").digest, before.digest);
}
END_TEST

START_TEST(a_reader_creates_no_database) {
    test_path dir = test_scratch();
    winnow_db *db = NULL;
    REQUIRE_STATUS(test_try_open(dir.text, _i ? "create=false" : "read_only=true", &db), WINNOW_IO);
    require_error_mentions(dir.text);
    ck_assert_int_ne(access(dir.text, F_OK), 0);
}
END_TEST

static void read_forever(const char *dir, int line) {
    hear(line);
    say(line, count_entries(test_open(dir, "read_only=true"), NULL));
    hear(line);
}

START_TEST(a_killed_reader_holds_nothing_back) {
    test_path dir = test_scratch();
    child reader = child_start(read_forever, dir.text);
    winnow_db *db = test_open(dir.text, INLINE);
    for (uint64_t round = 0; round < 3; round++) {
        put_range(db, 0, 100, 8);
        REQUIRE_OK(winnow_compact(db, NULL, NULL));
        ck_assert_uint_eq(list_files(dir.text, ".table").files > 1, round == 1);
        if (round == 0) {
            say(reader.line, 0);
            ck_assert_uint_eq(hear(reader.line), 100);
        } else if (round == 1) {
            child_kill(&reader);
        }
    }
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *read_only_tests(void) {
    TCase *tests = tcase_create("read_only");
    tcase_add_test(tests, another_process_keeps_its_view_of_1000_tables_with_64_descriptors);
    tcase_add_test(tests, a_reader_changes_no_file_and_works_on_a_read_only_file_system);
    tcase_add_loop_test(tests, a_reader_creates_no_database, 0, 2);
    tcase_add_test(tests, a_killed_reader_holds_nothing_back);
    return tests;
}
