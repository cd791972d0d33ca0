/* Where a database may be created, and what destroying one removes. */
#include "fault/harness/crashes.h"
#include "fault/harness/require.h"
#include "fault/harness/sample.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void make_dir(sim_disk *disk, const char *path) {
    wn_fs *fs = sim_fs(disk);
    ck_assert_int_eq(fs->make_dir(fs, WN_WORKING_DIR, path), 0);
}

static winnow_status destroy(sim_disk *disk) {
    winnow_options *options = store_options(disk, "");
    winnow_status status = winnow_destroy(STORE_DIR, options);
    winnow_options_free(options);
    return status;
}

/* The directory was made by someone who did not sync it. */
START_TEST(a_database_is_created_beside_lost_and_found) {
    workload *work = workload_new(test_seed(), "");
    make_dir(work->disk, STORE_DIR);
    make_dir(work->disk, STORE_DIR "/lost+found");
    workload_run(work, "P", 1);
    sim_disk *cut = sim_after_power_cut(work->disk, SIM_KEEP_NONE, 0);
    workload_require_survivors(work, cut, 1);
    sim_disk_free(cut);
    workload_free(work);
}
END_TEST

START_TEST(a_crash_while_creating_leaves_a_database_that_works) {
    static crash_list list;
    workload *first = workload_new(test_seed(), "");
    sim_observe(first->disk, crash_in_many_ways, &list);
    workload_run(first, "o", 1);
    sim_observe(first->disk, NULL, NULL);
    workload_free(first);
    ck_assert_uint_gt(list.count, 0);
    for (size_t i = 0; i < list.count; i++) {
        require_case("crash %zu", i);
        workload *work = workload_new(test_seed(), "");
        workload_move(work, list.disks[i]);
        workload_run(work, "nP", 1);
        sim_disk *cut = sim_after_power_cut(work->disk, SIM_KEEP_NONE, 0);
        workload_require_survivors(work, cut, 1);
        sim_disk_free(cut);
        workload_free(work);
    }
}
END_TEST

/* The second open finds whatever the first left, and cannot know how much is on the disk. */
START_TEST(a_power_cut_after_two_failed_creations_leaves_a_database_that_works) {
    workload *work = workload_new(test_seed(), "");
    sim_set_fault(work->disk, &(sim_fault){.calls = SIM_SYNC, .skip = _i, .lasting = true});
    REQUIRE_STATUS(workload_step(work, 'o'), WINNOW_IO);
    REQUIRE_STATUS(workload_step(work, 'o'), WINNOW_IO);
    sim_set_fault(work->disk, NULL);
    for (uint64_t way = 0; way < 300; way++) {
        sim_disk *cut = sim_after_power_cut(work->disk, SIM_KEEP_SCATTERED, test_seed() + way);
        workload_require_survivors(work, cut, 0);
        sim_disk_free(cut);
    }
    workload_free(work);
}
END_TEST

/* With no table yet, the directory looks much like one whose creation was interrupted. */
START_TEST(logs_without_a_manifest_are_not_taken_for_a_new_database) {
    workload *work = workload_new(test_seed(), "");
    workload_run(work, "Px", 1);
    file_remove(work->disk, "MANIFEST");
    uint64_t before = files_digest(work->disk);
    REQUIRE_STATUS(workload_step(work, 'o'), WINNOW_CORRUPT);
    REQUIRE_MENTION("MANIFEST");
    ck_assert_uint_eq(files_digest(work->disk), before);
    workload_free(work);
}
END_TEST

/* As on a mount point whose parent is a read-only file system. */
START_TEST(a_database_is_created_where_the_parent_cannot_be_synced) {
    workload *work = workload_new(test_seed(), "");
    make_dir(work->disk, STORE_DIR);
    sim_set_fault(work->disk, &(sim_fault){.calls = SIM_SYNC,
                                           .suffix = "..",
                                           .lasting = true,
                                           .error = _i ? EINVAL : EROFS});
    workload_run(work, "Pkxg", 1);
    ck_assert_uint_eq(sim_set_fault(work->disk, NULL), 2);
    workload_free(work);
}
END_TEST

/* An old backup is copied over the database, whose newer writes are in a table or also in a log. */
START_TEST(an_old_manifest_never_costs_the_newer_files) {
    workload *work = workload_new(test_seed(), "memtable_size=1MiB");
    workload_run(work, "bbbfbx", 1);
    sim_disk *backup = sim_after_kill(work->disk);
    workload_run(work, _i ? "bbfbbfbx" : "bbfbbfx", 1);
    file_name newest = {""};
    file_list files = files_in(work->disk, STORE_DIR, ".table");
    memcpy(newest.text, files.names[files.count - 1], sizeof newest.text);
    files = data_files(backup);
    for (size_t i = 0; i < files.count; i++) {
        file_bytes bytes = file_read(backup, files.names[i]);
        file_write(work->disk, files.names[i], bytes.data, bytes.size);
        free(bytes.data);
    }
    sim_disk *repaired = sim_after_kill(work->disk);
    REQUIRE_OK(sample_repair(repaired, NULL));
    workload_require_survivors(work, repaired, work->past.begun);

    uint64_t before = files_digest(work->disk);
    REQUIRE_STATUS(workload_step(work, 'o'), _i ? WINNOW_CORRUPT : WINNOW_OK);
    if (_i) {
        REQUIRE_MENTION("MANIFEST is out of date");
        REQUIRE_STATUS(sample_verify(work->disk, NULL), WINNOW_CORRUPT);
        ck_assert_uint_eq(files_digest(work->disk), before);
    } else {
        ck_assert_uint_gt(work->errors_logged, 0);
        snprintf(newest.text + strlen(newest.text), 16, ".set-aside");
        ck_assert_uint_gt(file_size(work->disk, newest.text), 0);
    }
    sim_disk_free(repaired);
    sim_disk_free(backup);
    workload_free(work);
}
END_TEST

/* They have winnow's names, some with the very numbers that it will want next. */
START_TEST(a_neighbours_files_outlast_open_repair_and_destroy) {
    static const char *const names[] = {"20261229.log",  "000001.log",    "000020.log",
                                        "000021.log",    "000020.table",  "000021.table",
                                        "999999.filter", "000022.ranges", "000007.filter.tmp"};
    enum {
        COUNT = sizeof names / sizeof *names
    };
    workload *work = workload_new(test_seed(), "");
    workload_run(work, "bfbfx", 1);
    size_t size = _i ? 0 : 26;
    for (size_t i = 0; i < COUNT; i++)
        file_write(work->disk, names[i], "winnow.Log: app restarted\n", size);
    workload_run(work, "bbrbbf", 15);
    workload_run(work, "x", 1);
    ck_assert_uint_eq(files_in(work->disk, STORE_DIR, "20261230.log").count, 0);
    file_remove(work->disk, "MANIFEST");
    REQUIRE_OK(sample_repair(work->disk, NULL));
    workload_run(work, "gx", 1);
    REQUIRE_OK(destroy(work->disk));
    for (size_t i = 0; i < COUNT; i++)
        ck_assert_uint_eq(file_size(work->disk, names[i]), size);
    ck_assert_uint_eq(files_in(work->disk, STORE_DIR, "").count, COUNT + 1); /* repair's folder */

    uint64_t changes = sim_changes(work->disk);
    REQUIRE_STATUS(destroy(work->disk), WINNOW_INVALID);
    REQUIRE_STATUS(sample_repair(work->disk, NULL), WINNOW_INVALID);
    REQUIRE_STATUS(workload_step(work, 'o'), WINNOW_INVALID);
    ck_assert_uint_eq(sim_changes(work->disk), changes);
    workload_free(work);
}
END_TEST

/* Whatever a crash leaves unfinished is still known to be winnow's. */
START_TEST(nothing_is_left_over_after_any_kill) {
    static crash_list list;
    workload *work = workload_new(test_seed(), "");
    workload_run(work, "bbbfbbrb", 1);
    sim_observe(work->disk, crash_in_many_ways, &list);
    workload_run(work, "c", 1);
    sim_observe(work->disk, NULL, NULL);
    for (size_t i = 0; i < list.count; i++) {
        require_case("crash %zu", i);
        if (i % 12 == 0) {
            store_contents_at(list.disks[i], STORE_DIR, "");
            winnow_report *report = NULL;
            REQUIRE_OK(sample_verify(list.disks[i], &report));
            REQUIRE(winnow_report_rows(report) == 1, "%s", report_text(report, 1, "file"));
            winnow_report_free(report);
            REQUIRE_OK(destroy(list.disks[i]));
            REQUIRE(files_in(list.disks[i], ".", "").count == 0, "the directory is still there");
        }
        sim_disk_free(list.disks[i]);
    }
    workload_free(work);
}
END_TEST

START_TEST(destroy_removes_the_directory) {
    workload *work = sample_small(_i);
    REQUIRE_OK(destroy(work->disk));
    ck_assert_uint_eq(files_in(work->disk, ".", "").count, 0);
    REQUIRE_OK(destroy(work->disk));
    workload_free(work);
}
END_TEST

START_TEST(destroy_leaves_what_is_not_its_own) {
    static const char *const others[] = {"notes.txt", "server.log", "7.table.bak", "MANIFEST.in"};
    workload *work = sample_small(false);
    for (size_t i = 0; i < 4; i++)
        file_write(work->disk, others[i], "mine", 4);
    REQUIRE_OK(destroy(work->disk));
    ck_assert_uint_eq(files_in(work->disk, STORE_DIR, "").count, 4);
    for (size_t i = 0; i < 4; i++)
        ck_assert_uint_eq(file_size(work->disk, others[i]), 4);
    workload_free(work);
}
END_TEST

/* LevelDB and RocksDB also have a LOCK and numbered logs. */
START_TEST(another_engines_database_is_left_alone) {
    static const char *const names[] = {"LOCK", "CURRENT", "MANIFEST-000002", "000003.log"};
    sim_disk *disk = sim_disk_new();
    make_dir(disk, STORE_DIR);
    for (size_t i = 0; i < 4; i++)
        file_write(disk, names[i], "what another engine wrote into this file", i ? 40 : 0);
    uint64_t before = files_digest(disk);
    winnow_db *db = NULL;
    ck_assert_int_ne(store_open(disk, STORE_DIR, "", &db), WINNOW_OK);
    ck_assert_int_ne(sample_repair(disk, NULL), WINNOW_OK);
    ck_assert_int_ne(destroy(disk), WINNOW_OK);
    ck_assert_uint_eq(files_digest(disk), before);
    ck_assert_uint_eq(files_in(disk, STORE_DIR, "").count, 4);
    sim_disk_free(disk);
}
END_TEST

START_TEST(destroy_refuses_an_open_database) {
    workload *work = sample_small(false);
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(work->disk, STORE_DIR, _i ? "read_only=true" : "", &db));
    REQUIRE_STATUS(destroy(work->disk), WINNOW_LOCKED);
    REQUIRE_OK(winnow_close(db));
    workload_run(work, "g", 1);
    workload_free(work);
}
END_TEST

/* What is left never opens with some of the data gone, and a second destroy finishes the job. */
START_TEST(an_interrupted_destroy_can_be_repeated) {
    static crash_list list;
    workload *work = sample_small(false);
    sim_observe(work->disk, crash_in_many_ways, &list);
    REQUIRE_OK(destroy(work->disk));
    sim_observe(work->disk, NULL, NULL);
    for (size_t i = 0; i < list.count; i++) {
        require_case("crash %zu", i);
        winnow_db *db = NULL;
        if (store_open(list.disks[i], STORE_DIR, "read_only=true", &db) == WINNOW_OK) {
            contents found = store_contents(db);
            history_match(&work->past, work->past.begun, work->past.begun, &found);
            REQUIRE_OK(winnow_close(db));
        }
        REQUIRE_OK(destroy(list.disks[i]));
        REQUIRE(files_in(list.disks[i], ".", "").count == 0, "the directory is still there");
        sim_disk_free(list.disks[i]);
    }
    workload_free(work);
}
END_TEST

START_TEST(destroy_reports_a_file_that_stays) {
    workload *work = sample_small(false);
    sim_set_fault(work->disk,
                  &(sim_fault){.calls = SIM_REMOVE, .suffix = ".table", .error = EACCES});
    REQUIRE_STATUS(destroy(work->disk), WINNOW_IO);
    REQUIRE_MENTION(".table");
    REQUIRE_OK(destroy(work->disk));
    ck_assert_uint_eq(files_in(work->disk, ".", "").count, 0);
    workload_free(work);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("creation");
    TCase *tests = tcase_create("creation");
    tcase_add_test(tests, a_database_is_created_beside_lost_and_found);
    tcase_add_test(tests, a_crash_while_creating_leaves_a_database_that_works);
    tcase_add_loop_test(tests, a_power_cut_after_two_failed_creations_leaves_a_database_that_works,
                        0, 8);
    tcase_add_test(tests, logs_without_a_manifest_are_not_taken_for_a_new_database);
    tcase_add_loop_test(tests, a_database_is_created_where_the_parent_cannot_be_synced, 0, 2);
    tcase_add_loop_test(tests, an_old_manifest_never_costs_the_newer_files, 0, 2);
    tcase_add_loop_test(tests, a_neighbours_files_outlast_open_repair_and_destroy, 0, 2);
    tcase_add_test(tests, nothing_is_left_over_after_any_kill);
    tcase_add_loop_test(tests, destroy_removes_the_directory, 0, 2);
    tcase_add_test(tests, destroy_leaves_what_is_not_its_own);
    tcase_add_test(tests, another_engines_database_is_left_alone);
    tcase_add_loop_test(tests, destroy_refuses_an_open_database, 0, 2);
    tcase_add_test(tests, an_interrupted_destroy_can_be_repeated);
    tcase_add_test(tests, destroy_reports_a_file_that_stays);
    suite_add_tcase(suite, tests);
    return suite;
}
