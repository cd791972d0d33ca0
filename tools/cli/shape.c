/* flush, compact and refilter. Each settles before it closes, so the tree it leaves is final. */
#include "commands.h"
#include "database.h"
#include "keys.h"

/* ---- flush and compact ---- */

static const column shape_columns[] = {
    {"runs", NULL, SHOW_PLAIN},       {"tables", NULL, SHOW_PLAIN},      {"keys", NULL, SHOW_PLAIN},
    {"table_bytes", NULL, SHOW_SIZE}, {"filter_bytes", NULL, SHOW_SIZE}, {0}};

static json_t *pick(const json_t *row, const column *columns) {
    json_t *picked = json_object();
    for (; columns->name; columns++)
        if (json_object_get(row, columns->name))
            json_object_set(picked, columns->name, json_object_get(row, columns->name));
    return picked;
}

/* Ends a command whose work gave `done`, and prints the shape of the tree. */
static int finish(const invocation *call, winnow_db *db, winnow_status done) {
    bool settled = checked(done == WINNOW_OK ? winnow_settle(db) : done) == EXIT_DONE;
    json_t *stats = settled ? read_stats(db) : NULL;
    int status = close_database(db, stats ? EXIT_DONE : EXIT_ERROR);
    json_t *shape = pick(json_object_get(stats, "total"), shape_columns);
    if (status == EXIT_DONE && flag_given(call, "json"))
        print_json(shape);
    else if (status == EXIT_DONE)
        print_fields(shape, shape_columns);
    json_decref(shape);
    json_decref(stats);
    return status;
}

static int run_flush(const invocation *call) {
    winnow_db *db = open_database(call, ACCESS_WRITE);
    return db ? finish(call, db, winnow_flush(db)) : EXIT_ERROR;
}

const command flush_command = {.name = "flush",
                               .operands = "DB",
                               .summary = "Write what is only in the log out as tables",
                               .example = "flush fruit.db",
                               .flags = {json_flags, option_flags},
                               .options = WRITE_OPTIONS,
                               .run = run_flush};

static int run_compact(const invocation *call) {
    key_range range;
    key_range_init(&range, call);
    winnow_db *db = open_database(call, ACCESS_WRITE);
    int status = db ? finish(call, db, winnow_compact(db, range.from, range.to)) : EXIT_ERROR;
    key_range_deinit(&range);
    return status;
}

const command compact_command = {.name = "compact",
                                 .operands = "DB",
                                 .summary =
                                     "Merge the tables into the last run, dropping dead data",
                                 .example = "compact fruit.db\ncompact fruit.db --from a --to c",
                                 .flags = {range_flags, hex_flags, json_flags, option_flags},
                                 .options = WRITE_OPTIONS,
                                 .run = run_compact};

/* ---- refilter ---- */

static const column budget_columns[] = {{"filters", "", SHOW_PLAIN},
                                        {"filter", NULL, SHOW_PLAIN},
                                        {"filter_allocation", "allocation", SHOW_PLAIN},
                                        {"filter_bytes", "memory", SHOW_SIZE},
                                        {"filter_bits_per_key", "bits/key", SHOW_PLAIN},
                                        {"predicted_wasted_reads", "wasted reads", SHOW_PLAIN},
                                        {0}};

static json_t *budget_of(const json_t *stats) {
    json_t *budget = pick(json_object_get(stats, "options"), budget_columns);
    json_object_update_new(budget, pick(json_object_get(stats, "total"), budget_columns));
    return budget;
}

static void print_refilter(const json_t *result, bool dry_run) {
    static const column level_columns[] = {{"level", NULL, SHOW_PLAIN},
                                           {"runs", NULL, SHOW_PLAIN},
                                           {"tables", NULL, SHOW_PLAIN},
                                           {"keys", NULL, SHOW_PLAIN},
                                           {"filter_bytes", "memory", SHOW_SIZE},
                                           {"filter_bits_per_key", "bits/key", SHOW_PLAIN},
                                           {"predicted_rate", "predicted rate", SHOW_PERCENT},
                                           {"predicted_wasted_reads", "wasted reads", SHOW_PLAIN},
                                           {0}};
    print_table(json_object_get(result, "levels"), level_columns);
    json_t *before = json_copy(json_object_get(result, "before"));
    json_t *after = json_copy(json_object_get(result, "total"));
    set_text(before, "filters", dry_run ? "now" : "before");
    set_text(after, "filters", dry_run ? "proposed" : "now");
    json_t *both = json_pack("[oo]", before, after);
    putchar('\n');
    print_table(both, budget_columns);
    json_decref(both);
    printf("\nWasted reads are predicted, per absent key.%s\n",
           dry_run ? " This was a dry run: nothing changed." : "");
}

/* Complains and returns NULL on failure. */
static json_t *refilter(const invocation *call, winnow_db *db, bool dry_run) {
    json_t *stats = read_stats(db);
    if (!stats)
        return NULL;
    winnow_options *wanted = must(winnow_options_new());
    apply_options(call, wanted);
    winnow_report *report = NULL;
    winnow_status status = winnow_refilter(db, wanted, dry_run ? WINNOW_DRY_RUN : 0, &report);
    if (status == WINNOW_OK && !dry_run)
        status = winnow_settle(db);
    json_t *result = NULL;
    if (checked(status) == EXIT_DONE)
        result = json_pack("{sb so so so}", "dry_run", dry_run, "total", report_row(report, 0),
                           "levels", report_table(report, "level"), "before", budget_of(stats));
    json_t *after = read_stats(db); /* the options are stored even if a rebuild fails */
    note_changed_options(stats, after);
    json_decref(after);
    winnow_report_free(report);
    winnow_options_free(wanted);
    json_decref(stats);
    return result;
}

static int run_refilter(const invocation *call) {
    bool dry_run = flag_given(call, "dry-run");
    if (dry_run)
        refuse_other_options(call, READ_OPTIONS FILTER_OPTIONS, "a dry run");
    /* Opened with the new filter options, the database would start to rebuild by itself. */
    winnow_db *db =
        open_database_without(call, dry_run ? ACCESS_READ : ACCESS_WRITE, FILTER_OPTIONS);
    if (!db)
        return EXIT_ERROR;
    json_t *result = refilter(call, db, dry_run);
    int status = close_database(db, result ? EXIT_DONE : EXIT_ERROR);
    if (status == EXIT_DONE && flag_given(call, "json"))
        print_json(result);
    else if (status == EXIT_DONE)
        print_refilter(result, dry_run);
    json_decref(result);
    return status;
}

static const flag refilter_flags[] = {
    {"dry-run", NULL, NULL, "Predict the result, and change nothing"}, {0}};

const command refilter_command = {
    .name = "refilter",
    .operands = "DB",
    .summary = "Rebuild the filters under other settings, rewriting no table",
    .details = "Takes range_filter_bits and the options whose names start with 'filter', keeps\n"
               "those that are not given, and remembers them. A dry run works on a database\n"
               "that is in use.",
    .example = "refilter fruit.db -o filter=ribbon -o filter_bits=8 --dry-run",
    .flags = {refilter_flags, json_flags, option_flags},
    .options = WRITE_OPTIONS,
    .run = run_refilter};
