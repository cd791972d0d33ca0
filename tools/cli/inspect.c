/* stats and tables: looking inside a database, which may be in use. */
#include "commands.h"
#include "common/html/html.h"
#include "database.h"
#include "keys.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* ---- stats ---- */

static const column tree_fields[] = {{"levels", NULL, SHOW_PLAIN},
                                     {"runs", NULL, SHOW_PLAIN},
                                     {"tables", NULL, SHOW_PLAIN},
                                     {"keys", NULL, SHOW_PLAIN},
                                     {"entries", NULL, SHOW_PLAIN},
                                     {"tombstones", NULL, SHOW_PLAIN},
                                     {"range_deletes", NULL, SHOW_PLAIN},
                                     {"table_bytes", NULL, SHOW_SIZE},
                                     {"log_bytes", NULL, SHOW_SIZE},
                                     {"sequence", NULL, SHOW_PLAIN},
                                     {0}};

static const column memory_fields[] = {{"filter_bits_per_key", NULL, SHOW_PLAIN},
                                       {"index_bits_per_key", NULL, SHOW_PLAIN},
                                       {"predicted_wasted_reads", NULL, SHOW_PLAIN},
                                       {"filter_budget_bytes", NULL, SHOW_SIZE},
                                       {"filter_bytes", NULL, SHOW_SIZE},
                                       {"index_bytes", NULL, SHOW_SIZE},
                                       {"cache_bytes", NULL, SHOW_SIZE},
                                       {"read_memory_bytes", NULL, SHOW_SIZE},
                                       {"memtable_bytes", NULL, SHOW_SIZE},
                                       {"memory_bytes", NULL, SHOW_SIZE},
                                       {0}};

static const column counter_fields[] = {
    {"counters_as_of", NULL, SHOW_TIME},    {"lookups", NULL, SHOW_PLAIN},
    {"probes", NULL, SHOW_PLAIN},           {"rejected", NULL, SHOW_PLAIN},
    {"false_positives", NULL, SHOW_PLAIN},  {"true_positives", NULL, SHOW_PLAIN},
    {"unfiltered_found", NULL, SHOW_PLAIN}, {"unfiltered_wasted", NULL, SHOW_PLAIN},
    {"observed_rate", NULL, SHOW_PERCENT},  {"cache_hits", NULL, SHOW_PLAIN},
    {"file_reads", NULL, SHOW_PLAIN},       {0}};

static const column level_columns[] = {{"level", NULL, SHOW_PLAIN},
                                       {"runs", NULL, SHOW_PLAIN},
                                       {"tables", NULL, SHOW_PLAIN},
                                       {"keys", NULL, SHOW_PLAIN},
                                       {"table_bytes", "size", SHOW_SIZE},
                                       {"filter_bytes", "filters", SHOW_SIZE},
                                       {"filter_bits_per_key", "bits/key", SHOW_PLAIN},
                                       {"predicted_rate", "predicted", SHOW_PERCENT},
                                       {"observed_rate", "observed", SHOW_PERCENT},
                                       {"probes", NULL, SHOW_PLAIN},
                                       {"file_reads", "reads", SHOW_PLAIN},
                                       {0}};

static void print_stats(const json_t *stats) {
    const json_t *total = json_object_get(stats, "total");
    const json_t *levels = json_object_get(stats, "levels");
    puts("Tree");
    print_fields(total, tree_fields);
    if (json_array_size(levels) > 0) {
        puts("\nLevels, with their false-positive rates");
        print_table(levels, level_columns);
    }
    puts("\nFilters and memory");
    print_fields(total, memory_fields);
    puts("\nLookups by the programs that have had it open for writing");
    print_fields(total, counter_fields);
    puts("\nOptions that it remembers");
    json_t *kept = kept_options(stats);
    print_fields(kept, NULL);
    json_decref(kept);
}

static int run_stats(const invocation *call) {
    winnow_db *db = open_database(call, ACCESS_INSPECT);
    if (!db)
        return EXIT_ERROR;
    json_t *stats = read_stats(db);
    int status = close_database(db, stats ? EXIT_DONE : EXIT_ERROR);
    if (status == EXIT_DONE)
        (flag_given(call, "json") ? print_json : print_stats)(stats);
    json_decref(stats);
    return status;
}

const command stats_command = {
    .name = "stats",
    .operands = "DB",
    .summary = "Show the tree's shape, its filters, counters and options",
    .details = "The counters are those last stored by a writer, as of the time shown. Commands\n"
               "that only read, such as get, do not add to them; lookup does.",
    .example = "stats fruit.db",
    .flags = {json_flags, option_flags},
    .options = INSPECT_OPTIONS,
    .run = run_stats};

/* ---- tables ---- */

static void print_tables(const json_t *result) {
    static const column columns[] = {{"table", NULL, SHOW_PLAIN},
                                     {"level", NULL, SHOW_PLAIN},
                                     {"run", NULL, SHOW_PLAIN},
                                     {"smallest", NULL, SHOW_PLAIN},
                                     {"largest", NULL, SHOW_PLAIN},
                                     {"keys", NULL, SHOW_PLAIN},
                                     {"table_bytes", "size", SHOW_SIZE},
                                     {"filter", NULL, SHOW_PLAIN},
                                     {"filter_bits_per_key", "bits/key", SHOW_PLAIN},
                                     {"filter_fill", "fill", SHOW_PERCENT},
                                     {"predicted_rate", "predicted", SHOW_PERCENT},
                                     {"observed_rate", "observed", SHOW_PERCENT},
                                     {"probes", NULL, SHOW_PLAIN},
                                     {0}};
    const json_t *tables = json_object_get(result, "tables");
    if (json_array_size(tables) == 0) {
        puts("There are no tables. Writes stay in the log until a flush.");
        return;
    }
    print_table(tables, columns);
    const json_t *total = json_object_get(result, "total");
    double as_of = json_number_value(json_object_get(total, "counters_as_of"));
    if (json_integer_value(json_object_get(total, "probes")) == 0)
        puts("\nNo rate has been observed yet. 'winnow lookup DB KEYS' looks up a file of keys.");
    else if (as_of > 0)
        printf("\nFalse-positive rates were observed up to %s.\n",
               show_number(as_of, SHOW_TIME).text);
}

/* The statistics, with "database" and "tables". Complains and returns NULL on failure. */
static json_t *read_tables(winnow_db *db, const char *dir) {
    winnow_report *report = NULL;
    json_t *result = checked(winnow_tables(db, &report)) == EXIT_DONE ? read_stats(db) : NULL;
    if (result) {
        set_text(result, "database", dir);
        json_object_set_new(result, "tables", report_table(report, "table"));
    }
    winnow_report_free(report);
    return result;
}

static int show_tables(const invocation *call, json_t *result) {
    const char *page = flag_text(call, "html");
    if (page && !html_write(page, result))
        return complain("cannot write %s: %s", page, strerror(errno));
    json_t *tables = json_object_get(result, "tables");
    show_keys_as_asked(call, tables);
    if (flag_given(call, "json"))
        print_json(result);
    else if (flag_given(call, "csv"))
        print_csv(tables, NULL);
    else
        print_tables(result);
    return EXIT_DONE;
}

static int run_tables(const invocation *call) {
    winnow_db *db = open_database(call, ACCESS_INSPECT);
    if (!db)
        return EXIT_ERROR;
    json_t *result = read_tables(db, operand(call, 0));
    int status = close_database(db, result ? EXIT_DONE : EXIT_ERROR);
    if (status == EXIT_DONE)
        status = show_tables(call, result);
    json_decref(result);
    return status;
}

static const flag tables_flags[] = {
    {"html", "FILE", NULL, "Also draw a map of the tree, as one self-contained page"}, {0}};

const command tables_command = {
    .name = "tables",
    .operands = "DB",
    .summary = "List every table with its filter, newest run first",
    .example = "tables fruit.db\ntables fruit.db --html map.html",
    .flags = {tables_flags, hex_flags, json_flags, csv_flags, option_flags},
    .options = INSPECT_OPTIONS,
    .run = run_tables};
