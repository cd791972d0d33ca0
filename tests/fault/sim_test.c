/* The simulated disk is as cruel as it claims, and the model can tell a bad state from a good. */
#include "fault/harness/files.h"
#include "fault/harness/require.h"
#include "fault/harness/store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static sim_disk *disk;
static wn_fs *fs;
static wn_handle dir;

static void set_up(void) {
    disk = sim_disk_new();
    fs = sim_fs(disk);
    ck_assert_int_eq(fs->make_dir(fs, WN_WORKING_DIR, STORE_DIR), 0);
    ck_assert_int_eq(fs->sync(fs, WN_WORKING_DIR), 0);
    ck_assert_int_eq(fs->open(fs, WN_WORKING_DIR, STORE_DIR, WN_OPEN_DIR, &dir), 0);
}

static void tear_down(void) {
    sim_disk_free(disk);
}

static wn_handle open_file(const char *name, wn_open_mode mode) {
    wn_handle file = 0;
    ck_assert_int_eq(fs->open(fs, dir, name, mode, &file), 0);
    return file;
}

/* Frees `crashed`. */
static bool holds(sim_disk *crashed, const char *name, const char *text, size_t size) {
    bool same = files_in(crashed, STORE_DIR, name).count == 1;
    if (same) {
        file_bytes bytes = file_read(crashed, name);
        same = bytes.size == size && memcmp(bytes.data, text, size) == 0;
        free(bytes.data);
    }
    sim_disk_free(crashed);
    return same;
}

static bool some_cut_leaves(const char *name, const char *text, size_t size) {
    for (uint64_t seed = 0; seed < 5000; seed++)
        if (holds(sim_after_power_cut(disk, SIM_KEEP_ANY, seed), name, text, size))
            return true;
    return false;
}

START_TEST(unsynced_bytes_are_dropped_torn_and_reordered) {
    file_write(disk, "file", "durable.", 8);
    wn_handle file = open_file("file", WN_OPEN_WRITE);
    ck_assert_int_eq(fs->write(fs, file, 8, "first...", 8), 0);
    ck_assert_int_eq(fs->write(fs, file, 16, "second..", 8), 0);
    ck_assert(some_cut_leaves("file", "durable.", 8));
    ck_assert(some_cut_leaves("file", "durable.fir", 11));
    ck_assert(!some_cut_leaves("file", "", 0));
    ck_assert(holds(sim_after_kill(disk), "file", "durable.first...second..", 24));

    /* A later sector can reach the disk without an earlier one. */
    char later[512 + 8] = "durable.";
    memset(later + 512, '!', 8);
    ck_assert_int_eq(fs->write(fs, file, 512, later + 512, 8), 0);
    ck_assert(some_cut_leaves("file", later, sizeof later));
}
END_TEST

START_TEST(a_name_needs_its_directory_synced) {
    wn_handle file = open_file("file", WN_OPEN_CREATE);
    ck_assert_int_eq(fs->write(fs, file, 0, "data", 4), 0);
    ck_assert_int_eq(fs->sync(fs, file), 0);
    sim_disk *killed = sim_after_kill(disk);
    ck_assert(!holds(sim_after_power_cut(killed, SIM_KEEP_NONE, 0), "file", "data", 4));
    sim_disk_free(killed);
    ck_assert_int_eq(fs->sync(fs, dir), 0);
    ck_assert(holds(sim_after_power_cut(disk, SIM_KEEP_NONE, 0), "file", "data", 4));
}
END_TEST

START_TEST(a_rename_can_overtake_the_bytes) {
    file_write(disk, "file", "old", 3);
    ck_assert_int_eq(fs->write(fs, open_file("draft", WN_OPEN_CREATE), 0, "new", 3), 0);
    ck_assert_int_eq(fs->rename(fs, dir, "draft", dir, "file"), 0);
    ck_assert(some_cut_leaves("file", "old", 3));
    ck_assert(some_cut_leaves("file", "new", 3));
    ck_assert(some_cut_leaves("file", "", 0));
}
END_TEST

START_TEST(a_later_sync_does_not_write_what_a_failed_one_lost) {
    file_write(disk, "file", "", 0);
    wn_handle file = open_file("file", WN_OPEN_WRITE);
    ck_assert_int_eq(fs->write(fs, file, 0, "lost", 4), 0);
    sim_set_fault(disk, &(sim_fault){.calls = SIM_SYNC});
    ck_assert_int_eq(fs->sync(fs, file), EIO);
    ck_assert_int_eq(fs->write(fs, file, 4, "kept", 4), 0);
    ck_assert_int_eq(fs->sync(fs, file), 0);
    ck_assert(holds(sim_after_kill(disk), "file", "lostkept", 8));
    ck_assert(holds(sim_after_power_cut(disk, SIM_KEEP_ALL, 0), "file", "\0\0\0\0kept", 8));
}
END_TEST

START_TEST(links_share_bytes_and_space) {
    file_write(disk, "file", "one", 3);
    ck_assert_int_eq(fs->link(fs, dir, "file", dir, "link"), 0);
    ck_assert_int_eq(fs->sync(fs, dir), 0);
    sim_disk *cut = sim_after_power_cut(disk, SIM_KEEP_NONE, 0);
    file_write(cut, "file", "two", 3);
    ck_assert(holds(cut, "link", "two", 3));

    sim_set_capacity(disk, 5);
    wn_handle other = open_file("other", WN_OPEN_CREATE);
    file_remove(disk, "file");
    ck_assert_int_eq(fs->write(fs, other, 0, "four", 4), ENOSPC);
    file_remove(disk, "link");
    ck_assert_int_eq(fs->write(fs, other, 0, "four", 4), 0);
}
END_TEST

START_TEST(locks_belong_to_handles) {
    wn_handle one = open_file("lock", WN_OPEN_CREATE);
    wn_handle other = open_file("lock", WN_OPEN_WRITE_TO_LOCK);
    ck_assert_int_eq(fs->lock(fs, one, WN_LOCK_SHARED, 10, 0), 0);
    ck_assert_int_eq(fs->lock(fs, other, WN_LOCK_SHARED, 20, 1), 0);
    ck_assert_int_eq(fs->lock(fs, one, WN_LOCK_RELEASE, 11, 2), 0);
    ck_assert_int_eq(fs->lock(fs, other, WN_LOCK_TEST, 11, 2), 0);
    ck_assert_int_eq(fs->lock(fs, other, WN_LOCK_TEST, 10, 1), EAGAIN);
    ck_assert_int_eq(fs->lock(fs, other, WN_LOCK_EXCLUSIVE, 13, 1), EAGAIN);
    ck_assert_int_eq(fs->close(fs, one), 0);
    ck_assert_int_eq(fs->lock(fs, other, WN_LOCK_EXCLUSIVE, 0, 0), 0);
}
END_TEST

START_TEST(the_model_takes_only_prefixes_of_whole_writes) {
    static history past = {.writes = {
                               {{{0, 1, 10}}, 1, false},
                               {{{1, 2, 11}, {2, 3, 12}}, 2, true},
                               {{{3, 4, 13}}, 1, false},
                               {{{0, 2, ABSENT}}, 1, false},
                           }};
    ck_assert(history_explains(&past, 3, &(contents){{10, 11, 12, 13}}));
    ck_assert(history_explains(&past, 3, &(contents){{10, ABSENT, ABSENT, 13}}));
    ck_assert(history_explains(&past, 4, &(contents){{ABSENT, UNREAD, 12, 13}}));
    for (size_t count = 0; count <= 4; count++) {
        ck_assert(!history_explains(&past, count, &(contents){{10, 11, ABSENT, 13}}));
        ck_assert(!history_explains(&past, count, &(contents){{ABSENT, 11, 12, 13}}));
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("simulation");
    TCase *tests = tcase_create("simulation");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, unsynced_bytes_are_dropped_torn_and_reordered);
    tcase_add_test(tests, a_name_needs_its_directory_synced);
    tcase_add_test(tests, a_rename_can_overtake_the_bytes);
    tcase_add_test(tests, a_later_sync_does_not_write_what_a_failed_one_lost);
    tcase_add_test(tests, links_share_bytes_and_space);
    tcase_add_test(tests, locks_belong_to_handles);
    tcase_add_test(tests, the_model_takes_only_prefixes_of_whole_writes);
    suite_add_tcase(suite, tests);
    return suite;
}
