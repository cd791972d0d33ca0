/* A crash is a copy of the disk with the promises made by then. Copies are taken from inside the
 * engine's calls, on any thread, so they wait in a list until the step is over. */
#include "fault/harness/crashes.h"

#include "fault/harness/require.h"

#include <stdlib.h>
#include <string.h>

/* What had been promised at some moment. */
typedef struct {
    size_t begun, acknowledged, synced;
    size_t checkpoints_begun, checkpoints_ended;
    bool created;
} promises;

typedef struct crash crash;
struct crash {
    sim_disk *disk;
    promises made;
    uint64_t random;
    crash *next;
};

struct crashes {
    workload *work;
    crash_counts *counts;
    size_t first_checkpoint;
    const promises *recovering; /* when watching a recovery: what it must keep */
    atomic_uint_fast64_t next_seed;
    _Atomic(crash *) waiting;
};

static promises promises_now(const workload *work) {
    return (promises){work->past.begun,        work->past.acknowledged, work->past.synced,
                      work->checkpoints_begun, work->checkpoints_ended, work->created};
}

static uint64_t draw(crashes *watch) {
    uint64_t state = watch->next_seed++;
    return test_random(&state);
}

static void add_crash(crashes *watch, sim_disk *disk, bool power_cut) {
    crash *it = sim_resize(NULL, 1, sizeof *it);
    it->made = watch->recovering ? *watch->recovering : promises_now(watch->work);
    it->random = draw(watch);
    if (power_cut) {
        it->disk = sim_after_power_cut(disk, SIM_KEEP_ANY, draw(watch));
        it->made.acknowledged = it->made.synced;
        watch->counts->power_cuts++;
        watch->counts->in_recovery += watch->recovering != NULL;
        watch->counts->in_checkpoint += it->made.checkpoints_begun > it->made.checkpoints_ended;
    } else {
        it->disk = sim_after_kill(disk);
        watch->counts->kills++;
    }
    it->next = watch->waiting;
    while (!atomic_compare_exchange_weak(&watch->waiting, &it->next, it)) {
    }
}

static void crash_now(void *watch, sim_disk *disk) {
    add_crash(watch, disk, true);
    if (draw(watch) % 4 == 0)
        add_crash(watch, disk, false);
}

/* ---- Judging ---- */

static bool one_in(crash *it, unsigned chances) {
    return test_random(&it->random) % chances == 0;
}

/* A finished checkpoint is whole. An unfinished one is whole, or does not open. */
static void judge_checkpoint(const crashes *watch, crash *it) {
    if (it->made.checkpoints_begun == watch->first_checkpoint)
        return;
    size_t index = it->made.checkpoints_begun - 1;
    bool ended = index < it->made.checkpoints_ended;
    if (ended && !one_in(it, 8))
        return;
    winnow_db *db = NULL;
    winnow_status status = store_open(it->disk, checkpoint_dir(index).text, "create=false", &db);
    if (status != WINNOW_OK && !(ended && watch->work->checkpoint_made[index]))
        return;
    REQUIRE_OK(status);
    contents found = store_contents(db);
    size_t writes = watch->work->checkpoint_writes[index];
    history_match(&watch->work->past, writes, writes, &found);
    REQUIRE_OK(winnow_close(db));
}

/* A crash is no damage, and can be read without being recovered. */
static void judge_untouched(const crashes *watch, const crash *it) {
    winnow_options *options = store_options(it->disk, "");
    winnow_report *report = NULL;
    REQUIRE_OK(winnow_verify(STORE_DIR, options, &report));
    winnow_report_free(report);
    winnow_options_free(options);
    contents found = store_contents_at(it->disk, STORE_DIR, "read_only=true");
    history_match(&watch->work->past, it->made.acknowledged, it->made.begun, &found);
    REQUIRE(sim_changes(it->disk) == 0, "looking changed the disk");
}

/* What recovery showed must stay, once a sync has vouched for it. */
static void judge_sync_after_recovery(const crash *it, winnow_db *db, const contents *shown) {
    REQUIRE_OK(winnow_sync(db));
    sim_disk *again = sim_after_power_cut(it->disk, SIM_KEEP_NONE, 0);
    contents found = store_contents_at(again, STORE_DIR, "");
    REQUIRE(memcmp(&found, shown, sizeof found) == 0, "recovered writes were lost after a sync");
    sim_disk_free(again);
}

static void judge_waiting(crashes *watch);

/* Crashes during the recovery are judged too, one level deep. */
static void judge(const crashes *watch, crash *it) {
    if (it->made.created && one_in(it, 8))
        judge_untouched(watch, it);

    crashes recovery = {.work = watch->work,
                        .counts = watch->counts,
                        .first_checkpoint = it->made.checkpoints_begun,
                        .recovering = &it->made,
                        .next_seed = test_random(&it->random)};
    bool killed_with_more = it->made.acknowledged > it->made.synced;
    if (!watch->recovering && one_in(it, killed_with_more ? 24 : 160))
        sim_observe(it->disk, crash_now, &recovery);
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(it->disk, STORE_DIR, it->made.created ? "create=false" : "", &db));
    sim_observe(it->disk, NULL, NULL);

    contents found = store_contents(db);
    history_match(&watch->work->past, it->made.acknowledged, it->made.begun, &found);
    if (one_in(it, 8))
        judge_sync_after_recovery(it, db, &found);
    REQUIRE_OK(winnow_close(db));
    judge_checkpoint(watch, it);
    REQUIRE(sim_open_handles(it->disk) == 0, "a handle was left open");
    judge_waiting(&recovery);
}

static void judge_waiting(crashes *watch) {
    for (crash *it = atomic_exchange(&watch->waiting, NULL), *next = NULL; it; it = next) {
        next = it->next;
        judge(watch, it);
        sim_disk_free(it->disk);
        free(it);
    }
}

/* ---- Watching a workload ---- */

crashes *crashes_start(workload *work, uint64_t seed, crash_counts *counts) {
    crashes *watch = sim_resize(NULL, 1, sizeof *watch);
    *watch = (crashes){.work = work,
                       .counts = counts,
                       .first_checkpoint = work->checkpoints_begun,
                       .next_seed = seed};
    sim_observe(work->disk, crash_now, watch);
    return watch;
}

void crashes_judge(crashes *watch) {
    add_crash(watch, watch->work->disk, true);
    judge_waiting(watch);
}

void crashes_stop(crashes *watch) {
    sim_observe(watch->work->disk, NULL, NULL);
    crashes_judge(watch);
    free(watch);
}

void crash_in_many_ways(void *list, sim_disk *disk) {
    enum {
        WAYS = 12
    };
    crash_list *all = list;
    REQUIRE(all->count + WAYS <= sizeof all->disks / sizeof *all->disks, "too many calls");
    all->disks[all->count++] = sim_after_kill(disk);
    for (unsigned i = 1; i < WAYS; i++, all->count++)
        all->disks[all->count] =
            sim_after_power_cut(disk, SIM_KEEP_ANY, (test_seed() << 12) + all->count);
}
