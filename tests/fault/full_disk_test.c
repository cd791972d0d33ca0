/* A full disk: writes fail clearly, reads go on, and writing resumes without reopening. */
#include "fault/harness/require.h"
#include "fault/harness/workload.h"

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

START_TEST(a_full_disk_can_be_read_after_a_crash) {
    workload *work = workload_new(test_seed(), "");
    workload_run(work, "b", 60);
    sim_disk *disk = sim_after_kill(work->disk);
    sim_set_capacity(disk, 0);
    contents found = store_contents_at(disk, STORE_DIR, "read_only=true");
    history_match(&work->past, work->past.begun, work->past.begun, &found);

    winnow_db *db = NULL;
    REQUIRE_STATUS(store_open(disk, STORE_DIR, "", &db), WINNOW_IO);
    REQUIRE_MENTION(strerror(ENOSPC));
    sim_set_capacity(disk, SIZE_MAX);
    workload_require_survivors(work, disk, work->past.begun);
    sim_disk_free(disk);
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
    TCase *tests = tcase_create("full disk");
    tcase_add_loop_test(tests, a_simulated_disk_fills_at_every_point, 0, 2);
    tcase_add_test(tests, failed_attempts_do_not_eat_the_room);
    tcase_add_test(tests, a_full_disk_can_be_read_after_a_crash);
    tcase_add_loop_test(tests, a_real_file_system_fills, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
