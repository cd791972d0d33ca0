/* Writers, readers and a caretaker share one handle.
 *
 * Each writer owns a lane of keys and commits numbered rounds. Round r is one batch that stamps r
 * on each of the lane's slots, appends entry r to its window, and deletes what falls out of the
 * window. So a lane's whole content follows from one number, and any read of it must show exactly
 * one round: none older than the last acknowledged before the read, none newer than the last begun
 * after it. */
#include "support/database.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum {
    LANES = 4,
    READERS = 3,
    ROUNDS = 2000,
    SLOTS = 4,
    WINDOW = 40
};

typedef struct {
    test_path dir;
    _Atomic(winnow_db *) db;
    atomic_uint_fast64_t begun[LANES], acknowledged[LANES];
    atomic_int writers_left;
} stress;

typedef struct {
    stress *shared;
    int lane;
    uint64_t random;
    pthread_t thread;
} worker;

typedef struct {
    char text[96];
} text;

/* Slots (part 'a') sort before the window (part 'w'). */
static winnow_slice make_key(text *key, int lane, char part, uint64_t number) {
    snprintf(key->text, sizeof key->text, "lane%d%c%08" PRIu64, lane, part, number);
    return winnow_str(key->text);
}

static winnow_slice make_value(text *value, uint64_t round) {
    memset(value->text, (int)round, sizeof value->text);
    memcpy(value->text, &round, sizeof round);
    return (winnow_slice){value->text, sizeof round + round % 80};
}

static uint64_t round_of(winnow_slice value) {
    uint64_t round = 0;
    REQUIRE(value.size >= sizeof round, "a value of %zu bytes", value.size);
    memcpy(&round, value.data, sizeof round);
    text expected;
    REQUIRE(test_same_bytes(value, make_value(&expected, round)), "a garbled value");
    return round;
}

/* ---- Writers ---- */

static void commit_round(worker *w, winnow_batch *batch, uint64_t round) {
    text key;
    text end;
    text stamp;
    winnow_slice value = make_value(&stamp, round);
    winnow_batch_clear(batch);
    for (uint64_t slot = 0; slot < SLOTS; slot++)
        REQUIRE_OK(winnow_batch_put(batch, make_key(&key, w->lane, 'a', slot), value));
    REQUIRE_OK(winnow_batch_put(batch, make_key(&key, w->lane, 'w', round), value));
    if (round > WINDOW && test_random(&w->random) % 8 == 0) {
        winnow_slice from = make_key(&key, w->lane, 'w', 0);
        winnow_slice to = make_key(&end, w->lane, 'w', round - WINDOW + 1);
        REQUIRE_OK(winnow_batch_delete_range(batch, &from, &to));
    } else if (round > WINDOW) {
        REQUIRE_OK(winnow_batch_delete(batch, make_key(&key, w->lane, 'w', round - WINDOW)));
    }
    unsigned flags = test_random(&w->random) % 32 == 0 ? WINNOW_SYNC : 0;
    w->shared->begun[w->lane] = round;
    REQUIRE_OK(winnow_write(w->shared->db, batch, flags));
    w->shared->acknowledged[w->lane] = round;
}

/* ---- Ways to read a lane's round ---- */

static uint64_t read_by_get(winnow_db *db, const winnow_snapshot *snapshot, int lane) {
    text key;
    winnow_buffer value = {0};
    REQUIRE_OK(
        winnow_get(db, WINNOW_READ(.snapshot = snapshot), make_key(&key, lane, 'a', 0), &value));
    uint64_t round = round_of(test_buffer_bytes(&value));
    winnow_buffer_free(&value);
    return round;
}

static uint64_t read_by_multi_get(winnow_db *db, const winnow_snapshot *snapshot, int lane) {
    text texts[SLOTS];
    winnow_slice keys[SLOTS];
    winnow_buffer values[SLOTS] = {{0}};
    winnow_status found[SLOTS];
    for (uint64_t slot = 0; slot < SLOTS; slot++)
        keys[slot] = make_key(&texts[slot], lane, 'a', slot);
    REQUIRE_OK(winnow_multi_get(db, WINNOW_READ(.snapshot = snapshot), SLOTS, keys, values, found));
    uint64_t round = round_of(test_buffer_bytes(&values[0]));
    for (size_t slot = 0; slot < SLOTS; slot++) {
        REQUIRE_OK(found[slot]);
        REQUIRE(round_of(test_buffer_bytes(&values[slot])) == round, "a multi-get split a batch");
        winnow_buffer_free(&values[slot]);
    }
    return round;
}

/* The cursor must be on the lane's entry number `position`, as of `round`. */
static void require_entry(winnow_cursor *cursor, int lane, uint64_t round, uint64_t position) {
    uint64_t entry = (round > WINDOW ? round - WINDOW : 0) + 1 + position - SLOTS;
    text key;
    bool slot = position < SLOTS;
    winnow_slice expected = make_key(&key, lane, slot ? 'a' : 'w', slot ? position : entry);
    winnow_slice found = winnow_cursor_key(cursor);
    REQUIRE(test_same_bytes(found, expected), "round %" PRIu64 " shows '%.*s' in place of '%s'",
            round, (int)found.size, (const char *)found.data, key.text);
    REQUIRE(round_of(winnow_cursor_value(cursor)) == (slot ? round : entry),
            "round %" PRIu64 " shows another round's value at '%s'", round, key.text);
}

static uint64_t read_by_cursor(winnow_db *db, const winnow_snapshot *snapshot, int lane) {
    text texts[2];
    winnow_slice from = make_key(&texts[0], lane, 'a', 0);
    winnow_slice to = make_key(&texts[1], lane, 'z', 0);
    winnow_cursor *cursor = NULL;
    REQUIRE_OK(winnow_cursor_open(db, WINNOW_READ(.snapshot = snapshot, .from = &from, .to = &to),
                                  &cursor));
    REQUIRE_OK(winnow_cursor_first(cursor));
    uint64_t round = round_of(winnow_cursor_value(cursor));
    uint64_t entries = SLOTS + (round < WINDOW ? round : WINDOW);
    for (uint64_t i = 0; i < entries; i++) {
        require_entry(cursor, lane, round, i);
        REQUIRE_STATUS(winnow_cursor_next(cursor), i + 1 < entries ? WINNOW_OK : WINNOW_NOT_FOUND);
    }
    REQUIRE_OK(winnow_cursor_last(cursor));
    for (uint64_t i = entries; i-- > 0;) {
        require_entry(cursor, lane, round, i);
        REQUIRE_STATUS(winnow_cursor_prev(cursor), i > 0 ? WINNOW_OK : WINNOW_NOT_FOUND);
    }
    winnow_cursor_close(cursor);
    return round;
}

static uint64_t read_by_snapshot(winnow_db *db, const winnow_snapshot *unused, int lane) {
    (void)unused;
    winnow_snapshot *snapshot = NULL;
    REQUIRE_OK(winnow_snapshot_open(db, &snapshot));
    uint64_t round = read_by_get(db, snapshot, lane);
    sched_yield();
    REQUIRE(read_by_cursor(db, snapshot, lane) == round, "a snapshot moved");
    REQUIRE(read_by_multi_get(db, snapshot, lane) == round, "a snapshot moved");
    winnow_snapshot_close(snapshot);
    return round;
}

static void require_timely(stress *s, int lane, uint64_t round, uint64_t oldest) {
    uint64_t newest = s->begun[lane];
    REQUIRE(oldest <= round && round <= newest,
            "lane %d shows round %" PRIu64 ", outside %" PRIu64 " to %" PRIu64, lane, round, oldest,
            newest);
}

/* ---- The threads ---- */

static void *write_rounds(void *argument) {
    worker *w = argument;
    winnow_batch *batch = winnow_batch_new();
    for (uint64_t round = 2; round <= ROUNDS; round++) {
        commit_round(w, batch, round);
        REQUIRE(read_by_get(w->shared->db, NULL, w->lane) == round, "a writer misses its write");
    }
    winnow_batch_free(batch);
    w->shared->writers_left--;
    return NULL;
}

static void *read_rounds(void *argument) {
    static uint64_t (*const ways[])(winnow_db *, const winnow_snapshot *, int) = {
        read_by_get, read_by_multi_get, read_by_cursor, read_by_snapshot};
    worker *w = argument;
    stress *s = w->shared;
    uint64_t seen[LANES] = {0};
    do {
        int lane = (int)(test_random(&w->random) % LANES);
        uint64_t oldest = s->acknowledged[lane];
        if (oldest < seen[lane])
            oldest = seen[lane];
        seen[lane] = ways[test_random(&w->random) % 4](s->db, NULL, lane);
        require_timely(s, lane, seen[lane], oldest);
        sched_yield();
    } while (s->writers_left > 0);
    return NULL;
}

/* Through a second handle: on a checkpoint, or on the live directory. */
static void read_from_outside(stress *s, bool checkpoint) {
    uint64_t oldest[LANES];
    for (int lane = 0; lane < LANES; lane++)
        oldest[lane] = s->acknowledged[lane];
    test_path copy = test_scratch();
    if (checkpoint)
        REQUIRE_OK(winnow_checkpoint(s->db, copy.text));
    winnow_db *db = test_open(checkpoint ? copy.text : s->dir.text, "read_only=true");
    for (int lane = 0; lane < LANES; lane++)
        require_timely(s, lane, read_by_cursor(db, NULL, lane), oldest[lane]);
    REQUIRE_OK(winnow_close(db));
    test_remove_tree(copy.text);
}

static void *take_care(void *argument) {
    static const char *const filters[] = {"filter=ribbon", "filter=none", "filter_prefix=5",
                                          "filter=blocked filter_allocation=by_reads"};
    worker *w = argument;
    stress *s = w->shared;
    do {
        text key;
        winnow_slice middle = make_key(&key, LANES / 2, 'w', 0);
        winnow_report *tables = NULL;
        uint64_t chore = test_random(&w->random) % 8;
        if (chore == 0)
            REQUIRE_OK(winnow_flush(s->db));
        else if (chore == 1)
            REQUIRE_OK(winnow_compact(s->db, &middle, NULL));
        else if (chore == 2)
            test_refilter(s->db, filters[test_random(&w->random) % 4]);
        else if (chore == 3)
            REQUIRE_OK(winnow_sync(s->db));
        else if (chore == 4)
            REQUIRE_OK(winnow_tables(s->db, &tables));
        else
            read_from_outside(s, chore == 5);
        winnow_report_free(tables);
    } while (s->writers_left > 0);
    return NULL;
}

/* A logger may read from the database and ask it for reports. */
static void read_while_logging(void *context, winnow_event event, const char *message) {
    stress *s = context;
    REQUIRE(event != WINNOW_EVENT_ERROR, "%s", message);
    uint64_t oldest = s->acknowledged[0];
    if (oldest == 0 || s->writers_left == 0)
        return;
    require_timely(s, 0, read_by_get(s->db, NULL, 0), oldest);
    REQUIRE(test_count(s->db, "sequence") >= oldest, "the statistics lag behind the writes");
}

static void run_workers(stress *s, uint64_t random) {
    enum {
        WORKERS = LANES + READERS + 2
    };
    worker workers[WORKERS];
    winnow_batch *batch = winnow_batch_new();
    for (int i = 0; i < WORKERS; i++) {
        workers[i] = (worker){.shared = s, .lane = i, .random = test_random(&random)};
        if (i < LANES)
            commit_round(&workers[i], batch, 1);
    }
    winnow_batch_free(batch);
    for (int i = 0; i < WORKERS; i++) {
        void *(*job)(void *) = i < LANES             ? write_rounds
                               : i < LANES + READERS ? read_rounds
                                                     : take_care;
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, job, &workers[i]), 0);
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i].thread, NULL);
}

static const char *const settings[] = {
    "memtable_size=16KiB table_size=4KiB size_ratio=2 background_threads=4 cache_size=32KiB",
    "memtable_size=16KiB compaction=tiered size_ratio=3 background_threads=1 max_open_files=16",
    "memtable_size=32KiB table_size=4KiB background_threads=0 cache_size=0",
};

START_TEST(every_read_shows_one_timely_round) {
    stress s = {.dir = test_scratch(), .writers_left = LANES};
    winnow_options *options = test_options(settings[_i]);
    REQUIRE_OK(winnow_options_set_logger(options, read_while_logging, &s));
    winnow_db *db = NULL;
    REQUIRE_OK(winnow_open(s.dir.text, options, &db));
    winnow_options_free(options);
    s.db = db;

    run_workers(&s, test_seed() * 8 + (uint64_t)_i);
    ck_assert_uint_gt(test_count(db, "flushes"), 10);
    REQUIRE_OK(winnow_settle(db));
    REQUIRE_OK(winnow_close(db));

    db = test_open(s.dir.text, "");
    for (int lane = 0; lane < LANES; lane++)
        ck_assert_uint_eq(read_by_cursor(db, NULL, lane), ROUNDS);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("stress");
    TCase *lanes = tcase_create("lanes");
    tcase_add_loop_test(lanes, every_read_shows_one_timely_round, 0,
                        sizeof settings / sizeof *settings);
    suite_add_tcase(suite, lanes);
    return suite;
}
