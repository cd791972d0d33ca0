/* Lines as rows of cells. A row with a quoted cell goes through libcsv; any other is just split. */
#include "common/input/row.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_CELLS = 1 << 16
};

void row_deinit(row *cells) {
    free(cells->bytes);
    free(cells->ends);
    *cells = (row){0};
}

void row_clear(row *cells, uint64_t line) {
    cells->size = 0;
    cells->count = 0;
    cells->line = line;
}

bool row_add(row *cells, source *from, winnow_slice cell) {
    if (cells->count == MAX_CELLS)
        return source_refuse(from, cells->line, "the row has over %d columns", MAX_CELLS);
    if (cells->count == cells->ends_capacity) {
        size_t *ends = reallocarray(cells->ends, 2 * cells->count + 4, sizeof *ends);
        if (!ends)
            return source_refuse(from, cells->line, "out of memory");
        cells->ends = ends;
        cells->ends_capacity = 2 * cells->count + 4;
    }
    if (cells->size + cell.size >= cells->capacity) {
        size_t capacity = 2 * cells->size + cell.size + 64;
        char *bytes = realloc(cells->bytes, capacity);
        if (!bytes)
            return source_refuse(from, cells->line, "out of memory");
        cells->bytes = bytes;
        cells->capacity = capacity;
    }
    if (cell.size > 0)
        memcpy(cells->bytes + cells->size, cell.data, cell.size);
    cells->size += cell.size;
    cells->ends[cells->count++] = cells->size;
    return true;
}

winnow_slice row_cell(const row *cells, size_t index) {
    if (index >= cells->count)
        return (winnow_slice){"", 0};
    size_t start = index > 0 ? cells->ends[index - 1] : 0;
    return (winnow_slice){cells->bytes + start, cells->ends[index] - start};
}

size_t row_filled(const row *cells) {
    size_t filled = 0;
    for (size_t i = 0; i < cells->count; i++)
        if (trimmed(row_cell(cells, i)).size > 0)
            filled++;
    return filled;
}

/* ---- Quoted rows ---- */

typedef struct {
    row *cells;
    source *from;
    bool ended;
} quoted_row;

static void on_cell(void *data, size_t size, void *context) {
    quoted_row *state = context;
    row_add(state->cells, state->from, (winnow_slice){data, size});
}

static void on_row_end(int terminator, void *context) {
    (void)terminator;
    ((quoted_row *)context)->ended = true;
}

/* libcsv would trim the spaces around a cell. */
static int nothing_is_space(unsigned char byte) {
    (void)byte;
    return 0;
}

/* Gives the parser one line after another, until its row ends. */
static bool feed_lines(struct csv_parser *parser, quoted_row *state, text_line line) {
    source *from = state->from;
    uint64_t first = state->cells->line;
    size_t total = 0;
    do {
        size_t size = line.size + line.end_size;
        total += size;
        if (total > MAX_ROW_SIZE)
            return source_refuse(from, first, "a quote is not closed in time: " SIZE_LIMITS);
        if (csv_parse(parser, line.data, size, on_cell, on_row_end, state) != size)
            return source_refuse(from, first, "%s",
                                 csv_error(parser) != CSV_EPARSE
                                     ? "out of memory"
                                     : "a quote is out of place or not closed; write a quote "
                                       "inside a quoted cell as \"\", or give --format tsv to "
                                       "read quotes as text");
    } while (!state->ended && source_line(from, MAX_ROW_SIZE, SIZE_LIMITS, &line));
    if (!state->ended && csv_fini(parser, on_cell, on_row_end, state) != 0)
        source_refuse(from, first,
                      "a quote is never closed; close it, or give --format tsv to read quotes as "
                      "text");
    return !source_failed(from);
}

static bool read_quoted(row *cells, source *from, char delimiter, text_line line) {
    struct csv_parser parser;
    if (csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI) != 0)
        return source_refuse(from, cells->line, "out of memory");
    csv_set_delim(&parser, (unsigned char)delimiter);
    csv_set_space_func(&parser, nothing_is_space);
    csv_set_blk_size(&parser, line.size + SOURCE_CHUNK);
    row_clear(cells, cells->line);
    bool read = feed_lines(&parser, &(quoted_row){cells, from, false}, line);
    csv_free(&parser);
    return read;
}

/* Whether `text`, which starts with a quote, begins with a cell that a spreadsheet would have had
 * to quote: one that is properly closed, and holds a quote, a separator or a line end. */
static bool needed_quoting(const char *text, size_t size, char delimiter) {
    bool special = false;
    for (size_t at = 1; at < size; at++) {
        char byte = text[at];
        if (byte == '"' && (at + 1 == size || text[at + 1] != '"')) {
            at++;
            return special &&
                   (at == size || text[at] == delimiter || text[at] == '\n' || text[at] == '\r');
        }
        special = special || byte == '"' || byte == delimiter || byte == ',' || byte == '\n' ||
                  byte == '\r';
        if (byte == '"')
            at++;
    }
    return false;
}

/* ---- Any row ---- */

static bool split_line(row *cells, source *from, dialect rules, text_line line) {
    const char *end = line.data + line.size;
    for (const char *cell = line.data;;) {
        bool has_quote = cell < end && *cell == '"';
        if (has_quote && rules.quotes == QUOTES_CSV)
            return read_quoted(cells, from, rules.delimiter, line);
        if (has_quote && rules.quotes == QUOTES_UNSURE &&
            needed_quoting(cell, (size_t)(from->text + from->end - cell), rules.delimiter))
            return source_refuse(from, cells->line,
                                 "column %zu is in quotes, which may or may not belong to it; give "
                                 "--format tsv to keep them, or --format csv to remove them",
                                 cells->count + 1);
        const char *stop = memchr(cell, rules.delimiter, (size_t)(end - cell));
        if (!row_add(cells, from, (winnow_slice){cell, (size_t)((stop ? stop : end) - cell)}))
            return false;
        if (!stop)
            return true;
        cell = stop + 1;
    }
}

bool row_read(row *cells, source *from, dialect rules) {

    do {
        text_line line;
        row_clear(cells, from->line + 1);
        if (rules.quotes == QUOTES_UNSURE)
            source_peek(from); /* a quoted cell may close some lines further on */
        if (!source_line(from, MAX_ROW_SIZE, SIZE_LIMITS, &line) ||
            !split_line(cells, from, rules, line))
            return false;
    } while (row_filled(cells) == 0);
    return true;
}
