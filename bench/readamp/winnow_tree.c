/* winnow as a tree under test. The writer stays open through the load, and each sitting is a
 * read-only handle beside it: frozen, with a cold cache, and free to swap filters in memory. */
#include "readamp/tree.h"

#include "readamp/handle.h"
#include "support/result.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    tree calls;
    const plan *made;
    char *dir;
    winnow_db *writer;                 /* NULL for a user's database */
    json_t *totals, *levels, *options; /* as last settled, or as first seen */

    winnow_db *reader; /* during a sitting */
    filter_choice filter;
    uint64_t cache_size;
    winnow_buffer value;
} winnow_tree;

static void pass_on(const winnow_tree *self, winnow_options *options, const char *const *names) {
    for (; *names; names++)
        if (option_text(self->made->call, *names))
            set_option(options, *names, option_text(self->made->call, *names));
}

static void set_filter(winnow_options *options, const filter_choice *filter) {
    if (filter->origin == FILTERS_OFF) {
        set_option(options, "filter", "none");
        return;
    }
    char bits[32];
    snprintf(bits, sizeof bits, "%.6f", filter->bits);
    set_option(options, "filter", filter->kind);
    set_option(options, "filter_bits", bits);
    set_option(options, "filter_allocation", filter->allocation);
}

static void note_shape(winnow_tree *self, winnow_db *db) {
    json_decref(self->totals);
    json_decref(self->levels);
    json_decref(self->options);
    self->totals = handle_totals(db);
    self->levels = handle_stats(db, "level");
    self->options = handle_stats(db, "options");
}

/* ---- Writing ---- */

static void put(tree *base, winnow_slice key, winnow_slice value) {
    require(winnow_put(((winnow_tree *)base)->writer, key, value, 0));
}

static void flush(tree *base) {
    require(winnow_flush(((winnow_tree *)base)->writer));
}

static void keep(tree *base, const char *dir) {
    require(winnow_checkpoint(((winnow_tree *)base)->writer, dir));
}

static void settle(tree *base) {
    winnow_tree *self = (winnow_tree *)base;
    require(winnow_settle(self->writer));
    note_shape(self, self->writer);
}

/* ---- Sittings ---- */

static void require_same_tree(const winnow_tree *self) {
    json_t *now = handle_totals(self->reader);
    for (const char *const *name = NAMES("sequence", "runs", "tables", "table_bytes"); *name;
         name++)
        if (!json_equal(json_object_get(now, *name), json_object_get(self->totals, *name)))
            die("%s changed while it was measured; measure a copy made with `winnow backup`",
                self->dir);
    json_decref(now);
}

static void open_reader(winnow_tree *self) {
    winnow_options *options = must(winnow_options_new());
    set_option(options, "read_only", "true");
    set_count_option(options, "cache_size", self->cache_size);
    pass_on(self, options, NAMES("io", "max_open_files"));
    self->reader = handle_open(self->dir, options);
    if (self->totals)
        require_same_tree(self);
}

static void rebuild_filters(winnow_tree *self) {
    winnow_options *options = must(winnow_options_new());
    set_filter(options, &self->filter);
    set_option(options, "range_filter_bits", "0");
    pass_on(self, options, NAMES("filter_memory", "filter_prefix"));
    require(winnow_refilter(self->reader, options, 0, NULL));
    winnow_options_free(options);
}

static void begin_sitting(tree *base, const filter_choice *filter, uint64_t cache_size) {
    winnow_tree *self = (winnow_tree *)base;
    self->filter = *filter;
    self->cache_size = cache_size;
    open_reader(self);
    if (filter->origin == FILTERS_OFF || filter->origin == FILTERS_REBUILT)
        rebuild_filters(self);
}

static void end_sitting(tree *base) {
    winnow_tree *self = (winnow_tree *)base;
    require(winnow_close(self->reader));
    self->reader = NULL;
}

/* Maintained filters are the writer's, so it is the writer that must see the lookups. */
static void learn(tree *base, const lookup_list *lookups) {
    winnow_tree *self = (winnow_tree *)base;
    const bool maintained = self->filter.origin == FILTERS_MAINTAINED;
    for (size_t i = 0; i < lookups->count; i++)
        handle_get(maintained ? self->writer : self->reader, lookups->items[i].key, NULL);
    if (!maintained) {
        rebuild_filters(self);
        return;
    }
    end_sitting(base);
    settle(base);
    open_reader(self);
}

static bool get(tree *base, winnow_slice key, winnow_slice *value) {
    winnow_tree *self = (winnow_tree *)base;
    const bool found = handle_get(self->reader, key, &self->value);
    *value = (winnow_slice){self->value.data, self->value.size};
    return found;
}

static void scan(tree *base, winnow_slice from, const winnow_slice *to, engine_visitor *visit,
                 void *context) {
    winnow_cursor *cursor = NULL;
    require(winnow_cursor_open(((winnow_tree *)base)->reader, WINNOW_READ(.from = &from, .to = to),
                               &cursor));
    winnow_status status = winnow_cursor_first(cursor);
    while (!status && visit(context, winnow_cursor_key(cursor), winnow_cursor_value(cursor)))
        status = winnow_cursor_next(cursor);
    require(status == WINNOW_NOT_FOUND ? WINNOW_OK : status);
    winnow_cursor_close(cursor);
}

static counters count(tree *base) {
    static const char *const names[COUNTERS] = {
        "lookups",          "rejected",          "false_positives", "true_positives",
        "unfiltered_found", "unfiltered_wasted", "cache_hits",      "file_reads"};
    winnow_report *report = NULL;
    require(winnow_stats(((winnow_tree *)base)->reader, &report));
    counters now;
    for (size_t i = 0; i < COUNTERS; i++)
        now.of[i] = winnow_report_find(report, 0, names[i])->integer;
    now.of[COUNT_FILE_READS] += winnow_report_find(report, 0, "cursor_file_reads")->integer;
    winnow_report_free(report);
    return now;
}

static tree_facts facts(tree *base) {
    const winnow_tree *self = (winnow_tree *)base;
    const double flushed = number_in(self->totals, "flush_bytes_written");
    json_t *totals = handle_totals(self->reader);
    const tree_facts found = {number_in(totals, "keys"),
                              number_in(totals, "runs"),
                              number_in(totals, "tables"),
                              number_in(totals, "filter_bytes"),
                              number_in(totals, "filter_budget_bytes"),
                              number_in(totals, "predicted_wasted_reads"),
                              number_in(totals, "table_bytes") + number_in(totals, "filter_bytes"),
                              1 + number_in(self->totals, "compaction_bytes_written") / flushed,
                              number_in(totals, "range_filter_bytes")};
    json_decref(totals);
    return found;
}

static json_t *tables(tree *base) {
    return handle_tables(((winnow_tree *)base)->reader);
}

/* ---- The whole ---- */

static void describe_load(const json_t *totals, json_t *row) {
    copy_fields(row, totals,
                NAMES("flushes", "compactions", "flush_seconds", "compaction_seconds",
                      "filter_build_seconds", "compaction_bytes_read", "refilters",
                      "refilter_bytes_read"));
    set_real(row, "filter_build_share",
             number_in(totals, "filter_build_seconds") /
                 (number_in(totals, "flush_seconds") + number_in(totals, "compaction_seconds")));
    set_real(row, "refilter_share",
             number_in(totals, "refilter_bytes_read") / number_in(totals, "compaction_bytes_read"));
}

static void describe(tree *base, json_t *row, json_t *levels) {
    const winnow_tree *self = (winnow_tree *)base;
    set_text(row, "engine_version", winnow_version());
    copy_fields(row, self->totals, NAMES("keys", "runs", "tables", "table_bytes"));
    copy_fields(row, json_array_get(self->options, 0), NAMES("compaction", "filter"));
    json_object_set(row, "options", json_array_get(self->options, 0));
    if (self->writer)
        describe_load(self->totals, row);
    for (size_t i = 0; i < json_array_size(self->levels); i++) {
        json_t *level = add_row(levels);
        copy_fields(level, row, NAMES("tree"));
        copy_fields(level, json_array_get(self->levels, i),
                    NAMES("level", "runs", "tables", "keys", "table_bytes"));
    }
}

static void close_tree(tree *base) {
    winnow_tree *self = (winnow_tree *)base;
    require(winnow_close(self->writer));
    winnow_buffer_free(&self->value);
    json_decref(self->totals);
    json_decref(self->levels);
    json_decref(self->options);
    free(self->dir);
    free(self);
}

static winnow_tree *new_tree(const plan *made, const char *dir) {
    winnow_tree *self = must(calloc(1, sizeof *self));
    self->calls = (tree){.engine = "winnow",
                         .put = put,
                         .flush = flush,
                         .settle = settle,
                         .keep = keep,
                         .begin_sitting = begin_sitting,
                         .end_sitting = end_sitting,
                         .learn = learn,
                         .get = get,
                         .scan = scan,
                         .count = count,
                         .facts = facts,
                         .tables = tables,
                         .describe = describe,
                         .close = close_tree};
    self->made = made;
    self->dir = must(strdup(dir));
    return self;
}

tree *winnow_tree_create(const plan *made, const char *dir, load_shape shape,
                         const filter_choice *filter) {
    winnow_tree *self = new_tree(made, dir);
    winnow_options *options = must(winnow_options_new());
    set_option(options, "background_threads", "0"); /* so that a seed gives one tree */
    set_option(options, "cache_size", "0");
    set_option(options, "compaction", shape.compaction);
    set_count_option(options, "memtable_size", shape.memtable_size);
    set_count_option(options, "table_size", shape.table_size);
    set_filter(options, filter);
    apply_options(made->call, options);
    if (made->range_filter_bits)
        set_option(options, "range_filter_bits", made->range_filter_bits);
    self->writer = handle_open(dir, options);
    return &self->calls;
}

tree *winnow_tree_open(const plan *made, filter_choice *stored, key_set *keys) {
    winnow_tree *self = new_tree(made, made->db);
    open_reader(self);
    note_shape(self, self->reader);
    if (number_in(self->totals, "tables") == 0)
        die("%s has no tables, so no lookup reads a file; `winnow flush` would make one", made->db);
    if (made->trace.count == 0)
        *keys = key_set_from_database(self->reader, made->db, made->seed);
    end_sitting(&self->calls);

    const json_t *options = json_array_get(self->options, 0);
    *stored = (filter_choice){FILTERS_STORED, text_in(options, "filter"),
                              text_in(options, "filter_allocation"),
                              strtod(text_in(options, "filter_bits"), NULL)};
    return &self->calls;
}
