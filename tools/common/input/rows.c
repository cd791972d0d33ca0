/* Lines as rows of cells: libcsv reads a row with a quoted cell. Any other is just split, which
 * halves the time of a load, and lets 5" stand in a cell. */
#include "common/input/reader.h"

#include <csv.h>

enum {
    MAX_CELLS = 1 << 16
};

void row_add(input_row *row, winnow_slice cell) {
    if (row->count > MAX_CELLS)
        return; /* next_row refuses it */
    row->ends = with_room(row->ends, &row->ends_capacity, row->count, sizeof *row->ends);
    row->bytes = with_room(row->bytes, &row->capacity, row->size + cell.size, 1);
    if (cell.size > 0)
        memcpy(row->bytes + row->size, cell.data, cell.size);
    row->ends[row->count++] = row->size += cell.size;
}

void row_deinit(input_row *row) {
    free(row->bytes);
    free(row->ends);
}

winnow_slice row_cell(const input_row *row, size_t index) {
    if (index >= row->count)
        return (winnow_slice){"", 0};
    size_t start = index > 0 ? row->ends[index - 1] : 0;
    return (winnow_slice){row->bytes + start, row->ends[index] - start};
}

size_t row_filled(const input_row *row) {
    size_t filled = 0;
    for (size_t i = 0; i < row->count; i++)
        filled += trimmed(row_cell(row, i)).size > 0 ? 1 : 0;
    return filled;
}

bool same_cells(const input_row *a, const input_row *b) {
    return a->count == b->count && a->size == b->size && a->count > 0 &&
           memcmp(a->bytes, b->bytes, a->size) == 0 &&
           memcmp(a->ends, b->ends, a->count * sizeof *a->ends) == 0;
}

phrase row_quoted(const input_row *row) {
    phrase list = {""};
    for (size_t i = 0; i < row->count && i < 20; i++)
        append(list.text, sizeof list.text, "%s'%.*s'", i > 0 ? ", " : "",
               SNIPPET(row_cell(row, i)));
    return list;
}

/* ---- Quoted cells ---- */

static void on_cell(void *data, size_t size, void *row) {
    row_add(row, (winnow_slice){data, size});
}

static void on_row_end(int terminator, void *row) {
    (void)terminator;
    ((input_row *)row)->last_line = 1; /* next_row gives it its number */
}

/* libcsv would trim the spaces around a cell. */
static int nothing_is_space(unsigned char byte) {
    (void)byte;
    return 0;
}

/* Gives libcsv one line after another, until the row ends. */
static bool read_quoted(input *in, input_row *row, text_line line) {
    row->size = row->count = 0;
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)in->settings.delimiter);
    csv_set_space_func(&parser, nothing_is_space);
    size_t total = 0;
    bool sound = true;
    do {
        size_t size = line.size + line.end_size;
        total += size;
        csv_set_blk_size(&parser, total + 1);
        sound = total <= MAX_ROW_SIZE &&
                csv_parse(&parser, line.data, size, on_cell, on_row_end, row) == size;
    } while (sound && !row->last_line && next_line(in, MAX_ROW_SIZE, &line));
    sound = sound && csv_fini(&parser, on_cell, on_row_end, row) == 0;
    csv_free(&parser);
    return sound ||
           input_refuse(in, row->line,
                        "a quote is out of place or never closed; write a quote inside a "
                        "quoted cell as \"\", or give --format tsv to read quotes as text");
}

/* ---- Any row ---- */

/* Whether the text after an opening quote goes on as a cell that a spreadsheet would have had to
 * quote: it holds a quote, a separator or a line end, and is then properly closed. */
static bool needed_quoting(const char *at, const char *end) {
    bool special = false;
    for (; at < end; at += *at == '"' ? 2 : 1) {
        if (*at == '"' && (at + 1 == end || at[1] != '"'))
            return special && (at + 1 == end || at[1] == '\t' || at[1] == '\n' || at[1] == '\r');
        special = special || (*at != '\0' && strchr("\"\t,\n\r", *at));
    }
    return false;
}

static bool split_line(input *in, input_row *row, text_line line) {
    const char *end = line.data + line.size;
    for (const char *cell = line.data, *stop = cell; stop; cell = stop ? stop + 1 : end) {
        bool has_quote = cell < end && *cell == '"';
        if (has_quote && in->quotes == QUOTES_CSV)
            return read_quoted(in, row, line);
        if (has_quote && in->quotes == QUOTES_UNSURE && !in->peeking &&
            needed_quoting(cell + 1, in->text + in->end))
            return input_refuse(in, row->line,
                                "column %zu is in quotes, which may or may not belong to it; give "
                                "--format tsv to keep them, or --format csv to remove them",
                                row->count + 1);
        char delimiter = in->settings.delimiter;
        stop = delimiter ? memchr(cell, delimiter, (size_t)(end - cell)) : NULL;
        row_add(row, (winnow_slice){cell, (size_t)((stop ? stop : end) - cell)});
    }
    return true;
}

bool next_row(input *in, input_row *row) {
    do {
        if (in->quotes == QUOTES_UNSURE && !in->peeking)
            peek_end(in, peek_begin(in)); /* brings the close of a quoted cell into view */
        row->size = row->count = row->last_line = 0;
        row->line = in->line + 1;
        text_line line;
        if (!next_line(in, in->settings.delimiter ? MAX_ROW_SIZE : WINNOW_MAX_KEY_SIZE, &line) ||
            !split_line(in, row, line))
            return false;
        row->last_line = in->line;
    } while (row->count <= MAX_CELLS && row_filled(row) == 0);
    return row->count <= MAX_CELLS ||
           input_refuse(in, row->line, "the row has over %d columns", MAX_CELLS);
}
