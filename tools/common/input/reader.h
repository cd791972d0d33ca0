/* The reader's state, and its layers from the bottom up. A function that returns false has refused
 * the file, unless it says that it may also have met the end. */
#ifndef WINNOW_TOOLS_COMMON_INPUT_READER_H
#define WINNOW_TOOLS_COMMON_INPUT_READER_H

#include "common/input.h"

#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SIZE_LIMITS "a key may have 64 KiB and a value 256 MiB"
#define MAX_ROW_SIZE (WINNOW_MAX_KEY_SIZE + WINNOW_MAX_VALUE_SIZE + 1024)

enum {
    CHUNK_SIZE = 64 << 10,
    MESSAGE_SIZE = 1024
};

typedef enum {
    NOTE_SUMMARY,
    NOTE_TITLE,
    NOTE_REPEATED_HEADER,
    NOTE_TOTAL,
    NOTE_BARE_KEY,
    NOTE_EMPTY_KEY,
    NOTE_SPACES,
    NOTE_ENCODING,
    NOTE_KINDS
} note_kind;

typedef enum {
    QUOTES_LITERAL, /* a quote is a character like any other */
    QUOTES_CSV,     /* a cell that starts with one is quoted, as in RFC 4180 */
    QUOTES_UNSURE   /* literal, but a cell that a spreadsheet may have quoted is refused */
} quote_rule;

typedef struct {
    char text[256];
} phrase;

typedef struct {
    size_t start;
    uint64_t line;
} position;

struct input {
    struct input_file { /* what a rewind keeps */
        FILE *stream;
        bool owned;
        off_t origin; /* where reading began; negative for a pipe */
        uint64_t size;
        char *name;
        input_settings settings;
    } file;
    input_settings settings; /* with the format and the delimiter filled in as they are found */
    char error[MESSAGE_SIZE], notes[NOTE_KINDS][MESSAGE_SIZE];

    char raw[CHUNK_SIZE]; /* read, and not yet decoded */
    size_t raw_size;
    uint64_t bytes_read;
    iconv_t converter; /* NULL while the bytes are taken as they are */
    bool drained, undecodable, peeking;
    char *text; /* [start, end) is unread */
    size_t start, end, capacity;
    uint64_t line; /* the number of the line last returned */

    quote_rule quotes;
    input_row names, cells, spare; /* spare: the field names of the JSON line being read */
    size_t columns[COLUMN_ROLES];
    size_t width; /* a cell from here on that holds something, and has no role, is refused */
    char *other_field;

    bool inside_dump, dump_ended;
    uint64_t dump_rows;

    bool begun, ended;
    uint64_t last_line; /* of the last record, with the start of its key */
    char last_key[41];
};

/* Lines between tabs are read more loosely: they seldom have a header, and may lack a value. */
static inline bool is_strict_csv(const input *in) {
    return in->quotes == QUOTES_CSV && in->settings.delimiter != '\t';
}

/* ---- lines.c: bytes as numbered lines of UTF-8 ---- */

typedef struct {
    char *data; /* valid until the next read, and followed by its line end */
    size_t size, end_size;
} text_line;

void lines_begin(input *in);

/* False at the end too. A line is refused as soon as it exceeds `limit`. */
bool next_line(input *in, size_t limit, text_line *line);

/* The next line that is not blank, trimmed. */
bool next_filled_line(input *in, size_t limit, winnow_slice *text);

/* Between these two, only the next 128 KiB or so can be read, and failures are forgotten. */
position peek_begin(input *in);
void peek_end(input *in, position before);

/* Keeps the first note of each kind. */
void note(input *in, note_kind kind, uint64_t line, const char *format, ...) PRINTF_LIKE(4);
void append(char *text, size_t room, const char *format, ...) PRINTF_LIKE(3);
bool starts_with(winnow_slice text, const char *prefix);
void *with_room(void *array, size_t *capacity, size_t needed, size_t item_size);

/* ---- rows.c: lines as rows of cells ---- */

void row_add(input_row *row, winnow_slice cell);
void row_deinit(input_row *row);
size_t row_filled(const input_row *row); /* how many cells hold more than spaces */
bool same_cells(const input_row *a, const input_row *b);
phrase row_quoted(const input_row *row); /* 'a', 'b', 'c' */

/* Passes over blank rows. False at the end too. */
bool next_row(input *in, input_row *row);

/* ---- columns.c: which cell is the key ---- */

/* A name between bars, in the form in which names are compared: Unicode's NFKC_Casefold, without
 * the marks between words. So op_count is Op Count. */
phrase folded(winnow_slice name);

/* Whether the cell is one of the `names`, which are in lower case, with their words joined, between
 * bars: "|key|opcount|". */
bool is_named(winnow_slice cell, const char *names);

/* Whether the row has every name that was chosen or, if none was, those of two roles. */
bool names_columns(const input *in, const input_row *row);
bool has_chosen_name(const input *in);

/* Sets `columns` and `width` from the choices, `names`, and the first row's count of cells. */
bool choose_columns(input *in, size_t count);
bool pick_record(input *in, input_record *record);
void describe_columns(const input *in, char text[MESSAGE_SIZE]);

/* ---- header.c: whether a row names the columns ---- */

typedef enum {
    ROW_IS_DATA,
    ROW_IS_LIKELY_DATA, /* words, which may be names that are not known here */
    ROW_IS_UNSURE,
    ROW_IS_HEADER
} verdict;

/* Judges the first of the rows by its words, and by how it differs from the others. */
verdict judge_row(const input_row *rows, size_t count);
bool is_name(winnow_slice cell);       /* all its words are usual in the names of columns */
bool is_lower_case(winnow_slice cell); /* its first letter */
bool has_digit(winnow_slice cell);     /* or an @ */

/* ---- table.c, jsonl.c, dumps.c: the formats. The `next` ones are false at the end too. ---- */

bool table_begin(input *in, bool named_csv);
bool table_next(input *in, input_record *record);
bool jsonl_next(input *in, input_record *record);
bool dump_next(input *in, input_record *record);
bool ldb_next(input *in, input_record *record);

#endif
