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
    return options;
}

winnow_db *open_database_with(const invocation *call, winnow_options *options) {
    winnow_db *db = NULL;
    int status = checked(winnow_open(operand(call, 0), options, &db));
    winnow_options_free(options);
    return status == EXIT_DONE ? db : NULL;
}

winnow_db *open_database(const invocation *call, access_mode mode) {
    return open_database_with(call, options_for(call, mode, NULL));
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
    json_t *stats = json_pack("{so so sO}", "total", report_row(report, 0), "levels",
                              report_table(report, "level"), "options", json_array_get(options, 0));
    json_decref(options);
    winnow_report_free(report);
    return stats;
}
