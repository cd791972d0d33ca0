/* Tables and key lists. The first hundred rows settle the delimiter and the header, by the rules in
 * docs/command.md. A row is passed over only as a header or its title, and what the rules leave
 * open is refused. */
#include "common/input/reader.h"

#include <ctype.h>
#include <strings.h>

#define NO_ROW SIZE_MAX

enum {
    SAMPLE_ROWS = 100,
    TITLE_ROWS = 10
};

typedef struct {
    input_row rows[SAMPLE_ROWS]; /* none is blank */
    size_t count;
    size_t split; /* how many have several cells */
} sample;

/* Sets the dialect, and reads the first rows in it without consuming them. */
static void take_sample(input *in, sample *head, char delimiter, quote_rule quotes) {
    in->settings.delimiter = delimiter;
    in->quotes = quotes;
    position before = peek_begin(in);
    for (head->count = head->split = 0; in->peeking && head->count < SAMPLE_ROWS; head->count++) {
        input_row *row = &head->rows[head->count];
        if (!next_row(in, row)) {
            if (!input_error(in) || in->line < row->line)
                break;
            /* A title may hold a stray quote. If this row is data, the real reading refuses it. */
            row_add(row, winnow_str("\""));
            row->last_line = in->line;
            in->error[0] = '\0';
        }
        if (in->start == in->end && !in->drained && head->count > 0 && row->count < row[-1].count)
            break; /* too little of it is in view */
        head->split += row->count > 1 ? 1 : 0;
    }
    peek_end(in, before);
}

/* ---- The delimiter ---- */

/* Consumes the "sep=;" line by which a file tells Excel its delimiter, and returns that, or 0. */
static char take_separator_line(input *in) {
    position before = peek_begin(in);
    text_line line = {0};
    next_line(in, 256, &line);
    size_t quotes = line.size >= 7 && line.data[0] == '"' ? 1 : 0;
    bool found = line.size >= 5 && strncasecmp(line.data + quotes, "sep=", 4) == 0 &&
                 !isalnum((unsigned char)line.data[quotes + 4]);
    for (size_t at = 5 + 2 * quotes; found && at < line.size; at++)
        found = line.data[at] == line.data[quotes + 4];
    peek_end(in, found ? (position){in->start, in->line} : before);
    return found ? line.data[quotes + 4] : '\0';
}

/* Whether most rows are split, or all that follow a short title. */
static bool is_tabular(const sample *head) {
    size_t title = head->count - head->split;
    bool below_title = head->split >= 2 && title <= TITLE_ROWS;
    for (size_t i = 0; below_title && i < title; i++)
        below_title = head->rows[i].count == 1;
    return below_title || 2 * head->split > head->count;
}

/* The delimiter that leaves the fewest rows whole, or 0 if none makes a table. */
static char find_delimiter(input *in, sample *head, quote_rule with_tabs, bool is_csv) {
    char best = '\0';
    char rival = '\0';
    size_t fewest = SIZE_MAX;
    for (const char *each = "\t,;|"; *each; each++) {
        take_sample(in, head, *each, *each == '\t' ? with_tabs : QUOTES_CSV);
        size_t whole = head->count - head->split;
        if (*each == '\t' && !is_csv && is_tabular(head))
            return '\t';
        if (!is_tabular(head) || whole > fewest)
            continue;
        rival = whole == fewest ? best : '\0';
        best = *each;
        fewest = whole;
    }
    if (rival && (is_csv || best != '|'))
        input_refuse(in, 0, "both '%c' and '%c' could separate the columns; give --delimiter%s",
                     rival, best, is_csv ? "" : ", or --format keys");
    return rival ? rival : best;
}

/* Some programs quote every cell between tabs, or every one that is not a number. */
static bool is_quoted_throughout(const sample *head) {
    for (size_t i = 0; i < head->count; i++) {
        const input_row *row = &head->rows[i];
        bool quoted = row->count == 1;
        for (size_t column = 0; column < (i == 0 ? 1 : row->count); column++) {
            winnow_slice cell = row_cell(row, column);
            quoted = quoted || (cell.size > 1 && starts_with(cell, "\"") &&
                                ((const char *)cell.data)[cell.size - 1] == '"');
        }
        if (!quoted)
            return false;
    }
    return head->split > 0;
}

/* ---- The header ---- */

/* Dates, times and amounts count too, as do e-mail addresses: no column is named like one. */
static bool is_number(winnow_slice cell) {
    if (memchr(cell.data, '@', cell.size))
        return true;
    size_t digits = 0;
    for (const unsigned char *at = cell.data; cell.size-- > 0; at++) {
        if (!isdigit(*at) &&
            (*at == '\0' || !strchr(digits > 0 ? " +-.,:/%$eE" : " +-.,:/%$", *at)))
            return false;
        digits += isdigit(*at) ? 1 : 0;
    }
    return digits > 0;
}

static bool is_usual_name(winnow_slice cell) {
    static const char names[] =
        "|address|age|amount|category|city|code|color|colour|comment|cost|count|country|currency|"
        "data|date|description|email|frequency|id|item|key|keys|label|language|name|note|number|op|"
        "phone|population|price|product|qty|quantity|region|score|size|sku|state|status|stock|term|"
        "text|time|timestamp|title|total|type|url|user|username|uuid|val|value|values|word|year|";
    const char *text = cell.data;
    size_t last = cell.size; /* where its last word begins, as in user_id or First name */
    while (last > 0 && text[last - 1] != ' ' && text[last - 1] != '_')
        last--;
    return is_named(cell, names) ||
           is_named((winnow_slice){text + last, cell.size - last}, "|id|name|");
}

/* How many cells below row `at` pass the test; with `all`, 0 unless each that is filled does. */
static size_t count_below(const sample *head, size_t at, size_t column, bool (*test)(winnow_slice),
                          bool all) {
    size_t count = 0;
    for (size_t i = at + 1; i < head->count; i++) {
        winnow_slice cell = trimmed(row_cell(&head->rows[i], column));
        if (test(cell))
            count++;
        else if (all && cell.size > 0)
            return 0;
    }
    return count;
}

typedef enum {
    ROW_IS_DATA,
    ROW_IS_UNSURE,
    ROW_HAS_SIGNS, /* a header by what lies below it */
    ROW_HAS_NAMES  /* a header by its own words */
} verdict;

/* A header shows two signs. One is a usual name that no cell below has, and another a word above a
 * column of numbers. In CSV numbered keys are enough, since values often differ in kind and keys
 * seldom do. */
static verdict judge_row(const input *in, const sample *head, size_t at) {
    const input_row *row = &head->rows[at];
    if (has_chosen_name(in))
        return names_columns(in, row) ? ROW_HAS_NAMES : ROW_IS_DATA;
    bool is_csv = is_strict_csv(in);
    if (!is_csv && (row_filled(row) < 2 || head->count == 1))
        return ROW_IS_DATA;
    size_t signs = 0;
    size_t usual = 0;
    bool has_number = false;
    bool above_numbers = false;
    for (size_t column = 0; column < row->count; column++) {
        winnow_slice cell = trimmed(row_cell(row, column));
        has_number = has_number || is_number(cell);
        if (cell.size == 0 || is_number(cell))
            continue;
        size_t numbers = count_below(head, at, column, is_number, true);
        above_numbers = above_numbers || numbers > 2;
        signs += numbers > 0 && column == 0 ? (is_csv ? 2 : 1) : numbers > 1 ? 1 : 0;
        if (is_usual_name(cell)) {
            usual++;
            signs += count_below(head, at, column, is_usual_name, false) == 0 ? 1 : 0;
        }
    }
    if (usual == row_filled(row) || names_columns(in, row))
        return ROW_HAS_NAMES;
    if (signs >= 2 && !has_number)
        return ROW_HAS_SIGNS;
    return (is_csv ? signs > 0 : above_numbers) ? ROW_IS_UNSURE : ROW_IS_DATA;
}

static bool follows_empty_row(const sample *head, size_t at) {
    return at > 0 && head->rows[at - 1].last_line + 1 < head->rows[at].line;
}

/* Whether the rows above `at` are a title: one cell each, and an empty row below them. One line
 * needs no empty row if it is too narrow for the table, or is several words. */
static bool is_below_title(const input *in, const sample *head, size_t at) {
    const input_row *top = &head->rows[0];
    bool is_prose = at == 1 && starts_with(row_cell(top, 1), " ") && /* as in "Sales, 2024" */
                    !starts_with(row_cell(&head->rows[at], 1), " ") && follows_empty_row(head, at);
    for (size_t i = 0; i < at && !is_prose; i++)
        if (row_filled(&head->rows[i]) > 1)
            return false;
    winnow_slice text = trimmed(row_cell(top, 0));
    bool is_words = !in->settings.header && memchr(text.data, ' ', text.size);
    return at == 0 || (at <= TITLE_ROWS && follows_empty_row(head, at)) ||
           (at == 1 && head->rows[at].count > 1 && (top->count == 1 || is_words));
}

/* Leaves *header as it is if there is none. */
static bool find_header(input *in, const sample *head, size_t *header) {
    size_t first = 0; /* the first row that is no title */
    while (first < head->count && row_filled(&head->rows[first]) < 2)
        first++;
    first = first < head->count ? first : 0;
    if (in->settings.header && !has_chosen_name(in)) {
        *header = is_below_title(in, head, first) ? first : 0;
        return true;
    }
    for (size_t at = has_chosen_name(in) ? 0 : first; at < head->count; at++) {
        verdict found = judge_row(in, head, at);
        bool begins_table = at == first || follows_empty_row(head, at);
        if (!(found == ROW_HAS_SIGNS && begins_table) &&
            !(found == ROW_HAS_NAMES &&
              (at == first || has_chosen_name(in) || row_filled(&head->rows[at]) > 1)))
            continue;
        *header = at;
        return is_below_title(in, head, at) ||
               input_refuse(in, head->rows[at].line,
                            "this looks like a header, but the rows above could be data; give "
                            "--skip %" PRIu64 " to pass over them, or --no-header",
                            head->rows[at].line - 1);
    }
    const input_row *row = &head->rows[first];
    if (has_chosen_name(in))
        *header = first; /* choose_columns then says which name it lacks */
    else if (first > 0 && (head->rows[0].count == 1 || follows_empty_row(head, first)))
        return input_refuse(in, head->rows[0].line,
                            "this could be a title or a key; give --skip %" PRIu64
                            " to pass over it, or --no-header",
                            row->line - 1);
    else if (judge_row(in, head, first) == ROW_IS_UNSURE)
        return input_refuse(in, row->line,
                            "%s could be a header or data; give --header or --no-header",
                            row_quoted(row).text);
    return true;
}

/* ---- Reading ---- */

/* Leaves the sample taken in the dialect found. The delimiter of a key list is 0. *is_sure is false
 * where only a header could show that the commas, say, separate columns. */
static bool find_dialect(input *in, sample *head, bool is_csv, bool *is_sure) {
    const input_settings *given = &in->file.settings;
    /* Excel's "Unicode Text" is UTF-16, with tabs and CSV's quotes. */
    bool is_utf16 = in->settings.encoding && strcasestr(in->settings.encoding, "utf-16");
    quote_rule with_tabs = is_csv || is_utf16 ? QUOTES_CSV : QUOTES_UNSURE;
    char stated = take_separator_line(in);
    char delimiter = given->delimiter ? given->delimiter : stated;
    if (given->format == FORMAT_TSV) {
        take_sample(in, head, delimiter ? delimiter : '\t', QUOTES_LITERAL);
        return true;
    }
    bool is_table =
        delimiter || is_csv || given->columns[COLUMN_KEY] || given->columns[COLUMN_VALUE];
    delimiter = delimiter ? delimiter : find_delimiter(in, head, with_tabs, is_csv);
    delimiter = delimiter ? delimiter : is_csv ? ',' : '\t';
    take_sample(in, head, delimiter, delimiter == '\t' ? with_tabs : QUOTES_CSV);
    if (!is_table && head->split == 0)
        take_sample(in, head, '\0', QUOTES_LITERAL);
    else if (in->quotes == QUOTES_UNSURE && is_quoted_throughout(head))
        take_sample(in, head, '\t', QUOTES_CSV);
    *is_sure = is_table || delimiter == '\t' || (given->shape == INPUT_TRACE && delimiter != '|');
    return !input_error(in);
}

/* Consumes the title and the header, and chooses the columns. */
static bool begin_rows(input *in, const sample *head, size_t header) {
    const input_row *first = &head->rows[header == NO_ROW ? 0 : header];
    for (text_line line; in->line + 1 < first->line && next_line(in, MAX_ROW_SIZE, &line);)
        if (in->line == head->rows[0].line)
            note(in, NOTE_TITLE, in->line, "the title '%.*s' was passed over", SNIPPET(line));
    if (header != NO_ROW && !next_row(in, &in->names))
        return false;

    size_t count = 0; /* without the empty cells that pad a row */
    for (size_t i = 0; i < first->count; i++) {
        row_add(&in->cells, row_cell(first, i)); /* for the messages of choose_columns */
        count = i < 2 || trimmed(row_cell(first, i)).size > 0 ? i + 1 : count;
    }
    in->cells.line = first->line;
    return choose_columns(in, count);
}

static bool find_layout(input *in, sample *head, bool is_csv) {
    bool is_sure = true;
    if (in->settings.format == FORMAT_KEYS)
        take_sample(in, head, '\0', QUOTES_LITERAL);
    else if (!find_dialect(in, head, is_csv, &is_sure))
        return false;
    if (head->count == 0)
        return next_row(in, &in->cells) &&
               input_refuse(in, in->line, "too many empty rows come first; give --skip %" PRIu64,
                            in->cells.line - 1);
    size_t header = in->settings.header ? 0 : NO_ROW;
    if (in->settings.delimiter && !in->settings.no_header && !find_header(in, head, &header))
        return false;
    if (!is_sure && header == NO_ROW && in->settings.delimiter != '|')
        return input_refuse(in, head->rows[0].line,
                            "each '%c' may separate columns or belong to a key; give --format csv "
                            "or --format keys",
                            in->settings.delimiter);
    if (!is_sure && header == NO_ROW)
        take_sample(in, head, '\0', QUOTES_LITERAL);
    return begin_rows(in, head, header);
}

bool table_begin(input *in, bool named_csv) {
    sample head = {.count = 0};
    bool begun = find_layout(in, &head, named_csv || in->settings.format == FORMAT_CSV);
    for (size_t i = 0; i < SAMPLE_ROWS; i++)
        row_deinit(&head.rows[i]);
    in->settings.format = !in->settings.delimiter    ? FORMAT_KEYS
                          : in->quotes == QUOTES_CSV ? FORMAT_CSV
                                                     : FORMAT_TSV;
    return begun;
}

static bool is_total(winnow_slice cell) {
    cell = trimmed(cell);
    return cell.size <= 12 && cell.size >= 3 && strchr("TSGtsg", *(const char *)cell.data) &&
           is_named(cell, "|total|total:|totals|subtotal|grandtotal|sum|");
}

bool table_next(input *in, input_record *record) {
    const input_row *cells = &in->cells;
    if (!next_row(in, &in->cells) || !pick_record(in, record))
        return false;
    if (in->settings.format == FORMAT_KEYS)
        return in->file.settings.format == FORMAT_KEYS ||
               !memchr(cells->bytes, '\t', cells->size) ||
               input_refuse(in, cells->line,
                            "this line has a tab, and those above have none; give --format keys, "
                            "or --format tsv if it separates a value");
    /* The header of a second file may have a byte-order mark before it. */
    size_t mark = starts_with(row_cell(cells, 0), "\xef\xbb\xbf") ? 3 : 0;
    if (cells->size == in->names.size + mark && in->names.size > 0 &&
        memcmp(cells->bytes + mark, in->names.bytes, in->names.size) == 0)
        note(in, NOTE_REPEATED_HEADER, cells->line,
             "this repeats the header, and was read as data");
    if (is_total(row_cell(cells, 0)) || (in->columns[COLUMN_KEY] > 0 && is_total(record->key)))
        note(in, NOTE_TOTAL, cells->line, "%s looks like a total, and was read as data",
             row_quoted(cells).text);
    return true;
}
