/* Finds how a table's cells are separated and quoted, by trying each delimiter on its first rows.
 * A header that names the wanted columns settles it. Otherwise a file called CSV takes the
 * delimiter that splits the most rows, and any other file is TSV if it has a tab, or else keys. */
#include "common/input/dialect.h"

#include <string.h>

static const char delimiters[] = {',', ';', '\t', '|'};

enum {
    COMMA,
    SEMICOLON,
    TAB,
    BAR,
    DELIMITERS
};

static const char *const delimiter_names[] = {"commas", "semicolons", "tabs", "bars"};

typedef struct {
    size_t rows, split; /* split: those with two cells or more */
    bool named;         /* a header was found */
    bool tabular;       /* all rows are split, but for a few strays or titles */
    uint64_t line;      /* of the first split row */
} trial;

static trial try_dialect(sample *head, source *from, const input_settings *settings,
                         dialect rules) {
    sample_take(head, from, rules);
    trial result = {.rows = head->count};
    size_t last_run = 0;
    for (size_t i = 0; i < head->count; i++) {
        bool split = head->rows[i].count > 1;
        result.split += split ? 1 : 0;
        last_run = split ? last_run + 1 : 0;
    }
    if (result.split == 0)
        return result;
    size_t first = first_split_row(head);
    size_t header = find_named_header(head, settings);
    result.line = head->rows[first].line;
    result.tabular =
        result.split * 10 >= result.rows * 9 || (last_run >= 2 && result.rows - result.split <= 10);
    result.named = header != NO_ROW
                       ? head->rows[header].count > 1
                       : result.tabular && judge_row(head, first_full_row(head)) == ROW_IS_HEADER;
    return result;
}

static bool is_in_quotes(winnow_slice cell) {
    const char *text = cell.data;
    return cell.size >= 2 && text[0] == '"' && text[cell.size - 1] == '"';
}

/* Some programs quote every cell of a TSV file, or every cell that is not a number. */
static bool quotes_throughout(const sample *head) {
    size_t first = first_split_row(head);
    bool first_row = head->count > 0;
    bool first_column = head->count > first + 1;
    for (size_t i = 0; first_row && i < head->rows[first].count; i++)
        first_row = is_in_quotes(row_cell(&head->rows[first], i));
    bool every_row = true;
    for (size_t i = first; i < head->count; i++) {
        const row *cells = &head->rows[i];
        first_column = first_column && is_in_quotes(row_cell(cells, 0));
        every_row = every_row && memchr(cells->bytes, '"', cells->size);
    }
    return first_column || (first_row && every_row);
}

static bool use(sample *head, source *from, char delimiter, quote_rule quotes) {
    sample_take(head, from, (dialect){delimiter, quotes});
    if (quotes == QUOTES_UNSURE && quotes_throughout(head)) {
        source_note(from, NOTE_QUOTES, 0,
                    "the quotes around its cells were removed; --format tsv keeps them");
        sample_take(head, from, (dialect){delimiter, QUOTES_CSV});
    }
    return true;
}

static bool use_for_csv(sample *head, source *from, const trial trials[DELIMITERS]) {
    size_t best = COMMA;
    size_t rival = COMMA;
    for (size_t i = SEMICOLON; i < DELIMITERS; i++) {
        if (!trials[i].tabular || trials[i].split < trials[best].split)
            continue;
        rival = trials[i].split == trials[best].split ? best : i;
        best = i;
    }
    if (rival != best)
        return source_refuse(from, trials[best].line,
                             "both %s and %s could separate the columns; give --delimiter",
                             delimiter_names[rival], delimiter_names[best]);
    return use(head, from, delimiters[best], QUOTES_CSV);
}

static bool use_for_text(sample *head, source *from, const input_settings *settings,
                         input_format hint, const trial trials[DELIMITERS]) {
    trial tabs = try_dialect(head, from, settings, (dialect){'\t', QUOTES_LITERAL});
    for (size_t i = COMMA; i <= SEMICOLON; i++) {
        const trial *other = &trials[i];
        bool outnumbers_tabs = other->split > tabs.split && !tabs.tabular;
        if (!other->tabular || other->split * 2 <= other->rows || !outnumbers_tabs)
            continue;
        if (settings->key || settings->value || settings->shape == INPUT_TRACE)
            return use_for_csv(head, from, trials);
        return source_refuse(from, other->line,
                             "the %s may separate columns or belong to the keys; give --format "
                             "csv or --format keys",
                             delimiter_names[i]);
    }
    if (tabs.split > 0 || hint == FORMAT_TSV || settings->key || settings->value)
        return use(head, from, '\t', QUOTES_UNSURE);
    head->rules = (dialect){0, QUOTES_LITERAL};
    return true;
}

/* Consumes the "sep=;" line by which a file tells Excel its delimiter, and returns that, or 0. */
static char take_separator_line(source *from) {
    source preview;
    text_line line;
    source_preview(from, &preview);
    if (!source_line(&preview, 256, "", &line))
        return 0;
    size_t quotes = line.size >= 7 && line.data[0] == '"' && line.data[6] == '"' ? 1 : 0;
    if (line.size < 5 || strncasecmp(line.data + quotes, "sep=", 4) != 0)
        return 0;
    char delimiter = line.data[quotes + 4];
    if (delimiter == '\0' || !strchr(",;\t|:^~ ", delimiter))
        return 0;
    for (size_t at = 5 + 2 * quotes; at < line.size; at++)
        if (line.data[at] != delimiter)
            return 0;
    source_line(from, 256, "", &line);
    return delimiter;
}

bool find_dialect(sample *head, source *from, const input_settings *settings, input_format hint) {
    char delimiter = take_separator_line(from);
    if (settings->delimiter)
        delimiter = settings->delimiter;
    if (settings->format == FORMAT_TSV)
        return use(head, from, delimiter ? delimiter : '\t', QUOTES_LITERAL);
    bool is_csv = settings->format == FORMAT_CSV || hint == FORMAT_CSV;
    quote_rule with_tabs = is_csv ? QUOTES_CSV : QUOTES_UNSURE;
    if (delimiter)
        return use(head, from, delimiter, delimiter == '\t' ? with_tabs : QUOTES_CSV);

    trial trials[DELIMITERS];
    size_t named = DELIMITERS;
    for (size_t i = 0; i < DELIMITERS; i++) {
        trials[i] = try_dialect(head, from, settings, (dialect){delimiters[i], QUOTES_CSV});
        if (trials[i].named && (named == DELIMITERS || trials[i].split > trials[named].split))
            named = i;
    }
    /* A value may be a list with the same words in it as a header has. */
    if (named != DELIMITERS && (is_csv || trials[named].split > trials[TAB].split || named == TAB))
        return use(head, from, delimiters[named], named == TAB ? with_tabs : QUOTES_CSV);
    return is_csv ? use_for_csv(head, from, trials)
                  : use_for_text(head, from, settings, hint, trials);
}
