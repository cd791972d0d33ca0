/* Ways in which other engines' logs have lost writes, each as one plain case. */
#include "fault/harness/require.h"
#include "fault/harness/sample.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const char one_log[] = "memtable_size=8MiB";

/* What a kill leaves, with one bit of that write changed. */
static sim_disk *kill_and_damage(const workload *work, const char *log, size_t write) {
    sim_disk *disk = sim_after_kill(work->disk);
    uint32_t stamp = work->past.writes[write].edits[0].stamp;
    file_flip(disk, log, file_find(disk, log, &stamp, sizeof stamp), 1);
    return disk;
}

static void require_refused(sim_disk *disk, const char *log) {
    winnow_db *db = NULL;
    REQUIRE_STATUS(store_open(disk, STORE_DIR, "", &db), WINNOW_CORRUPT);
    REQUIRE_MENTION(log);
    REQUIRE_STATUS(store_open(disk, STORE_DIR, "read_only=true", &db), WINNOW_CORRUPT);
    REQUIRE_STATUS(sample_verify(disk, NULL), WINNOW_CORRUPT);
}

static void require_exactly(const workload *work, sim_disk *disk, size_t writes) {
    contents found = store_contents_at(disk, STORE_DIR, "");
    ck_assert(history_explains(&work->past, writes, &found));
}

static void require_damage_reported(const char *script, unsigned times, size_t write) {
    workload *work = workload_new(test_seed(), one_log);
    workload_run(work, script, times);
    file_name log = sample_largest(work->disk, ".log");
    sim_disk *disk = kill_and_damage(work, log.text, write);
    require_refused(disk, log.text);
    sim_disk_free(disk);
    workload_free(work);
}

START_TEST(damage_among_synced_writes_is_reported) {
    require_damage_reported("P", 1000, 499);
}
END_TEST

START_TEST(a_call_to_sync_vouches_even_for_the_last_write) {
    require_damage_reported("ppps", 1, 2);
}
END_TEST

/* Writes of one size, as single puts that are not synced. Each is in the log when this returns. */
static sim_disk *killed_after_puts(size_t count, size_t value_size) {
    sim_disk *disk = sim_disk_new();
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(disk, STORE_DIR, one_log, &db));
    uint8_t *value = sim_resize(NULL, value_size, 1);
    uint64_t random = test_seed();
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; at < value_size; at++)
            value[at] = (uint8_t)test_random(&random);
        REQUIRE_OK(
            winnow_put(db, (winnow_slice){&i, sizeof i}, (winnow_slice){value, value_size}, 0));
    }
    free(value);
    sim_disk *killed = sim_after_kill(disk);
    REQUIRE_OK(winnow_close(db));
    sim_disk_free(disk);
    return killed;
}

static uint64_t writes_recovered(sim_disk *disk) {
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(disk, STORE_DIR, "", &db));
    REQUIRE_OK(winnow_flush(db));
    uint64_t entries = store_stat(db, "entries");
    REQUIRE_OK(winnow_close(db));
    return entries;
}

/* No later record says that the damaged one was synced, but no power cut flips a bit. */
START_TEST(a_flipped_bit_among_unsynced_writes_is_damage) {
    static const size_t value_sizes[] = {1, 100, 3000, 20000};
    enum {
        PUTS = 40
    };
    sim_disk *whole = killed_after_puts(PUTS, value_sizes[_i]);
    file_name log = sample_largest(whole, ".log");
    size_t record_size = (file_size(whole, log.text) - 16) / PUTS;
    uint64_t random = test_seed();
    for (unsigned round = 0; round < 50; round++) {
        size_t record = test_random(&random) % (PUTS - 1);
        size_t at =
            16 + record * record_size + record_size - 1 - test_random(&random) % value_sizes[_i];
        require_case("byte %zu", at);
        sim_disk *disk = sim_after_kill(whole);
        file_flip(disk, log.text, at, 4);
        uint64_t before = files_digest(disk);
        require_refused(disk, log.text);
        REQUIRE(files_digest(disk) == before, "a refused open changed the files");
        REQUIRE_OK(sample_repair(disk, NULL));
        REQUIRE(writes_recovered(disk) == PUTS - 1, "repair lost sound writes");
        sim_disk_free(disk);
    }
    sim_disk_free(whole);
}
END_TEST

START_TEST(so_is_one_in_a_header) {
    sim_disk *whole = killed_after_puts(100, 20);
    file_name log = sample_largest(whole, ".log");
    for (size_t at = 400; at < 1100; at++) {
        require_case("byte %zu", at);
        sim_disk *disk = sim_after_kill(whole);
        file_flip(disk, log.text, at, (uint8_t)(1U << at % 7));
        require_refused(disk, log.text);
        sim_disk_free(disk);
    }
    sim_disk_free(whole);
}
END_TEST

/* A lost sector, a stale block, a cut in mid-record, and a last record that is garbled. */
START_TEST(what_a_power_cut_could_leave_opens_and_is_set_aside) {
    enum {
        RECORD_SIZE = 11 + 11 + 90,
        HOLE = 4096
    };
    sim_disk *disk = killed_after_puts(100, 90);
    file_name log = sample_largest(disk, ".log");
    file_bytes bytes = file_read(disk, log.text);
    ck_assert_uint_eq(bytes.size, 16 + 100 * RECORD_SIZE);
    size_t first_bad = _i == 3 ? bytes.size - 1 : HOLE;
    if (_i == 0)
        memset(bytes.data + HOLE, 0, 512);
    else if (_i == 1)
        memset(bytes.data + HOLE, 'x', 4096);
    else if (_i == 2)
        bytes.size = HOLE;
    else
        bytes.data[first_bad] ^= 1;
    file_write(disk, log.text, bytes.data, bytes.size);

    winnow_report *report = NULL;
    REQUIRE_OK(sample_verify(disk, &report));
    ck_assert_uint_gt(report_row_about(report, "note", log.text), 0);
    winnow_report_free(report);
    sim_disk *repaired = sim_after_kill(disk);
    REQUIRE_OK(sample_repair(repaired, NULL));
    ck_assert_uint_eq(writes_recovered(repaired), ((uint64_t[]){95, 63, 36, 99})[_i]);
    sim_disk_free(repaired);

    workload *work = workload_new(test_seed(), "");
    workload_move(work, disk);
    workload_run(work, "ox", 2);
    ck_assert_uint_eq(work->errors_logged, 1);
    ck_assert_uint_eq(writes_recovered(disk), (first_bad - 16) / RECORD_SIZE);
    file_bytes aside = file_read(disk, sample_largest(disk, ".log.set-aside").text);
    ck_assert(aside.size == bytes.size && memcmp(aside.data, bytes.data, bytes.size) == 0);

    /* Alone in a directory, under its old name, it is repaired into a database of its writes. */
    sim_disk *alone = sim_after_kill(disk);
    for (file_list names; (names = files_in(alone, STORE_DIR, "")).count > 0;)
        file_remove(alone, names.names[0]);
    file_write(alone, log.text, aside.data, aside.size);
    REQUIRE_OK(sample_repair(alone, NULL));
    ck_assert_uint_eq(writes_recovered(alone), ((uint64_t[]){95, 63, 36, 99})[_i]);
    sim_disk_free(alone);
    free(aside.data);
    free(bytes.data);
    workload_free(work);
}
END_TEST

START_TEST(padding_is_neither_set_aside_nor_damage) {
    workload *work = workload_new(test_seed(), one_log);
    workload_run(work, "P", 10);
    sim_disk *disk = sim_after_kill(work->disk);
    winnow_report *report = NULL;
    if (_i) {
        file_remove(disk, "MANIFEST");
        REQUIRE_OK(sample_repair(disk, &report));
        ck_assert_uint_eq(report_integer(report, 0, "files_set_aside"), 0);
    }
    require_exactly(work, disk, 10);
    ck_assert_uint_eq(files_in(disk, STORE_DIR, ".set-aside").count, 0);
    winnow_report_free(report);
    sim_disk_free(disk);
    workload_free(work);
}
END_TEST

/* The log goes bad, or loses its end, under a writer or a reader that has all its writes. */
START_TEST(a_checkpoint_holds_all_that_its_handle_reads_or_fails) {
    workload *work = workload_new(test_seed(), one_log);
    workload_run(work, "p", 200);
    winnow_db *db = work->db;
    if (_i % 2)
        REQUIRE_OK(store_open(work->disk, STORE_DIR, "read_only=true", &db));
    file_name log = sample_largest(work->disk, ".log");
    if (_i / 2 == 0)
        file_flip(work->disk, log.text, 1000, 1);
    else if (_i / 2 == 1)
        file_zero(work->disk, log.text, 1024, 512);
    else
        file_truncate(work->disk, log.text, 16);
    REQUIRE_STATUS(winnow_checkpoint(db, "copy"), WINNOW_CORRUPT);
    REQUIRE_MENTION(log.text);
    ck_assert_uint_eq(files_in(work->disk, "copy", "").count, 0);
    if (_i % 2)
        REQUIRE_OK(winnow_close(db));
    workload_run(work, "fk", 1);
    workload_free(work);
}
END_TEST

/* Only the flush that it sets off fails. That is reported by the next call. */
START_TEST(a_range_delete_that_committed_returns_ok) {
    workload *work = workload_new(test_seed(), _i ? "background_threads=2" : "");
    workload_run(work, "b", 60);
    workload_run(work, "ftp", 1);
    sim_set_fault(work->disk, &(sim_fault){.calls = SIM_OPEN, .suffix = ".log", .lasting = true});
    REQUIRE_OK(winnow_delete_range(work->db, NULL, NULL, 0));
    contents found = store_contents(work->db);
    ck_assert_mem_eq(&found, &(contents){{ABSENT}}, sizeof found);
    REQUIRE_STATUS(winnow_settle(work->db), WINNOW_IO);
    sim_set_fault(work->disk, NULL);
    workload_free(work);
}
END_TEST

/* ---- Two live logs: the flush of the older is held up at its first table ---- */

static pthread_mutex_t table_gate = PTHREAD_MUTEX_INITIALIZER;
static wn_fs ungated;

static int open_through_gate(wn_fs *fs, wn_handle dir, const char *name, wn_open_mode mode,
                             wn_handle *opened) {
    if (name_ends_with(name, ".table")) {
        pthread_mutex_lock(&table_gate);
        pthread_mutex_unlock(&table_gate);
    }
    return ungated.open(fs, dir, name, mode, opened);
}

/* Ends with five unsynced writes in the newer log. */
static workload *fill_two_logs(file_name *older) {
    workload *work = workload_new(test_seed(), "memtable_size=64KiB background_threads=2");
    ungated = *sim_fs(work->disk);
    sim_fs(work->disk)->open = open_through_gate;
    pthread_mutex_lock(&table_gate);
    workload_run(work, "p", 1);
    *older = sample_largest(work->disk, ".log");
    for (size_t size = 0; size < file_size(work->disk, older->text);) {
        size = file_size(work->disk, older->text);
        workload_run(work, "p", 1);
    }
    workload_run(work, "p", 4);
    return work;
}

static void release_two_logs(workload *work) {
    pthread_mutex_unlock(&table_gate);
    workload_free(work);
}

START_TEST(no_write_in_a_newer_log_survives_a_hole_in_an_older) {
    file_name older;
    workload *work = fill_two_logs(&older);
    size_t last_of_older = work->past.begun - 6;
    bool synced = _i;
    workload_run(work, "Pp", synced);
    sim_disk *disk = sim_after_kill(work->disk);
    file_truncate(disk, older.text, file_size(disk, older.text) - 1);
    if (synced)
        require_refused(disk, older.text);
    else
        require_exactly(work, disk, last_of_older);
    sim_disk_free(disk);
    release_two_logs(work);
}
END_TEST

/* Only the sequence numbers show that something is missing. */
START_TEST(nor_does_one_survive_the_loss_of_whole_records) {
    file_name older;
    workload *work = fill_two_logs(&older);
    sim_disk *disk = sim_after_power_cut(work->disk, SIM_KEEP_NONE, 0);
    sim_disk *whole = sim_after_kill(work->disk);
    file_truncate(whole, older.text, file_size(disk, older.text));
    require_exactly(work, whole, 0);
    sim_disk_free(whole);
    sim_disk_free(disk);
    release_two_logs(work);
}
END_TEST

START_TEST(the_survivors_of_a_cut_across_a_rotation_are_a_prefix) {
    file_name older;
    workload *work = fill_two_logs(&older);
    workload_run(work, "Pp", _i); /* a synced write must sync the older log too */
    for (unsigned i = 0; i < 50; i++)
        workload_require_crash_safety(work);
    release_two_logs(work);
}
END_TEST

/* ---- One log ---- */

START_TEST(a_large_batch_is_whole_or_absent) {
    enum {
        PUTS = 2000
    };
    sim_disk *disk = sim_disk_new();
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(disk, STORE_DIR, one_log, &db));
    winnow_batch *batch = winnow_batch_new();
    uint8_t room[MAX_VALUE_SIZE];
    for (unsigned i = 0; i < PUTS; i++)
        REQUIRE_OK(
            winnow_batch_put(batch, winnow_str(key_of(i % KEY_COUNT).text), value_of(i + 2, room)));
    REQUIRE_OK(winnow_write(db, batch, WINNOW_SYNC));
    winnow_batch_free(batch);
    sim_disk *killed = sim_after_kill(disk);
    REQUIRE_OK(winnow_close(db));

    file_name log = sample_largest(disk, ".log");
    size_t middle = file_size(disk, log.text) / 2 / 4096 * 4096;
    file_zero(disk, log.text, middle, 32768);
    require_refused(disk, log.text);
    file_zero(killed, log.text, middle, 32768);
    contents found = store_contents_at(killed, STORE_DIR, "");
    ck_assert_mem_eq(&found, &(contents){{ABSENT}}, sizeof found);
    sim_disk_free(killed);
    sim_disk_free(disk);
}
END_TEST

START_TEST(writes_after_a_half_written_record_survive) {
    workload *work = workload_new(test_seed(), one_log);
    for (unsigned round = 0; round < 5; round++) {
        workload_run(work, "pbp", 1);
        sim_set_fault(work->disk, &(sim_fault){.calls = SIM_WRITE, .suffix = ".log"});
        REQUIRE_STATUS(workload_step(work, 'b'), WINNOW_IO);
        REQUIRE_MENTION(".log");
        workload_run(work, "pbp", 1);
        workload_require_crash_safety(work);
    }
    workload_run(work, "xg", 1);
    workload_free(work);
}
END_TEST

/* A second sync of the same log would succeed, and write nothing. */
START_TEST(writes_stay_refused_until_a_failed_sync_is_made_good) {
    workload *work = workload_new(test_seed(), one_log);
    workload_run(work, "Pbbb", 1);
    sim_set_fault(work->disk, &(sim_fault){.calls = SIM_SYNC, .suffix = ".log"});
    REQUIRE_STATUS(workload_step(work, 's'), WINNOW_IO);
    sim_set_fault(work->disk,
                  &(sim_fault){.calls = SIM_WRITE, .suffix = ".table", .lasting = true});
    for (const char *step = "spPbf"; *step; step++)
        REQUIRE_STATUS(workload_step(work, *step), WINNOW_IO);
    workload_run(work, "gn", 1);
    sim_set_fault(work->disk, NULL);
    workload_run(work, "s", 1);
    sim_disk *cut = sim_after_power_cut(work->disk, SIM_KEEP_NONE, 0);
    workload_require_survivors(work, cut, 4);
    sim_disk_free(cut);
    workload_free(work);
}
END_TEST

/* The next process reads from the page cache what never reached the disk. */
START_TEST(what_a_failed_sync_lost_is_rewritten_by_the_next_process) {
    workload *work = workload_new(test_seed(), one_log);
    workload_run(work, "Pbbb", 1);
    sim_set_fault(work->disk, &(sim_fault){.calls = SIM_SYNC, .lasting = true});
    REQUIRE_STATUS(workload_step(work, _i ? 'x' : 's'), WINNOW_IO);
    workload_move(work, sim_after_kill(work->disk));
    workload_run(work, "gP", 1);
    sim_disk *cut = sim_after_power_cut(work->disk, SIM_KEEP_NONE, 0);
    require_exactly(work, cut, 5);
    sim_disk_free(cut);
    workload_free(work);
}
END_TEST

/* A value may hold anything, such as a copy of a log whose records vouch for later writes. */
START_TEST(a_log_inside_a_torn_value_is_not_believed) {
    workload *other = workload_new(test_seed(), one_log);
    workload_run(other, "P", 20);
    file_name log = sample_largest(other->disk, ".log");
    file_bytes copy = file_read(other->disk, log.text);

    workload *work = workload_new(~test_seed(), one_log);
    workload_run(work, "PP", 1);
    REQUIRE_OK(winnow_put(work->db, winnow_str("log"), (winnow_slice){copy.data, copy.size}, 0));
    sim_disk *disk = sim_after_kill(work->disk);
    file_truncate(disk, log.text, file_find(disk, log.text, copy.data, copy.size) + copy.size - 1);
    require_exactly(work, disk, 2);
    free(copy.data);
    sim_disk_free(disk);
    workload_free(work);
    workload_free(other);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("log");
    TCase *tests = tcase_create("log");
    tcase_add_test(tests, damage_among_synced_writes_is_reported);
    tcase_add_test(tests, a_call_to_sync_vouches_even_for_the_last_write);
    tcase_add_loop_test(tests, a_flipped_bit_among_unsynced_writes_is_damage, 0, 4);
    tcase_add_test(tests, so_is_one_in_a_header);
    tcase_add_loop_test(tests, what_a_power_cut_could_leave_opens_and_is_set_aside, 0, 4);
    tcase_add_loop_test(tests, padding_is_neither_set_aside_nor_damage, 0, 2);
    tcase_add_loop_test(tests, a_checkpoint_holds_all_that_its_handle_reads_or_fails, 0, 6);
    tcase_add_loop_test(tests, a_range_delete_that_committed_returns_ok, 0, 2);
    tcase_add_loop_test(tests, no_write_in_a_newer_log_survives_a_hole_in_an_older, 0, 2);
    tcase_add_test(tests, nor_does_one_survive_the_loss_of_whole_records);
    tcase_add_loop_test(tests, the_survivors_of_a_cut_across_a_rotation_are_a_prefix, 0, 2);
    tcase_add_test(tests, a_large_batch_is_whole_or_absent);
    tcase_add_test(tests, writes_after_a_half_written_record_survive);
    tcase_add_test(tests, writes_stay_refused_until_a_failed_sync_is_made_good);
    tcase_add_loop_test(tests, what_a_failed_sync_lost_is_rewritten_by_the_next_process, 0, 2);
    tcase_add_test(tests, a_log_inside_a_torn_value_is_not_believed);
    suite_add_tcase(suite, tests);
    return suite;
}
