/* Conditional commits: against other writers, against the disk, and across kills. */
#include "behaviour/fixtures.h"
#include "options/options.h"
#include "os/fs.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static winnow_status put_if(winnow_db *db, winnow_slice key, const winnow_slice *expected,
                            winnow_slice value) {
    winnow_batch *batch = winnow_batch_new();
    REQUIRE_OK(winnow_batch_put(batch, key, value));
    REQUIRE_OK(winnow_batch_expect(batch, key, expected));
    winnow_status status = winnow_write(db, batch, 0);
    winnow_batch_free(batch);
    return status;
}

START_TEST(expectations_cost_the_wal_nothing_and_a_conflict_writes_nothing) {
    winnow_db *db = test_open(test_scratch().text, INLINE);
    const winnow_slice empty = {NULL, 0};
    REQUIRE_OK(winnow_put(db, KEY(1), empty, 0));
    uint64_t record = test_count(db, "log_bytes_written");
    REQUIRE_STATUS(put_if(db, KEY(1), NULL, KEY(9)), WINNOW_CONFLICT);
    require_error_mentions("expectation 1 of the batch failed: its key is present");
    REQUIRE_STATUS(put_if(db, KEY(2), &empty, KEY(9)), WINNOW_CONFLICT);
    require_error_mentions("is absent");
    REQUIRE_OK(put_if(db, KEY(1), &empty, empty));

    winnow_batch *batch = winnow_batch_new();
    REQUIRE_OK(winnow_batch_expect(batch, KEY(1), &empty));
    size_t size = winnow_batch_size(batch);
    REQUIRE_STATUS(winnow_batch_expect(batch, KEY(1), &(winnow_slice){NULL, 1}), WINNOW_INVALID);
    REQUIRE_STATUS(winnow_batch_expect(batch, (winnow_slice){"", WINNOW_MAX_KEY_SIZE + 1}, NULL),
                   WINNOW_INVALID);
    REQUIRE_STATUS(winnow_batch_expect(NULL, KEY(1), NULL), WINNOW_INVALID);
    ck_assert(size > KEY_SIZE && winnow_batch_size(batch) == size && !winnow_batch_count(batch));
    REQUIRE_OK(winnow_write(db, batch, 0));
    REQUIRE_OK(winnow_batch_expect(batch, KEY(1), NULL));
    REQUIRE_STATUS(winnow_write(db, batch, 0), WINNOW_CONFLICT);
    require_error_mentions("expectation 2");
    winnow_batch_free(batch);

    ck_assert_uint_eq(test_count(db, "log_bytes_written"), 2 * record);
    ck_assert_uint_eq(test_count(db, "sequence"), 2);
    ck_assert_uint_eq(test_count(db, "conflicts"), 3);
    REQUIRE_OK(winnow_health(db));
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(an_expired_key_is_absent_and_the_time_is_no_part_of_a_value) {
    winnow_db *db = test_open(test_scratch().text, INLINE);
    winnow_slice value = VALUE(1, 8);
    for (int flushed = 0; flushed < 2; flushed++) {
        REQUIRE_OK(winnow_put_until(db, KEY(1), value, 1, 0));
        REQUIRE_OK(winnow_put_until(db, KEY(2), value, WINNOW_NEVER - 1, 0));
        REQUIRE_OK(flushed ? winnow_flush(db) : WINNOW_OK);
        REQUIRE_STATUS(put_if(db, KEY(1), &value, value), WINNOW_CONFLICT);
        REQUIRE_STATUS(put_if(db, KEY(2), NULL, value), WINNOW_CONFLICT);
        REQUIRE_OK(put_if(db, KEY(1), NULL, value));
        REQUIRE_OK(put_if(db, KEY(2), &value, value));
    }
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(filters_answer_a_put_of_a_key_that_must_be_new) {
    winnow_db *db = test_open(test_scratch().text, INLINE "cache_size=0");
    put_scattered(db, 0, 2000, 2000, 8);
    REQUIRE_OK(winnow_flush(db));
    for (uint64_t n = 1; n < 2000; n += 2)
        REQUIRE_OK(put_if(db, KEY(n), NULL, VALUE(n, 8)));
    ck_assert_uint_eq(test_count(db, "probes"), 1000);
    ck_assert_uint_lt(test_count(db, "file_reads"), 30);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* ---- While a check reads the disk ---- */

/* The real file system, on which a thread's next reads each wait for another to make `calls`. */
static wn_fs disk;
static winnow_db *interrupted;
static const char *calls;
static _Thread_local unsigned interruptions_left;

/* One letter is one call. */
static void *make_calls(void *db) {
    for (const char *call = calls; *call; call++) {
        if (*call == 'p') /* another value */
            REQUIRE_OK(winnow_put(db, KEY(1), VALUE(2, 8), 0));
        else if (*call == 's') /* the same value */
            put_range(db, 1, 2, 8);
        else if (*call == 'e') /* the same, but expired */
            REQUIRE_OK(winnow_put_until(db, KEY(1), VALUE(1, 8), 1, 0));
        else if (*call == 'o') /* another key */
            put_range(db, 7, 8, 8);
        else if (*call == 'a') /* the absent key */
            put_range(db, 5, 6, 8);
        else if (*call == 'd')
            REQUIRE_OK(winnow_delete(db, KEY(1), 0));
        else if (*call == 'r' || *call == 'n') /* a range over the present key, or the absent */
            delete_numbers(db, *call == 'r' ? 0 : 4, *call == 'r' ? 2 : 6);
        else
            REQUIRE_OK(*call == 'f' ? winnow_flush(db) : winnow_compact(db, NULL, NULL));
    }
    return NULL;
}

static int read_late(wn_fs *fs, wn_handle file, uint64_t offset, void *data, size_t size,
                     size_t *done) {
    (void)fs;
    if (interruptions_left > 0) {
        interruptions_left--;
        pthread_t other;
        struct timespec hung = {.tv_sec = time(NULL) + 60};
        REQUIRE(pthread_create(&other, NULL, make_calls, interrupted) == 0, "no thread");
        REQUIRE(pthread_timedjoin_np(other, NULL, &hung) == 0, "a writer waits for a check");
    }
    return wn_posix_fs()->read(wn_posix_fs(), file, offset, data, size, done);
}

static int sync_slowly(wn_fs *fs, wn_handle file) {
    (void)fs;
    usleep(2000);
    return wn_posix_fs()->sync(wn_posix_fs(), file);
}

static winnow_db *open_on_disk(const char *settings, bool slow_syncs) {
    disk = *wn_posix_fs();
    disk.read = read_late;
    if (slow_syncs)
        disk.sync = sync_slowly;
    winnow_options *options = test_options(settings);
    options->config.fs = &disk;
    REQUIRE_OK(winnow_open(test_scratch().text, options, &interrupted));
    winnow_options_free(options);
    return interrupted;
}

/* The batch expects key 1 as put_range put it, and key 5 to be absent. */
static void race(const char *these, unsigned times, winnow_status outcome) {
    winnow_db *db = open_on_disk(INLINE "cache_size=0 compaction=none", false);
    put_range(db, 0, 3, 8);
    REQUIRE_OK(winnow_flush(db));
    winnow_batch *batch = winnow_batch_new();
    winnow_slice value = VALUE(1, 8);
    REQUIRE_OK(winnow_batch_expect(batch, KEY(1), &value));
    REQUIRE_OK(winnow_batch_expect(batch, KEY(5), NULL));
    REQUIRE_OK(winnow_batch_put(batch, KEY(9), value));
    calls = these;
    interruptions_left = times;
    winnow_status status = winnow_write(db, batch, 0);
    REQUIRE(status == outcome, "after '%s': %s", these, winnow_status_text(status));
    ck_assert_uint_eq(interruptions_left, 0);
    REQUIRE_STATUS(winnow_get(db, NULL, KEY(9), NULL), outcome ? WINNOW_NOT_FOUND : WINNOW_OK);
    winnow_batch_free(batch);
    REQUIRE_OK(winnow_close(db));
}

START_TEST(others_write_while_a_check_reads_the_disk_and_the_commit_sees_it) {
    static const char *const harmless[] = {"o", "of", "n", "an", "ps", "rs", "pfs", "f"};
    static const char *const conflicting[] = {"p", "pf", "pfo", "d", "dc", "e",
                                              "r", "rc", "sr",  "a", "af"};
    for (size_t i = 0; i < sizeof harmless / sizeof *harmless; i++)
        race(harmless[i], 1, WINNOW_OK);
    for (size_t i = 0; i < sizeof conflicting / sizeof *conflicting; i++)
        race(conflicting[i], 1, WINNOW_CONFLICT);
}
END_TEST

START_TEST(a_check_that_flushes_keep_overtaking_still_ends) {
    race("of", 3, WINNOW_OK);
}
END_TEST

/* ---- A bank ----
 * Each transfer moves money between two accounts, and counts itself in one of the counters. */

enum {
    TELLERS = 6,
    ACCOUNTS = 24,
    COUNTERS = 3,
    OPENING_BALANCE = 1000,
    ROW_SIZE = 64 /* the number and padding, so that memtables fill */
};

typedef struct {
    winnow_db *db;
    uint64_t transfers; /* for each teller */
    unsigned flags;
    int line; /* hears of each transfer, unless it is -1 */
    atomic_uint started;
} bank;

static int64_t number_in(const winnow_buffer *row, uint64_t key) {
    int64_t number = key < ACCOUNTS ? OPENING_BALANCE : 0;
    if (row->size > 0)
        memcpy(&number, row->data, sizeof number);
    return number;
}

static void add_to(winnow_db *db, winnow_batch *batch, uint64_t key, int64_t amount) {
    winnow_buffer old = {0};
    winnow_status found = winnow_get(db, NULL, KEY(key), &old);
    REQUIRE(found == WINNOW_OK || found == WINNOW_NOT_FOUND, "%s", winnow_error());
    winnow_slice expected = test_buffer_bytes(&old);
    REQUIRE_OK(winnow_batch_expect(batch, KEY(key), found == WINNOW_OK ? &expected : NULL));
    int64_t row[ROW_SIZE / sizeof(int64_t)] = {number_in(&old, key) + amount};
    REQUIRE_OK(winnow_batch_put(batch, KEY(key), (winnow_slice){row, sizeof row}));
    winnow_buffer_free(&old);
}

static void *tell(void *argument) {
    bank *b = argument;
    uint64_t random = test_seed() * TELLERS + b->started++;
    winnow_batch *batch = winnow_batch_new();
    for (uint64_t done = 0; done < b->transfers;) {
        uint64_t from = test_random(&random) % ACCOUNTS;
        uint64_t to = (from + 1 + test_random(&random) % (ACCOUNTS - 1)) % ACCOUNTS;
        int64_t amount = (int64_t)(test_random(&random) % 100);
        winnow_batch_clear(batch);
        add_to(b->db, batch, from, -amount);
        add_to(b->db, batch, to, amount);
        add_to(b->db, batch, ACCOUNTS + from % COUNTERS, 1);
        if (test_random(&random) % 16 == 0)
            usleep(1); /* lets another teller in, even on one core */
        winnow_status status = winnow_write(b->db, batch, b->flags);
        if (status == WINNOW_CONFLICT)
            continue;
        REQUIRE_OK(status);
        done++;
        if (b->line >= 0)
            say(b->line, done);
    }
    winnow_batch_free(batch);
    return NULL;
}

static void run_bank(bank *b) {
    pthread_t tellers[TELLERS];
    for (int i = 0; i < TELLERS; i++)
        REQUIRE(pthread_create(&tellers[i], NULL, tell, b) == 0, "cannot start a thread");
    for (int i = 0; i < TELLERS; i++)
        pthread_join(tellers[i], NULL);
}

/* Requires that no money has come or gone, and returns the transfers that were counted. */
static int64_t audit(winnow_db *db) {
    int64_t money = 0;
    int64_t transfers = 0;
    winnow_buffer row = {0};
    for (uint64_t key = 0; key < ACCOUNTS + COUNTERS; key++) {
        winnow_status found = winnow_get(db, NULL, KEY(key), &row);
        REQUIRE(found == WINNOW_OK || found == WINNOW_NOT_FOUND, "%s", winnow_error());
        *(key < ACCOUNTS ? &money : &transfers) += number_in(&row, key);
    }
    winnow_buffer_free(&row);
    ck_assert_int_eq(money, ACCOUNTS * OPENING_BALANCE);
    return transfers;
}

START_TEST(threads_that_move_money_keep_exact_totals) {
    static const char *const settings[] = {"", "memtable_size=8KiB cache_size=0",
                                           INLINE "memtable_size=8KiB"};
    bank b = {test_open(test_scratch().text, settings[_i]), .transfers = 400, .line = -1};
    run_bank(&b);
    ck_assert_int_eq(audit(b.db), TELLERS * 400);
    ck_assert_uint_gt(test_count(b.db, "conflicts"), 0);
    REQUIRE_OK(winnow_close(b.db));
}
END_TEST

/* Most transfers depend on one that still waits for its sync. */
START_TEST(synced_conditional_writers_share_syncs) {
    bank b = {open_on_disk("", true), .transfers = 40, .flags = WINNOW_SYNC, .line = -1};
    run_bank(&b);
    ck_assert_int_eq(audit(b.db), TELLERS * 40);
    ck_assert_uint_ge(test_count(b.db, "log_syncs"), 40);
    ck_assert_uint_le(test_count(b.db, "log_syncs"), TELLERS * 40 / 2);
    REQUIRE_OK(winnow_close(b.db));
}
END_TEST

static void run_bank_for_ever(const char *dir, int line) {
    run_bank(&(bank){test_open(dir, "memtable_size=16KiB"), .transfers = UINT64_MAX, .line = line});
}

START_TEST(the_totals_are_exact_after_kills) {
    test_path dir = test_scratch();
    int64_t before = 0;
    for (int life = 0; life < 5; life++) {
        child process = child_start(run_bank_for_ever, dir.text);
        int64_t heard = 0;
        for (; heard < 150 + 37 * life; heard++)
            hear(process.line);
        child_kill(&process);
        for (uint64_t number; read(process.line, &number, sizeof number) == sizeof number;)
            heard++;
        close(process.line);
        winnow_db *db = test_open(dir.text, "read_only=true");
        int64_t after = audit(db);
        REQUIRE_OK(winnow_close(db));
        /* Each teller may have committed one that it had not yet told of. */
        ck_assert_int_ge(after - before, heard);
        ck_assert_int_le(after - before, heard + TELLERS);
        before = after;
    }
}
END_TEST

TCase *conditional_tests(void) {
    TCase *tests = tcase_create("conditional");
    tcase_add_test(tests, expectations_cost_the_wal_nothing_and_a_conflict_writes_nothing);
    tcase_add_test(tests, an_expired_key_is_absent_and_the_time_is_no_part_of_a_value);
    tcase_add_test(tests, filters_answer_a_put_of_a_key_that_must_be_new);
    tcase_add_test(tests, others_write_while_a_check_reads_the_disk_and_the_commit_sees_it);
    tcase_add_test(tests, a_check_that_flushes_keep_overtaking_still_ends);
    tcase_add_loop_test(tests, threads_that_move_money_keep_exact_totals, 0, 3);
    tcase_add_test(tests, synced_conditional_writers_share_syncs);
    tcase_add_test(tests, the_totals_are_exact_after_kills);
    return tests;
}
