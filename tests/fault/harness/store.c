/* Options for tiny databases, and four ways to read every key. */
#include "fault/harness/store.h"

#include "fault/harness/require.h"
#include "options/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void apply_settings(winnow_options *options, const char *settings) {
    char name[32];
    char value[32];
    for (int used = 0; sscanf(settings, " %31[^=]=%31s%n", name, value, &used) == 2;
         settings += used)
        REQUIRE_OK(winnow_options_set(options, name, value));
}

winnow_options *store_options(sim_disk *disk, const char *settings) {
    winnow_options *options = winnow_options_new();
    REQUIRE(options, "no memory for options");
    apply_settings(options, "memtable_size=4KiB table_size=4KiB size_ratio=2 cache_size=1MiB "
                            "background_threads=0");
    apply_settings(options, settings);
    if (disk)
        options->config.fs = sim_fs(disk);
    return options;
}

winnow_status store_open(sim_disk *disk, const char *dir, const char *settings, winnow_db **db) {
    winnow_options *options = store_options(disk, settings);
    winnow_status status = winnow_open(dir, options, db);
    winnow_options_free(options);
    return status;
}

/* ---- Reading ---- */

static uint32_t stamp_of(const void *value, size_t size) {
    uint32_t stamp = 0;
    uint8_t room[MAX_VALUE_SIZE];
    REQUIRE(size >= sizeof stamp, "a value of %zu bytes was never written", size);
    memcpy(&stamp, value, sizeof stamp);
    REQUIRE(stamp > UNREAD && value_of(stamp, room).size == size && memcmp(room, value, size) == 0,
            "a value with stamp %u was never written", stamp);
    return stamp;
}

static unsigned number_of(winnow_slice key) {
    key_text text = {{0}};
    REQUIRE(key.size == strlen(key_of(0).text), "a key of %zu bytes was never written", key.size);
    memcpy(text.text, key.data, key.size);
    unsigned number = (unsigned)strtoul(text.text + strlen("key"), NULL, 10);
    REQUIRE(number < KEY_COUNT && strcmp(key_of(number).text, text.text) == 0,
            "the key %s was never written", text.text);
    return number;
}

static uint32_t outcome(winnow_status status, const winnow_buffer *value) {
    if (status == WINNOW_OK)
        return stamp_of(value->data, value->size);
    return status == WINNOW_NOT_FOUND ? ABSENT : UNREAD;
}

static winnow_status read_by_gets(winnow_db *db, contents *found) {
    winnow_status error = WINNOW_OK;
    winnow_buffer value = {0};
    for (unsigned key = 0; key < KEY_COUNT; key++) {
        winnow_status status = winnow_get(db, NULL, winnow_str(key_of(key).text), &value);
        found->stamps[key] = outcome(status, &value);
        if (found->stamps[key] == UNREAD)
            error = status;
    }
    winnow_buffer_free(&value);
    return error;
}

static winnow_status read_by_multi_get(winnow_db *db, contents *found) {
    key_text texts[KEY_COUNT];
    winnow_slice keys[KEY_COUNT];
    winnow_buffer values[KEY_COUNT] = {{0}};
    winnow_status statuses[KEY_COUNT];
    for (unsigned key = 0; key < KEY_COUNT; key++) {
        texts[key] = key_of(key);
        keys[key] = winnow_str(texts[key].text);
    }
    winnow_status status = winnow_multi_get(db, NULL, KEY_COUNT, keys, values, statuses);
    for (unsigned key = 0; key < KEY_COUNT; key++) {
        found->stamps[key] = outcome(statuses[key], &values[key]);
        winnow_buffer_free(&values[key]);
    }
    return status;
}

static winnow_status read_by_scan(winnow_db *db, bool forward, contents *found) {
    winnow_cursor *cursor = NULL;
    winnow_status status = winnow_cursor_open(db, NULL, &cursor);
    if (status == WINNOW_OK)
        status = forward ? winnow_cursor_first(cursor) : winnow_cursor_last(cursor);
    uint32_t stamps[KEY_COUNT] = {ABSENT}; /* in the order of the scan */
    unsigned passed = 0;
    while (status == WINNOW_OK) {
        unsigned key = number_of(winnow_cursor_key(cursor));
        unsigned place = forward ? key : KEY_COUNT - 1 - key;
        REQUIRE(place >= passed, "the scan met key %u out of order", key);
        winnow_slice value = winnow_cursor_value(cursor);
        stamps[place] = stamp_of(value.data, value.size);
        REQUIRE(winnow_cursor_expiry(cursor) == expiry_of(stamps[place]),
                "key %u has another expiry", key);
        passed = place + 1;
        status = forward ? winnow_cursor_next(cursor) : winnow_cursor_prev(cursor);
    }
    winnow_cursor_close(cursor);
    bool whole = status == WINNOW_NOT_FOUND;
    for (unsigned place = 0; place < KEY_COUNT; place++)
        found->stamps[forward ? place : KEY_COUNT - 1 - place] =
            whole || place < passed ? stamps[place] : UNREAD;
    return whole ? WINNOW_OK : status;
}

winnow_status store_read(winnow_db *db, read_method method, contents *found) {
    if (method == BY_GETS)
        return read_by_gets(db, found);
    if (method == BY_MULTI_GET)
        return read_by_multi_get(db, found);
    return read_by_scan(db, method == BY_SCAN, found);
}

contents store_contents(winnow_db *db) {
    contents got;
    contents scanned;
    REQUIRE_OK(store_read(db, BY_GETS, &got));
    REQUIRE_OK(store_read(db, BY_SCAN, &scanned));
    REQUIRE(memcmp(&got, &scanned, sizeof got) == 0, "gets and a scan disagree");
    return got;
}

contents store_contents_at(sim_disk *disk, const char *dir, const char *settings) {
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(disk, dir, settings, &db));
    contents found = store_contents(db);
    REQUIRE_OK(winnow_close(db));
    return found;
}

/* ---- Reports ---- */

static const winnow_value *report_value(const winnow_report *report, size_t row, const char *name) {
    const winnow_value *value = winnow_report_find(report, row, name);
    REQUIRE(value, "row %zu has no %s", row, name);
    return value;
}

uint64_t report_integer(const winnow_report *report, size_t row, const char *name) {
    return report_value(report, row, name)->integer;
}

const char *report_text(const winnow_report *report, size_t row, const char *name) {
    return report_value(report, row, name)->bytes.data;
}

size_t report_row_about(const winnow_report *report, const char *kind, const char *file) {
    for (size_t row = 1; row < winnow_report_rows(report); row++)
        if (strcmp(winnow_report_kind(report, row), kind) == 0 &&
            strcmp(report_text(report, row, "file"), file) == 0)
            return row;
    return 0;
}

uint64_t store_stat(winnow_db *db, const char *name) {
    winnow_report *report = NULL;
    REQUIRE_OK(winnow_stats(db, &report));
    uint64_t value = report_integer(report, 0, name);
    winnow_report_free(report);
    return value;
}
