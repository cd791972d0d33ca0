/* Fails the Nth file call or allocation of a workload, for every N, once and from then on.
 * Meanwhile every answer is right or an error; afterwards writing resumes, and nothing is lost. */
#include "fault/harness/allocation.h"
#include "fault/harness/crashes.h"
#include "fault/harness/require.h"

#include <inttypes.h>
#include <stdio.h>

/* Creation, rotation, flush, compaction, refilter, checkpoint, clean close and reopening. */
static const char first_life[] = "pPbrdBbbbbbbbbbbbbbbsfgbbBrbbfnbbcikbxpBvmex";
/* Recovery after a kill, with tables, range deletes and two logs to read. */
static const char before_kill[] = "bbbbbbrbbfbbbbbbbbbbbbbbbbbbbbbbBrbb";
static const char second_life[] = "ogaBbfx";

typedef struct {
    const char *name;
    unsigned calls; /* 0: allocations */
    bool lasting, takes_effect;
} fault_kind;

static const fault_kind kinds[] = {
    {"call, once", SIM_ANY_CALL & ~SIM_SYNC, false, false},
    {"call, from then on", SIM_ANY_CALL, true, false},
    {"call that takes effect", SIM_WRITE | SIM_RENAME | SIM_LINK | SIM_REMOVE, false, true},
    {"sync that loses its bytes", SIM_SYNC, false, false},
    {"sync that keeps its bytes", SIM_SYNC, false, true},
    {"sync, from then on", SIM_SYNC, true, false},
    {"read, from then on", SIM_READ, true, false},
    {"write, from then on", SIM_WRITE, true, false},
    {"open, from then on", SIM_OPEN, true, false},
    {"rename, from then on", SIM_RENAME, true, true},
    {"allocation, once", 0, false, false},
    {"allocation, from then on", 0, true, false},
};
enum {
    KIND_COUNT = sizeof kinds / sizeof *kinds
};

static void start_failing(const workload *work, const fault_kind *kind, uint64_t skip) {
    if (kind->calls == 0)
        allocation_fail(skip, kind->lasting);
    else
        sim_set_fault(work->disk, &(sim_fault){.calls = kind->calls,
                                               .skip = skip,
                                               .lasting = kind->lasting,
                                               .takes_effect = kind->takes_effect});
}

/* Returns how many steps failed. */
static unsigned run_failing(workload *work, const char *script, const fault_kind *kind) {
    unsigned errors = 0;
    for (const char *step = script; *step; step++) {
        winnow_status status = workload_step(work, *step);
        if (status == WINNOW_OK)
            continue;
        errors++;
        REQUIRE(status == (kind->calls ? WINNOW_IO : WINNOW_NO_MEMORY) && *winnow_error(),
                "step %td '%c' gave status %d: %s", step - script, *step, status, winnow_error());
    }
    return errors;
}

static void require_checkpoints(const workload *work) {
    for (size_t i = 0; i < work->checkpoints_ended; i++) {
        if (!work->checkpoint_made[i])
            continue;
        sim_disk *cut = sim_after_power_cut(work->disk, SIM_KEEP_NONE, 0);
        contents found = store_contents_at(cut, checkpoint_dir(i).text, "create=false");
        history_match(&work->past, work->checkpoint_writes[i], work->checkpoint_writes[i], &found);
        sim_disk_free(cut);
    }
}

static void require_recovery(workload *work) {
    workload_require_crash_safety(work);
    (void)workload_step(work, 't'); /* may bring news of a failure in the background */
    workload_run(work, "Pg", 1);
    sim_disk *cut = sim_after_power_cut(work->disk, SIM_KEEP_NONE, 0);
    workload_require_survivors(work, cut, work->past.begun);
    sim_disk_free(cut);
    require_checkpoints(work);
}

static workload *prepare(bool after_kill, const char *settings) {
    workload *work = workload_new(test_seed(), settings);
    if (after_kill) {
        workload_run(work, before_kill, 1);
        workload_move(work, sim_after_kill(work->disk));
    }
    return work;
}

/* Returns false once `skip` is past the workload's last call. */
static bool try_failure(const fault_kind *kind, uint64_t skip, bool after_kill,
                        const char *settings) {
    require_case("%s, after %" PRIu64 "%s", kind->name, skip, after_kill ? ", in recovery" : "");
    workload *work = prepare(after_kill, settings);
    start_failing(work, kind, skip);
    unsigned errors = run_failing(work, after_kill ? second_life : first_life, kind);
    bool failed = kind->calls ? sim_set_fault(work->disk, NULL) > 0 : allocation_mend();
    REQUIRE(failed || errors == 0, "a step failed for no reason: %s", winnow_error());
    /* A sync that optional work failed at concerns no write, and goes to the logger alone. */
    REQUIRE(!failed || errors + work->errors_logged > 0 || kind->calls != SIM_SYNC,
            "a failed sync went unreported");
    require_recovery(work);
    workload_free(work);
    return failed;
}

START_TEST(every_failure_is_survived) {
    uint64_t tried = 0;
    for (int after_kill = 0; after_kill <= 1; after_kill++)
        for (uint64_t skip = 0; try_failure(&kinds[_i], skip, after_kill, ""); skip++)
            tried++;
    printf("%" PRIu64 " failures: %s\n", tried, kinds[_i].name);
    ck_assert_uint_gt(tried, 10);
}
END_TEST

/* Threads reorder the calls from run to run, so a sample serves as well as all. */
START_TEST(failures_in_the_background_are_survived) {
    uint64_t random = test_seed();
    uint64_t skip = 0;
    while (try_failure(&kinds[_i], skip, false, "background_threads=4"))
        skip += 1 + test_random(&random) % (4 + skip / 8);
    ck_assert_uint_gt(skip, 0);
}
END_TEST

/* Each failed sync in turn, and then a crash at every call of the way back. */
START_TEST(crashes_while_mending_are_survived) {
    crash_counts counts = {0};
    for (uint64_t skip = 0;; skip++) {
        require_case("sync %" PRIu64 " fails", skip);
        workload *work = prepare(true, "");
        sim_set_fault(work->disk,
                      &(sim_fault){.calls = SIM_SYNC, .skip = skip, .takes_effect = _i});
        const char *step = "BbbfbBx";
        while (*step && workload_step(work, *step) == WINNOW_OK)
            step++;
        bool failed = sim_set_fault(work->disk, NULL) > 0;
        crashes *watch = crashes_start(work, test_seed() + skip, &counts);
        workload_run(work, "pB", 1);
        crashes_stop(watch);
        workload_free(work);
        if (!failed)
            break;
    }
    ck_assert_uint_gt(counts.power_cuts, 100);
}
END_TEST

/* Three runs of several tables each, with deletes, which take a compaction several slices. */
static workload *prepare_slices(void) {
    workload *work =
        workload_new(test_seed(), "compaction=none memtable_size=1MiB compression=none");
    for (int run = 0; run < 3; run++) {
        workload_run(work, "pppppppppd", 60);
        workload_run(work, "rf", 1);
    }
    workload_run(work, "x", 1);
    return work;
}

START_TEST(a_failure_in_any_slice_is_survived) {
    workload *work = prepare_slices();
    sim_disk *start = sim_after_kill(work->disk);
    uint64_t random = test_seed();
    bool failed = true;
    for (uint64_t skip = 0; failed; skip += 1 + test_random(&random) % (2 + skip / 16)) {
        require_case("%s, after %" PRIu64, kinds[_i].name, skip);
        workload_move(work, sim_after_kill(start));
        workload_run(work, "o", 1);
        start_failing(work, &kinds[_i], skip);
        winnow_status status = winnow_compact(work->db, NULL, NULL);
        failed = kinds[_i].calls ? sim_set_fault(work->disk, NULL) > 0 : allocation_mend();
        REQUIRE(failed || !status, "it failed for no reason: %s", winnow_error());
        workload_require_crash_safety(work);
        workload_run(work, "gv", 1);
    }
    ck_assert_uint_gt(store_stat(work->db, "compactions"), 1);
    sim_disk_free(start);
    workload_free(work);
}
END_TEST

START_TEST(a_crash_in_any_slice_is_survived) {
    workload *work = prepare_slices();
    workload_run(work, "o", 1);
    crash_counts counts = {0};
    crashes *watch = crashes_start(work, test_seed(), &counts);
    REQUIRE_OK(winnow_compact(work->db, NULL, NULL));
    crashes_stop(watch);
    ck_assert_uint_gt(store_stat(work->db, "compactions"), 1);
    ck_assert_uint_gt(counts.power_cuts, 20);
    workload_free(work);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("failed call");
    TCase *inline_work = tcase_create("inline");
    tcase_add_loop_test(inline_work, every_failure_is_survived, 0, KIND_COUNT);
    tcase_add_loop_test(inline_work, crashes_while_mending_are_survived, 0, 2);
    tcase_add_loop_test(inline_work, a_failure_in_any_slice_is_survived, 0, KIND_COUNT);
    tcase_add_test(inline_work, a_crash_in_any_slice_is_survived);
    suite_add_tcase(suite, inline_work);
    TCase *threads = tcase_create("threads");
    tcase_add_loop_test(threads, failures_in_the_background_are_survived, 0, KIND_COUNT);
    suite_add_tcase(suite, threads);
    return suite;
}
