/* Calls on a winnow handle, for a program that ends at the first failure. */
#include "readamp/handle.h"

#include "common/output.h"

#include <inttypes.h>
#include <stdio.h>

void require(winnow_status status) {
    if (status != WINNOW_OK)
        die("%s", winnow_error());
}

winnow_db *handle_open(const char *dir, winnow_options *options) {
    winnow_db *db = NULL;
    require(winnow_open(dir, options, &db));
    winnow_options_free(options);
    return db;
}

void set_count_option(winnow_options *options, const char *name, uint64_t value) {
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    set_option(options, name, text);
}

bool handle_get(winnow_db *db, winnow_slice key, winnow_buffer *value) {
    const winnow_status status = winnow_get(db, NULL, key, value);
    if (status != WINNOW_NOT_FOUND)
        require(status);
    return status == WINNOW_OK;
}

json_t *handle_totals(winnow_db *db) {
    winnow_report *report = NULL;
    require(winnow_stats(db, &report));
    json_t *totals = report_row(report, 0);
    winnow_report_free(report);
    return totals;
}

static json_t *rows_of(winnow_status (*ask)(winnow_db *, winnow_report **), winnow_db *db,
                       const char *kind) {
    winnow_report *report = NULL;
    require(ask(db, &report));
    json_t *rows = report_table(report, kind);
    winnow_report_free(report);
    return rows;
}

json_t *handle_stats(winnow_db *db, const char *kind) {
    return rows_of(winnow_stats, db, kind);
}

json_t *handle_tables(winnow_db *db) {
    return rows_of(winnow_tables, db, "table");
}

void copy_fields(json_t *to, const json_t *from, const char *const *names) {
    for (; *names; names++)
        if (json_object_get(from, *names))
            json_object_set(to, *names, json_object_get(from, *names));
}
