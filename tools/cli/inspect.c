/* stats and tables: looking inside a database, which may be in use. */
#include "commands.h"
#include "common/escape.h"
#include "common/html/html.h"
#include "database.h"
#include "keys.h"
#include "prometheus.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* ---- Whose figures they are ---- */

/* As read_stats, but the total has a running writer's memory and work in place of this command's,
 * if they are published. "memory_of" says which. "writer" is null if none is running. */
static json_t *read_live_stats(winnow_db *db) {
    json_t *stats = read_stats(db);
    if (!stats)
        return NULL;
    json_t *total = json_object_get(stats, "total");
    json_t *writer = json_object_get(stats, "writer");
    const json_t *published_at = json_object_get(writer, "published_at");
    if (published_at) {
        json_object_update(total, writer);
        json_object_del(total, "pid");
        json_object_del(total, "published_at");
        json_int_t age = time(NULL) - json_integer_value(published_at);
        set_count(writer, "age_seconds", age > 0 ? (uint64_t)age : 0);
    }
    set_text(total, "memory_of", published_at ? "writer" : "command");
    return stats;
}

static bool has_published(const json_t *stats) {
    return json_object_get(json_object_get(stats, "writer"), "published_at") != NULL;
}

static void print_writer(const json_t *stats) {
    const json_t *writer = json_object_get(stats, "writer");
    if (json_is_null(writer)) {
        puts("No writer is running. The counters are those that the last one stored.");
        return;
    }
    fputs("A writer is running", stdout);
    if (json_object_get(writer, "pid"))
        printf(" (pid %" JSON_INTEGER_FORMAT ")",
               json_integer_value(json_object_get(writer, "pid")));
    if (has_published(stats))
        printf(". It publishes its counters each second if they have\nmoved, and last did so "
               "%" JSON_INTEGER_FORMAT " s ago.\n",
               json_integer_value(json_object_get(writer, "age_seconds")));
    else
        puts(", but only the counters that it last stored can be seen.\nIt has just started, has "
             "background_threads=0, cannot write, or is on another machine.");
    const json_t *error = json_object_get(writer, "last_error");
    if (!error)
        return;
    fputs(json_integer_value(json_object_get(writer, "failed")) ? "Its writes have stopped: "
                                                                : "It has recovered from: ",
          stdout);
    write_printable(stdout, bytes_of(error));
    putchar('\n');
}

/* ---- stats ---- */

static const column tree_fields[] = {
    {"levels", NULL, SHOW_PLAIN},        {"runs", NULL, SHOW_PLAIN},
    {"tables", NULL, SHOW_PLAIN},        {"keys", NULL, SHOW_PLAIN},
    {"entries", NULL, SHOW_PLAIN},       {"tombstones", NULL, SHOW_PLAIN},
    {"range_deletes", NULL, SHOW_PLAIN}, {"table_bytes", NULL, SHOW_SIZE},
    {"log_bytes", NULL, SHOW_SIZE},      {"unflushed_writes", NULL, SHOW_PLAIN},
    {"sequence", NULL, SHOW_PLAIN},      {0}};

static const column memory_fields[] = {{"filter_bits_per_key", NULL, SHOW_PLAIN},
                                       {"range_filter_bits_per_key", NULL, SHOW_PLAIN},
                                       {"index_bits_per_key", NULL, SHOW_PLAIN},
                                       {"predicted_wasted_reads", NULL, SHOW_PLAIN},
                                       {"filter_budget_bytes", NULL, SHOW_SIZE},
                                       {"filter_bytes", NULL, SHOW_SIZE},
                                       {"range_filter_bytes", NULL, SHOW_SIZE},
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

/* The writer's counts of work done: all that it published, but for its memory and its state. So
 * they include those that only its release knows. */
static json_t *work_of(const json_t *stats) {
    static const char *const others[] = {"pid", "published_at", "age_seconds", "failed",
                                         "last_error"};
    json_t *work = json_copy(json_object_get(stats, "writer"));
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        json_object_del(work, others[i]);
    for (const column *each = memory_fields; each->name; each++)
        json_object_del(work, each->name);
    return work;
}

static void print_work(const json_t *stats) {
    json_t *work = work_of(stats);
    column *fields = must(calloc(json_object_size(work) + 1, sizeof *fields));
    column *next = fields;
    for (void *at = json_object_iter(work); at; at = json_object_iter_next(work, at)) {
        const char *name = json_object_iter_key(at);
        *next++ = (column){name, NULL, strstr(name, "_bytes") ? SHOW_SIZE : SHOW_PLAIN};
    }
    puts("\nThe writer's work since it opened");
    print_fields(work, fields);
    free(fields);
    json_decref(work);
}

static void print_stats(const json_t *stats) {
    const json_t *total = json_object_get(stats, "total");
    const json_t *levels = json_object_get(stats, "levels");
    print_writer(stats);
    puts("\nTree (keys are those of each table, without unflushed writes; see 'winnow count')");
    print_fields(total, tree_fields);
    if (json_array_size(levels) > 0) {
        puts("\nLevels, with their false-positive rates");
        print_table(levels, level_columns);
    }
    puts(has_published(stats) ? "\nFilters and memory, in the writer"
                              : "\nFilters and memory, in this command");
    print_fields(total, memory_fields);
    puts("\nLookups by the programs that have had it open for writing");
    print_fields(total, counter_fields);
    if (has_published(stats))
        print_work(stats);
    puts("\nOptions that it remembers");
    json_t *kept = kept_options(stats);
    print_fields(kept, NULL);
    json_decref(kept);
}

static metric_type type_of_counter_field(const char *name) {
    return strcmp(name, "counters_as_of") == 0 || strcmp(name, "observed_rate") == 0 ? GAUGE
                                                                                     : COUNTER;
}

static bool is_of_one_handle(const char *memory_field) {
    return strstr(memory_field, "_bytes") && !strstr(memory_field, "filter_");
}

/* A series that would describe this command, and not the database or its writer, is left out. */
static void print_prometheus(const json_t *stats, const char *dir) {
    const json_t *total = json_object_get(stats, "total");
    const json_t *writer = json_object_get(stats, "writer");
    json_t *state =
        json_pack("{si si}", "running", !json_is_null(writer), "published", has_published(stats));
    json_object_update(state, (json_t *)writer);
    static const char *const states[] = {"running", "published", "age_seconds", "failed"};
    for (size_t i = 0; i < sizeof states / sizeof *states; i++)
        print_metric(dir, "writer_", states[i], GAUGE, state);
    json_decref(state);

    for (const column *each = tree_fields; each->name; each++)
        print_metric(dir, "", each->name, GAUGE, total);
    for (const column *each = memory_fields; each->name; each++) {
        if (has_published(stats) || !is_of_one_handle(each->name))
            print_metric(dir, "", each->name, GAUGE, total);
    }
    for (const column *each = counter_fields; each->name; each++)
        print_metric(dir, "", each->name, type_of_counter_field(each->name), total);
    json_t *work = work_of(stats);
    for (void *at = json_object_iter(work); at; at = json_object_iter_next(work, at))
        print_metric(dir, "", json_object_iter_key(at), COUNTER, work);
    json_decref(work);
    /* A level's counts fall when its tables are compacted, so none is a counter. */
    for (const column *each = level_columns + 1; each->name; each++)
        print_metric_by(dir, "level", each->name, json_object_get(stats, "levels"));
}

static int run_stats(const invocation *call) {
    if (flag_given(call, "json") && flag_given(call, "prometheus"))
        die("give --json or --prometheus, not both");
    winnow_db *db = open_database(call, ACCESS_INSPECT);
    if (!db)
        return EXIT_ERROR;
    json_t *stats = read_live_stats(db);
    int status = close_database(db, stats ? EXIT_DONE : EXIT_ERROR);
    if (status == EXIT_DONE && flag_given(call, "prometheus"))
        print_prometheus(stats, operand(call, 0));
    else if (status == EXIT_DONE)
        (flag_given(call, "json") ? print_json : print_stats)(stats);
    json_decref(stats);
    return status;
}

static const flag stats_flags[] = {
    {"prometheus", NULL, NULL, "Print the figures in Prometheus's text format"}, {0}};

const command stats_command = {
    .name = "stats",
    .operands = "DB",
    .summary = "Show the tree's shape, its filters, counters and options",
    .details = "Beside a running writer it shows that writer's counters, memory, work and last\n"
               "error, a second or two behind. Otherwise the counters are those last stored.\n"
               "Commands that only read, such as get, do not add to them; lookup does.",
    .example = "stats fruit.db\nstats fruit.db --prometheus",
    .flags = {stats_flags, json_flags, option_flags},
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
                                     {"range_filter_bits_per_key", "range bits/key", SHOW_PLAIN},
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
    if (!json_is_null(json_object_get(result, "writer")))
        print_writer(result);
}

/* The statistics, with "database" and "tables". Complains and returns NULL on failure. */
static json_t *read_tables(winnow_db *db, const char *dir) {
    winnow_report *report = NULL;
    json_t *result = checked(winnow_tables(db, &report)) == EXIT_DONE ? read_live_stats(db) : NULL;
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
