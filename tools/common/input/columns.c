/* Which cell of a row, or field of a JSON object, has which role. */
#include "common/input/reader.h"

#include <utf8proc.h>

static const struct {
    const char *flag, *usual_names;
} roles[COLUMN_ROLES] = {{"key", "|key|keyhex|"},
                         {"value", "|value|valuehex|"},
                         {"op", "|op|operation|command|cmd|"},
                         {"size", "|size|valuesize|objsize|"},
                         {"count", "|opcount|count|"}};

static bool is_wanted(const input *in, column_role role) {
    input_shape shape = in->settings.shape;
    return role == COLUMN_KEY || shape == (role == COLUMN_VALUE ? INPUT_PAIRS : INPUT_TRACE);
}

/* ---- Names ---- */

phrase folded(winnow_slice name) {
    phrase result = {"|"};
    uint8_t *text = NULL;
    name.size = name.size < sizeof result.text ? name.size : sizeof result.text;
    utf8proc_ssize_t size = utf8proc_map(name.data, (utf8proc_ssize_t)name.size, &text,
                                         UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                             UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    name = size >= 0 ? (winnow_slice){text, (size_t)size} : name;
    char *end = result.text + 1;
    for (const char *at = name.data; name.size-- > 0 && end + 2 < result.text + sizeof result.text;
         at++)
        if (!strchr(" \t_-", *at))
            *end++ = *at == '|' ? '\t' : *at; /* or "a|b" would match two names of a list */
    *end = '|';
    free(text);
    return result;
}

bool is_named(winnow_slice cell, const char *names) {
    return strstr(names, folded(cell).text) != NULL;
}

/* How many cells have the role's chosen name, or else a usual one. Of several, one that is spelled
 * exactly as it was chosen counts alone. */
static size_t find_name(const input *in, const input_row *row, column_role role, size_t *index) {
    const char *choice = in->settings.columns[role];
    const char *usual = role == COLUMN_KEY && in->settings.shape == INPUT_TRACE
                            ? "|key|keyhex|object|objid|"
                            : roles[role].usual_names;
    const char *spelling = choice ? choice : roles[role].flag;
    size_t found = 0;
    for (int exactly = 1; exactly >= 0 && found == 0; exactly--) {
        for (size_t i = 0; i < row->count; i++) {
            winnow_slice cell = row_cell(row, i);
            bool matches = exactly  ? cell.size == strlen(spelling) && starts_with(cell, spelling)
                           : choice ? !strcmp(folded(cell).text, folded(winnow_str(choice)).text)
                                    : is_named(cell, usual);
            *index = matches ? i : *index;
            found += matches ? 1 : 0;
        }
    }
    return found;
}

static bool is_column_number(const char *choice) {
    return *choice && strlen(choice) <= 6 && choice[strspn(choice, "0123456789")] == '\0';
}

bool has_chosen_name(const input *in) {
    for (column_role role = 0; role < COLUMN_ROLES; role++)
        if (in->settings.columns[role] && !is_column_number(in->settings.columns[role]))
            return true;
    return false;
}

bool names_columns(const input *in, const input_row *row) {
    size_t usual = 0;
    for (column_role role = 0; role < COLUMN_ROLES; role++) {
        const char *choice = in->settings.columns[role];
        size_t index = 0;
        bool found = find_name(in, row, role, &index) > 0;
        if (choice && !is_column_number(choice) && !found)
            return false;
        usual += found && !choice && (role <= COLUMN_VALUE || is_wanted(in, role)) ? 1 : 0;
    }
    return usual >= 2 || has_chosen_name(in);
}

/* ---- Choosing ---- */

static bool is_taken(const input *in, size_t index) {
    for (column_role role = 0; role < COLUMN_ROLES; role++)
        if (in->columns[role] == index)
            return true;
    return false;
}

static bool find_column(input *in, column_role role) {
    const input_row *names = &in->names;
    const char *choice = in->settings.columns[role];
    size_t index = NO_COLUMN;
    size_t found = find_name(in, names, role, &index);
    if (choice && is_column_number(choice)) {
        size_t number = strtoul(choice, NULL, 10);
        if (number <= names->count || names->count == 0) { /* else it is a name, such as 2024 */
            in->columns[role] = number > 0 ? number - 1 : NO_COLUMN;
            return number > 0 || role != COLUMN_KEY ||
                   input_refuse(in, 0, "--key counts columns from 1");
        }
    }
    if (found > 1)
        return input_refuse(in, names->line, "several of %s could be the %s; give --%s a number",
                            row_quoted(names).text, roles[role].flag, roles[role].flag);
    if (choice && found == 0)
        return input_refuse(in, names->line, "nothing is named '%s'; --%s takes a number%s%s",
                            choice, roles[role].flag, names->count > 0 ? " or one of " : "",
                            row_quoted(names).text);
    in->columns[role] = choice || !is_taken(in, index) ? index : NO_COLUMN;
    return true;
}

static void default_to(input *in, column_role role, size_t index) {
    if (in->columns[role] == NO_COLUMN && !in->settings.columns[role] && !is_taken(in, index))
        in->columns[role] = index;
}

/* Key and value are the first two columns, or either of two; a trace has op, key and size. */
static void place_by_position(input *in, size_t count) {
    size_t *columns = in->columns;
    bool has_header = in->names.count > 0;
    if (in->settings.shape == INPUT_TRACE && count > 1) {
        if (columns[COLUMN_KEY] == NO_COLUMN || (columns[COLUMN_KEY] == 1 && !has_header))
            default_to(in, COLUMN_OP, 0);
        default_to(in, COLUMN_KEY, 1);
        if (!has_header && columns[COLUMN_OP] == 0 && columns[COLUMN_KEY] == 1)
            default_to(in, COLUMN_SIZE, 2);
        return;
    }
    default_to(in, COLUMN_KEY, 0);
    if (count <= 2)
        default_to(in, COLUMN_KEY, 1);
    bool splits = count > 1 || (in->settings.delimiter && !is_strict_csv(in));
    if (in->settings.shape == INPUT_PAIRS && splits && (count <= 2 || columns[COLUMN_KEY] == 0))
        default_to(in, COLUMN_VALUE, columns[COLUMN_KEY] == 0 ? 1 : 0);
}

bool choose_columns(input *in, size_t count) {
    const char *const *choices = in->settings.columns;
    for (column_role role = 0; role < COLUMN_ROLES; role++)
        in->columns[role] = NO_COLUMN;
    for (int chosen = 1; chosen >= 0; chosen--) /* a choice overrules a usual name */
        for (column_role role = 0; role < COLUMN_ROLES; role++)
            if (is_wanted(in, role) && (choices[role] != NULL) == chosen && !find_column(in, role))
                return false;
    bool is_json = in->settings.format == FORMAT_JSONL;
    if (!is_json)
        place_by_position(in, count);

    bool is_pairs = in->settings.shape == INPUT_PAIRS;
    bool lacks_value = is_pairs && !choices[COLUMN_VALUE] && in->columns[COLUMN_VALUE] == NO_COLUMN;
    if (in->columns[COLUMN_KEY] == NO_COLUMN || (lacks_value && count > 1))
        return input_refuse(in, in->cells.line, "choose among %s with %s",
                            row_quoted(in->names.count > 0 ? &in->names : &in->cells).text,
                            is_pairs ? "--key and --value" : "--key");
    bool chosen = choices[COLUMN_KEY] && (choices[COLUMN_VALUE] || !is_pairs);
    if (is_json)
        in->width = is_pairs && !choices[COLUMN_KEY] && !choices[COLUMN_VALUE] ? 0 : count;
    else
        in->width = in->names.count > 0 ? count : chosen ? SIZE_MAX : 0;
    return true;
}

/* ---- Rows of data ---- */

bool pick_record(input *in, input_record *record) {
    static const char *const remedies[] = {
        "give --header if the first row is one, or choose with --key and --value",
        "choose with --key, or give --format keys to read whole lines",
        "give --trace-format, or choose with --key, --op and --size"};
    const input_row *cells = &in->cells;
    for (size_t i = in->width; i < cells->count; i++)
        if (!is_taken(in, i) && trimmed(row_cell(cells, i)).size > 0)
            return input_refuse(in, cells->line, "column %zu of %s would be lost; %s", i + 1,
                                row_quoted(cells).text,
                                in->width > 0 ? "put a cell that holds the delimiter in quotes"
                                              : remedies[in->settings.shape]);
    for (column_role role = COLUMN_KEY; role <= COLUMN_VALUE; role++) {
        if (in->columns[role] == NO_COLUMN || in->columns[role] < cells->count)
            continue;
        if (role == COLUMN_KEY || is_strict_csv(in) || in->width > 1 || in->settings.columns[role])
            return input_refuse(in, cells->line, "the row (%s) has no column %zu, for the %s",
                                row_quoted(cells).text, in->columns[role] + 1, roles[role].flag);
        note(in, NOTE_BARE_KEY, cells->line,
             "lines without a tab, from this one on, were read as keys with empty values");
    }
    record->key = row_cell(cells, in->columns[COLUMN_KEY]);
    record->value = row_cell(cells, in->columns[COLUMN_VALUE]);
    record->line = cells->line;
    return true;
}

void describe_columns(const input *in, char text[MESSAGE_SIZE]) {
    const input_row *row = in->names.count > 0 ? &in->names : &in->cells;
    for (column_role role = 0; role < COLUMN_ROLES; role++) {
        size_t index = in->columns[role];
        if (index != NO_COLUMN)
            append(text, MESSAGE_SIZE, "%s %s = column %zu", role == COLUMN_KEY ? ";" : ",",
                   roles[role].flag, index + 1);
        if (index < in->names.count)
            append(text, MESSAGE_SIZE, " '%.*s'", SNIPPET(trimmed(row_cell(row, index))));
    }
    input_row unused = {0};
    for (size_t i = 0; i < row->count; i++)
        if (!is_taken(in, i) && trimmed(row_cell(row, i)).size > 0)
            row_add(&unused, trimmed(row_cell(row, i)));
    if (unused.count > 0)
        append(text, MESSAGE_SIZE, "; %zu column%s left out (%s)", unused.count,
               unused.count > 1 ? "s" : "", row_quoted(&unused).text);
    row_deinit(&unused);
}
