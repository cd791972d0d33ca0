/* Loads a database with all background work on the caller's thread. The logger then runs between
 * any two changes to the tree, and takes one step: it notes the tables, and looks up absent keys.
 */
#include "timeline/timeline.h"

#include "common/progress.h"
#include "readamp/handle.h"
#include "readamp/lookups.h"
#include "support/result.h"
#include "support/scratch.h"
#include "timeline/steps.h"

#include <stdlib.h>
#include <string.h>

enum {
    ABOUT_FLUSHES = 30,
    LEAST_MEMTABLE_SIZE = 4 << 10
};

static const flag timeline_flags[] = {
    {"lookups", "N", "20000", "Absent keys to look up after each step"},
    {"keys", "N", NULL, "How many keys to generate (default 100000)"},
    {"key-format", "FORMAT", "decimal", "Generated keys: decimal, random or big-endian"},
    {0}};

static const uint64_t DEFAULT_KEYS = 100000;

typedef struct {
    winnow_db *db; /* NULL while it opens and closes */
    lookup_list absent;
    uint64_t keys_written;
    json_t *tables; /* after the last step */
    json_t *steps;
} timeline;

static void add_wasted_reads(const timeline *line, json_t *step) {
    json_t *before = handle_totals(line->db);
    for (size_t i = 0; i < line->absent.count; i++)
        if (handle_get(line->db, line->absent.items[i].key, NULL))
            die("winnow gave a value for a key that was never stored");
    json_t *after = handle_totals(line->db);
    copy_fields(step, after, NAMES("runs", "tables", "filter_bytes", "filter_bits_per_key"));
    set_real(step, "predicted_reads_per_absent", number_in(after, "predicted_wasted_reads"));
    set_real(step, "reads_per_absent",
             (number_in(after, "file_reads") - number_in(before, "file_reads")) /
                 (double)line->absent.count);
    json_decref(before);
    json_decref(after);
}

static void take_step(void *context, winnow_event event, const char *message) {
    static const char *const names[] = {[WINNOW_EVENT_FLUSH] = "flush",
                                        [WINNOW_EVENT_COMPACTION] = "compaction",
                                        [WINNOW_EVENT_REFILTER] = "refilter"};
    timeline *line = context;
    if (!line->db || event > WINNOW_EVENT_REFILTER)
        return;
    json_t *step = add_row(line->steps);
    set_count(step, "step", json_array_size(line->steps));
    set_text(step, "event", names[event]);
    set_text(step, "message", message);
    const char *colon = strstr(message, ": "); /* each of these messages ends with its reason */
    if (colon)
        set_text(step, "reason", colon + 2);
    set_count(step, "keys_written", line->keys_written);
    add_wasted_reads(line, step);

    json_t *tables = handle_tables(line->db);
    step_add_changes(step, line->tables, tables);
    json_decref(line->tables);
    line->tables = tables;
}

static winnow_options *options_for(const invocation *call, const key_set *keys, timeline *line) {
    for (const char *const *name = NAMES("background_threads", "cache_size", "read_only", "create");
         *name; name++)
        if (option_text(call, *name))
            die("-o %s is not for timeline, which must see every step and every read", *name);
    for (const char *const *name = NAMES("error_if_exists", "ignore_comparator"); *name; name++)
        if (option_text(call, *name))
            die("-o %s has no effect on timeline, which makes a new database", *name);
    const uint64_t size =
        key_set_memtable_bytes(keys, keys->stored_count / ABOUT_FLUSHES) + LEAST_MEMTABLE_SIZE;
    winnow_options *options = must(winnow_options_new());
    set_option(options, "background_threads", "0");
    set_option(options, "cache_size", "0");
    set_count_option(options, "memtable_size", size);
    set_count_option(options, "table_size", size);
    apply_options(call, options);
    require(winnow_options_set_logger(options, take_step, line));
    return options;
}

static void load(timeline *line, const key_set *keys) {
    void *value = must(malloc(keys->value_size + 1));
    for (; line->keys_written < keys->stored_count; line->keys_written++) {
        progress_show("loading", line->keys_written, keys->stored_count);
        key_room room;
        const winnow_slice key =
            key_set_stored(keys, key_set_load_order(keys, line->keys_written), &room);
        require(winnow_put(line->db, key, key_set_value(keys, key, value), 0));
    }
    free(value);
    require(winnow_flush(line->db));
    require(winnow_settle(line->db));
}

static int run_timeline(const invocation *call) {
    json_t *result = result_begin(call, "timeline");
    const lookup_recipe recipe = {.count = flag_count(call, "lookups", 1, 10000000),
                                  .absent_percent = 100};
    key_set keys = key_set_from_flags(call, DEFAULT_KEYS, true);
    timeline line = {.absent = lookups_draw(&keys, &recipe)};
    winnow_options *options = options_for(call, &keys, &line);
    result_open_scratch(call, result);
    json_t *workload = add_object(result, "workload");
    key_set_describe(&keys, workload);
    set_count(workload, "lookups", recipe.count);
    line.steps = add_table(result, "steps");

    winnow_db *db = handle_open(scratch_path_of("tree").text, options);
    json_t *in_force = handle_stats(db, "options");
    json_object_set(result, "options", json_array_get(in_force, 0));
    json_decref(in_force);
    line.db = db;
    load(&line, &keys);
    line.db = NULL;
    require(winnow_close(db));

    json_decref(line.tables);
    lookups_deinit(&line.absent);
    key_set_deinit(&keys);
    return result_end(call, result, "steps", print_timeline);
}

const command timeline_command = {
    .name = "timeline",
    .summary = "Step through a load, flush by flush and compaction by compaction",
    .details =
        "Shows why each step happened, which tables and filters it removed and built, and\n"
        "the reads that an absent key then wastes. -o chooses the filter and the shape of the\n"
        "tree; unless it says otherwise, the memtable is sized for about 30 flushes.",
    .example = "timeline\n"
               "timeline -o filter=ribbon -o compaction=tiered --report timeline.html",
    .flags = {timeline_flags, key_flags, input_flags, result_flags, dir_flags, json_flags,
              csv_flags, option_flags},
    .run = run_timeline};
