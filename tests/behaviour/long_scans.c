/* A long scan has its blocks prefetched on another thread, which changes nothing but its speed. */
#include "behaviour/fixtures.h"
#include "options/options.h"
#include "os/thread.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    KEYS = 24000,
    VALUE_SIZE = 900,
    LONG_ENOUGH = 10000 /* entries: prefetching begins after about 8,500 */
};

static pthread_t scanner;
static atomic_uint background_reads;
static _Atomic uint64_t bytes_read, damaged_offset;
static atomic_bool fail_in_background, block_in_background;

static int watch_read(wn_fs *fs, wn_handle file, uint64_t offset, void *data, size_t size,
                      size_t *done) {
    if (!pthread_equal(pthread_self(), scanner)) {
        background_reads++;
        for (int tries = 0; block_in_background && tries < 2000; tries++)
            usleep(1000);
        if (fail_in_background)
            return EIO;
    }
    int error = wn_posix_fs()->read(fs, file, offset, data, size, done);
    bytes_read += size;
    if (!error && damaged_offset > 0 && damaged_offset - offset < *done)
        ((uint8_t *)data)[damaged_offset - offset] ^= 1;
    return error;
}

/* Half of it compresses away. */
static winnow_slice value_of(value_room *room, uint64_t key) {
    (void)value_in(room, key, VALUE_SIZE / 2);
    return (winnow_slice){room->bytes, VALUE_SIZE};
}

/* Two runs, with the even keys and the odd. */
static test_path make_runs(const char *settings) {
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, settings);
    for (uint64_t run = 0; run < 2; run++) {
        for (uint64_t key = run; key < KEYS; key += 2)
            REQUIRE_OK(winnow_put(db, KEY(key), value_of(&(value_room){{0}}, key), 0));
        REQUIRE_OK(winnow_flush(db));
    }
    REQUIRE_OK(winnow_close(db));
    return dir;
}

/* It opens read-only, so that any read on another thread is a prefetch. */
static winnow_db *open_to_scan(test_path dir, uint64_t threads, winnow_cursor **cursor) {
    static wn_fs fs;
    fs = *wn_posix_fs();
    fs.read = watch_read;
    scanner = pthread_self();
    background_reads = 0;
    damaged_offset = 0;
    fail_in_background = block_in_background = false;
    winnow_options *options = test_options("read_only=true");
    options->config.fs = &fs;
    options->config.background_threads = threads;
    winnow_db *db;
    REQUIRE_OK(winnow_open(dir.text, options, &db));
    winnow_options_free(options);
    REQUIRE_OK(winnow_cursor_open(db, NULL, cursor));
    bytes_read = 0;
    return db;
}

static void require_on(const winnow_cursor *cursor, uint64_t key) {
    REQUIRE(test_same_bytes(winnow_cursor_key(cursor), KEY(key)) &&
                test_same_bytes(winnow_cursor_value(cursor), value_of(&(value_room){{0}}, key)),
            "not on entry %lu", (unsigned long)key);
}

/* Steps from one key to another, in either direction. */
static void walk(winnow_cursor *cursor, uint64_t from, uint64_t to) {
    require_on(cursor, from);
    while (from != to) {
        REQUIRE_OK(from < to ? winnow_cursor_next(cursor) : winnow_cursor_prev(cursor));
        require_on(cursor, from < to ? ++from : --from);
    }
}

/* A scan that has come far enough always has a batch ordered, or else has used one. */
static void await_prefetch(void) {
    for (int tries = 0; background_reads == 0 && wn_core_count() > 1; tries++) {
        REQUIRE(tries < 20000, "nothing was prefetched");
        usleep(1000);
    }
}

static void finish(winnow_db *db, winnow_cursor *cursor) {
    winnow_cursor_close(cursor);
    REQUIRE_OK(winnow_close(db));
}

/* What the background reads in vain, the scan reads once more. */
static void require_few_bytes_read(winnow_db *db) {
    ck_assert_uint_le(bytes_read, 2 * test_count(db, "table_bytes"));
}

static const char *const layouts[] = {"", "table_size=3MiB"};

START_TEST(a_prefetched_scan_gives_every_entry_in_either_direction) {
    test_path dir = make_runs(layouts[_i]);
    uint64_t threads = count_host_threads();
    winnow_cursor *cursor;
    winnow_db *db = open_to_scan(dir, 2, &cursor);
    REQUIRE_OK(winnow_cursor_first(cursor));
    walk(cursor, 0, LONG_ENOUGH);
    await_prefetch();
    walk(cursor, LONG_ENOUGH, KEYS - 1);
    REQUIRE_STATUS(winnow_cursor_next(cursor), WINNOW_NOT_FOUND);
    require_few_bytes_read(db);

    REQUIRE_OK(winnow_cursor_last(cursor));
    walk(cursor, KEYS - 1, 3000);
    walk(cursor, 3000, 16000);
    walk(cursor, 16000, 2000);
    winnow_cursor_close(cursor);
    require_threads_at_most(threads);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(a_backward_scan_is_prefetched_too) {
    winnow_cursor *cursor;
    winnow_db *db = open_to_scan(make_runs(""), 2, &cursor);
    REQUIRE_OK(winnow_cursor_last(cursor));
    walk(cursor, KEYS - 1, KEYS - LONG_ENOUGH);
    await_prefetch();
    walk(cursor, KEYS - LONG_ENOUGH, 0);
    REQUIRE_STATUS(winnow_cursor_prev(cursor), WINNOW_NOT_FOUND);
    require_few_bytes_read(db);
    finish(db, cursor);
}
END_TEST

START_TEST(a_scan_starts_no_thread_unless_two_are_allowed_and_blocks_are_compressed) {
    test_path dir = make_runs(_i < 2 ? "" : "compression=none");
    uint64_t threads = count_host_threads();
    winnow_cursor *cursor;
    winnow_db *db = open_to_scan(dir, (uint64_t)_i, &cursor);
    REQUIRE_OK(winnow_cursor_first(cursor));
    walk(cursor, 0, KEYS - 1);
    require_threads_at_most(threads);
    ck_assert_uint_eq(background_reads, 0);
    finish(db, cursor);
}
END_TEST

START_TEST(a_scan_reads_for_itself_what_the_background_could_not) {
    winnow_cursor *cursor;
    winnow_db *db = open_to_scan(make_runs(""), 2, &cursor);
    fail_in_background = true;
    REQUIRE_OK(winnow_cursor_first(cursor));
    walk(cursor, 0, LONG_ENOUGH);
    await_prefetch();
    walk(cursor, LONG_ENOUGH, KEYS - 1);
    finish(db, cursor);
}
END_TEST

static uint64_t entries_before_damage(test_path dir, uint64_t threads) {
    winnow_cursor *cursor;
    winnow_db *db = open_to_scan(dir, threads, &cursor);
    damaged_offset = 3 << 20;
    uint64_t key = 0;
    winnow_status status = winnow_cursor_first(cursor);
    for (; status == WINNOW_OK; status = winnow_cursor_next(cursor)) {
        require_on(cursor, key++);
        if (key == LONG_ENOUGH && threads > 1)
            await_prefetch();
    }
    REQUIRE_STATUS(status, WINNOW_CORRUPT);
    require_error_mentions("bad block at offset");
    finish(db, cursor);
    return key;
}

START_TEST(damage_is_reported_when_the_scan_gets_there_and_no_sooner) {
    test_path dir = make_runs("");
    uint64_t entries = entries_before_damage(dir, 0);
    ck_assert_uint_gt(entries, LONG_ENOUGH);
    ck_assert_uint_eq(entries_before_damage(dir, 2), entries);
}
END_TEST

/* Each stretch that is left is short, though together they are long. */
START_TEST(a_scan_that_keeps_leaping_prefetches_nothing) {
    test_path dir = make_runs("");
    winnow_db *db = test_open(dir.text, "compaction=none");
    for (uint64_t key = 0; key < KEYS; key += 3000)
        delete_numbers(db, key + 2000, key + 3000);
    REQUIRE_OK(winnow_close(db));
    uint64_t threads = count_host_threads();
    winnow_cursor *cursor;
    db = open_to_scan(dir, 2, &cursor);
    uint64_t entries = 0;
    for (winnow_status s = winnow_cursor_first(cursor); !s; s = winnow_cursor_next(cursor))
        entries++;
    ck_assert_uint_eq(entries, KEYS / 3 * 2);
    require_threads_at_most(threads);
    finish(db, cursor);
}
END_TEST

START_TEST(prefetching_ends_when_a_scan_turns_to_seeks) {
    winnow_cursor *cursor;
    winnow_db *db = open_to_scan(make_runs(""), 2, &cursor);
    REQUIRE_OK(winnow_cursor_first(cursor));
    walk(cursor, 0, LONG_ENOUGH);
    await_prefetch();
    for (uint64_t key = LONG_ENOUGH + 1000; key < KEYS; key += 1000) {
        if (key == LONG_ENOUGH + 5000) /* past all that was ordered */
            background_reads = 0;
        REQUIRE_OK(winnow_cursor_seek(cursor, KEY(key)));
        walk(cursor, key, key + 60);
        usleep(2000);
    }
    ck_assert_uint_eq(background_reads, 0);
    finish(db, cursor);
}
END_TEST

/* A batch has room for few of them, however many one read brings. */
START_TEST(values_that_compress_well_are_not_read_over_and_over) {
    static uint8_t value[32 << 10];
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, "");
    for (uint64_t key = 0; key < 2000; key++) {
        memcpy(value, VALUE(key, MAX_VALUE_SIZE).data, MAX_VALUE_SIZE);
        REQUIRE_OK(winnow_put(db, KEY(key), (winnow_slice){value, sizeof value}, 0));
    }
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    REQUIRE_OK(winnow_close(db));
    winnow_cursor *cursor;
    db = open_to_scan(dir, 2, &cursor);
    REQUIRE_OK(winnow_cursor_first(cursor));
    for (uint64_t key = 1; key < 2000; key++) {
        REQUIRE_OK(winnow_cursor_next(cursor));
        if (key % 20 == 0)
            usleep(500);
    }
    await_prefetch();
    require_few_bytes_read(db);
    finish(db, cursor);
}
END_TEST

static winnow_cursor *inherited;

static void close_inherited_cursor(const char *dir, int line) {
    (void)dir;
    (void)line;
    winnow_cursor_close(inherited);
}

START_TEST(a_forked_child_does_not_wait_for_its_parents_prefetch) {
    test_path dir = make_runs("");
    uint64_t threads = count_host_threads();
    winnow_db *db = open_to_scan(dir, 2, &inherited);
    block_in_background = true;
    REQUIRE_OK(winnow_cursor_first(inherited));
    /* It stops at the first sign of the pool, before it would wait for the batch. */
    for (uint64_t key = 0; key < LONG_ENOUGH && count_threads() <= threads; key += 10)
        walk(inherited, key, key + 10);
    await_prefetch();
    child other = child_start(close_inherited_cursor, "");
    child_finish(&other);
    block_in_background = false;
    finish(db, inherited);
}
END_TEST

TCase *long_scan_tests(void) {
    TCase *tests = tcase_create("long scans");
    tcase_add_loop_test(tests, a_prefetched_scan_gives_every_entry_in_either_direction, 0,
                        sizeof layouts / sizeof *layouts);
    tcase_add_test(tests, a_backward_scan_is_prefetched_too);
    tcase_add_loop_test(
        tests, a_scan_starts_no_thread_unless_two_are_allowed_and_blocks_are_compressed, 0, 3);
    tcase_add_test(tests, a_scan_reads_for_itself_what_the_background_could_not);
    tcase_add_test(tests, damage_is_reported_when_the_scan_gets_there_and_no_sooner);
    tcase_add_test(tests, a_scan_that_keeps_leaping_prefetches_nothing);
    tcase_add_test(tests, prefetching_ends_when_a_scan_turns_to_seeks);
    tcase_add_test(tests, values_that_compress_well_are_not_read_over_and_over);
    tcase_add_test(tests, a_forked_child_does_not_wait_for_its_parents_prefetch);
    return tests;
}
