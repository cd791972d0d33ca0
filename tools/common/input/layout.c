/* Finds where a table's data begins, and which columns hold what. */
#include "common/input/layout.h"

#include <inttypes.h>

/* ---- The header ---- */

static bool follows_empty_row(const sample *head, size_t index) {
    return index > 0 && head->rows[index - 1].last_line + 1 < head->rows[index].line;
}

/* Rows above a header are titles if an empty row sets them off, or none is as wide as it. */
static bool are_titles(const sample *head, size_t header) {
    const row *names = &head->rows[header];
    if (follows_empty_row(head, header))
        return true;
    for (size_t i = 0; i < header; i++)
        if (row_filled(&head->rows[i]) >= row_filled(names))
            return false;
    return true;
}

static bool refuse_missing_name(const sample *head, source *from, const char *key,
                                const char *value) {
    const row *names = &head->rows[first_full_row(head)];
    const char *missing = key ? key : value;
    for (size_t i = 0; key && value && i < head->count; i++) {
        if (find_name(&head->rows[i], key) != NO_COLUMN) {
            names = &head->rows[i];
            missing = value;
            break;
        }
    }
    return source_refuse(from, names->line,
                         "no column is named '%s'; %s takes a number or one of %s", missing,
                         missing == key ? "--key" : "--value", list_names(names).text);
}

/* For a table whose header, if it has one, does not name the wanted columns. */
static bool guess_header(const sample *head, source *from, const input_settings *settings,
                         size_t *header) {
    size_t first = first_full_row(head);
    const row *cells = &head->rows[first];
    bool is_csv = head->rules.quotes == QUOTES_CSV;
    bool has_operations = settings->shape == INPUT_TRACE && !settings->key && cells->count > 1;
    row_verdict verdict = has_operations ? ROW_IS_DATA : judge_row(head, first);
    if (settings->header == HEADER_PRESENT) {
        *header = verdict == ROW_IS_HEADER || follows_empty_row(head, first) ? first : 0;
        return true;
    }
    if (verdict == ROW_IS_HEADER && (is_csv || first + 1 < head->count)) {
        source_note(from, NOTE_HEADER, cells->line,
                    "%s was read as a header; --no-header reads it as data",
                    list_names(cells).text);
        *header = first;
        return true;
    }
    if (first_split_row(head) > 0 || follows_empty_row(head, first))
        return source_refuse(from, head->rows[0].line,
                             "this has one cell and line %" PRIu64 " has %zu; give --skip %" PRIu64
                             " to pass over a title, or --no-header if it is data",
                             cells->line, cells->count, cells->line - 1);
    bool by_number = settings->key || settings->value;
    bool unsure = verdict == ROW_IS_WORDS && is_csv;
    if (verdict == ROW_STANDS_OUT || (unsure && !by_number && cells->count > 1))
        return source_refuse(from, cells->line,
                             "%s could be a header or data; give --header or --no-header",
                             list_names(cells).text);
    if (is_csv && verdict != ROW_IS_DATA)
        source_note(from, NOTE_HEADER, cells->line, "%s was read as data; --header passes over it",
                    list_names(cells).text);
    return true;
}

/* Leaves *header as NO_ROW if there is none. */
static bool find_header(const sample *head, source *from, const input_settings *settings,
                        size_t *header) {
    const char *key = chosen_name(head, settings->key);
    const char *value = chosen_name(head, settings->value);
    if (settings->header == HEADER_ABSENT)
        return !(key || value) ||
               source_refuse(from, 0, "with --no-header, columns are chosen by number");
    size_t named = find_named_header(head, settings);
    if (key || value) {
        *header = named;
        return named != NO_ROW || refuse_missing_name(head, from, key, value);
    }
    bool is_lone_pair = head->count == 1 && head->rules.quotes != QUOTES_CSV;
    if (named == NO_ROW || is_lone_pair)
        return guess_header(head, from, settings, header);
    if (!are_titles(head, named)) {
        uint64_t line = head->rows[named].line;
        if (settings->header == HEADER_PRESENT || judge_row(head, 0) == ROW_IS_HEADER)
            return guess_header(head, from, settings, header);
        return source_refuse(from, line,
                             "this looks like a header, but the rows above look like data; give "
                             "--skip %" PRIu64 " to pass over them, or --no-header",
                             line - 1);
    }
    *header = named;
    return true;
}

/* ---- The columns ---- */

/* `names` is the header, or NULL. Without a choice, the column is the one headed `usual`. */
static bool find_column(const sample *head, const row *names, source *from, const char *choice,
                        const char *usual, size_t *index) {
    const char *name = choice ? chosen_name(head, choice) : usual;
    if (!name)
        return is_column_number(choice, index);
    *index = names ? find_name(names, name) : NO_COLUMN;
    if (!names || *index != MANY_COLUMNS)
        return true;
    return source_refuse(from, names->line, "several columns are named '%s'; give --%s a number",
                         name, usual);
}

static bool place_trace_columns(layout *table, const sample *head, const row *names, source *from) {
    table->value_optional = true;
    if (names && find_name(names, "key") != NO_COLUMN) {
        const char *operation = find_name(names, "op") != NO_COLUMN ? "op" : "operation";
        table->may_drop = true;
        return find_column(head, names, from, NULL, "key", &table->key) &&
               find_column(head, names, from, NULL, operation, &table->operation) &&
               find_column(head, names, from, NULL, "size", &table->value);
    }
    bool is_bare = head->rows[first_split_row(head)].count == 1;
    table->operation = is_bare ? NO_COLUMN : 0;
    table->key = is_bare ? 0 : 1;
    table->value = is_bare ? NO_COLUMN : 2;
    return true;
}

static bool place_columns(layout *table, const sample *head, const row *names, source *from,
                          const input_settings *settings) {
    if (!find_column(head, names, from, settings->key, "key", &table->key))
        return false;
    if (settings->key && table->key == NO_COLUMN)
        return source_refuse(from, 0, "--key counts columns from 1");
    if (settings->shape != INPUT_PAIRS) {
        table->may_drop = table->key != NO_COLUMN;
        table->key = table->may_drop ? table->key : 0;
        return true;
    }
    if (!find_column(head, names, from, settings->value, "value", &table->value))
        return false;

    /* Of two columns, one that was not chosen is the other. */
    if (!settings->key && table->key == table->value)
        table->key = NO_COLUMN;
    if (!settings->value && table->key == table->value)
        table->value = NO_COLUMN;
    table->may_drop = (settings->key || settings->value) && table->key != NO_COLUMN &&
                      (settings->value || table->value != NO_COLUMN);
    if (table->key == NO_COLUMN)
        table->key = table->value == 0 ? 1 : 0;
    bool has_one_column = head->rows[first_split_row(head)].count == 1;
    if (!settings->value && table->value == NO_COLUMN &&
        !(has_one_column && head->rules.quotes == QUOTES_CSV)) {
        table->value = table->key == 0 ? 1 : 0;
        table->value_optional = head->rules.quotes != QUOTES_CSV && (!names || has_one_column);
    }
    return true;
}

/* The first cell that holds something which the layout would lose, or NO_COLUMN. */
static size_t find_dropped(const layout *table, const row *cells) {
    for (size_t i = 0; i < cells->count; i++) {
        bool taken = i == table->key || i == table->value || i == table->operation;
        if (!taken && (!table->may_drop || i >= table->width) && trimmed(row_cell(cells, i)).size)
            return i;
    }
    return NO_COLUMN;
}

static bool check_nothing_dropped(const layout *table, const row *cells, source *from) {
    size_t dropped = find_dropped(table, cells);
    if (dropped == NO_COLUMN)
        return true;
    if (dropped >= table->width)
        return source_refuse(from, cells->line,
                             "the row has %zu columns and the header %zu; put a cell that holds "
                             "the delimiter in quotes, with no space before them",
                             cells->count, table->width);
    const char *remedy = table->operation != NO_COLUMN ? "a trace has op, key and size"
                         : table->value == NO_COLUMN
                             ? "choose with --key, or give --format keys to read whole lines"
                             : "choose with --key and --value";
    return source_refuse(from, cells->line,
                         "the row has %zu columns (%s), and column %zu would be lost; %s",
                         cells->count, list_names(cells).text, dropped + 1, remedy);
}

bool find_layout(layout *table, const sample *head, source *from, const input_settings *settings) {
    size_t header = NO_ROW;
    if (!find_header(head, from, settings, &header))
        return false;
    const row *names = header != NO_ROW ? &head->rows[header] : NULL;
    *table = (layout){.rules = head->rules,
                      .first_line = names ? names->line : head->rows[0].line,
                      .has_header = names != NULL,
                      .key = NO_COLUMN,
                      .value = NO_COLUMN,
                      .operation = NO_COLUMN,
                      .width = names ? names->count : SIZE_MAX};
    if (names && header > 0)
        source_note(from, NOTE_TITLE, names->line, "the lines above this header were passed over");
    if (settings->shape == INPUT_TRACE && !settings->key)
        return place_trace_columns(table, head, names, from);
    return place_columns(table, head, names, from, settings) &&
           (!names || check_nothing_dropped(table, names, from));
}

/* ---- Rows of data ---- */

bool apply_layout(const layout *table, const row *cells, source *from, input_record *record) {
    bool lacks_value = table->value != NO_COLUMN && table->value >= cells->count;
    if (table->key >= cells->count || (lacks_value && !table->value_optional))
        return source_refuse(from, cells->line, "the row (%s) has no column %zu, for the %s",
                             list_names(cells).text,
                             (table->key >= cells->count ? table->key : table->value) + 1,
                             table->key >= cells->count ? "key" : "value");
    if (!check_nothing_dropped(table, cells, from))
        return false;
    *record = (input_record){.key = row_cell(cells, table->key),
                             .value = row_cell(cells, table->value),
                             .operation = trimmed(row_cell(cells, table->operation)),
                             .line = cells->line};
    if (table->operation != NO_COLUMN) {
        record->value = trimmed(record->value);
        return record->operation.size > 0 || source_refuse(from, cells->line, "the op is empty");
    }
    if (lacks_value)
        source_note(from, NOTE_BARE_KEY, cells->line,
                    "lines without a tab, from this one on, were read as keys with empty values");
    return true;
}
