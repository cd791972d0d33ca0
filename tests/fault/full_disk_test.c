/* A full disk: writes fail clearly, reads go on, and writing resumes without reopening. */
#include "fault/harness/crashes.h"
#include "fault/harness/files.h"
#include "fault/harness/require.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const settings[] = {"background_threads=0", "background_threads=2"};

static void write_until_full(workload *work) {
    winnow_status status = WINNOW_OK;
    for (unsigned i = 0; i < 2000 && status == WINNOW_OK; i++)
        status = workload_step(work, i % 5 ? 'b' : 'B');
    REQUIRE_STATUS(status, WINNOW_IO);
    REQUIRE_MENTION(strerror(ENOSPC));
    REQUIRE_MENTION(work->dir);
}

static void use_while_full(workload *work) {
    for (const char *step = "bPfcs"; *step; step++) {
        winnow_status status = workload_step(work, *step);
        REQUIRE(status == WINNOW_OK || status == WINNOW_IO, "status %d: %s", status,
                winnow_error());
    }
    workload_run(work, "gmnvae", 1);
}

static void resume(workload *work) {
    (void)workload_step(work, 't'); /* may bring news of a failure in the background */
    workload_run(work, "bBg", 1);
}

START_TEST(a_simulated_disk_fills_at_every_point) {
    for (size_t room = 0; room < 24000; room += 397) {
        require_case("%zu bytes of room", room);
        workload *work = workload_new(test_seed() + room, settings[_i]);
        workload_run(work, "b", 60);
        sim_set_capacity(work->disk, sim_bytes_used(work->disk) / 2 + room / 2);
        write_until_full(work);
        use_while_full(work);
        workload_require_crash_safety(work);
        sim_set_capacity(work->disk, SIZE_MAX);
        resume(work);
        workload_require_crash_safety(work);
        workload_free(work);
    }
}
END_TEST

START_TEST(failed_attempts_do_not_eat_the_room) {
    workload *work = workload_new(test_seed(), "");
    workload_run(work, "b", 60);
    workload_run(work, "fbbbbbbp", 1);
    size_t used = sim_bytes_used(work->disk);
    sim_set_fault(
        work->disk,
        &(sim_fault){.calls = SIM_WRITE, .suffix = ".table", .lasting = true, .error = ENOSPC});
    for (unsigned i = 0; i < 100; i++)
        REQUIRE_STATUS(workload_step(work, 'f'), WINNOW_IO);
    ck_assert_uint_lt(sim_bytes_used(work->disk), used + 4096);
    workload_free(work);
}
END_TEST

START_TEST(a_full_disk_can_be_opened_after_a_crash) {
    workload *work = workload_new(test_seed(), "");
    workload_run(work, "b", 60);
    sim_disk *disk = sim_after_kill(work->disk);
    sim_set_capacity(disk, 0);
    contents found = store_contents_at(disk, STORE_DIR, "read_only=true");
    history_match(&work->past, work->past.begun, work->past.begun, &found);

    workload_move(work, disk);
    workload_run(work, "gxgn", 1);
    REQUIRE_STATUS(workload_step(work, 'p'), WINNOW_IO);
    REQUIRE_MENTION(strerror(ENOSPC));
    sim_set_capacity(disk, SIZE_MAX);
    workload_run(work, "pg", 1);
    workload_require_crash_safety(work);
    workload_free(work);
}
END_TEST

/* ---- Getting the space back ---- */

static winnow_status put_number(winnow_db *db, uint32_t number) {
    uint64_t value[40];
    uint64_t random = number;
    for (size_t i = 0; i < 40; i++)
        value[i] = test_random(&random);
    uint32_t key = htobe32(number);
    return winnow_put(db, (winnow_slice){&key, 4}, (winnow_slice){value, sizeof value}, 0);
}

static void require_keys(winnow_db *db, uint32_t first, uint32_t end) {
    for (uint32_t number = 0; number < end; number++) {
        uint32_t key = htobe32(number);
        REQUIRE_STATUS(winnow_get(db, NULL, (winnow_slice){&key, 4}, NULL),
                       number < first ? WINNOW_NOT_FOUND : WINNOW_OK);
    }
}

/* The database fills its disk, and goes on trying. Then, on the same handle, after a close or after
 * a kill, it deletes everything or the oldest two thirds. */
START_TEST(a_database_that_filled_its_disk_gets_the_space_back) {
    const char *options = _i / 6 ? "memtable_size=64KiB table_size=32KiB background_threads=2"
                                 : "memtable_size=64KiB table_size=32KiB";
    bool everything = _i % 2;
    int ending = _i / 2 % 3;
    for (size_t capacity = everything ? 90000 : 500000; capacity < 700000; capacity += 31013) {
        require_case("%zu bytes", capacity);
        sim_disk *disk = sim_disk_new();
        sim_set_capacity(disk, capacity);
        winnow_db *db = NULL;
        REQUIRE_OK(store_open(disk, STORE_DIR, options, &db));
        uint32_t stored = 0;
        for (unsigned refused = 0; refused < 20;) {
            winnow_status status = put_number(db, stored);
            stored += status == WINNOW_OK;
            refused += status != WINNOW_OK;
        }
        if (ending > 0) {
            sim_disk *killed = sim_after_kill(disk);
            (void)winnow_close(db);
            sim_disk_free(ending == 1 ? killed : disk);
            disk = ending == 1 ? disk : killed;
            sim_set_capacity(disk, sim_bytes_used(disk)); /* others have taken what was left */
            REQUIRE_OK(store_open(disk, STORE_DIR, options, &db));
        }
        uint32_t first_kept = everything ? stored : stored / 3 * 2;
        uint32_t end = htobe32(first_kept);
        REQUIRE_OK(winnow_delete_range(db, NULL, &(winnow_slice){&end, 4}, WINNOW_SYNC));
        sim_disk *cut = sim_after_power_cut(disk, SIM_KEEP_ANY, test_seed() + capacity);
        REQUIRE_OK(winnow_flush(db));
        REQUIRE_OK(winnow_settle(db));
        REQUIRE(sim_bytes_used(disk) < (everything ? 70000 : capacity * 3 / 5),
                "%zu bytes are used", sim_bytes_used(disk));
        for (uint32_t i = 0; i < 20; i++)
            REQUIRE_OK(put_number(db, stored + i));
        require_keys(db, first_kept, stored + 20);
        REQUIRE_OK(winnow_close(db));
        REQUIRE_OK(store_open(cut, STORE_DIR, "", &db));
        require_keys(db, first_kept, stored);
        REQUIRE_OK(winnow_close(db));
        sim_disk_free(cut);
        sim_disk_free(disk);
    }
}
END_TEST

/* Single deletes have used up what they may; or the database has no reserve at all. */
START_TEST(a_range_delete_always_finds_room) {
    sim_disk *disk = sim_disk_new();
    sim_set_capacity(disk, 1500000);
    winnow_db *db = NULL;
    const char *options = "memtable_size=256KiB compaction=none filter_bits=20";
    REQUIRE_OK(store_open(disk, STORE_DIR, options, &db));
    for (uint32_t number = 0; put_number(db, number) == WINNOW_OK;)
        number++;
    for (uint32_t key = UINT32_MAX; _i == 0 && !winnow_delete(db, (winnow_slice){&key, 4}, 0);)
        key--;
    (void)winnow_close(db);
    if (_i == 1)
        file_remove(disk, "winnow-reserve");
    sim_set_capacity(disk, sim_bytes_used(disk));
    REQUIRE_OK(store_open(disk, STORE_DIR, options, &db));
    REQUIRE_OK(winnow_delete_range(db, NULL, NULL, 0));
    REQUIRE_OK(put_number(db, 0));
    ck_assert_uint_lt(sim_bytes_used(disk), 70000);
    REQUIRE_OK(winnow_close(db));
    sim_disk_free(disk);
}
END_TEST

START_TEST(every_crash_while_deleting_on_a_full_disk_keeps_the_promise) {
    crash_counts counts = {0};
    for (uint64_t round = 0; round < 6; round++) {
        workload *work = workload_new(test_seed() + round, "");
        workload_run(work, "b", 150);
        if (round % 2)
            workload_move(work, sim_after_kill(work->disk));
        sim_set_capacity(work->disk, sim_bytes_used(work->disk));
        write_until_full(work);
        crashes *watch = crashes_start(work, test_seed(), &counts);
        for (const char *step = "drRdprrbxRrrDf"; *step; step++) {
            winnow_status status = workload_step(work, *step);
            REQUIRE(status == WINNOW_OK || !strchr("dDrR", *step), "a delete was refused");
            crashes_judge(watch);
        }
        crashes_stop(watch);
        workload_free(work);
    }
    ck_assert_uint_gt(counts.power_cuts, 200);
}
END_TEST

/* It needs room for a slice, which writes do not. */
START_TEST(a_compaction_on_request_that_finds_no_room_stops_no_write) {
    workload *work = workload_new(test_seed(), "compaction=none");
    workload_run(work, "b", 200);
    workload_run(work, "f", 1);
    sim_set_capacity(work->disk, sim_bytes_used(work->disk) + 2000);
    REQUIRE_STATUS(winnow_compact(work->db, NULL, NULL), WINNOW_IO);
    sim_set_fault(work->disk, &(sim_fault){.calls = SIM_OPEN, .suffix = ".log", .lasting = true});
    workload_run(work, "dg", 1);
    REQUIRE_OK(winnow_put(work->db, winnow_str("new"), winnow_str("value"), 0));
    workload_free(work);
}
END_TEST

/* In a mount namespace of this process's own, so the mount goes when the test does. */
static bool mount_small_tmpfs(const char *dir) {
    return mkdir(dir, 0700) == 0 && unshare(CLONE_NEWNS) == 0 &&
           mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("tmpfs", dir, "tmpfs", 0, "size=1m") == 0;
}

static void fill_with_ballast(const char *path) {
    static const char page[4096];
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ck_assert_int_ge(file, 0);
    while (write(file, page, sizeof page) > 0) {
    }
    ck_assert_int_eq(errno, ENOSPC);
    close(file);
}

START_TEST(a_real_file_system_fills) {
    test_path root = test_scratch();
    if (!mount_small_tmpfs(root.text)) {
        printf("skipped the real full disk: cannot mount a tmpfs: %s\n", strerror(errno));
        return;
    }
    char dir[sizeof root.text + 16];
    char ballast[sizeof root.text + 16];
    snprintf(dir, sizeof dir, "%s/db", root.text);
    snprintf(ballast, sizeof ballast, "%s/ballast", root.text);
    workload *work = workload_new(test_seed(), settings[_i]);
    work->dir = dir;
    workload_move(work, NULL);
    for (unsigned round = 0; round < 5; round++) {
        workload_run(work, "bbbbbbbbbbt", 3);
        fill_with_ballast(ballast);
        write_until_full(work);
        use_while_full(work);
        ck_assert_int_eq(unlink(ballast), 0);
        resume(work);
    }
    workload_run(work, "xgn", 1);
    workload_free(work);
    ck_assert_int_eq(umount(root.text), 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("full disk");
    TCase *tests = tcase_create("inline");
    tcase_add_loop_test(tests, a_simulated_disk_fills_at_every_point, 0, 1);
    tcase_add_test(tests, failed_attempts_do_not_eat_the_room);
    tcase_add_test(tests, a_full_disk_can_be_opened_after_a_crash);
    tcase_add_loop_test(tests, a_database_that_filled_its_disk_gets_the_space_back, 0, 6);
    tcase_add_loop_test(tests, a_range_delete_always_finds_room, 0, 2);
    tcase_add_test(tests, every_crash_while_deleting_on_a_full_disk_keeps_the_promise);
    tcase_add_test(tests, a_compaction_on_request_that_finds_no_room_stops_no_write);
    tcase_add_loop_test(tests, a_real_file_system_fills, 0, 1);
    suite_add_tcase(suite, tests);
    TCase *threads = tcase_create("threads");
    tcase_add_loop_test(threads, a_simulated_disk_fills_at_every_point, 1, 2);
    tcase_add_loop_test(threads, a_database_that_filled_its_disk_gets_the_space_back, 6, 12);
    tcase_add_loop_test(threads, a_real_file_system_fills, 1, 2);
    suite_add_tcase(suite, threads);
    return suite;
}
