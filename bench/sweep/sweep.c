/* Runs readamp at each point, and joins the rows into one table whose columns are always the same.
 */
#include "sweep/sweep.h"

#include "readamp/handle.h"
#include "readamp/readamp.h"
#include "readamp/settings.h"
#include "readamp/text.h"
#include "support/notes.h"
#include "sweep/grid.h"

#include <string.h>
#include <sys/stat.h>

static const flag sweep_flags[] = {
    {"vary", "NAME=A,B,C", NULL, "A flag or an option, and its values; may be repeated"}, {0}};

/* The columns taken from readamp's rows. Its settings follow them. */
static const char *const FIGURES[] = {"engine",
                                      "filter",
                                      "allocation",
                                      "bits",
                                      "filters_are",
                                      "cache_bytes",
                                      "absent_percent",
                                      "hot_at_percent",
                                      "runs",
                                      "runs_min",
                                      "runs_max",
                                      "tables",
                                      "bits_per_key",
                                      "filter_bytes",
                                      "reads_per_absent",
                                      "reads_per_absent_min",
                                      "reads_per_absent_max",
                                      "predicted_reads_per_absent",
                                      "model_reads_per_absent",
                                      "reads_per_present",
                                      "reads_per_present_min",
                                      "reads_per_present_max",
                                      "model_reads_per_present",
                                      "reads_per_lookup",
                                      "write_amplification",
                                      "writes_per_entry",
                                      "model_writes_per_entry",
                                      "space_amplification",
                                      "rate",
                                      "rate_low",
                                      "rate_high",
                                      "predicted_rate",
                                      "false_negatives",
                                      "file_reads",
                                      "kernel_reads",
                                      "device_bytes",
                                      "reads_avoided",
                                      "reads_avoided_percent",
                                      "absent_reads_avoided_percent",
                                      "ns_per_lookup",
                                      "p50_ns",
                                      "p99_ns",
                                      "p999_ns",
                                      "saved_ns",
                                      NULL};

static const column TEXT_COLUMNS[] = {{"label", "filter", SHOW_PLAIN},
                                      {"reads_per_absent", "per absent", SHOW_PLAIN},
                                      {"absent_range", "range", SHOW_PLAIN},
                                      {"model_reads_per_absent", "model", SHOW_PLAIN},
                                      {"reads_per_present", "per present", SHOW_PLAIN},
                                      {"writes_per_entry", "writes", SHOW_PLAIN},
                                      {"model_writes_per_entry", "model", SHOW_PLAIN},
                                      {"write_amplification", "write amp", SHOW_PLAIN},
                                      {"space_amplification", "space amp", SHOW_PLAIN},
                                      {0}};

/* ---- Checking every point before any is measured ---- */

static void require_rereadable(const invocation *call, const char *name) {
    const char *path = flag_text(call, name);
    struct stat status;
    if (path && (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))))
        die("--%s %s: a sweep reads it once for each point, so it cannot be a pipe", name, path);
}

static void check_point(const grid *points, size_t number) {
    point at;
    point_init(&at, points, number);
    require_rereadable(&at.call, "keys-from");
    require_rereadable(&at.call, "lookups-from");
    plan made;
    plan_init(&made, &at.call);
    readamp_check(&made);
    plan_deinit(&made);
    point_deinit(&at);
}

/* ---- Measuring ---- */

static void add_rows(json_t *rows, const json_t *measured, const grid *points, const point *at,
                     size_t number) {
    const json_t *found = json_object_get(measured, "rows");
    for (size_t i = 0; i < json_array_size(found); i++) {
        json_t *row = add_row(rows);
        set_count(row, "point", number + 1);
        for (const char *const *name = FIGURES; *name; name++)
            json_object_set_new(row, *name, json_null());
        copy_fields(row, json_array_get(found, i), FIGURES);
        json_object_update(row, json_array_get(json_object_get(measured, "settings"), 0));
        /* A row without filters has no bits, but it still belongs to its point. */
        for (size_t j = 0; j < points->axis_count; j++) {
            const setting_name name = setting_name_of(points->axes[j].name);
            if (json_is_null(json_object_get(row, name.text)))
                json_object_set_new(row, name.text, setting_value(at->values[j]));
        }
    }
}

static void add_new_notes(json_t *notes, const json_t *found) {
    for (size_t i = 0; i < json_array_size(found); i++) {
        size_t same = 0;
        while (same < json_array_size(notes) &&
               !json_equal(json_array_get(notes, same), json_array_get(found, i)))
            same++;
        if (same == json_array_size(notes))
            json_array_append(notes, json_array_get(found, i));
    }
}

static void list_names(json_t *names, json_t *object) {
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        json_array_append_new(names, json_string(json_object_iter_key(at)));
}

static void measure_point(const grid *points, size_t number, const char *scratch, json_t *result) {
    point at;
    point_init(&at, points, number);
    char prefix[64];
    snprintf(prefix, sizeof prefix, "point %zu of %zu, ", number + 1, points->point_count);
    plan made;
    plan_init(&made, &at.call);
    made.progress_prefix = prefix;
    json_t *measured = must(json_object());
    readamp_measure(&made, file_system_of(made.db ? made.db : scratch), measured);
    add_rows(json_object_get(result, "rows"), measured, points, &at, number);
    add_new_notes(json_object_get(result, "notes"), json_object_get(measured, "notes"));
    if (number == 0)
        list_names(add_table(result, "setting_names"),
                   json_array_get(json_object_get(measured, "settings"), 0));
    json_decref(measured);
    plan_deinit(&made);
    point_deinit(&at);
}

static void print_sweep(const json_t *result) {
    const json_t *varied = json_object_get(result, "vary");
    const char *leading[MAX_AXES + 1] = {0};
    for (size_t i = 0; i < json_array_size(varied); i++)
        leading[i] = json_string_value(json_array_get(varied, i));
    fputs("File reads per key looked up, and how often each entry was written to a table.", stdout);
    print_rows("The model is worked out from the settings alone.\n",
               json_object_get(result, "rows"), leading, TEXT_COLUMNS);
    print_notes(result);
}

static int run_sweep(const invocation *call) {
    grid points;
    grid_init(&points, call);
    json_t *result = result_begin(call, "sweep");
    json_object_del(result, "options"); /* every row has them all */
    const char *scratch = result_open_scratch(call, result);
    for (size_t number = 0; number < points.point_count; number++)
        check_point(&points, number);

    json_t *varied = add_table(result, "vary");
    for (size_t i = 0; i < points.axis_count; i++)
        json_array_append_new(varied, json_string(setting_name_of(points.axes[i].name).text));
    add_table(result, "rows");
    add_table(result, "notes");
    for (size_t number = 0; number < points.point_count; number++)
        measure_point(&points, number, scratch, result);
    grid_deinit(&points);
    return readamp_end(call, result, print_sweep);
}

const command sweep_command = {
    .name = "sweep",
    .summary = "Run readamp at every combination of some flags and options",
    .details =
        "NAME is one of readamp's flags, without its dashes, or an engine option. The report\n"
        "draws the first that is a number along the x axis, and a line for each value of the\n"
        "others. The columns of --csv and --json are the same in every sweep. Unlike readamp,\n"
        "a sweep takes --bits to be 10.",
    .example = "sweep --vary keys=1e4,1e5,1e6 --report size.html\n"
               "sweep --vary size_ratio=2,4,10 --vary compaction=leveled,tiered --csv",
    .flags = {sweep_flags, READAMP_FLAG_TABLES},
    .run = run_sweep};
