/* Opening and closing the database that a command names as its first operand. */
#include "database.h"

#include <string.h>

static void require_option(const invocation *call, winnow_options *options, const char *name,
                           const char *value, const char *reason) {
    const char *given = option_text(call, name);
    if (given && strcmp(given, value) != 0)
        die("-o %s=%s does not apply: %s", name, given, reason);
    set_option(options, name, value);
}

/* The message is held, because the call in progress may be about to fail with it. */
static void on_event(void *context, winnow_event event, const char *message) {
    (void)context;
    if (event == WINNOW_EVENT_ERROR)
        hold_warning(message);
}

winnow_options *options_for(const invocation *call, access_mode mode, const char *left_out) {
    winnow_options *options = must(winnow_options_new());
    if (winnow_options_set_logger(options, on_event, NULL) != WINNOW_OK)
        die("%s", winnow_error());
    if (mode == ACCESS_INSPECT)
        set_option(options, "ignore_comparator", "true");
    apply_options_except(call, options, left_out);
    if (mode != ACCESS_CREATE)
        require_option(call, options, "create", "false", "only put and load create a database");
    if (mode == ACCESS_READ || mode == ACCESS_INSPECT)
        require_option(call, options, "read_only", "true", "this command only reads");
    else
        require_option(call, options, "read_only", "false", "this command writes");
    return options;
}

/* The names of the options that a database remembers, as the keys of an object. */
static json_t *kept_names(void) {
    winnow_report *known = NULL;
    if (winnow_options_describe(&known) != WINNOW_OK)
        die("%s", winnow_error());
    json_t *names = json_object();
    for (size_t row = 0; row < winnow_report_rows(known); row++)
        if (winnow_report_find(known, row, "kept")->integer)
            json_object_set_new(names, winnow_report_find(known, row, "name")->bytes.data,
                                json_true());
    winnow_report_free(known);
    return names;
}

json_t *kept_options(const json_t *stats) {
    json_t *kept = kept_names();
    json_t *options = json_object_get(stats, "options");
    json_object_update_existing(kept, options);
    if (json_object_get(options, "comparator"))
        json_object_set(kept, "comparator", json_object_get(options, "comparator"));
    return kept;
}

void note_changed_options(const json_t *before, const json_t *after) {
    if (!before || !after)
        return;
    json_t *kept = kept_options(after);
    const char *name = NULL;
    json_t *is = NULL;
    json_object_foreach(kept, name, is) {
        const json_t *was = json_object_get(json_object_get(before, "options"), name);
        if (!json_equal(was, is))
            complain("note: %s was %s and is now %s, which the database will remember", name,
                     json_string_value(was), json_string_value(is));
    }
    json_decref(kept);
}

static bool gives_kept_option(const invocation *call) {
    json_t *names = kept_names();
    bool given = false;
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
        given = given || option_text(call, json_object_iter_key(at));
    json_decref(names);
    return given;
}

/* What read_stats gives without any -o. NULL if that cannot be known, as for a new database. */
static json_t *stats_as_stored(const char *dir) {
    winnow_options *options = must(winnow_options_new());
    set_option(options, "read_only", "true");
    winnow_db *db = NULL;
    json_t *stats = winnow_open(dir, options, &db) == WINNOW_OK ? read_stats(db) : NULL;
    close_database(db, EXIT_ERROR);
    winnow_options_free(options);
    return stats;
}

winnow_db *open_database_without(const invocation *call, access_mode mode, const char *left_out) {
    winnow_options *options = options_for(call, mode, left_out);
    bool writes = mode == ACCESS_CREATE || mode == ACCESS_WRITE;
    json_t *before = writes && gives_kept_option(call) ? stats_as_stored(operand(call, 0)) : NULL;
    winnow_db *db = NULL;
    int status = checked(winnow_open(operand(call, 0), options, &db));
    winnow_options_free(options);
    json_t *after = before && db ? read_stats(db) : NULL;
    note_changed_options(before, after);
    json_decref(before);
    json_decref(after);
    return status == EXIT_DONE ? db : NULL;
}

winnow_db *open_database(const invocation *call, access_mode mode) {
    return open_database_without(call, mode, NULL);
}

int close_database(winnow_db *db, int status) {
    winnow_status closed = winnow_close(db);
    return closed == WINNOW_OK || status == EXIT_ERROR ? status : checked(closed);
}

int checked(winnow_status status) {
    return status == WINNOW_OK ? EXIT_DONE : complain("%s", winnow_error());
}

json_t *read_stats(winnow_db *db) {
    winnow_report *report = NULL;
    if (checked(winnow_stats(db, &report)) != EXIT_DONE)
        return NULL;
    json_t *options = report_table(report, "options");
    json_t *writers = report_table(report, "writer");
    json_t *stats = json_pack("{so so sO sO?}", "total", report_row(report, 0), "levels",
                              report_table(report, "level"), "options", json_array_get(options, 0),
                              "writer", json_array_get(writers, 0));
    json_decref(options);
    json_decref(writers);
    winnow_report_free(report);
    return stats;
}
