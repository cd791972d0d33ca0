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

static verdict judge(const input *in, const sample *head, size_t at) {
    const input_row *row = &head->rows[at];
    if (has_chosen_name(in))
        return names_columns(in, row) ? ROW_IS_HEADER : ROW_IS_DATA;
    if (!is_strict_csv(in) && (row->count < 2 || head->count == 1))
        return ROW_IS_DATA;
    if (names_columns(in, row))
        return ROW_IS_HEADER;
    return at <= TITLE_ROWS ? judge_row(row, head->count - at) : ROW_IS_DATA;
}

static bool follows_empty_row(const sample *head, size_t at) {
    return at > 0 && head->rows[at - 1].last_line + 1 < head->rows[at].line;
}

/* Whether the rows above `at` are a title. Each has one cell. Either they are too narrow to be rows
 * of CSV, or they read as a title and are one line, or several with an empty row below. */
static bool is_below_title(const input *in, const sample *head, size_t at) {
    const input_row *top = &head->rows[0];
    if (at == 0 || (at == 1 && starts_with(row_cell(top, 1), " ") && /* as in "Sales, 2024" */
                    !starts_with(row_cell(&head->rows[1], 1), " ") && follows_empty_row(head, 1)))
        return true;
    bool is_table = head->rows[at].count > 1;
    bool is_narrow = is_table && is_strict_csv(in);
    for (size_t i = 0; i < at; i++) {
        if (row_filled(&head->rows[i]) > 1 || i >= TITLE_ROWS)
            return false;
        is_narrow = is_narrow && head->rows[i].count == 1;
    }
    winnow_slice text = trimmed(row_cell(top, 0));
    bool is_title = memchr(text.data, ' ', text.size) ||
                    (text.size > 0 && !is_lower_case(text) && !has_digit(text));
    return is_narrow || (is_title && (follows_empty_row(head, at) || (at == 1 && is_table)));
}

static bool refuse_title(input *in, const sample *head, size_t first, const char *otherwise) {
    return input_refuse(in, head->rows[0].line,
                        "this could be a title or not; give --skip %" PRIu64 " to pass over it, %s",
                        head->rows[first].line - 1, otherwise);
}

/* With --header, a top row of one cell is a title, or else a header with a name missing. */
static bool place_header(input *in, const sample *head, size_t first, size_t *header) {
    verdict below = judge(in, head, first);
    bool is_apart = head->rows[0].count == 1 || follows_empty_row(head, first);
    if (first == 0 || (!is_apart && below < ROW_IS_UNSURE && is_name(row_cell(head->rows, 0))))
        return true;
    *header = first;
    return (is_below_title(in, head, first) && (is_apart || below >= ROW_IS_UNSURE)) ||
           refuse_title(in, head, first, "with --no-header if the next row is data");
}

/* Leaves *header as it is if there is none. */
static bool find_header(input *in, const sample *head, size_t *header) {
    size_t first = 0; /* the first row that is no title */
    while (first < head->count && row_filled(&head->rows[first]) < 2)
        first++;
    first = first < head->count && row_cell(&head->rows[0], 0).size > 0 ? first : 0;
    bool is_chosen = has_chosen_name(in);
    if (in->settings.header && !is_chosen)
        return place_header(in, head, first, header);
    for (size_t at = is_chosen ? 0 : first; at < head->count; at++) {
        if ((at != first && !is_chosen && row_filled(&head->rows[at]) < 2) ||
            judge(in, head, at) != ROW_IS_HEADER)
            continue;
        *header = at;
        return is_below_title(in, head, at) ||
               input_refuse(in, head->rows[at].line,
                            "this looks like a header, but the rows above could be data; give "
                            "--skip %" PRIu64 " to pass over them, or --no-header",
                            head->rows[at].line - 1);
    }
    if (is_chosen) {
        *header = first; /* choose_columns then says which name it lacks */
        return true;
    }
    if (first > 0 && (head->rows[0].count == 1 || follows_empty_row(head, first)))
        return refuse_title(in, head, first, "or --no-header");
    const input_row *row = &head->rows[judge(in, head, first) == ROW_IS_UNSURE ? first : 0];
    verdict found = judge(in, head, (size_t)(row - head->rows));
    if (found == ROW_IS_LIKELY_DATA && in->settings.shape != INPUT_TRACE)
        note(in, NOTE_TITLE, row->line, "%s was read as data; give --header if it is a header",
             row_quoted(row).text);
    return found < ROW_IS_UNSURE ||
           input_refuse(in, row->line, "%s could be a header or data; give --header or --no-header",
                        row_quoted(row).text);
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
