/* What a release stored opens whole in every later one. data/format-N holds the sample database
 * as format version N wrote it; those files, and what expected_value says of them, never change.
 *
 * To store the sample for a new format, run this with WINNOW_STORE_SAMPLE set to its directory. */
#include "support/test.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <winnow/winnow.h>

enum {
    RUNS = 7,
    KEYS = RUNS * 700
};

static const char *const kinds[RUNS] = {"classic",  "blocked", "split_block", "cuckoo",
                                        "quotient", "fuse",    "ribbon"};

typedef struct {
    char text[64];
} word;

static word key_of(unsigned i) {
    word key;
    snprintf(key.text, sizeof key.text, "\xe9%05u", i);
    return key;
}

static word value_of(unsigned i, unsigned edition) {
    word value;
    snprintf(value.text, sizeof value.text, "%u of edition %u", i, edition);
    return value;
}

/* False if the key is deleted. */
static bool expected_value(unsigned i, word *value) {
    *value = value_of(i, i == 150 || i == 450 || i % 100 == 1 ? 2 : 1);
    bool in_deleted_range = (i >= 100 && i < 200) || (i >= 400 && i < 500) || i >= KEYS - 10;
    return i == 150 || i == 450 || (!in_deleted_range && i % 100 != 2 && i % 100 != 3);
}

static void put(winnow_db *db, unsigned i, unsigned edition) {
    word key = key_of(i);
    word value = value_of(i, edition);
    if (winnow_put(db, winnow_str(key.text), winnow_str(value.text), 0))
        ck_abort_msg("%s", winnow_error());
}

static void delete_every_100th(winnow_db *db, unsigned first) {
    winnow_batch *batch = winnow_batch_new();
    for (unsigned i = first; i < KEYS; i += 100) {
        word key = key_of(i);
        ck_assert_int_eq(winnow_batch_delete(batch, winnow_str(key.text)), WINNOW_OK);
    }
    ck_assert_int_eq(winnow_write(db, batch, 0), WINNOW_OK);
    winnow_batch_free(batch);
}

static void delete_from(winnow_db *db, unsigned first, unsigned count) {
    word ends[] = {key_of(first), key_of(first + count)};
    winnow_slice from = winnow_str(ends[0].text);
    winnow_slice to = winnow_str(ends[1].text);
    ck_assert_int_eq(winnow_delete_range(db, &from, count ? &to : NULL, 0), WINNOW_OK);
}

static winnow_db *open_with(const char *dir, const char *name, const char *value) {
    winnow_options *options = winnow_options_new();
    ck_assert_int_eq(winnow_options_set(options, name, value), WINNOW_OK);
    ck_assert_int_eq(winnow_options_set(options, "background_threads", "0"), WINNOW_OK);
    winnow_db *db;
    ck_assert_msg(winnow_open(dir, options, &db) == WINNOW_OK, "%s", winnow_error());
    winnow_options_free(options);
    return db;
}

static void move_filter(const char *dir, uint64_t table, const char *from, const char *to) {
    char paths[2][600];
    snprintf(paths[0], sizeof paths[0], "%s/%06u.%s", dir, (unsigned)table, from);
    snprintf(paths[1], sizeof paths[1], "%s/%06u.%s", dir, (unsigned)table, to);
    ck_assert_int_eq(rename(paths[0], paths[1]), 0);
}

/* Closes the database, having given each run's table a filter of another kind. */
static void mix_filters_and_close(winnow_db *db, const char *dir) {
    winnow_report *tables;
    ck_assert_int_eq(winnow_tables(db, &tables), WINNOW_OK);
    winnow_options *options = winnow_options_new();
    ck_assert_int_eq(winnow_options_set(options, "filter_prefix", "4"), WINNOW_OK);
    /* With fewer bits, a fuse filter of so few keys would fall back. */
    ck_assert_int_eq(winnow_options_set(options, "filter_bits", "20"), WINNOW_OK);
    for (size_t run = 0; run < RUNS; run++) {
        ck_assert_int_eq(winnow_options_set(options, "filter", kinds[run]), WINNOW_OK);
        ck_assert_int_eq(winnow_refilter(db, options, 0, NULL), WINNOW_OK);
        move_filter(dir, winnow_report_find(tables, run, "table")->integer, "filter", "kept");
    }
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
    for (size_t run = 0; run < RUNS; run++)
        move_filter(dir, winnow_report_find(tables, run, "table")->integer, "kept", "filter");
    winnow_options_free(options);
    winnow_report_free(tables);
}

/* Tables with tombstones and old versions, flushed range deletes, and each sort of log record. */
static void write_sample(const char *dir) {
    winnow_db *db = open_with(dir, "compaction", "none");
    winnow_snapshot *snapshot = NULL;
    for (unsigned run = 0; run < RUNS; run++) {
        for (unsigned i = run; i < KEYS; i += RUNS)
            put(db, i, 1);
        if (run == RUNS - 1) {
            ck_assert_int_eq(winnow_snapshot_open(db, &snapshot), WINNOW_OK);
            for (unsigned i = 1; i < KEYS; i += 100)
                put(db, i, 2);
            delete_every_100th(db, 2);
            delete_from(db, 100, 100);
            put(db, 150, 2);
        }
        ck_assert_int_eq(winnow_flush(db), WINNOW_OK);
    }
    winnow_snapshot_close(snapshot);
    delete_every_100th(db, 3);
    delete_from(db, 400, 100);
    ck_assert_int_eq(winnow_sync(db), WINNOW_OK);
    delete_from(db, KEYS - 10, 0);
    put(db, 450, 2);
    ck_assert_int_eq(winnow_put(db, winnow_str(""), winnow_str(""), 0), WINNOW_OK);
    mix_filters_and_close(db, dir);
}

static bool is_text(const void *data, size_t size, const char *text) {
    return size == strlen(text) && memcmp(data, text, size) == 0;
}

static void check_contents(winnow_db *db) {
    winnow_cursor *cursor;
    winnow_buffer got = {0};
    ck_assert_int_eq(winnow_cursor_open(db, NULL, &cursor), WINNOW_OK);
    ck_assert_int_eq(winnow_cursor_first(cursor), WINNOW_OK);
    ck_assert_uint_eq(winnow_cursor_key(cursor).size + winnow_cursor_value(cursor).size, 0);
    for (unsigned i = 0; i < KEYS; i++) {
        word key = key_of(i);
        word value;
        winnow_status status = winnow_get(db, NULL, winnow_str(key.text), &got);
        bool right = status == WINNOW_NOT_FOUND;
        if (expected_value(i, &value))
            right =
                !status && is_text(got.data, got.size, value.text) && !winnow_cursor_next(cursor) &&
                is_text(winnow_cursor_key(cursor).data, winnow_cursor_key(cursor).size, key.text);
        if (!right)
            ck_abort_msg("key %u is wrong (status %d)", i, status);
    }
    ck_assert_int_eq(winnow_cursor_next(cursor), WINNOW_NOT_FOUND);
    winnow_cursor_close(cursor);
    winnow_buffer_free(&got);
}

static void check_sample(const char *dir) {
    winnow_report *report;
    ck_assert_msg(winnow_verify(dir, NULL, &report) == WINNOW_OK, "%s", winnow_error());
    winnow_report_free(report);

    winnow_db *db = open_with(dir, "read_only", "true");
    check_contents(db);
    ck_assert_int_eq(winnow_tables(db, &report), WINNOW_OK);
    ck_assert_uint_eq(winnow_report_rows(report), RUNS);
    for (size_t run = 0; run < RUNS; run++)
        ck_assert_str_eq(winnow_report_find(report, run, "filter")->bytes.data, kinds[run]);
    winnow_report_free(report);

    /* A copy can be written to, and loses nothing by being compacted. */
    test_path copy = test_scratch();
    ck_assert_int_eq(winnow_checkpoint(db, copy.text), WINNOW_OK);
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
    db = open_with(copy.text, "create", "false");
    ck_assert_int_eq(winnow_compact(db, NULL, NULL), WINNOW_OK);
    check_contents(db);
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}

/* ---- What format 2 added: expiry, in a table and in the WAL; and range deletes in layers ---- */

enum {
    PADDED = 400
};
static const uint64_t far_off = (uint64_t)1 << 48;

static void write_additions(const char *dir) {
    winnow_db *db = open_with(dir, "compaction", "none");
    for (unsigned i = 0; i < PADDED; i++)
        put(db, i, 1);
    for (unsigned round = 0; round < 3; round++) {
        word keys[] = {key_of(4 * round + 1), key_of(4 * round + 2)};
        ck_assert_int_eq(winnow_flush(db), WINNOW_OK);
        for (unsigned i = round; i < PADDED / 4; i += round == 0 ? 2 : PADDED)
            delete_from(db, round == 2 ? 12 : 4 * i, 1);
        ck_assert_int_eq(
            winnow_put_until(db, winnow_str(keys[0].text), winnow_str("lasts"), far_off + round, 0),
            WINNOW_OK);
        ck_assert_int_eq(winnow_put_until(db, winnow_str(keys[1].text), winnow_str("gone"), 1, 0),
                         WINNOW_OK);
    }
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}

static void check_additions(const char *dir) {
    ck_assert_msg(winnow_verify(dir, NULL, NULL) == WINNOW_OK, "%s", winnow_error());
    winnow_db *db = open_with(dir, "read_only", "true");
    winnow_cursor *cursor;
    ck_assert_int_eq(winnow_cursor_open(db, NULL, &cursor), WINNOW_OK);
    winnow_status status = winnow_cursor_first(cursor);
    for (unsigned i = 0; i < PADDED; i++) {
        if (i % 8 == 0 || i == 4 || i == 12 || (i < 12 && i % 4 == 2))
            continue;
        bool lasts = i < 12 && i % 4 == 1;
        winnow_slice key = winnow_cursor_key(cursor);
        winnow_slice value = winnow_cursor_value(cursor);
        ck_assert(is_text(key.data, key.size, key_of(i).text));
        ck_assert(is_text(value.data, value.size, lasts ? "lasts" : value_of(i, 1).text));
        ck_assert_uint_eq(winnow_cursor_expiry(cursor), lasts ? far_off + i / 4 : WINNOW_NEVER);
        status = winnow_cursor_next(cursor);
    }
    ck_assert_int_eq(status, WINNOW_NOT_FOUND);
    winnow_cursor_close(cursor);
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}

START_TEST(a_sample_written_now_reads_back) {
    const char *store = getenv("WINNOW_STORE_SAMPLE");
    test_path dir = test_scratch();
    if (store)
        snprintf(dir.text, sizeof dir.text, "%s/%s", store, _i ? "additions" : "sample");
    (_i ? write_additions : write_sample)(dir.text);
    (_i ? check_additions : check_sample)(dir.text);
}
END_TEST

START_TEST(the_sample_of_format_1_opens_whole) {
    check_sample(DATA_DIR "/format-1");
}
END_TEST

START_TEST(the_samples_of_format_2_open_whole) {
    check_sample(DATA_DIR "/format-2/sample");
    check_additions(DATA_DIR "/format-2/additions");
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("stored");
    tcase_add_loop_test(tests, a_sample_written_now_reads_back, 0, 2);
    tcase_add_test(tests, the_sample_of_format_1_opens_whole);
    tcase_add_test(tests, the_samples_of_format_2_open_whole);
    Suite *suite = suite_create("format");
    suite_add_tcase(suite, tests);
    return suite;
}
