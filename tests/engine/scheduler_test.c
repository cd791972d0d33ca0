/* The scheduler and the lock order, with jobs that only take notes. */
#include "parts.h"
#include "scheduler/scheduler.h"
#include "support/database.h"

#include <sched.h>
#include <signal.h>

static struct {
    char ran[32]; /* a letter for each job */
    atomic_size_t count;
    int compactions_left;
    winnow_status flush_status;
    atomic_bool hold_compaction, compacting;
} jobs;

static wn_scheduler scheduler;
static _Atomic uint64_t last_sequence;

static winnow_status flush(void *context) {
    (void)context;
    jobs.ran[jobs.count++] = 'f';
    return jobs.flush_status ? wn_fail(jobs.flush_status, "the flush failed") : WINNOW_OK;
}

static winnow_status compact(void *context, wn_occasion occasion, wn_work_left *left) {
    (void)context;
    *left = jobs.compactions_left > 0 ? WN_MORE_WORK : WN_NO_WORK;
    if (*left == WN_NO_WORK)
        return WINNOW_OK;
    jobs.compactions_left--;
    for (jobs.compacting = true; jobs.hold_compaction && !*occasion.closing;)
        sched_yield();
    jobs.ran[jobs.count++] = occasion.activity == WN_WHILE_IDLE ? 'i' : 'c';
    return WINNOW_OK;
}

static winnow_status recover(void *context, bool short_of_space) {
    (void)context;
    jobs.ran[jobs.count++] = short_of_space ? 's' : 'r';
    return WINNOW_OK;
}

static bool purge(void *context) {
    (void)context;
    return false;
}

static void tick(void *context) {
    (void)context;
    jobs.ran[jobs.count++] = 't';
}

static void await_jobs(size_t count) {
    while (jobs.count < count)
        sched_yield();
}

static void start(size_t threads) {
    wn_scheduler_init(&scheduler,
                      (wn_jobs){NULL, flush, compact, recover, purge, &last_sequence, {0}, tick});
    REQUIRE_OK(wn_scheduler_start(&scheduler, threads));
}

START_TEST(without_threads_the_caller_flushes_and_then_compacts) {
    start(0);
    jobs.compactions_left = 2;
    wn_scheduler_request_flush(&scheduler);
    jobs.compactions_left = 1;
    wn_scheduler_settle(&scheduler);
    REQUIRE_OK(wn_scheduler_stop(&scheduler));
    ck_assert_str_eq(jobs.ran, "fcci");
}
END_TEST

START_TEST(a_flush_runs_beside_a_long_compaction_which_a_stop_ends) {
    jobs.compactions_left = 1;
    jobs.hold_compaction = true;
    start(2);
    while (!jobs.compacting)
        sched_yield();
    wn_scheduler_request_flush(&scheduler);
    wn_scheduler_await_flush(&scheduler);
    ck_assert_uint_eq(jobs.count, 1);
    REQUIRE_OK(wn_scheduler_stop(&scheduler));
    ck_assert_str_eq(jobs.ran, "fc");
}
END_TEST

START_TEST(a_timer_fires_once_at_its_earliest_deadline) {
    start(2);
    wn_scheduler_settle(&scheduler);
    jobs.compactions_left = 1;
    jobs.hold_compaction = true;
    uint64_t far_off = wn_now() + 3600 * WN_SECOND;
    wn_scheduler_tick_by(&scheduler, far_off);
    wn_scheduler_wake_by(&scheduler, wn_now() + WN_MILLISECOND);
    wn_scheduler_wake_by(&scheduler, far_off);
    while (!jobs.compacting)
        sched_yield();
    ck_assert_uint_eq(jobs.count, 0);
    /* Neither a running compaction nor a background error holds a tick back. */
    wn_scheduler_fail(&scheduler, wn_fail(WINNOW_IO, "no disk"), true, true);
    wn_scheduler_tick_by(&scheduler, wn_now() + WN_MILLISECOND);
    await_jobs(1);
    wn_scheduler_tick_by(&scheduler, far_off);
    REQUIRE_OK(wn_scheduler_stop(&scheduler));
    ck_assert_str_eq(jobs.ran, "tc");
}
END_TEST

START_TEST(recovery_waits_until_a_caller_has_seen_the_error) {
    start(0);
    jobs.flush_status = WINNOW_IO;
    jobs.compactions_left = 1;
    wn_scheduler_request_flush(&scheduler);
    wn_scheduler_settle(&scheduler);
    REQUIRE_STATUS(wn_scheduler_recover(&scheduler), WINNOW_IO);
    ck_assert_str_eq(winnow_error(), "the flush failed");
    ck_assert_str_eq(jobs.ran, "f");
    REQUIRE_OK(wn_scheduler_recover(&scheduler));
    REQUIRE_OK(wn_scheduler_stop(&scheduler));
    ck_assert_str_eq(jobs.ran, "frc");
}
END_TEST

START_TEST(corruption_is_never_recovered_from) {
    start(0);
    jobs.flush_status = WINNOW_CORRUPT;
    wn_scheduler_request_flush(&scheduler);
    REQUIRE_STATUS(wn_scheduler_recover(&scheduler), WINNOW_CORRUPT);
    REQUIRE_STATUS(wn_scheduler_recover(&scheduler), WINNOW_CORRUPT);
    ck_assert(!wn_scheduler_reclaim(&scheduler));
    ck_assert_str_eq(jobs.ran, "f");
}
END_TEST

START_TEST(a_stop_reports_an_error_that_nobody_saw) {
    jobs.flush_status = WINNOW_IO;
    start(1);
    wn_scheduler_request_flush(&scheduler);
    REQUIRE_STATUS(wn_scheduler_stop(&scheduler), WINNOW_IO);
}
END_TEST

START_TEST(the_failure_of_an_exclusive_job_is_only_its_callers) {
    start(0);
    jobs.flush_status = WINNOW_IO;
    REQUIRE_STATUS(wn_scheduler_run_exclusive(&scheduler, flush, NULL), WINNOW_IO);
    REQUIRE_OK(wn_scheduler_report_error(&scheduler));
}
END_TEST

#ifndef NDEBUG
START_TEST(locks_taken_out_of_order_abort) {
    wn_mutex early = WN_MUTEX(WN_COMMIT_LOCK);
    wn_mutex late = WN_MUTEX(WN_WAL_LOCK);
    wn_mutex_lock(&late);
    wn_mutex_lock(&early);
}
END_TEST
#endif

TCase *scheduler_tests(void) {
    TCase *tests = tcase_create("scheduler");
    tcase_add_test(tests, without_threads_the_caller_flushes_and_then_compacts);
    tcase_add_test(tests, a_flush_runs_beside_a_long_compaction_which_a_stop_ends);
    tcase_add_test(tests, a_timer_fires_once_at_its_earliest_deadline);
    tcase_add_test(tests, recovery_waits_until_a_caller_has_seen_the_error);
    tcase_add_test(tests, corruption_is_never_recovered_from);
    tcase_add_test(tests, a_stop_reports_an_error_that_nobody_saw);
    tcase_add_test(tests, the_failure_of_an_exclusive_job_is_only_its_callers);
#ifndef NDEBUG
    tcase_add_test_raise_signal(tests, locks_taken_out_of_order_abort, SIGABRT);
#endif
    return tests;
}
