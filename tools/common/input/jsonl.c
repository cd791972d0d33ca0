/* JSON Lines. A string gives its contents, and anything else its text as written: 1.10 stays 1.10.
 * jansson does not keep that text, so the outer object is walked here, and jansson is given one
 * name or value at a time. */
#include "common/input/jsonl.h"

#include "common/escape.h"
#include "common/input/names.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

void jsonl_deinit(jsonl_reader *reader) {
    row_deinit(&reader->names);
    row_deinit(&reader->values);
    row_deinit(&reader->forms);
    free(reader->other);
}

/* ---- Parsing ---- */

static void advance(winnow_slice *rest, size_t count) {
    *rest = trimmed((winnow_slice){(const char *)rest->data + count, rest->size - count});
}

static bool take_mark(winnow_slice *rest, const char *mark) {
    if (!starts_with(*rest, mark))
        return false;
    advance(rest, 1);
    return true;
}

static bool take_value(winnow_slice *rest, row *into, source *from) {
    json_error_t error;
    json_t *value = json_loadb(rest->data, rest->size,
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL |
                                   JSON_DECODE_INT_AS_REAL,
                               &error);
    if (!value)
        return source_refuse(from, from->line, "not valid JSON: %s", error.text);
    size_t length = (size_t)error.position;
    winnow_slice cell = {rest->data, length};
    if (json_is_string(value))
        cell = (winnow_slice){json_string_value(value), json_string_length(value)};
    bool added = row_add(into, from, cell);
    json_decref(value);
    advance(rest, length);
    return added;
}

static bool take_members(jsonl_reader *reader, source *from, winnow_slice *rest) {
    if (take_mark(rest, "}"))
        return true;
    do {
        if (!starts_with(*rest, "\"") || !take_value(rest, &reader->names, from) ||
            !take_mark(rest, ":") ||
            !row_add(&reader->forms, from, (winnow_slice){rest->data, rest->size > 0 ? 1 : 0}) ||
            !take_value(rest, &reader->values, from))
            return false;
    } while (take_mark(rest, ","));
    return take_mark(rest, "}");
}

static bool parse_object(jsonl_reader *reader, source *from, winnow_slice rest) {
    row_clear(&reader->names, from->line);
    row_clear(&reader->values, from->line);
    row_clear(&reader->forms, from->line);
    if (starts_with(rest, "["))
        return source_refuse(from, from->line,
                             "this is a JSON array, and one object a line is needed; "
                             "jq -c '.[]' converts it");
    if (take_mark(&rest, "{") && take_members(reader, from, &rest) && rest.size == 0)
        return true;
    if (rest.size == 0)
        return source_refuse(from, from->line,
                             "the JSON object does not end on this line; jq -c . joins its lines");
    return source_refuse(from, from->line, "not one JSON object: unexpected '%.*s'", SNIPPET(rest));
}

/* ---- Choosing fields ---- */

typedef struct {
    const char *name, *hex_name; /* what a dump calls it */
    const char *choice;
    size_t index;
    bool is_hex;
} field;

static bool find_field(const row *names, source *from, field *wanted) {
    const char *name = wanted->choice ? wanted->choice : wanted->name;
    wanted->index = find_name(names, name);
    if (wanted->index == NO_COLUMN && !wanted->choice) {
        wanted->index = find_name(names, wanted->hex_name);
        wanted->is_hex = wanted->index != NO_COLUMN;
    }
    if (wanted->index == MANY_COLUMNS)
        return source_refuse(from, from->line, "several fields are named '%s'; give --%s a number",
                             name, wanted->name);
    if (wanted->index != NO_COLUMN || !wanted->choice)
        return true;
    if (is_column_number(name, &wanted->index) &&
        (wanted->index < names->count || wanted->index == NO_COLUMN))
        return true;
    return source_refuse(from, from->line, "there is no field '%s' for --%s, only %s", name,
                         wanted->name, list_names(names).text);
}

/* Of two fields, one that was not chosen is the other. The first such line fixes its name. */
static bool choose_other(jsonl_reader *reader, source *from, const field *chosen, field *other) {
    if (!reader->other && reader->names.count == 2 && chosen->index < 2 && !other->is_hex) {
        winnow_slice name = row_cell(&reader->names, 1 - chosen->index);
        reader->other = strndup(name.data, name.size);
        if (!reader->other)
            return source_refuse(from, from->line, "out of memory");
    }
    other->choice = reader->other;
    return find_field(&reader->names, from, other);
}

static bool choose_fields(jsonl_reader *reader, source *from, input_shape shape, field *key,
                          field *value) {
    const row *names = &reader->names;
    if (!find_field(names, from, key) || (shape == INPUT_PAIRS && !find_field(names, from, value)))
        return false;
    bool chosen = key->choice || value->choice;
    if (shape == INPUT_PAIRS && chosen && !(key->choice && value->choice) &&
        !choose_other(reader, from, key->choice ? key : value, key->choice ? value : key))
        return false;
    if (starts_with(row_cell(&reader->forms, key->index), "n"))
        return source_refuse(from, from->line, "the key is null");
    if (key->index == NO_COLUMN)
        return source_refuse(from, from->line, "there is no field 'key'; choose among %s with %s",
                             list_names(names).text,
                             shape == INPUT_PAIRS ? "--key and --value" : "--key");
    bool has_value = value->index != NO_COLUMN;
    if (shape != INPUT_PAIRS || (chosen && (has_value || value->choice)) ||
        names->count == (has_value ? 2 : 1))
        return true;
    return source_refuse(from, from->line,
                         "some of the fields %s would be lost; choose with --key and --value",
                         list_names(names).text);
}

static bool read_field(row *values, source *from, const field *wanted, winnow_slice *cell) {
    *cell = row_cell(values, wanted->index);
    if (!wanted->is_hex || unhex((char *)cell->data, &cell->size))
        return true;
    return source_refuse(from, from->line, "%s is not pairs of hex digits", wanted->hex_name);
}

static void read_trace_fields(const jsonl_reader *reader, input_record *record) {
    record->operation = row_cell(&reader->values, find_name(&reader->names, "op"));
    if (record->operation.size > 0)
        record->value = row_cell(&reader->values, find_name(&reader->names, "size"));
}

bool jsonl_next(jsonl_reader *reader, source *from, const input_settings *settings,
                input_record *record) {
    text_line line;
    do {
        if (!source_line(from, 2 * MAX_ROW_SIZE, SIZE_LIMITS, &line))
            return false;
    } while (trimmed(line_text(line)).size == 0);

    field key = {"key", "key_hex", settings->key, NO_COLUMN, false};
    field value = {"value", "value_hex", settings->value, NO_COLUMN, false};
    *record = (input_record){.line = from->line};
    if (!parse_object(reader, from, trimmed(line_text(line))) ||
        !choose_fields(reader, from, settings->shape, &key, &value) ||
        !read_field(&reader->values, from, &key, &record->key) ||
        !read_field(&reader->values, from, &value, &record->value))
        return false;
    if (settings->shape == INPUT_TRACE)
        read_trace_fields(reader, record);
    return true;
}
