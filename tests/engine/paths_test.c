/* The commit path and the read path, over a bare version set. The test itself makes the tables and
 * decides what a flush does. */
#include "parts.h"
#include "read/read.h"
#include "sstable/writer.h"
#include "support/database.h"
#include "write/commit.h"

static winnow_options options;
static wn_config config;
static wn_dir dir;
static wn_descriptor_pool files;
static wn_table_env tables = {&dir, &config.order, &files, {0}, NULL, false};
static wn_wal wal;
static wn_version_set versions;
static wn_metrics metrics;
static wn_scheduler scheduler;
static wn_commit commit;
static wn_read_path reads = {
    .versions = &versions, .metrics = &metrics, .lock = WN_MUTEX(WN_DEAD_RANGES_LOCK)};
static unsigned flushes_asked_for;

static winnow_status refuse_flush(void *context) {
    (void)context;
    flushes_asked_for++;
    return wn_fail(WINNOW_CORRUPT, "no flush today");
}

static bool purge(void *context) {
    (void)context;
    return false;
}

static void set_up(void) {
    options = wn_options_or_defaults(NULL);
    options.config.memtable_size = 64 << 10;
    config = options.config;
    REQUIRE_OK(wn_dir_open(&dir, config.fs, test_scratch().text, true));
    wn_descriptor_pool_init(&files, dir.fs, dir.handle, WN_OPEN_READ, 8);
    wn_wal_init(&wal);
    wn_version_set_init(&versions, &config, &tables, NULL, &wal);
    REQUIRE_OK(wn_version_set_load(&versions, &options, &(wn_manifest){.next_file_number = 3},
                                   &(wn_replay){0}, &(bool){false}));
    wn_wal_file *made[2];
    REQUIRE_OK(wn_wal_file_create(&dir, 1, &made[0]));
    REQUIRE_OK(wn_wal_file_create(&dir, 2, &made[1]));
    wn_wal_reset(&wal, made[0], made[1], 0);
    wn_wal_file_release(made[0]);
    wn_wal_file_release(made[1]);
    wn_scheduler_init(&scheduler, (wn_jobs){.flush = refuse_flush, .purge = purge});
    wn_commit_init(&commit, &reads, &scheduler);
}

static winnow_status put(const char *key, const char *value, bool sync) {
    wn_write write = {.kind = WN_VALUE, .key = winnow_str(key), .value = winnow_str(value)};
    return wn_commit_write(&commit, NULL, &write, sync);
}

/* ---- The commit path ---- */

static uint64_t writes_in_wal(void) {
    wn_replay replay;
    const wn_wal_ref both[] = {{1, WN_WAL_START}, {2, WN_WAL_START}};
    REQUIRE_OK(wn_wal_replay(&dir, both, 2, 0, wn_batch_count, NULL, &replay));
    return replay.sequence;
}

START_TEST(a_batch_is_in_the_wal_when_readers_see_it) {
    winnow_batch *batch = winnow_batch_new();
    REQUIRE_OK(winnow_batch_put(batch, winnow_str("a"), winnow_str("1")));
    REQUIRE_OK(winnow_batch_delete(batch, winnow_str("b")));
    REQUIRE_OK(wn_commit_write(&commit, batch, NULL, false));
    winnow_batch_free(batch);
    ck_assert_uint_eq(versions.sequence, 2);
    ck_assert_uint_eq(writes_in_wal(), 2);
    ck_assert_uint_eq(wal.synced, 0);

    REQUIRE_OK(put("c", "3", true));
    REQUIRE_OK(wn_commit_sync(&commit));
    ck_assert_uint_eq(wal.synced, 3);
    ck_assert_uint_eq(wal.syncs, 1);
}
END_TEST

START_TEST(a_refused_write_takes_no_sequence_number) {
    wn_write backward = {
        .is_range = true, .key = winnow_str("b"), .value = winnow_str("a"), true, true};
    REQUIRE_STATUS(wn_commit_write(&commit, NULL, &backward, false), WINNOW_INVALID);
    REQUIRE_OK(put("a", "1", false));
    ck_assert_uint_eq(writes_in_wal(), 1);
}
END_TEST

START_TEST(a_full_memtable_goes_to_the_flush_whose_failure_stops_writes) {
    uint64_t taken = 0;
    while (put("key", "a value of some thirty bytes", false) == WINNOW_OK)
        taken++;
    ck_assert_str_eq(winnow_error(), "no flush today");
    REQUIRE_STATUS(put("key", "", false), WINNOW_CORRUPT);
    ck_assert_uint_eq(flushes_asked_for, 1);
    ck_assert_uint_eq(wal.current->number, 2);
    ck_assert_uint_eq(atomic_load(&versions.current)->immutable_sequence, taken);
    ck_assert_uint_eq(writes_in_wal(), taken);
    REQUIRE_OK(wn_get(&reads, NULL, winnow_str("key"), NULL));
}
END_TEST

START_TEST(writers_slow_down_before_they_stop) {
    size_t usual = config.level0_trigger;
    ck_assert_double_le(wn_write_pressure(&config, usual + 4, false, 1), 0);
    ck_assert_double_eq_tol(wn_write_pressure(&config, usual + 10, false, 0), 0.5, 1e-9);
    ck_assert_double_ge(wn_write_pressure(&config, usual + 16, false, 0), 1);
    ck_assert_double_eq_tol(wn_write_pressure(&config, 0, true, 0.9), 0.5, 1e-9);
    ck_assert_double_ge(wn_write_pressure(&config, 0, true, 1), 1);
    config.compaction = WN_NO_COMPACTION;
    ck_assert_double_le(wn_write_pressure(&config, 1000, false, 0), 0);
}
END_TEST

/* ---- The read path ---- */

/* Adds a run of one table. Each letter is a key: a capital is the tombstone of the small one. */
static void add_run(const char *letters, const char *value, bool filtered) {
    wn_table_writer writer;
    wn_table_ref ref = {0};
    REQUIRE_OK(wn_table_writer_init(&writer, &tables, versions.next_file_number++, false));
    for (; *letters; letters++) {
        char key = (char)(*letters | ' ');
        bool present = key == *letters;
        wn_entry entry = {{&key, 1},
                          winnow_str(present ? value : ""),
                          wn_tag(++versions.sequence, present ? WN_VALUE : WN_TOMBSTONE)};
        REQUIRE_OK(wn_table_writer_add(&writer, &entry, true));
    }
    REQUIRE_OK(wn_table_writer_finish(&writer, 0, 0, &ref.table));
    wn_table_writer_deinit(&writer);
    if (filtered)
        REQUIRE_OK(wn_filter_rebuild(ref.table, (wn_filter_recipe){WINNOW_FILTER_BLOCKED, 30, 0},
                                     &ref.filter));
    REQUIRE_OK(
        wn_version_set_install(&versions, &(wn_edit){.added = &ref, .added_count = 1}, NULL));
    wn_table_release(ref.table);
    wn_filter_release(ref.filter);
}

/* `expected` has the first byte of the value of "a", "b" and so on, or a dot if there is none. */
static void require_contents(const winnow_read *read, const char *expected) {
    winnow_buffer value = {0};
    winnow_cursor *cursor = NULL;
    REQUIRE_OK(wn_cursor_open(&reads, read, &cursor));
    winnow_status at = winnow_cursor_first(cursor);
    for (char key = 'a'; *expected; key++, expected++) {
        winnow_slice slice = {&key, 1};
        winnow_status wanted = *expected == '.' ? WINNOW_NOT_FOUND : WINNOW_OK;
        winnow_status found;
        REQUIRE_OK(wn_multi_get(&reads, read, 1, &slice, &value, &found));
        REQUIRE_STATUS(found, wanted);
        ck_assert(wanted || *(char *)value.data == *expected);
        REQUIRE_STATUS(wn_get(&reads, read, slice, &value), wanted);
        if (wanted)
            continue;
        ck_assert(*(char *)value.data == *expected && at == WINNOW_OK);
        ck_assert(test_same_bytes(winnow_cursor_key(cursor), slice) &&
                  test_same_bytes(winnow_cursor_value(cursor), test_buffer_bytes(&value)));
        at = winnow_cursor_next(cursor);
    }
    REQUIRE_STATUS(at, WINNOW_NOT_FOUND);
    winnow_cursor_close(cursor);
    winnow_buffer_free(&value);
}

START_TEST(get_multi_get_and_the_cursor_resolve_entries_alike) {
    add_run("abcdef", "1", true);
    add_run("bCg", "2", false);
    winnow_read then = {.size = sizeof then};
    winnow_snapshot *snapshot = NULL;
    REQUIRE_OK(wn_version_set_snapshot(&versions, &snapshot));
    then.snapshot = snapshot;
    add_run("Ac", "3", true);
    wn_write range = {
        .is_range = true, .key = winnow_str("d"), .value = winnow_str("g"), true, true};
    REQUIRE_OK(wn_commit_write(&commit, NULL, &range, false));
    REQUIRE_OK(put("e", "4", false));
    require_contents(NULL, ".23.4.2.");
    require_contents(&then, "12.1112.");
    winnow_snapshot_close(snapshot);
}
END_TEST

START_TEST(a_get_skips_tables_by_key_range_and_by_filter_and_stops_at_the_key) {
    add_run("amz", "never reached", true);
    add_run("amz", "found", true);
    add_run("az", "read in vain", false);
    add_run("az", "rejected", true);
    add_run("ab", "out of range", false);
    REQUIRE_OK(wn_get(&reads, NULL, winnow_str("m"), NULL));
    wn_tally counted = wn_counters_read(&versions.counters);
    wn_tally expected = {{[WN_LOOKUPS] = 1,
                          [WN_REJECTED] = 1,
                          [WN_UNFILTERED_WASTED] = 1,
                          [WN_TRUE_POSITIVES] = 1,
                          [WN_FILE_READS] = 2}};
    ck_assert_mem_eq(&counted, &expected, sizeof expected);
}
END_TEST

TCase *path_tests(void) {
    TCase *tests = tcase_create("commit and read paths");
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, a_batch_is_in_the_wal_when_readers_see_it);
    tcase_add_test(tests, a_refused_write_takes_no_sequence_number);
    tcase_add_test(tests, a_full_memtable_goes_to_the_flush_whose_failure_stops_writes);
    tcase_add_test(tests, writers_slow_down_before_they_stop);
    tcase_add_test(tests, get_multi_get_and_the_cursor_resolve_entries_alike);
    tcase_add_test(tests, a_get_skips_tables_by_key_range_and_by_filter_and_stops_at_the_key);
    return tests;
}
