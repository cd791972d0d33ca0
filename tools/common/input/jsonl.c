/* JSON Lines. A string gives its contents, and anything else its text as written: 1.10 stays 1.10.
 * jansson does not keep that text, so the outer object is walked here, and jansson is given one
 * name or value at a time. */
#include "common/escape.h"
#include "common/input/dumps.h"
#include "common/input/reader.h"
#include "common/parse.h"

#include <jansson.h>

#define HEX_NAMES "|keyhex|valuehex|"

static void advance(winnow_slice *rest, size_t count) {
    *rest = trimmed((winnow_slice){(const char *)rest->data + count, rest->size - count});
}

static bool take_mark(winnow_slice *rest, const char *mark) {
    bool found = starts_with(*rest, mark);
    advance(rest, found ? 1 : 0);
    return found;
}

static bool take_value(input *in, winnow_slice *rest, input_row *into) {
    json_error_t error;
    json_t *value = json_loadb(rest->data, rest->size,
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL |
                                   JSON_DECODE_INT_AS_REAL,
                               &error);
    if (!value)
        return input_refuse(in, in->line, "not valid JSON: %s", error.text);
    row_add(into, json_is_string(value)
                      ? (winnow_slice){json_string_value(value), json_string_length(value)}
                      : (winnow_slice){rest->data, (size_t)error.position});
    json_decref(value);
    advance(rest, (size_t)error.position);
    return true;
}

/* Reads the names into `spare`, and the values into `cells`. *is_null is for the value `watched`.
 */
static bool parse_object(input *in, winnow_slice rest, size_t watched, bool *is_null) {
    in->spare.size = in->spare.count = in->cells.size = in->cells.count = 0;
    in->spare.line = in->cells.line = in->line;
    if (starts_with(rest, "["))
        return input_refuse(in, in->line, "this is a JSON array; jq -c '.[]' makes lines of it");
    bool sound = take_mark(&rest, "{");
    for (bool more = !starts_with(rest, "}"); sound && more;
         more = sound && take_mark(&rest, ",")) {
        sound =
            starts_with(rest, "\"") && take_value(in, &rest, &in->spare) && take_mark(&rest, ":");
        *is_null = in->cells.count == watched ? starts_with(rest, "null") : *is_null;
        sound = sound && take_value(in, &rest, &in->cells);
    }
    if (sound && take_mark(&rest, "}") && rest.size == 0)
        return true;
    if (rest.size == 0)
        return input_refuse(in, in->line,
                            "the JSON object does not end on this line; jq -c . joins its lines");
    return input_refuse(in, in->line, "not one JSON object: unexpected '%.*s'", SNIPPET(rest));
}

/* A dump gives an expiry as a third field, which is then no column. */
static bool take_expiry(input *in, uint64_t *expiry) {
    winnow_slice name = row_cell(&in->spare, 2);
    winnow_slice time = row_cell(&in->cells, 2);
    if (in->spare.count != 3 || name.size != strlen(JSONL_EXPIRY) ||
        !starts_with(name, JSONL_EXPIRY) || in->settings.columns[COLUMN_KEY] ||
        in->settings.columns[COLUMN_VALUE])
        return true;
    in->spare.count = in->cells.count = 2;
    in->spare.size -= name.size;
    in->cells.size -= time.size;
    return wn_parse_number(time.data, time.size, 1, expiry) ||
           input_refuse(in, in->line, JSONL_EXPIRY " is not a whole number: '%.*s'", SNIPPET(time));
}

/* Of two fields, the one that was not chosen is the other. The first line fixes its name. */
static bool choose_fields(input *in) {
    const char **choices = in->settings.columns;
    if (in->settings.shape == INPUT_PAIRS && in->names.count == 2 &&
        !choices[COLUMN_KEY] != !choices[COLUMN_VALUE]) {
        column_role other = choices[COLUMN_KEY] ? COLUMN_VALUE : COLUMN_KEY;
        choices[other] = "1"; /* any field will do while the chosen one is found */
        if (!choose_columns(in, 2))
            return false;
        size_t chosen = in->columns[other == COLUMN_KEY ? COLUMN_VALUE : COLUMN_KEY];
        winnow_slice name = row_cell(&in->names, 1 - chosen);
        bool is_usual = chosen > 1 || is_named(name, HEX_NAMES);
        choices[other] = is_usual ? NULL : (in->other_field = must(strndup(name.data, name.size)));
    }
    return choose_columns(in, in->names.count);
}

static bool decode_hex(input *in, column_role role, winnow_slice *cell) {
    winnow_slice name = row_cell(&in->names, in->columns[role]);
    bool is_hex =
        !in->settings.columns[role] && name.size > strlen("value") && is_named(name, HEX_NAMES);
    return !is_hex || unhex((char *)cell->data, &cell->size) ||
           input_refuse(in, in->line, "%.*s is not pairs of hex digits", SNIPPET(name));
}

bool jsonl_next(input *in, input_record *record) {
    winnow_slice line;
    bool more = next_filled_line(in, 2 * MAX_ROW_SIZE, &line);
    bool opens = starts_with(line, "{" JSONL_MARK "\"key\":\"") ||
                 starts_with(line, "{" JSONL_MARK "\"key_hex\":\"");
    if (in->inside_dump && (opens || !more))
        return input_refuse(in, in->line, "the dump is cut short: its last row is missing");
    bool is_null = false;
    if (!more || !parse_object(in, line, in->columns[COLUMN_KEY], &is_null) ||
        !take_expiry(in, &record->expiry))
        return false;
    size_t mark = strlen(JSONL_MARK "}");
    bool closes = line.size > mark &&
                  memcmp((const char *)line.data + line.size - mark, JSONL_MARK "}", mark) == 0;
    in->inside_dump = (in->inside_dump || opens) && !closes;

    if (!same_cells(&in->spare, &in->names)) {
        input_row before = in->names;
        in->names = in->spare;
        in->spare = before;
        if (!choose_fields(in) || !parse_object(in, line, in->columns[COLUMN_KEY], &is_null) ||
            !take_expiry(in, &record->expiry))
            return false;
    }
    if (is_null)
        return input_refuse(in, in->line, "the key is null");
    return pick_record(in, record) && decode_hex(in, COLUMN_KEY, &record->key) &&
           decode_hex(in, COLUMN_VALUE, &record->value);
}
