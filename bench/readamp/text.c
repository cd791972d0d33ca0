/* Prints the trees, then the rows as three tables: filters, reads and time. */
#include "readamp/text.h"

#include "common/escape.h"
#include "support/notes.h"
#include "support/result.h"

#include <string.h>

enum {
    MAX_COLUMNS = 24
};

/* Shown in front of each table, where they tell its rows apart. */
static const column SETTINGS[] = {{"tree", NULL, SHOW_PLAIN},
                                  {"engine", NULL, SHOW_PLAIN},
                                  {"runs", NULL, SHOW_PLAIN},
                                  {"cache_bytes", "cache", SHOW_SIZE},
                                  {"absent_percent", "absent %", SHOW_PLAIN},
                                  {"hot_at_percent", "hot at %", SHOW_PLAIN},
                                  {0}};

static const column FILTERS[] = {{"label", "filter", SHOW_PLAIN},
                                 {"filter_bytes", "memory", SHOW_SIZE},
                                 {"bits_per_key", "bits/key", SHOW_PLAIN},
                                 {"probes", NULL, SHOW_PLAIN},
                                 {"rejected", NULL, SHOW_PLAIN},
                                 {"false_positives", "false +", SHOW_PLAIN},
                                 {"false_negatives", "false -", SHOW_PLAIN},
                                 {"rate", NULL, SHOW_PERCENT},
                                 {"interval", "95% interval", SHOW_PLAIN},
                                 {"predicted_rate", "predicted", SHOW_PERCENT},
                                 {0}};

static const column READS[] = {{"label", "filter", SHOW_PLAIN},
                               {"reads_per_absent", "per absent", SHOW_PLAIN},
                               {"predicted_reads_per_absent", "predicted", SHOW_PLAIN},
                               {"reads_per_present", "per present", SHOW_PLAIN},
                               {"file_reads", "total", SHOW_PLAIN},
                               {"kernel_reads", "kernel's", SHOW_PLAIN},
                               {"reads_avoided", "avoided", SHOW_PLAIN},
                               {"reads_avoided_percent", "% of all", SHOW_PLAIN},
                               {"absent_reads_avoided_percent", "% of absent", SHOW_PLAIN},
                               {0}};

static const column TIMES[] = {{"label", "filter", SHOW_PLAIN},
                               {"ns_per_lookup", "mean", SHOW_PLAIN},
                               {"p50_ns", "p50", SHOW_PLAIN},
                               {"p99_ns", "p99", SHOW_PLAIN},
                               {"p999_ns", "p99.9", SHOW_PLAIN},
                               {"device_bytes", "from device", SHOW_SIZE},
                               {"saved_ns", "saved here", SHOW_PLAIN},
                               {"model_disk_saved_ns", "model: disk", SHOW_PLAIN},
                               {"model_nvme_saved_ns", "NVMe", SHOW_PLAIN},
                               {"model_memory_saved_ns", "memory", SHOW_PLAIN},
                               {0}};

static const column LEVELS[] = {{"level", NULL, SHOW_PLAIN},        {"runs", NULL, SHOW_PLAIN},
                                {"tables", NULL, SHOW_PLAIN},       {"keys", NULL, SHOW_PLAIN},
                                {"table_bytes", "size", SHOW_SIZE}, {0}};

static const column MOMENTS[] = {{"moment", NULL, SHOW_PLAIN},
                                 {"keys", NULL, SHOW_PLAIN},
                                 {"runs", NULL, SHOW_PLAIN},
                                 {"tables", NULL, SHOW_PLAIN},
                                 {"filter_bytes", "filter bytes", SHOW_PLAIN},
                                 {"filter_budget_bytes", "budget", SHOW_PLAIN},
                                 {"reads_per_absent", "reads per absent", SHOW_PLAIN},
                                 {"reads_per_absent_unfiltered", "without filters", SHOW_PLAIN},
                                 {0}};

static bool occurs(const json_t *rows, const char *name) {
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (json_object_get(json_array_get(rows, i), name))
            return true;
    return false;
}

static bool varies(const json_t *rows, const char *name) {
    const json_t *first = json_object_get(json_array_get(rows, 0), name);
    for (size_t i = 1; first && i < json_array_size(rows); i++)
        if (!json_equal(first, json_object_get(json_array_get(rows, i), name)))
            return true;
    return false;
}

static void print_name(const char *name) {
    write_printable(stdout, winnow_str(name));
}

static void print_workload(const json_t *result) {
    const json_t *workload = json_object_get(result, "workload");
    const json_t *first = json_array_get(json_object_get(result, "rows"), 0);
    fputs("Keys:    ", stdout);
    print_name(text_in(workload, "source"));
    if (json_object_get(workload, "keys"))
        printf("; %.0f stored, of about %.0f bytes, with %.0f-byte values",
               number_in(workload, "keys"), number_in(workload, "key_bytes"),
               number_in(workload, "value_bytes"));
    printf("\nLookups: %.0f, ", number_in(workload, "lookups"));
    const char *path = text_in(workload, "lookups_from");
    fputs(*path ? "from " : text_in(workload, "distribution"), stdout);
    print_name(path);
    if (number_in(workload, "moments") > 1)
        printf(", at each of %.0f moments", number_in(workload, "moments"));
    if (number_in(workload, "warm_up") > 0)
        printf(", after a warm-up of %.0f", number_in(workload, "warm_up"));
    if (!varies(json_object_get(result, "rows"), "absent_percent"))
        printf("; %.4g%% absent", number_in(first, "absent_percent"));
    printf("\nI/O:     %s, on %s", text_in(workload, "io"), text_in(result, "file_system"));
    const double cache = number_in(first, "cache_bytes");
    if (!varies(json_object_get(result, "rows"), "cache_bytes"))
        printf("; block cache %s", cache > 0 ? show_number(cache, SHOW_SIZE).text : "off");
    putchar('\n');
}

/* Prints those rows of `table` that belong to the tree, if there are any. */
static void print_part(const json_t *table, const json_t *tree, const column *columns) {
    json_t *part = must(json_array());
    for (size_t i = 0; i < json_array_size(table); i++)
        if (number_in(json_array_get(table, i), "tree") == number_in(tree, "tree"))
            json_array_append(part, json_array_get(table, i));
    if (json_array_size(part) > 0)
        print_table(part, columns);
    json_decref(part);
}

static void print_tree(const json_t *result, const json_t *tree) {
    printf("\nTree %.0f: %s %s, compaction %s, %.0f sorted runs, %.0f tables, %s\n",
           number_in(tree, "tree"), text_in(tree, "engine"), text_in(tree, "engine_version"),
           text_in(tree, "compaction"), number_in(tree, "runs"), number_in(tree, "tables"),
           show_number(number_in(tree, "table_bytes"), SHOW_SIZE).text);
    if (json_object_get(tree, "settings"))
        printf("Settings: %s\n", text_in(tree, "settings"));
    print_part(json_object_get(result, "levels"), tree, LEVELS);
    print_part(json_object_get(result, "moments"), tree, MOMENTS);
    if (json_object_get(tree, "filter_build_share"))
        printf("Building %s filters took %.1f%% of the time of flushes and compactions.\n",
               text_in(tree, "filter"), 100 * number_in(tree, "filter_build_share"));
    if (json_object_get(result, "moments") && json_object_get(tree, "refilter_share"))
        printf("Rebuilding filters read %s, which is %.1f%% of the %s that compaction read.\n",
               show_number(number_in(tree, "refilter_bytes_read"), SHOW_SIZE).text,
               100 * number_in(tree, "refilter_share"),
               show_number(number_in(tree, "compaction_bytes_read"), SHOW_SIZE).text);
}

/* Adds the cells that join several values. */
static void add_joined_cells(json_t *row) {
    const bool stored = strcmp(text_in(row, "filters_are"), "stored") == 0;
    json_object_set_new(row, "label",
                        json_object_get(row, "bits")
                            ? json_sprintf("%s %s %g%s", text_in(row, "filter"),
                                           text_in(row, "allocation"), number_in(row, "bits"),
                                           stored ? " (as stored)" : "")
                            : json_string("none"));
    if (json_object_get(row, "rate"))
        json_object_set_new(
            row, "interval",
            json_sprintf("%s to %s", show_number(number_in(row, "rate_low"), SHOW_PERCENT).text,
                         show_number(number_in(row, "rate_high"), SHOW_PERCENT).text));
}

static void print_rows(const char *title, const json_t *rows, const column *figures) {
    column columns[MAX_COLUMNS] = {0};
    size_t count = 0;
    for (const column *setting = SETTINGS; setting->name; setting++)
        if (varies(rows, setting->name))
            columns[count++] = *setting;
    for (; figures->name; figures++)
        if (occurs(rows, figures->name))
            columns[count++] = *figures;
    printf("\n%s\n", title);
    print_table(rows, columns);
}

void print_readamp(const json_t *result) {
    print_workload(result);
    const json_t *trees = json_object_get(result, "trees");
    for (size_t i = 0; i < json_array_size(trees); i++)
        print_tree(result, json_array_get(trees, i));

    json_t *rows = must(json_deep_copy(json_object_get(result, "rows")));
    for (size_t i = 0; i < json_array_size(rows); i++)
        add_joined_cells(json_array_get(rows, i));
    print_rows("What the filters answered (the rate counts each distinct key once)", rows, FILTERS);
    print_rows("File reads", rows, READS);
    print_rows("Nanoseconds per lookup", rows, TIMES);
    json_decref(rows);

    print_notes(result);
    printf("\n%s\n", text_in(result, "summary"));
}
