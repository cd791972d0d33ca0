/* A multi-get overlaps its reads. */
#include "behaviour/fixtures.h"
#include "options/options.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    KEYS = 20000,
    WANTED = 150
};

static atomic_uint single_reads, sets, reads_in_sets;

static int count_read(wn_fs *fs, wn_handle file, uint64_t offset, void *data, size_t size,
                      size_t *done) {
    single_reads++;
    return wn_posix_fs()->read(fs, file, offset, data, size, done);
}

static void count_set(wn_fs *fs, wn_read *reads, size_t count, bool direct) {
    (void)fs;
    sets++;
    reads_in_sets += count;
    wn_posix_fs()->read_together(wn_posix_fs(), reads, count, direct);
}

static void lose_every_third(wn_fs *fs, wn_read *reads, size_t count, bool direct) {
    count_set(fs, reads, count, direct);
    for (size_t i = 0; i < count; i += 3)
        reads[i].done = i % 2 ? 0 : 10;
}

/* Some file systems have no direct I/O. */
static int open_somehow(wn_fs *fs, wn_handle dir, const char *name, wn_open_mode mode,
                        wn_handle *opened) {
    int error = wn_posix_fs()->open(fs, dir, name, mode, opened);
    return error == EINVAL ? wn_posix_fs()->open(fs, dir, name, WN_OPEN_READ, opened) : error;
}

/* Four runs, each with a quarter of the keys. */
static winnow_db *open_runs(wn_fs *fs, const char *settings) {
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, INLINE "level0_trigger=8 table_size=16KiB");
    for (uint64_t run = 0; run < 4; run++) {
        for (uint64_t key = run; key < KEYS; key += 4)
            REQUIRE_OK(winnow_put(db, KEY(key), VALUE(key, 100), 0));
        REQUIRE_OK(winnow_flush(db));
    }
    REQUIRE_OK(winnow_close(db));
    winnow_options *options = test_options(settings);
    fs->open = open_somehow;
    options->config.fs = fs;
    REQUIRE_OK(winnow_open(dir.text, options, &db));
    winnow_options_free(options);
    single_reads = sets = reads_in_sets = 0;
    return db;
}

/* Each key is in a block of its own, and is asked for twice. */
static void get_scattered_keys(winnow_db *db) {
    static char names[WANTED][64];
    winnow_slice keys[2 * WANTED];
    winnow_buffer values[2 * WANTED] = {{0}};
    winnow_status found[2 * WANTED];
    for (uint64_t i = 0; i < WANTED; i++) {
        winnow_slice key = KEY(i * 131);
        keys[i] = keys[WANTED + i] = (winnow_slice){memcpy(names[i], key.data, key.size), key.size};
    }
    REQUIRE_OK(winnow_multi_get(db, NULL, (size_t)2 * WANTED, keys, values, found));
    for (uint64_t i = 0; i < (uint64_t)2 * WANTED; i++) {
        REQUIRE_OK(found[i]);
        ck_assert_uint_eq(values[i].size, 100);
        ck_assert_mem_eq(values[i].data, VALUE(i % WANTED * 131, 100).data, 100);
        winnow_buffer_free(&values[i]);
    }
}

START_TEST(blocks_of_all_runs_are_read_together_and_once) {
    static const char *const settings[] = {"read_only=true", "read_only=true io=direct"};
    wn_fs fs = *wn_posix_fs();
    fs.read = count_read;
    fs.read_together = count_set;
    winnow_db *db = open_runs(&fs, settings[_i]);
    get_scattered_keys(db);
    ck_assert_uint_le(sets, 4);
    ck_assert_uint_le(single_reads, 1);
    ck_assert_uint_le(reads_in_sets, WANTED + test_count(db, "false_positives") / 2);
    ck_assert_uint_eq(reads_in_sets + single_reads, test_count(db, "file_reads"));

    uint64_t before = test_count(db, "file_reads");
    unsigned sets_before = sets;
    get_scattered_keys(db);
    ck_assert_uint_eq(test_count(db, "file_reads"), before);
    ck_assert_uint_eq(sets, sets_before);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(reads_that_fail_or_have_no_descriptor_are_made_singly) {
    wn_fs fs = *wn_posix_fs();
    fs.read = count_read;
    fs.read_together = _i ? count_set : lose_every_third;
    winnow_db *db = open_runs(&fs, _i ? "read_only=true max_open_files=16" : "read_only=true");
    get_scattered_keys(db);
    ck_assert_uint_gt(single_reads, WANTED / 10);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static atomic_uint under_way;

/* Succeeds only if three other reads start before it ends. */
static int read_in_company(wn_fs *fs, wn_handle file, uint64_t offset, void *data, size_t size,
                           size_t *done) {
    (void)fs, (void)file, (void)offset, (void)data;
    under_way++;
    for (int waits = 0; under_way < 4 && waits < 5000; waits++)
        usleep(1000);
    *done = size;
    return under_way < 4 ? EIO : 0;
}

/* io_uring can do nothing with these handles. */
START_TEST(without_io_uring_direct_reads_overlap_on_threads) {
    wn_fs fs = *wn_posix_fs();
    fs.read = read_in_company;
    char byte;
    wn_read reads[16];
    for (size_t i = 0; i < 16; i++)
        reads[i] = (wn_read){.file = -1, .data = &byte, .size = 1};
    fs.read_together(&fs, reads, 16, true);
    ck_assert_uint_eq(under_way, 16);
    for (size_t i = 0; i < 16; i++)
        ck_assert_uint_eq(reads[i].done, 1);
}
END_TEST

TCase *multi_get_tests(void) {
    TCase *tests = tcase_create("multi-get");
    tcase_add_loop_test(tests, blocks_of_all_runs_are_read_together_and_once, 0, 2);
    tcase_add_loop_test(tests, reads_that_fail_or_have_no_descriptor_are_made_singly, 0, 2);
    tcase_add_test(tests, without_io_uring_direct_reads_overlap_on_threads);
    return tests;
}
