/* Changes each byte of a small database in turn, cuts each file to each length, and removes and
 * swaps files. Every answer is right, or an error that names the file; and verify finds it all. */
#include "fault/harness/require.h"
#include "fault/harness/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const workload *work;
    sim_disk *disk;
    const char *file, *other; /* an error may name either */
    size_t least;             /* so many writes must show */
    bool may_look_torn;       /* the damage may pass for a write that a crash interrupted */
} damage;

static damage begin_damage(const workload *work, const char *file) {
    return (damage){work, sim_after_kill(work->disk), file, file, work->past.begun, false};
}

static void require_named(const damage *done, winnow_status status) {
    REQUIRE_STATUS(status, WINNOW_CORRUPT);
    if (!strstr(winnow_error(), done->other))
        REQUIRE_MENTION(done->file);
}

/* Returns whether any call gave an error. */
static bool read_everything(const damage *done, const char *settings) {
    uint64_t before = files_digest(done->disk);
    winnow_db *db = NULL;
    winnow_status status = store_open(done->disk, STORE_DIR, settings, &db);
    if (status != WINNOW_OK) {
        require_named(done, status);
        REQUIRE(files_digest(done->disk) == before, "a refused open changed the files");
        return true;
    }
    bool failed = false;
    for (read_method method = 0; method < READ_METHODS; method++) {
        contents found;
        status = store_read(db, method, &found);
        if (status != WINNOW_OK)
            require_named(done, status);
        failed |= status != WINNOW_OK;
        history_match(&done->work->past, done->least, done->work->past.begun, &found);
    }
    status = winnow_close(db);
    if (status != WINNOW_OK)
        require_named(done, status);
    return failed;
}

/* Returns whether verify found damage. */
static bool verify_everything(const damage *done) {
    winnow_report *report = NULL;
    winnow_status status = sample_verify(done->disk, &report);
    if (status != WINNOW_OK)
        require_named(done, status);
    const char *kind = status == WINNOW_OK ? "note" : "problem";
    REQUIRE(done->may_look_torn || report_row_about(report, kind, done->file) ||
                report_row_about(report, kind, done->other),
            "verify has no %s about %s", kind, done->file);
    winnow_report_free(report);
    return status != WINNOW_OK;
}

static void require_rebuilt_filters(const damage *done) {
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(done->disk, STORE_DIR, "", &db));
    REQUIRE_OK(winnow_settle(db));
    store_contents(db);
    REQUIRE(store_stat(db, "unfiltered_found") + store_stat(db, "unfiltered_wasted") == 0,
            "a table is left without a filter");
    REQUIRE_OK(winnow_close(db));
    winnow_report *report = NULL;
    REQUIRE_OK(sample_verify(done->disk, &report));
    REQUIRE(!report_row_about(report, "note", done->file), "%s was not rewritten", done->file);
    winnow_report_free(report);
}

static void judge(damage done, bool read_only) {
    bool found = verify_everything(&done);
    bool failed = read_everything(&done, read_only ? "read_only=true" : "");
    REQUIRE(found || !failed, "verify missed what a read met");
    if (name_ends_with(done.file, ".filter")) {
        REQUIRE(!found, "a filter is never worth an error");
        require_rebuilt_filters(&done);
    } else {
        REQUIRE(found || done.may_look_torn, "verify missed the damage");
    }
    REQUIRE(sim_open_handles(done.disk) == 0, "a handle was left open");
    sim_disk_free(done.disk);
}

START_TEST(each_byte_is_changed) {
    bool killed = _i;
    workload *work = sample_small(killed);
    file_list files = killed ? files_in(work->disk, STORE_DIR, ".log") : data_files(work->disk);
    uint64_t random = test_seed();
    size_t changed = 0;
    for (size_t i = 0; i < files.count; i++)
        for (size_t at = file_size(work->disk, files.names[i]); at-- > 0; changed++) {
            uint64_t draw = test_random(&random);
            uint8_t bits = (uint8_t)(draw % 2 ? 1U << (draw >> 8) % 8 : 1 + (draw >> 8) % 255);
            require_case("%s, byte %zu ^ 0x%02x", files.names[i], at, bits);
            damage done = begin_damage(work, files.names[i]);
            done.may_look_torn = killed;
            done.least -= killed; /* nothing vouches for the last synced write */
            file_flip(done.disk, done.file, at, bits);
            judge(done, (draw >> 32) % 2);
        }
    printf("%zu bytes changed in %zu files\n", changed, files.count);
    ck_assert_uint_gt(changed, 200);
    workload_free(work);
}
END_TEST

START_TEST(each_file_is_cut_to_each_length) {
    workload *work = sample_small(false);
    file_list files = data_files(work->disk);
    size_t cuts = 0;
    for (size_t i = 0; i < files.count; i++)
        for (size_t size = file_size(work->disk, files.names[i]); size-- > 0; cuts++) {
            require_case("%s, cut to %zu", files.names[i], size);
            damage done = begin_damage(work, files.names[i]);
            file_truncate(done.disk, done.file, size);
            judge(done, size % 2);
        }
    printf("%zu truncations\n", cuts);
    ck_assert_uint_gt(cuts, 1000);
    workload_free(work);
}
END_TEST

START_TEST(each_file_is_removed) {
    workload *work = sample_small(_i / 2);
    file_list files = files_in(work->disk, STORE_DIR, "");
    ck_assert_uint_eq(files_in(work->disk, STORE_DIR, ".ranges").count, 1);
    for (size_t i = 0; i < files.count; i++) {
        require_case("%s removed", files.names[i]);
        damage done = begin_damage(work, files.names[i]);
        file_remove(done.disk, done.file);
        if (strchr(done.file, '.') || strcmp(done.file, "MANIFEST") == 0) {
            judge(done, _i % 2);
            continue;
        }
        ck_assert(!read_everything(&done, _i % 2 ? "read_only=true" : ""));
        sim_disk_free(done.disk);
    }
    workload_free(work);
}
END_TEST

START_TEST(each_pair_of_files_is_swapped) {
    workload *work = sample_small(false);
    file_list files = data_files(work->disk);
    for (size_t i = 0; i < files.count; i++)
        for (size_t j = 0; j < files.count; j++) {
            bool one_filter = name_ends_with(files.names[i], ".filter") &&
                              !name_ends_with(files.names[j], ".filter");
            if (i == j || one_filter)
                continue;
            require_case("%s and %s swapped", files.names[i], files.names[j]);
            damage done = begin_damage(work, files.names[i]);
            done.other = files.names[j];
            file_swap(done.disk, done.file, done.other);
            judge(done, j % 2);
        }
    workload_free(work);
}
END_TEST

/* Every checksum in such a file is right. */
START_TEST(each_file_is_replaced_by_its_namesake_from_another_database) {
    workload *work = sample_small(false);
    workload *stranger = sample_stranger();
    file_list files = files_in(work->disk, STORE_DIR, _i == 0 ? ".filter" : ".table");
    for (size_t i = 0; i < files.count; i++) {
        require_case("%s replaced", files.names[i]);
        damage done = begin_damage(work, files.names[i]);
        file_bytes bytes = file_read(stranger->disk, done.file);
        file_write(done.disk, done.file, bytes.data, bytes.size);
        free(bytes.data);
        judge(done, false);
    }
    workload_free(stranger);
    workload_free(work);
}
END_TEST

START_TEST(a_compaction_that_meets_damage_stops_writers_and_does_not_retry) {
    workload *work = sample_large();
    file_name table = sample_largest(work->disk, ".table");
    file_flip(work->disk, table.text, file_size(work->disk, table.text) / 2, 1);
    work->settings = _i ? "background_threads=2" : "";
    workload_move(work, sim_after_kill(work->disk));
    REQUIRE_OK(winnow_options_set(work->options, "compaction", "leveled"));

    /* An optional job meets the damage one flush before a compaction is due. Settling keeps the
     * writer from overtaking it. */
    for (unsigned i = 0; i < 3000 && work->errors_logged == 0; i++)
        workload_run(work, "bt", 1);
    ck_assert_uint_eq(work->errors_logged, 1);
    winnow_status status = WINNOW_OK;
    for (unsigned i = 0; i < 3000 && (status == WINNOW_OK || !winnow_health(work->db)); i++)
        status = workload_step(work, 'b'); /* an expectation may meet it too, and stops nothing */
    for (const char *step = "pPbtfc"; *step; step++) {
        REQUIRE_STATUS(status, WINNOW_CORRUPT);
        REQUIRE_MENTION(table.text);
        status = workload_step(work, *step);
    }
    REQUIRE_STATUS(status, WINNOW_CORRUPT);
    ck_assert_uint_eq(work->errors_logged, 2); /* once more, by the compaction */
    REQUIRE_STATUS(workload_step(work, 'n'), WINNOW_CORRUPT);
    ck_assert_uint_eq(files_in(work->disk, STORE_DIR, table.text).count, 1);
    workload_free(work);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("damage");
    TCase *tests = tcase_create("damage");
    tcase_add_loop_test(tests, each_byte_is_changed, 0, 2);
    tcase_add_test(tests, each_file_is_cut_to_each_length);
    tcase_add_loop_test(tests, each_file_is_removed, 0, 4);
    tcase_add_test(tests, each_pair_of_files_is_swapped);
    tcase_add_loop_test(tests, each_file_is_replaced_by_its_namesake_from_another_database, 0, 2);
    tcase_add_loop_test(tests, a_compaction_that_meets_damage_stops_writers_and_does_not_retry, 0,
                        2);
    suite_add_tcase(suite, tests);
    return suite;
}
