/* backup, verify and repair. */
#include "commands.h"
#include "common/escape.h"
#include "database.h"
#include "keys.h"

#include <string.h>

/* ---- backup ---- */

static int run_backup(const invocation *call) {
    winnow_db *db = open_database(call, ACCESS_INSPECT);
    return db ? close_database(db, checked(winnow_checkpoint(db, operand(call, 1)))) : EXIT_ERROR;
}

const command backup_command = {
    .name = "backup",
    .operands = "DB DEST",
    .summary = "Copy a database, even one in use, as of one moment",
    .details = "DEST must be missing or empty, and opens as a database. On the same file system\n"
               "its tables are hard links, which take no space but share any damage.",
    .example = "backup fruit.db /backups/fruit.db",
    .flags = {option_flags},
    .options = OPENING_OPTIONS "ignore_comparator",
    .run = run_backup};

/* ---- verify ---- */

/* One line for each row: the label, its `path` unless the message has that, and the message. */
static void print_findings(const json_t *table, const char *label, const char *path) {
    for (size_t i = 0; i < json_array_size(table); i++) {
        winnow_slice file = bytes_of(json_object_get(json_array_get(table, i), path));
        winnow_slice message = bytes_of(json_object_get(json_array_get(table, i), "message"));
        printf("%s: ", label);
        if (file.size > 0 && !(message.size > 0 && strstr(message.data, file.data))) {
            write_printable(stdout, file);
            fputs(": ", stdout);
        }
        write_printable(stdout, message);
        putchar('\n');
    }
}

/* Whether a note is on a file that is partly unreadable, or was set aside. */
static bool may_have_lost_writes(const json_t *notes) {
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const char *file = json_string_value(json_object_get(json_array_get(notes, i), "file"));
        const char *message =
            json_string_value(json_object_get(json_array_get(notes, i), "message"));
        if ((file && strstr(file, ".set-aside")) || (message && strstr(message, "unreadable")))
            return true;
    }
    return false;
}

static void print_verification(const json_t *result) {
    static const column fields[] = {{"files", NULL, SHOW_PLAIN},    {"tables", NULL, SHOW_PLAIN},
                                    {"entries", NULL, SHOW_PLAIN},  {"bytes", NULL, SHOW_SIZE},
                                    {"problems", NULL, SHOW_PLAIN}, {0}};
    const json_t *total = json_object_get(result, "total");
    const json_t *problems = json_object_get(result, "problems");
    print_fields(total, fields);
    putchar('\n');
    print_findings(json_object_get(result, "notes"), "note", "file");
    print_findings(problems, "problem", "file");
    if (json_array_size(problems) > 0) {
        puts("The database is damaged. 'winnow repair' recovers all that is readable.");
        return;
    }
    const json_t *notes = json_object_get(result, "notes");
    printf("%s%s\n",
           may_have_lost_writes(notes)
               ? "The database opens, but writes may have been lost: see the notes above."
           : json_array_size(notes) > 0 ? "No damage to the data found, but see the notes above."
                                        : "No damage found.",
           json_integer_value(json_object_get(total, "order_checked")) == 0
               ? " Key order was not checked: it needs the database's comparator."
               : "");
}

static int run_verify(const invocation *call) {
    winnow_options *options = options_for(call, ACCESS_INSPECT, NULL);
    winnow_report *report = NULL;
    winnow_status verdict = winnow_verify(operand(call, 0), options, &report);
    int status = verdict == WINNOW_CORRUPT && report ? EXIT_NO : checked(verdict);
    if (status != EXIT_ERROR) {
        json_t *result =
            json_pack("{so so so}", "total", report_row(report, 0), "problems",
                      report_table(report, "problem"), "notes", report_table(report, "note"));
        (flag_given(call, "json") ? print_json : print_verification)(result);
        json_decref(result);
    }
    winnow_report_free(report);
    winnow_options_free(options);
    return status;
}

const command verify_command = {
    .name = "verify",
    .operands = "DB",
    .summary = "Check every checksum, key order, the manifest and the filters",
    .details = "Changes nothing, and works on a database that is in use. The exit status is 1 if\n"
               "it finds damage.",
    .example = "verify fruit.db",
    .flags = {json_flags, option_flags},
    .options = "create read_only",
    .run = run_verify};

/* ---- repair ---- */

static void print_bound(const json_t *range, const char *name, const char *unbounded) {
    const json_t *key = json_object_get(range, name);
    if (!key) {
        fputs(unbounded, stdout);
        return;
    }
    putchar('\'');
    write_escaped(stdout, bytes_of(key));
    putchar('\'');
}

static void print_repair(const json_t *result) {
    const json_t *at_risk = json_object_get(result, "at_risk");
    print_fields(json_object_get(result, "total"), NULL);
    putchar('\n');
    print_findings(json_object_get(result, "set_aside"), "set aside", "moved_to");
    for (size_t i = 0; i < json_array_size(at_risk); i++) {
        const json_t *range = json_array_get(at_risk, i);
        fputs("at risk: ", stdout);
        print_bound(range, "from", "the first key");
        fputs(" through ", stdout);
        print_bound(range, "to", "the last key");
        fputs(": ", stdout);
        write_printable(stdout, bytes_of(json_object_get(range, "message")));
        putchar('\n');
    }
    puts(json_array_size(at_risk) > 0
             ? "Keys in the ranges at risk may have lost writes, or may show older values."
             : "No key is at risk.");
}

static int run_repair(const invocation *call) {
    winnow_options *options = options_for(call, ACCESS_WRITE, NULL);
    winnow_report *report = NULL;
    int status = checked(winnow_repair(operand(call, 0), options, &report));
    if (status == EXIT_DONE) {
        json_t *at_risk = report_table(report, "at_risk");
        show_keys_as_asked(call, at_risk);
        json_t *result = json_pack("{so so so}", "total", report_row(report, 0), "set_aside",
                                   report_table(report, "set_aside"), "at_risk", at_risk);
        (flag_given(call, "json") ? print_json : print_repair)(result);
        json_decref(result);
    }
    winnow_report_free(report);
    winnow_options_free(options);
    return status;
}

const command repair_command = {
    .name = "repair",
    .operands = "DB",
    .summary = "Recover all that is readable from a damaged database",
    .details = "The database must not be in use. What cannot be read is moved to a side folder,\n"
               "and the key ranges that may have lost writes or show older values are listed.",
    .example = "repair fruit.db",
    .flags = {hex_flags, json_flags, option_flags},
    .options = "create read_only " TABLE_OPTIONS,
    .run = run_repair};
