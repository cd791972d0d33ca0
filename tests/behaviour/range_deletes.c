/* What a range delete costs does not follow the database's size, or the deletes before it. Each
 * count is taken at one size and at ten times that size. */
#include "behaviour/fixtures.h"
#include "behaviour/watched_fs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A range of its own, just after key `near`, which holds no key. */
static void delete_after(winnow_db *db, uint64_t near, uint64_t serial) {
    char from[48];
    char to[48];
    snprintf(from, sizeof from, "%016u/%08u", (unsigned)near, (unsigned)serial);
    snprintf(to, sizeof to, "%016u/%08u~", (unsigned)near, (unsigned)serial);
    winnow_slice bounds[] = {winnow_str(from), winnow_str(to)};
    REQUIRE_OK(winnow_delete_range(db, &bounds[0], &bounds[1], 0));
}

static uint64_t rewritten_per_delete(uint64_t keys) {
    enum {
        DELETES = 5000
    };
    winnow_db *db = test_open(test_scratch().text, INLINE "memtable_size=64KiB table_size=64KiB");
    put_range(db, 0, keys, 1000);
    uint64_t before = test_count(db, "compaction_bytes_written");
    uint64_t random = test_seed();
    for (uint64_t i = 0; i < DELETES; i++)
        delete_after(db, test_random(&random) % keys, i);
    uint64_t bytes = test_count(db, "compaction_bytes_written") - before;
    REQUIRE_OK(winnow_close(db));
    return bytes / DELETES;
}

/* A delete takes 100 bytes of memory, which 6,400 bytes of tables allow. Half of that is rewritten.
 */
START_TEST(rewriting_does_not_follow_the_size_of_the_database) {
    for (uint64_t keys = 800; keys <= 8000; keys *= 10) {
        uint64_t bytes = rewritten_per_delete(keys);
        ck_assert_uint_gt(bytes, 0);
        ck_assert_uint_lt(bytes, 3200);
    }
}
END_TEST

static _Atomic uint64_t bytes_written;

static int count_write(wn_fs *fs, wn_handle file, uint64_t offset, const void *data, size_t size) {
    (void)fs;
    bytes_written += size;
    return wn_posix_fs()->write(wn_posix_fs(), file, offset, data, size);
}

static int allow(void *context, watched_call call) {
    (void)context;
    (void)call;
    return 0;
}

typedef struct {
    uint64_t written, memory;
} cost;

static cost cost_under_snapshots(uint64_t deletes) {
    enum {
        DELETES_PER_SNAPSHOT = 200
    };
    watched_fs watched;
    test_path dir = test_scratch();
    winnow_db *db = open_watched(&watched, dir.text, INLINE "memtable_size=32KiB", allow, NULL);
    watched.fs.write = count_write;
    put_range(db, 0, 100, 10);
    REQUIRE_OK(winnow_flush(db));
    winnow_snapshot **snapshots = calloc(deletes, sizeof(winnow_snapshot *));
    uint64_t random = test_seed();
    bytes_written = 0;
    for (uint64_t i = 0; i < deletes; i++) {
        if (i % DELETES_PER_SNAPSHOT == 0)
            REQUIRE_OK(winnow_snapshot_open(db, &snapshots[i]));
        delete_after(db, test_random(&random) % 99, i);
    }
    cost spent = {bytes_written, test_count(db, "index_bytes")};
    for (uint64_t i = 0; i < deletes; i++)
        winnow_snapshot_close(snapshots[i]);
    ck_assert_uint_lt(test_count(db, "index_bytes"), spent.memory / 2);
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_eq(list_files(dir.text, ".ranges").files, 0);
    free(snapshots);
    REQUIRE_OK(winnow_close(db));
    return spent;
}

/* Ten times as many may cost n log n. */
START_TEST(snapshots_share_them_and_flushes_do_not_rewrite_them_all) {
    cost small = cost_under_snapshots(4000);
    cost large = cost_under_snapshots(40000);
    ck_assert_uint_lt(large.written, 20 * small.written);
    ck_assert_uint_lt(large.memory, 20 * small.memory);
}
END_TEST

TCase *range_delete_tests(void) {
    TCase *tests = tcase_create("range deletes");
    tcase_add_test(tests, rewriting_does_not_follow_the_size_of_the_database);
    tcase_add_test(tests, snapshots_share_them_and_flushes_do_not_rewrite_them_all);
    return tests;
}
