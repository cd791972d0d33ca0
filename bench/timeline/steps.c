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

static void print_table_line(const char *change, const json_t *table) {
    printf("  %-10s table %-5.0f level %-2.0f %7.0f keys  ", change, number_in(table, "table"),
           number_in(table, "level"), number_in(table, "keys"));
    if (strcmp(text_in(table, "filter"), "none") == 0)
        puts("no filter");
    else
        printf("%s, %.1f bits per key, rate %s\n", text_in(table, "filter"),
               number_in(table, "filter_bits_per_key"),
               show_number(number_in(table, "predicted_rate"), SHOW_PERCENT).text);
}

/* `known` holds the latest row of each table that earlier steps added. */
static void print_step(const json_t *step, json_t *known) {
    printf("\nStep %.0f: %s, after %.0f keys\n", number_in(step, "step"), text_in(step, "event"),
           number_in(step, "keys_written"));
    const json_t *removed = json_object_get(step, "removed");
    for (size_t i = 0; i < json_array_size(removed); i++)
        print_table_line("removed",
                         json_object_get(known, name_of(json_array_get(removed, i)).text));
    const json_t *added = json_object_get(step, "added");
    for (size_t i = 0; i < json_array_size(added); i++)
        print_table_line(text_in(json_array_get(added, i), "change"), json_array_get(added, i));
    if (json_array_size(removed) + json_array_size(added) == 0)
        puts("  no table or filter changed in size");
    index_tables(known, added);
    printf("  now: runs %.0f, tables %.0f, filters %s; wasted reads per absent key %s "
           "(predicted %s)\n",
           number_in(step, "runs"), number_in(step, "tables"),
           show_number(number_in(step, "filter_bytes"), SHOW_SIZE).text,
           show_number(number_in(step, "reads_per_absent"), SHOW_PLAIN).text,
           show_number(number_in(step, "predicted_reads_per_absent"), SHOW_PLAIN).text);
}

void print_timeline(const json_t *result) {
    const json_t *workload = json_object_get(result, "workload");
    const json_t *options = json_object_get(result, "options");
    fputs("Keys:    ", stdout);
    write_printable(stdout, winnow_str(text_in(workload, "source")));
    printf("; %.0f stored in random order\n", number_in(workload, "keys"));
    printf("Lookups: the same %.0f absent keys after each step, with the block cache off\n",
           number_in(workload, "lookups"));
    printf("Tree:    compaction %s; filters %s, %s, %s bits per key\n",
           text_in(options, "compaction"), text_in(options, "filter"),
           text_in(options, "filter_allocation"), text_in(options, "filter_bits"));

    const json_t *steps = json_object_get(result, "steps");
    json_t *known = must(json_object());
    for (size_t i = 0; i < json_array_size(steps) && !ferror(stdout); i++)
        print_step(json_array_get(steps, i), known);
    json_decref(known);
}
