/* Several writers share syncs, while the power is cut and calls fail around them. Each writes its
 * own numbered keys, so what survives of each must be a prefix that covers its last synced write.
 */
#include "fault/harness/require.h"
#include "fault/harness/store.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WRITERS = 4,
    WRITES = 150,
    MAX_CUTS = 400,
    CALLS_PER_CUT = 5
};

typedef struct {
    sim_disk *disk;
    unsigned synced[WRITERS];
} cut;

typedef struct {
    winnow_db *db;
    atomic_uint next_writer, synced[WRITERS], errors;
    uint64_t random, calls; /* these and the cuts are the observer's */
    cut cuts[MAX_CUTS];
    size_t cut_count;
} crowd;

static key_text numbered_key(unsigned writer, unsigned number) {
    key_text key;
    snprintf(key.text, sizeof key.text, "%u-%04u", writer, number);
    return key;
}

static void cut_power(void *context, sim_disk *disk) {
    crowd *all = context;
    if (all->calls++ % CALLS_PER_CUT || all->cut_count == MAX_CUTS)
        return;
    cut *made = &all->cuts[all->cut_count++];
    for (unsigned writer = 0; writer < WRITERS; writer++)
        made->synced[writer] = all->synced[writer];
    made->disk = sim_after_power_cut(disk, SIM_KEEP_ANY, test_random(&all->random));
}

/* A failed write is repeated, so that no number is skipped. */
static void *write_numbers(void *context) {
    crowd *all = context;
    unsigned writer = all->next_writer++;
    uint8_t room[MAX_VALUE_SIZE];
    for (unsigned number = 0; number < WRITES && all->errors < WRITES;) {
        unsigned flags = number % (writer + 1) == 0 ? WINNOW_SYNC : 0;
        if (winnow_put(all->db, winnow_str(numbered_key(writer, number).text),
                       value_of(number + 2, room), flags) != WINNOW_OK) {
            all->errors++;
            continue;
        }
        number++;
        if (flags)
            all->synced[writer] = number;
    }
    return NULL;
}

static void judge(const cut *made) {
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(made->disk, STORE_DIR, "create=false compaction=none", &db));
    for (unsigned writer = 0; writer < WRITERS; writer++) {
        unsigned survivors = 0;
        for (unsigned number = 0; number < WRITES; number++) {
            winnow_status status =
                winnow_get(db, NULL, winnow_str(numbered_key(writer, number).text), NULL);
            if (status == WINNOW_NOT_FOUND)
                continue;
            REQUIRE_OK(status);
            REQUIRE(survivors++ == number, "writer %u has a gap before %u", writer, number);
        }
        REQUIRE(survivors >= made->synced[writer], "writer %u keeps %u of %u synced writes", writer,
                survivors, made->synced[writer]);
    }
    REQUIRE_OK(winnow_close(db));
    sim_disk_free(made->disk);
}

/* Returns how many calls were failed. */
static uint64_t run_crowd(uint64_t seed, const char *settings, const sim_fault *fault) {
    crowd *all = memset(sim_resize(NULL, 1, sizeof *all), 0, sizeof *all);
    all->random = seed;
    sim_disk *disk = sim_disk_new();
    REQUIRE_OK(store_open(disk, STORE_DIR, settings, &all->db));
    sim_observe(disk, cut_power, all);
    sim_set_fault(disk, fault);
    pthread_t threads[WRITERS];
    for (unsigned i = 0; i < WRITERS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, write_numbers, all) == 0, "no thread");
    for (unsigned i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    uint64_t failed = sim_set_fault(disk, NULL);
    REQUIRE(all->errors < (failed ? WRITES : 1), "%u writes failed", all->errors);
    winnow_status closed = winnow_close(all->db);
    REQUIRE_OK(failed ? WINNOW_OK : closed);
    REQUIRE(all->cut_count > WRITES / CALLS_PER_CUT, "only %zu cuts", all->cut_count);
    for (size_t i = 0; i < all->cut_count; i++)
        judge(&all->cuts[i]);
    sim_disk_free(disk);
    free(all);
    return failed;
}

static const char *const settings[] = {"memtable_size=8KiB background_threads=2",
                                       "memtable_size=8KiB background_threads=0"};

START_TEST(shared_syncs_cover_every_writer) {
    run_crowd(test_seed(), settings[_i], NULL);
}
END_TEST

START_TEST(a_failed_shared_sync_vouches_for_nobody) {
    uint64_t random = test_seed() + (uint64_t)_i;
    sim_fault fault = {.calls = SIM_SYNC, .suffix = ".log", .skip = test_random(&random) % 100};
    ck_assert_uint_eq(run_crowd(random, settings[_i % 2], &fault), 1);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("writers");
    TCase *tests = tcase_create("writers");
    tcase_add_loop_test(tests, shared_syncs_cover_every_writer, 0, 2);
    tcase_add_loop_test(tests, a_failed_shared_sync_vouches_for_nobody, 0, 4);
    suite_add_tcase(suite, tests);
    return suite;
}
