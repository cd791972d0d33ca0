/* Prints the trees, then the rows as three tables: filters, reads and time. */
#include "readamp/text.h"

#include "common/escape.h"
#include "support/notes.h"
#include "support/result.h"

#include <errno.h>
#include <string.h>

enum {
    MAX_COLUMNS = 40,
    SCREEN_WIDTH = 100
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
                               {"absent_range", "range", SHOW_PLAIN},
                               {"predicted_reads_per_absent", "predicted", SHOW_PLAIN},
                               {"reads_per_present", "per present", SHOW_PLAIN},
                               {"file_reads", "total", SHOW_PLAIN},
                               {"kernel_reads", "kernel's", SHOW_PLAIN},
                               {"reads_avoided", "avoided", SHOW_PLAIN},
                               {"reads_avoided_percent", "% of all", SHOW_PLAIN},
                               {"absent_reads_avoided_percent", "% of absent", SHOW_PLAIN},
                               {0}};

static const column COSTS[] = {{"label", "filter", SHOW_PLAIN},
                               {"reads_per_lookup", "reads per lookup", SHOW_PLAIN},
                               {"runs_range", "runs", SHOW_PLAIN},
                               {"write_amplification", "write amp", SHOW_PLAIN},
                               {"writes_per_entry", "writes per entry", SHOW_PLAIN},
                               {"space_amplification", "space amp", SHOW_PLAIN},
                               {0}};

static const column BRIEF[] = {{"label", "filter", SHOW_PLAIN},
                               {"filter_bytes", "memory", SHOW_SIZE},
                               {"reads_avoided", "reads avoided", SHOW_PLAIN},
                               {"reads_per_absent", "per absent key", SHOW_PLAIN},
                               {"absent_range", "range", SHOW_PLAIN},
                               {"reads_per_present", "per present key", SHOW_PLAIN},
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

static const column SEEKS[] = {{"engine", NULL, SHOW_PLAIN},
                               {"filter", NULL, SHOW_PLAIN},
                               {"bits_per_key", "bits/key", SHOW_PLAIN},
                               {"operation", NULL, SHOW_PLAIN},
                               {"operations", "count", SHOW_PLAIN},
                               {"reads_per_operation_unfiltered", "unfiltered", SHOW_PLAIN},
                               {"reads_per_operation", "filtered", SHOW_PLAIN},
                               {"reads_per_operation_max", "worst moment", SHOW_PLAIN},
                               {"file_reads", "total", SHOW_PLAIN},
                               {"kernel_reads", "kernel's", SHOW_PLAIN},
                               {"reads_avoided", "avoided", SHOW_PLAIN},
                               {0}};

static const column LEVELS[] = {{"level", NULL, SHOW_PLAIN},        {"runs", NULL, SHOW_PLAIN},
                                {"tables", NULL, SHOW_PLAIN},       {"keys", NULL, SHOW_PLAIN},
                                {"table_bytes", "size", SHOW_SIZE}, {0}};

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
        printf(", over %.0f moments from %.0f keys on", number_in(workload, "moments"),
               number_in(workload, "cycle_from_keys"));
    if (number_in(workload, "warm_up") > 0)
        printf(", after a warm-up of %.0f", number_in(workload, "warm_up"));
    if (!varies(json_object_get(result, "rows"), "absent_percent"))
        printf("; %.4g%% absent", number_in(first, "absent_percent"));
    printf("\nI/O:     %s, on %s", text_in(workload, "io"), text_in(result, "file_system"));
    const double cache = number_in(first, "cache_bytes");
    if (!varies(json_object_get(result, "rows"), "cache_bytes"))
        printf("; cache %s", cache > 0 ? show_number(cache, SHOW_SIZE).text : "off");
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
    printf("\nTree %.0f: %s %s, compaction %s, %.0f sorted runs, %.0f tables, %s at the end\n",
           number_in(tree, "tree"), text_in(tree, "engine"), text_in(tree, "engine_version"),
           text_in(tree, "compaction"), number_in(tree, "runs"), number_in(tree, "tables"),
           show_number(number_in(tree, "table_bytes"), SHOW_SIZE).text);
    if (json_object_get(tree, "settings"))
        printf("Settings: %s\n", text_in(tree, "settings"));
    print_part(json_object_get(result, "levels"), tree, LEVELS);
    if (json_object_get(tree, "filter_build_share"))
        printf("Building %s filters took %.1f%% of the time of flushes and compactions.\n",
               text_in(tree, "filter"), 100 * number_in(tree, "filter_build_share"));
    if (number_in(tree, "refilter_share") > 0)
        printf("Rebuilding filters read %s, which is %.1f%% of the %s that compaction read.\n",
               show_number(number_in(tree, "refilter_bytes_read"), SHOW_SIZE).text,
               100 * number_in(tree, "refilter_share"),
               show_number(number_in(tree, "compaction_bytes_read"), SHOW_SIZE).text);
}

static void add_range(json_t *row, const char *name, const char *least, const char *most) {
    if (number_in(row, least) < number_in(row, most))
        json_object_set_new(
            row, name, json_sprintf("%.3g to %.3g", number_in(row, least), number_in(row, most)));
}

static void remove_nulls(json_t *row) {
    const char *name = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(row, next, name, value) {
        if (json_is_null(value))
            json_object_del(row, name);
    }
}

/* Adds the cells that join several values. */
static void add_joined_cells(json_t *row) {
    const bool stored = strcmp(text_in(row, "filters_are"), "stored") == 0;
    add_range(row, "absent_range", "reads_per_absent_min", "reads_per_absent_max");
    add_range(row, "runs_range", "runs_min", "runs_max");
    json_object_set_new(row, "label",
                        strcmp(text_in(row, "filter"), "none") != 0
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

static bool has_column(const column *columns, const char *name) {
    while (columns->name && strcmp(columns->name, name) != 0)
        columns++;
    return columns->name != NULL;
}

void print_rows(const char *title, const json_t *plain_rows, const char *const *leading,
                const column *figures) {
    json_t *rows = must(json_deep_copy(plain_rows));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        remove_nulls(json_array_get(rows, i));
        add_joined_cells(json_array_get(rows, i));
    }
    column columns[MAX_COLUMNS] = {0};
    size_t count = 0;
    for (; leading && *leading; leading++)
        columns[count++] = (column){*leading, NULL, SHOW_PLAIN};
    for (const column *setting = SETTINGS; setting->name; setting++)
        if (varies(rows, setting->name) && !has_column(columns, setting->name))
            columns[count++] = *setting;
    for (; figures->name; figures++)
        if (occurs(rows, figures->name))
            columns[count++] = *figures;
    printf("\n%s\n", title);
    print_table(rows, columns);
    json_decref(rows);
}

/* `winnow` lies beside this program, wherever that was started from. */
static void print_next_command(const json_t *result) {
    const char *kept = text_in(result, "kept");
    if (!*kept)
        return;
    const char *slash = strrchr(program_invocation_name, '/');
    json_t *program =
        must(json_sprintf("%.*swinnow", slash ? (int)(slash + 1 - program_invocation_name) : 0,
                          program_invocation_name));
    fputs("\nThe database is kept. Next, see its tables and their filters:\n  ", stdout);
    print_shell_word(json_string_value(program));
    fputs(" tables ", stdout);
    print_shell_word(kept);
    putchar('\n');
    json_decref(program);
}

static void print_seeks(const json_t *result) {
    if (!json_object_get(result, "seeks"))
        return;
    puts("\nFile reads for each seek, short scan (a seek and ten steps) and empty range");
    print_table(json_object_get(result, "seeks"), SEEKS);
}

void print_readamp(const json_t *result) {
    print_workload(result);
    const json_t *trees = json_object_get(result, "trees");
    for (size_t i = 0; i < json_array_size(trees); i++)
        print_tree(result, json_array_get(trees, i));

    const json_t *rows = json_object_get(result, "rows");
    print_rows("What the filters answered (the rate counts a key once at each moment)", rows, NULL,
               FILTERS);
    print_rows("File reads", rows, NULL, READS);
    print_rows("Reads beside writes and space", rows, NULL, COSTS);
    print_rows("Nanoseconds per lookup", rows, NULL, TIMES);
    print_seeks(result);
    print_notes(result);
    printf("\n%s\n", text_in(result, "summary"));
    print_next_command(result);
}

static void print_wrapped(const char *text) {
    while (strlen(text) > SCREEN_WIDTH) {
        int length = SCREEN_WIDTH;
        while (length > 1 && text[length] != ' ')
            length--;
        printf("%.*s\n", length, text);
        text += length + 1;
    }
    puts(text);
}

void print_brief(const json_t *result) {
    const json_t *rows = json_object_get(result, "rows");
    print_wrapped(text_in(result, "summary"));
    print_rows("File reads, without filters and with each kind", rows, NULL, BRIEF);
    printf(
        "\nA key may be in any sorted run of tables; this tree has %.1f on average. Each table's "
        "filter\n"
        "answers \"not here\" or \"maybe\" from memory, and only a \"maybe\" costs a file read.\n",
        number_in(json_array_get(rows, 0), "runs"));
    puts("  absent key        one that is not stored, so every read for it is wasted\n"
         "  range             the best and the worst moment, as compaction adds and merges runs\n"
         "  blocked, ribbon   a Bloom filter, and one that errs less in the same memory\n"
         "  uniform, by_size  the same bits per key for every run, or more for the small ones\n"
         "  the last number   the bits of filter per key, on average");
    print_seeks(result);
    print_next_command(result);
}
