/* What a reader sees of a running writer. These tests call the writer's tick themselves; the
 * command's tests wait for the real one. */
#include "behaviour/fixtures.h"
#include "behaviour/watched_fs.h"
#include "db/db.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define STATS_FILE "winnow-stats"

enum {
    KEYS = 500
};

static test_path path_in(const char *dir, const char *name) {
    test_path path;
    ck_assert_int_lt(snprintf(path.text, sizeof path.text, "%s/%s", dir, name), sizeof path.text);
    return path;
}

static void look_up_absent_keys(winnow_db *db) {
    for (uint64_t n = 1; n < 2 * KEYS - 1; n += 2)
        require_absent(db, NULL, KEY(n));
}

static winnow_db *fill(winnow_db *db) {
    for (uint64_t half = 0; half < 2; half++) {
        put_scattered(db, half * KEYS / 2, (half + 1) * KEYS / 2, KEYS, 50);
        REQUIRE_OK(winnow_flush(db));
    }
    look_up_absent_keys(db);
    return db;
}

/* A new reader's statistics, with the row of the writer, which is 0 if there is none. */
static winnow_report *observe(const char *dir, size_t *writer) {
    winnow_db *reader = test_open(dir, "read_only=true");
    winnow_report *report = NULL;
    REQUIRE_OK(winnow_stats(reader, &report));
    REQUIRE_OK(winnow_close(reader));
    *writer = winnow_report_rows(report) - 1;
    while (*writer > 0 && strcmp(winnow_report_kind(report, *writer), "writer") != 0)
        --*writer;
    return report;
}

typedef enum {
    NO_WRITER,
    SILENT_WRITER,
    LIVE_WRITER
} sight;

static void require_sight(const char *dir, sight expected, uint64_t lookups) {
    size_t writer;
    winnow_report *report = observe(dir, &writer);
    bool published = winnow_report_find(report, writer, "published_at") != NULL;
    ck_assert_int_eq(writer == 0 ? NO_WRITER : published ? LIVE_WRITER : SILENT_WRITER, expected);
    ck_assert_uint_eq(test_value(report, 0, "lookups")->integer, lookups);
    winnow_report_free(report);
}

START_TEST(a_reader_sees_the_writers_probes_memory_and_work) {
    test_path dir = test_scratch();
    winnow_db *db = fill(test_open(dir.text, INLINE));
    require_value(db, NULL, KEY(2), VALUE(2, 50));
    put_range(db, 2 * KEYS, 2 * KEYS + 3, 8);
    require_sight(dir.text, SILENT_WRITER, 0);
    wn_publish_stats(db);

    size_t writer;
    winnow_report *seen = observe(dir.text, &writer);
    ck_assert_uint_eq(test_value(seen, writer, "pid")->integer, getpid());
    ck_assert_uint_eq(test_value(seen, 0, "unflushed_writes")->integer, 3);
    static const char *const own[] = {"flushes", "cache_bytes", "memory_bytes",
                                      "log_bytes_written"};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++) {
        ck_assert_uint_gt(test_count(db, own[i]), 0);
        ck_assert_uint_eq(test_value(seen, writer, own[i])->integer, test_count(db, own[i]));
    }
    ck_assert_double_eq(test_value(seen, writer, "flush_seconds")->real,
                        test_real(db, "flush_seconds"));
    ck_assert_uint_gt(test_count(db, "probes"), KEYS);
    ck_assert_uint_eq(test_value(seen, 0, "probes")->integer, test_count(db, "probes"));
    ck_assert_uint_eq(sum_rows(seen, "level", "rejected"), test_count(db, "rejected"));
    winnow_report_free(seen);

    /* A manifest that is newer than the file wins, and brings tables that the file lacks. */
    look_up_absent_keys(db);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    require_sight(dir.text, LIVE_WRITER, test_count(db, "lookups"));
    REQUIRE_OK(winnow_close(db));
    ck_assert_uint_eq(list_files(dir.text, STATS_FILE).files, 0);
    require_sight(dir.text, NO_WRITER, 2 * KEYS - 1);
}
END_TEST

typedef struct {
    unsigned changes;
    int change_error, sync_error;
} disk_state;

static int watch_disk(void *context, watched_call call) {
    disk_state *disk = context;
    disk->changes++;
    return call == CALL_SYNC ? disk->sync_error : disk->change_error;
}

START_TEST(an_idle_writer_writes_nothing_and_a_failure_to_publish_harms_nothing) {
    test_path dir = test_scratch();
    watched_fs fs;
    disk_state disk = {0};
    winnow_db *db = fill(open_watched(&fs, dir.text, INLINE, watch_disk, &disk));
    wn_publish_stats(db);
    disk.changes = 0;
    REQUIRE_OK(winnow_settle(db));
    wn_publish_stats(db);
    ck_assert_uint_eq(disk.changes, 0);

    look_up_absent_keys(db);
    disk.change_error = EROFS;
    wn_publish_stats(db);
    require_sight(dir.text, SILENT_WRITER, 0);
    REQUIRE_OK(winnow_health(db));
    disk.change_error = 0;
    wn_publish_stats(db);
    require_sight(dir.text, LIVE_WRITER, 2 * KEYS - 2);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* On a full disk, only a file that is there and does not grow can still be written. */
START_TEST(a_background_error_is_published_in_place_and_remembered) {
    test_path dir = test_scratch();
    watched_fs fs;
    disk_state disk = {0};
    winnow_db *db = fill(open_watched(&fs, dir.text, INLINE, watch_disk, &disk));
    put_range(db, 0, 3, 8);
    wn_publish_stats(db);
    struct stat before;
    struct stat after;
    ck_assert_int_eq(stat(path_in(dir.text, STATS_FILE).text, &before), 0);
    for (int recovered = 0; recovered < 2; recovered++) {
        disk.sync_error = recovered ? 0 : EIO;
        REQUIRE_STATUS(winnow_flush(db), recovered ? WINNOW_OK : WINNOW_IO);
        wn_publish_stats(db);
        ck_assert_int_eq(stat(path_in(dir.text, STATS_FILE).text, &after), 0);
        ck_assert(recovered || (after.st_ino == before.st_ino && after.st_size == before.st_size));
        size_t writer;
        winnow_report *seen = observe(dir.text, &writer);
        ck_assert_uint_eq(test_value(seen, writer, "failed")->integer, !recovered);
        ck_assert_ptr_nonnull(strstr(text_value(seen, writer, "last_error"), "Input/output"));
        winnow_report_free(seen);
    }
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static void publish_and_wait(const char *dir, int line) {
    wn_publish_stats(fill(test_open(dir, INLINE)));
    say(line, 0);
    hear(line);
}

START_TEST(a_dead_writers_figures_are_not_taken_for_live_ones) {
    test_path dir = test_scratch();
    child writer = child_start(publish_and_wait, dir.text);
    hear(writer.line);
    require_sight(dir.text, LIVE_WRITER, KEYS - 1);
    char pid[32];
    snprintf(pid, sizeof pid, "(pid %d)", (int)writer.pid);
    winnow_db *db = NULL;
    REQUIRE_STATUS(test_try_open(dir.text, "", &db), WINNOW_LOCKED);
    require_error_mentions(pid);
    REQUIRE_STATUS(winnow_destroy(dir.text, NULL), WINNOW_LOCKED);
    require_error_mentions(pid);
    child_kill(&writer);

    require_sight(dir.text, NO_WRITER, 0);
    write_file(dir.text, STATS_FILE, "what a power cut left");
    winnow_report *report = NULL;
    REQUIRE_OK(winnow_verify(dir.text, NULL, &report));
    ck_assert_uint_eq(winnow_report_rows(report), 1);
    winnow_report_free(report);
    REQUIRE_OK(winnow_repair(dir.text, NULL, &report));
    ck_assert_uint_eq(test_value(report, 0, "files_set_aside")->integer, 0);
    winnow_report_free(report);
    if (_i) {
        db = test_open(dir.text, INLINE);
        ck_assert_uint_eq(list_files(dir.text, STATS_FILE).files, 0);
        REQUIRE_OK(winnow_close(db));
    }
    REQUIRE_OK(winnow_destroy(dir.text, NULL));
    ck_assert_int_ne(access(dir.text, F_OK), 0);
}
END_TEST

START_TEST(the_file_has_the_databases_mode_and_stays_out_of_its_copies) {
    test_path dir = test_scratch();
    REQUIRE_OK(winnow_close(test_open(dir.text, INLINE)));
    ck_assert_int_eq(chmod(path_in(dir.text, "MANIFEST").text, 0640), 0);
    winnow_db *db = fill(test_open(dir.text, INLINE));
    wn_publish_stats(db);
    struct stat file;
    ck_assert_int_eq(stat(path_in(dir.text, STATS_FILE).text, &file), 0);
    ck_assert_uint_eq(file.st_mode & 0777, 0640);

    test_path copy = test_scratch();
    REQUIRE_OK(winnow_checkpoint(db, copy.text));
    ck_assert_uint_eq(list_files(copy.text, STATS_FILE).files, 0);
    ck_assert_int_eq(link(path_in(dir.text, STATS_FILE).text, path_in(copy.text, STATS_FILE).text),
                     0);
    require_sight(copy.text, NO_WRITER, 0);
    look_up_absent_keys(db);
    wn_publish_stats(db);
    ck_assert_int_eq(stat(path_in(copy.text, STATS_FILE).text, &file), 0);
    ck_assert_uint_eq(file.st_nlink, 1);
    require_sight(dir.text, LIVE_WRITER, 2 * KEYS - 2);

    write_file(dir.text, STATS_FILE, "something that is not the writer's statistics");
    require_sight(dir.text, SILENT_WRITER, 0);
    ck_assert_int_eq(unlink(path_in(dir.text, STATS_FILE).text), 0);
    look_up_absent_keys(db);
    wn_publish_stats(db);
    require_sight(dir.text, LIVE_WRITER, 3 * KEYS - 3);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *live_stats_tests(void) {
    TCase *tests = tcase_create("live_stats");
    tcase_add_test(tests, a_reader_sees_the_writers_probes_memory_and_work);
    tcase_add_test(tests, an_idle_writer_writes_nothing_and_a_failure_to_publish_harms_nothing);
    tcase_add_test(tests, a_background_error_is_published_in_place_and_remembered);
    tcase_add_loop_test(tests, a_dead_writers_figures_are_not_taken_for_live_ones, 0, 2);
    tcase_add_test(tests, the_file_has_the_databases_mode_and_stays_out_of_its_copies);
    return tests;
}
