/* The power-cut simulation: seeded workloads, crashed at every call that changes the disk. */
#include "fault/harness/crashes.h"
#include "fault/harness/require.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LIVES = 4,
    STEPS_PER_LIFE = 60
};

/* Builds with assertions are the ones that run under sanitizers, five times slower. */
#ifdef NDEBUG
enum {
    POWER_CUTS = 20000
};
#else
enum {
    POWER_CUTS = 4000
};
#endif

typedef struct {
    crash_counts crashes;
    uint64_t flushes, compactions;
} tally;

static char draw_step(const workload *work, uint64_t *random) {
    static const char writes[] = "ppppppbbbbbbbbbbddrPBBDRs";
    static const char others[] = "ffciikkxxxxe";
    uint64_t draw = test_random(random);
    if (draw % 10)
        return writes[(draw >> 8) % (sizeof writes - 1)];
    char step = others[(draw >> 8) % (sizeof others - 1)];
    if (step == 'k' && work->checkpoints_begun >= 3)
        step = 't';
    return step;
}

/* The workload goes on from a crash, so that what one recovery leaves behind meets the next. */
static void begin_next_life(workload *work, uint64_t *random) {
    bool power_cut = test_random(random) % 2;
    size_t least = power_cut ? work->past.synced : work->past.acknowledged;
    sim_disk *disk = power_cut ? sim_after_power_cut(work->disk, SIM_KEEP_ANY, test_random(random))
                               : sim_after_kill(work->disk);
    sim_disk *preview = sim_after_kill(disk);
    contents found = store_contents_at(preview, STORE_DIR, "");
    sim_disk_free(preview);
    history_rewind(&work->past, history_match(&work->past, least, work->past.begun, &found));
    workload_move(work, disk);
    sim_set_awkward(disk, test_random(random) % 4 == 0);
}

static void count_work(const workload *work, tally *total) {
    if (work->db) {
        total->flushes += store_stat(work->db, "flushes");
        total->compactions += store_stat(work->db, "compactions");
    }
}

static void run_workload(uint64_t seed, const char *settings, tally *total) {
    uint64_t random = seed;
    workload *work = workload_new(test_random(&random), settings);
    for (unsigned life = 0; life < LIVES; life++) {
        crashes *watch = crashes_start(work, test_random(&random), &total->crashes);
        for (unsigned i = 0; i < STEPS_PER_LIFE; i++) {
            char step = draw_step(work, &random);
            require_case("workload %" PRIu64 " (%s), life %u, step %u '%c'", seed, settings, life,
                         i, step);
            if (step == 'x')
                count_work(work, total);
            REQUIRE_OK(workload_step(work, step));
            crashes_judge(watch);
        }
        crashes_stop(watch);
        count_work(work, total);
        begin_next_life(work, &random);
    }
    workload_free(work);
}

static bool covers_every_phase(const tally *total) {
    return total->crashes.in_recovery > 0 && total->crashes.in_checkpoint > 0 &&
           total->flushes > 0 && total->compactions > 0;
}

/* A few workloads can reach the count without drawing a checkpoint, so it goes on until one has. */
static void run_until(unsigned power_cuts, const char *const *settings, size_t setting_count) {
    tally total = {.flushes = 0};
    uint64_t random = test_seed() + power_cuts;
    for (size_t i = 0; total.crashes.power_cuts < power_cuts || i < setting_count ||
                       (!covers_every_phase(&total) && i < 30);
         i++)
        run_workload(test_random(&random), settings[i % setting_count], &total);
    printf("%u power cuts (%u in recovery, %u in checkpoints) and %u kills, over %" PRIu64
           " flushes and %" PRIu64 " compactions\n",
           total.crashes.power_cuts, total.crashes.in_recovery, total.crashes.in_checkpoint,
           total.crashes.kills, total.flushes, total.compactions);
    ck_assert(covers_every_phase(&total));
}

START_TEST(every_cut_keeps_the_promise) {
    static const char *const settings[] = {
        "compaction=leveled",
        "compaction=tiered compression=none max_open_files=16",
        "compaction=leveled memtable_size=16KiB filter=fuse",
    };
    run_until(POWER_CUTS, settings, sizeof settings / sizeof *settings);
}
END_TEST

START_TEST(so_does_every_cut_beside_background_threads) {
    static const char *const settings[] = {"background_threads=2", "background_threads=4"};
    run_until(POWER_CUTS / 10, settings, 2);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("power cut");
    TCase *inline_work = tcase_create("inline");
    tcase_add_test(inline_work, every_cut_keeps_the_promise);
    suite_add_tcase(suite, inline_work);
    TCase *threads = tcase_create("threads");
    tcase_add_test(threads, so_does_every_cut_beside_background_threads);
    suite_add_tcase(suite, threads);
    return suite;
}
