/* Results as jansson values: building them, and printing them as JSON or CSV. */
#include "common/escape.h"
#include "common/output.h"
#include "common/progress.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

output_format output_format_of(const invocation *call) {
    if (flag_given(call, "json"))
        return OUTPUT_JSON;
    return flag_given(call, "csv") ? OUTPUT_CSV : OUTPUT_TEXT;
}

/* ---- Building ---- */

void set_count(json_t *row, const char *name, uint64_t value) {
    json_object_set_new(
        row, name, value <= INT64_MAX ? json_integer((json_int_t)value) : json_real((double)value));
}

void set_real(json_t *row, const char *name, double value) {
    if (isfinite(value))
        json_object_set_new(row, name, json_real(value));
}

void set_text(json_t *row, const char *name, const char *text) {
    json_object_set_new(row, name, json_string_nocheck(text));
}

void set_bytes(json_t *row, const char *name, winnow_slice bytes) {
    json_object_set_new(row, name, json_stringn_nocheck(bytes.size ? bytes.data : "", bytes.size));
}

void set_hex(json_t *row, const char *name, winnow_slice bytes) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    write_hex(out, bytes, false);
    set_text(row, name, must(fclose(out) == 0 ? text : NULL));
    free(text);
}

json_t *add_row(json_t *table) {
    json_t *row = json_object();
    json_array_append_new(table, row);
    return row;
}

winnow_slice bytes_of(const json_t *string) {
    return (winnow_slice){json_string_value(string), json_string_length(string)};
}

/* ---- JSON ---- */

static bool is_binary(const json_t *value) {
    return json_is_string(value) && !utf8_valid(bytes_of(value));
}

json_t *portable_json(const json_t *value) {
    json_t *source = (json_t *)value; /* jansson's iterators take no const */
    json_t *copy = NULL;
    json_t *member = NULL;
    if (json_is_object(value)) {
        const char *name = NULL;
        copy = json_object();
        json_object_foreach(source, name, member) {
            json_object_set_new(copy, name, portable_json(member));
            if (is_binary(member)) {
                char hex_name[128];
                snprintf(hex_name, sizeof hex_name, "%s_hex", name);
                set_hex(copy, hex_name, bytes_of(member));
            }
        }
    } else if (json_is_array(value)) {
        copy = json_array();
        for (size_t i = 0; i < json_array_size(value); i++)
            json_array_append_new(copy, portable_json(json_array_get(value, i)));
    } else if (is_binary(value)) {
        char *text = escaped(bytes_of(value), SIZE_MAX);
        copy = json_string(text);
        free(text);
    } else {
        copy = json_incref(source);
    }
    return copy;
}

void print_json(const json_t *value) {
    progress_clear();
    json_t *portable = portable_json(value);
    /* In ASCII, so that no character of a key can act on a terminal. */
    json_dumpf(portable, stdout,
               JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    putchar('\n');
    json_decref(portable);
}

/* ---- CSV ---- */

/* Copies the scalars of `from` that `into` lacks, those of inner objects under dotted names. */
static void flatten(json_t *into, const char *prefix, const json_t *from) {
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach((json_t *)from, name, member) {
        char path[256];
        snprintf(path, sizeof path, "%s%s%s", prefix, name, json_is_object(member) ? "." : "");
        if (json_is_object(member))
            flatten(into, path, member);
        else if (!json_is_array(member) && !json_object_get(into, path))
            json_object_set(into, path, member);
    }
}

static void print_csv_value(const json_t *value) {
    if (json_is_string(value))
        write_csv_cell(stdout, bytes_of(value));
    else if (json_is_integer(value))
        printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        printf("%.12g", json_real_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "true" : "false", stdout);
}

/* Prints the row's value for each of the `names`, or the names themselves if `row` is NULL. */
static void print_csv_line(json_t *names, const json_t *row) {
    const char *joint = "";
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        const char *name = json_object_iter_key(at);
        fputs(joint, stdout);
        if (row)
            print_csv_value(json_object_get(row, name));
        else
            write_csv_cell(stdout, (winnow_slice){name, strlen(name)});
        joint = ",";
    }
    putchar('\n');
}

void print_csv(const json_t *table, const json_t *shared) {
    progress_clear();
    json_t *names = json_object();
    for (size_t i = 0; i < json_array_size(table); i++)
        flatten(names, "", json_array_get(table, i));
    flatten(names, "", shared);
    print_csv_line(names, NULL);
    for (size_t i = 0; i < json_array_size(table); i++) {
        json_t *row = json_object();
        flatten(row, "", json_array_get(table, i));
        flatten(row, "", shared);
        print_csv_line(names, row);
        json_decref(row);
    }
    json_decref(names);
}
