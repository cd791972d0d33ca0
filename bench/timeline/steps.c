/* The difference between two trees, and the text of a timeline. */
#include "timeline/steps.h"

#include "common/escape.h"
#include "readamp/handle.h"
#include "support/result.h"

#include <string.h>

typedef struct {
    char text[24];
} table_name;

static table_name name_of(const json_t *number) {
    table_name name;
    snprintf(name.text, sizeof name.text, "%" JSON_INTEGER_FORMAT, json_integer_value(number));
    return name;
}

static const json_t *number_of(const json_t *table) {
    return json_object_get(table, "table");
}

static void index_tables(json_t *by_name, const json_t *tables) {
    for (size_t i = 0; i < json_array_size(tables); i++) {
        json_t *table = json_array_get(tables, i);
        json_object_set(by_name, name_of(number_of(table)).text, table);
    }
}

static bool differ_in(const json_t *a, const json_t *b, const char *name) {
    return !json_equal(json_object_get(a, name), json_object_get(b, name));
}

/* NULL if the table is as it was. */
static const char *change_of(const json_t *was, const json_t *is) {
    if (!was)
        return "built";
    if (differ_in(was, is, "level"))
        return "moved";
    if (differ_in(was, is, "filter") || differ_in(was, is, "filter_bytes") ||
        differ_in(was, is, "predicted_rate"))
        return "refiltered";
    return NULL;
}

void step_add_changes(json_t *step, const json_t *before, const json_t *after) {
    json_t *removed = add_table(step, "removed");
    json_t *added = add_table(step, "added");
    json_t *unmatched = must(json_object());
    index_tables(unmatched, before);
    for (size_t i = 0; i < json_array_size(after); i++) {
        const json_t *table = json_array_get(after, i);
        const table_name name = name_of(number_of(table));
        const char *change = change_of(json_object_get(unmatched, name.text), table);
        json_object_del(unmatched, name.text);
        if (!change)
            continue;
        json_t *row = add_row(added);
        set_text(row, "change", change);
        copy_fields(row, table,
                    NAMES("table", "level", "run", "smallest", "largest", "keys", "table_bytes",
                          "filter", "filter_bytes", "filter_bits_per_key", "predicted_rate"));
    }
    for (void *at = json_object_iter(unmatched); at; at = json_object_iter_next(unmatched, at))
        json_array_append(removed, json_object_get(json_object_iter_value(at), "table"));
    json_decref(unmatched);
}

/* ---- Text ---- */

/* What the engine's commonest reasons mean. Each is told once. */
static const struct {
    const char *reason, *meaning;
} meanings[] = {
    {"the memtable is full",
     "Writes gather in memory, and then become a sorted run. Each run is one more to probe."},
    {"a level is full",
     "Its tables go down to the next level. Fewer runs mean fewer filters to get past."},
    {"newer runs outweigh the oldest",
     "All runs are merged, which bounds the space that old versions take."},
    {"the filters are over the budget",
     "A newer run took its share of the bits, so the filters furthest above theirs give some up."},
    {"the filters are under the budget",
     "Bits are left over, so the filters furthest below their share get more."},
    {"its share has shrunk", "The tree has changed, and the bits now save more reads elsewhere."},
    {"its share has grown", "The tree has changed, and more bits now pay off in this table."},
};

/* What the steps so far have shown. */
typedef struct {
    json_t *tables; /* the latest row of each, by name */
    bool told[sizeof meanings / sizeof *meanings];
} story;

/* `was` is NULL, or the table before its filter was rebuilt. */
static void print_table_line(const char *change, const json_t *table, const json_t *was) {
    printf("  %-10s table %-5.0f level %-2.0f %7.0f keys  ", change, number_in(table, "table"),
           number_in(table, "level"), number_in(table, "keys"));
    if (strcmp(text_in(table, "filter"), "none") == 0) {
        puts("no filter");
        return;
    }
    printf("%s, ", text_in(table, "filter"));
    if (was)
        printf("%.1f -> ", number_in(was, "filter_bits_per_key"));
    printf("%.1f bits per key, rate %s\n", number_in(table, "filter_bits_per_key"),
           show_number(number_in(table, "predicted_rate"), SHOW_PERCENT).text);
}

/* Returns how many lines it printed. */
static size_t print_changes(story *told, const json_t *step) {
    const json_t *removed = json_object_get(step, "removed");
    for (size_t i = 0; i < json_array_size(removed); i++)
        print_table_line("removed",
                         json_object_get(told->tables, name_of(json_array_get(removed, i)).text),
                         NULL);
    const json_t *added = json_object_get(step, "added");
    for (size_t i = 0; i < json_array_size(added); i++) {
        const json_t *table = json_array_get(added, i);
        const char *change = text_in(table, "change");
        const json_t *was = json_object_get(told->tables, name_of(number_of(table)).text);
        print_table_line(change, table, strcmp(change, "refiltered") == 0 ? was : NULL);
    }
    index_tables(told->tables, added);
    return json_array_size(removed) + json_array_size(added);
}

static bool is_rebuild(const json_t *step) {
    return strcmp(text_in(step, "event"), "refilter") == 0;
}

static void print_heading(story *told, const json_t *step, size_t count) {
    double number = number_in(step, "step");
    if (count > 1)
        printf("\nSteps %.0f-%.0f: %zu filters rebuilt", number, number + (double)count - 1, count);
    else
        printf("\nStep %.0f: %s", number,
               is_rebuild(step) ? "filter rebuilt" : text_in(step, "event"));
    printf(", after %.0f keys: %s\n", number_in(step, "keys_written"), text_in(step, "reason"));
    for (size_t i = 0; i < sizeof meanings / sizeof *meanings; i++) {
        if (told->told[i] || strcmp(meanings[i].reason, text_in(step, "reason")) != 0)
            continue;
        told->told[i] = true;
        printf("  (%s)\n", meanings[i].meaning);
    }
}

/* Prints one step, or all the rebuilds in a row that have one cause. Returns how many. */
static size_t print_episode(story *told, const json_t *steps, size_t first) {
    const json_t *step = json_array_get(steps, first);
    size_t count = 1;
    for (const json_t *next; is_rebuild(step) && (next = json_array_get(steps, first + count));
         count++)
        if (!is_rebuild(next) || differ_in(step, next, "reason") ||
            differ_in(step, next, "keys_written"))
            break;
    print_heading(told, step, count);
    size_t unchanged = 0;
    for (size_t i = 0; i < count; i++)
        unchanged += print_changes(told, json_array_get(steps, first + i)) == 0;
    if (unchanged > 0 && is_rebuild(step))
        printf("  %zu came out the same size as before\n", unchanged);
    const json_t *last = json_array_get(steps, first + count - 1);
    printf("  now: runs %.0f, tables %.0f, filters %s; wasted reads per absent key %s "
           "(predicted %s)\n",
           number_in(last, "runs"), number_in(last, "tables"),
           show_number(number_in(last, "filter_bytes"), SHOW_SIZE).text,
           show_number(number_in(last, "reads_per_absent"), SHOW_PLAIN).text,
           show_number(number_in(last, "predicted_reads_per_absent"), SHOW_PLAIN).text);
    return count;
}

void print_timeline(const json_t *result) {
    const json_t *workload = json_object_get(result, "workload");
    const json_t *options = json_object_get(result, "options");
    fputs("Keys:    ", stdout);
    write_printable(stdout, winnow_str(text_in(workload, "source")));
    printf("; %.0f stored in random order\n", number_in(workload, "keys"));
    printf("Lookups: the same %.0f absent keys after each step, with the cache off\n",
           number_in(workload, "lookups"));
    printf("Tree:    compaction %s; filters %s, %s, %s bits per key\n",
           text_in(options, "compaction"), text_in(options, "filter"),
           text_in(options, "filter_allocation"), text_in(options, "filter_bits"));

    const json_t *steps = json_object_get(result, "steps");
    story told = {.tables = must(json_object())};
    for (size_t i = 0; i < json_array_size(steps) && !ferror(stdout);)
        i += print_episode(&told, steps, i);
    json_decref(told.tables);
}
