/* Descriptors and memory are bounded and accounted for, and the cache keeps what is hot. */
#include "behaviour/fixtures.h"
#include "behaviour/watched_fs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

START_TEST(max_open_files_holds_with_many_cursors_over_many_runs) {
    enum {
        CURSORS = 8
    };
    uint64_t before = count_descriptors();
    winnow_db *db =
        test_open(test_scratch().text, INLINE "max_open_files=16 compaction=none cache_size=0");
    for (uint64_t run = 0; run < 40; run++) {
        put_scattered(db, run * 100, run * 100 + 100, 4000, 100);
        REQUIRE_OK(winnow_flush(db));
    }
    winnow_cursor *cursors[CURSORS];
    for (uint64_t i = 0; i < CURSORS; i++) {
        REQUIRE_OK(winnow_cursor_open(db, NULL, &cursors[i]));
        REQUIRE_OK(winnow_cursor_seek(cursors[i], KEY(i * 1000)));
        ck_assert_uint_le(count_descriptors() - before, 16);
    }
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    for (uint64_t i = 0; i < CURSORS; i++) {
        for (uint64_t n = i * 1000 + 2; n < i * 1000 + 1000; n += 2) {
            REQUIRE_OK(winnow_cursor_next(cursors[i]));
            REQUIRE(test_same_bytes(winnow_cursor_key(cursors[i]), KEY(n)), "a cursor skipped");
        }
        ck_assert_uint_le(count_descriptors() - before, 16);
        winnow_cursor_close(cursors[i]);
    }
    REQUIRE_OK(winnow_close(db));
    ck_assert_uint_eq(count_descriptors(), before);
}
END_TEST

/* First with the host's half of the descriptors free, and then with the host using them up. */
START_TEST(databases_share_one_budget_of_descriptors) {
    enum {
        DATABASES = 5,
        LIMIT = 100,
        KEYS = 2000
    };
    limit_descriptors(LIMIT);
    uint64_t before = count_descriptors();
    winnow_db *dbs[DATABASES];
    for (size_t i = 0; i < DATABASES; i++) {
        dbs[i] = test_open(test_scratch().text, INLINE "table_size=4KiB cache_size=0");
        put_range(dbs[i], 0, KEYS, 100);
        REQUIRE_OK(winnow_flush(dbs[i]));
        require_range(dbs[i], NULL, 0, KEYS, 100);
        ck_assert_uint_gt(test_count(dbs[i], "tables"), LIMIT / 4);
        ck_assert_uint_le(count_descriptors() - before, LIMIT / 2);
    }
    int hosts[LIMIT];
    size_t taken = 0;
    while ((hosts[taken] = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0)
        taken++;
    for (size_t i = 0; i < DATABASES; i++) {
        put_range(dbs[i], KEYS, KEYS + 100, 100);
        REQUIRE_OK(winnow_flush(dbs[i]));
        require_range(dbs[i], NULL, 0, KEYS + 100, 100);
        REQUIRE_OK(winnow_checkpoint(dbs[i], test_scratch().text));
    }
    for (size_t i = 0; i < DATABASES; i++)
        REQUIRE_OK(winnow_close(dbs[i]));
    while (taken > 0)
        close(hosts[--taken]);
}
END_TEST

START_TEST(a_cap_set_at_open_is_shared_out_among_all_filters) {
    enum {
        CAP = 20000
    };
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, INLINE "table_size=256KiB");
    put_range(db, 0, 20000, 30);
    REQUIRE_OK(winnow_flush(db));
    REQUIRE_OK(winnow_close(db));
    db = test_open(dir.text, _i ? "filter_memory=20000 read_only=true" : "filter_memory=20000");
    ck_assert_uint_le(test_count(db, "filter_bytes"), CAP);
    ck_assert_uint_gt(test_count(db, "filter_bytes"), CAP * 95 / 100);
    ck_assert_double_lt(test_real(db, "predicted_wasted_reads"), 0.03);
    require_range(db, NULL, 0, 20000, 30);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(statistics_account_for_memory_within_its_bounds) {
    static const char *const parts[] = {"memtable_bytes", "cache_bytes", "index_bytes",
                                        "filter_bytes"};
    winnow_db *db = test_open(test_scratch().text, INLINE "memtable_size=1MiB cache_size=1MiB");
    for (uint64_t n = 0; n < 30000; n += 1000) {
        put_range(db, n, n + 1000, 100);
        ck_assert_uint_le(test_count(db, "memtable_bytes"), 2 << 20);
    }
    require_range(db, NULL, 0, 30000, 100);
    ck_assert_uint_le(test_count(db, "cache_bytes"), 1 << 20);
    ck_assert_uint_gt(test_count(db, "cache_bytes"), 1 << 19);
    uint64_t sum = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        ck_assert_uint_gt(test_count(db, parts[i]), 0);
        sum += test_count(db, parts[i]);
    }
    ck_assert_uint_eq(test_count(db, "memory_bytes"), sum);
    ck_assert_uint_eq(test_count(db, "read_memory_bytes"), sum - test_count(db, "memtable_bytes"));
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* Consecutive decimal keys, then decimal keys from all over their range, then random bytes. */
START_TEST(the_index_takes_under_four_bits_a_key) {
    winnow_db *db = test_open(test_scratch().text, INLINE "table_size=2MiB");
    uint64_t random = test_seed();
    for (uint64_t n = 0; n < 30000; n++) {
        uint64_t words[] = {test_random(&random), test_random(&random)};
        winnow_slice keys[] = {KEY(n), KEY(words[0] % 10000000000000000), {words, sizeof words}};
        REQUIRE_OK(winnow_put(db, keys[_i], VALUE(n, 100), 0));
    }
    REQUIRE_OK(winnow_flush(db));
    ck_assert_double_lt(test_real(db, "index_bits_per_key"), 4);
    ck_assert_double_eq_tol(test_real(db, "index_bits_per_key"),
                            8 * (double)test_count(db, "index_bytes") / 30000, 0.01);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static uint64_t reads_for_hot_keys(winnow_db *db) {
    uint64_t before = test_count(db, "file_reads");
    for (uint64_t n = 0; n < 2000; n += 10)
        require_value(db, NULL, KEY(n), VALUE(n, 100));
    return test_count(db, "file_reads") - before;
}

START_TEST(scans_and_compactions_leave_hot_blocks_in_the_cache) {
    winnow_db *db = test_open(test_scratch().text, INLINE "cache_size=1MiB table_size=128KiB");
    put_range(db, 0, 50000, 100);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    ck_assert_uint_gt(reads_for_hot_keys(db), 50);
    reads_for_hot_keys(db);
    ck_assert_uint_eq(reads_for_hot_keys(db), 0);

    for (int pass = 0; pass < 3; pass++)
        ck_assert_uint_eq(count_entries(db, NULL), 50000);
    ck_assert_uint_eq(reads_for_hot_keys(db), 0);

    for (uint64_t n = 10000; n < 50000; n += 100)
        put_range(db, n, n + 1, 100);
    uint64_t read = test_count(db, "compaction_bytes_read");
    compact_numbers(db, 10000, 50000);
    ck_assert_uint_gt(test_count(db, "compaction_bytes_read") - read, 4 << 20);
    ck_assert_uint_eq(reads_for_hot_keys(db), 0);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static bool direct_io_works(void) {
    test_path file = test_scratch();
    int descriptor = open(file.text, O_CREAT | O_RDWR | O_DIRECT, 0600);
    return descriptor >= 0 && close(descriptor) == 0;
}

static int count_direct_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        int flags = fcntl(descriptor, F_GETFL);
        count += flags >= 0 && (flags & O_DIRECT);
    }
    return count;
}

START_TEST(direct_io_works_wherever_the_file_system_has_it) {
    test_path dir = test_scratch();
    winnow_db *db = NULL;
    REQUIRE_STATUS(test_try_open(dir.text, INLINE "io=direct cache_size=0", &db),
                   direct_io_works() ? WINNOW_OK : WINNOW_UNSUPPORTED);
    if (!db)
        return;
    put_range(db, 0, 200, 333);
    REQUIRE_OK(winnow_flush(db));
    put_range(db, 100, 300, 333);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    require_range(db, NULL, 0, 300, 333);
    ck_assert_uint_eq(test_count(db, "file_reads"), 300);
    ck_assert_int_eq(count_direct_descriptors(), 1);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static int refuse_direct(void *context, watched_call call) {
    (void)context;
    return call == CALL_OPEN_DIRECT ? EINVAL : 0;
}

/* At open, even before there is a table to read. */
START_TEST(direct_io_fails_clearly_elsewhere) {
    test_path dir = test_scratch();
    watched_fs fs;
    winnow_options *options = watched_options(&fs, "io=direct", refuse_direct, NULL);
    winnow_db *db = NULL;
    REQUIRE_STATUS(winnow_open(dir.text, options, &db), WINNOW_UNSUPPORTED);
    require_error_mentions("direct");
    winnow_options_free(options);
    REQUIRE_OK(winnow_close(test_open(dir.text, "")));
}
END_TEST

TCase *resource_tests(void) {
    TCase *tests = tcase_create("resources");
    tcase_add_test(tests, max_open_files_holds_with_many_cursors_over_many_runs);
    tcase_add_test(tests, databases_share_one_budget_of_descriptors);
    tcase_add_loop_test(tests, a_cap_set_at_open_is_shared_out_among_all_filters, 0, 2);
    tcase_add_test(tests, statistics_account_for_memory_within_its_bounds);
    tcase_add_loop_test(tests, the_index_takes_under_four_bits_a_key, 0, 3);
    tcase_add_test(tests, scans_and_compactions_leave_hot_blocks_in_the_cache);
    tcase_add_test(tests, direct_io_works_wherever_the_file_system_has_it);
    tcase_add_test(tests, direct_io_fails_clearly_elsewhere);
    return tests;
}
