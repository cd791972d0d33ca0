/* Lines as rows of cells. */
#ifndef WINNOW_TOOLS_COMMON_INPUT_ROW_H
#define WINNOW_TOOLS_COMMON_INPUT_ROW_H

#include "common/input/source.h"

#define SIZE_LIMITS "a key may have 64 KiB and a value 256 MiB"
#define MAX_ROW_SIZE (WINNOW_MAX_KEY_SIZE + WINNOW_MAX_VALUE_SIZE + 1024)

typedef enum {
    QUOTES_LITERAL, /* a quote is a character like any other */
    QUOTES_CSV,     /* a cell that starts with one is quoted, as in RFC 4180 */
    QUOTES_UNSURE   /* literal, but a cell that a spreadsheet may have quoted is refused */
} quote_rule;

typedef struct {
    char delimiter;
    quote_rule quotes;
} dialect;

/* Start it zeroed, and reuse it. It owns the bytes of its cells, which lie end to end. */
typedef struct {
    char *bytes;
    size_t size, capacity;
    size_t *ends;
    size_t count, ends_capacity;
    uint64_t line;      /* where the row begins */
    uint64_t last_line; /* set in a sample only */
} row;

void row_deinit(row *cells);
void row_clear(row *cells, uint64_t line);

/* Refuses the file when memory or a limit runs out. */
bool row_add(row *cells, source *from, winnow_slice cell);

/* Empty past the last cell. */
winnow_slice row_cell(const row *cells, size_t index);

/* How many cells hold more than spaces. */
size_t row_filled(const row *cells);

/* Reads the next row that is not blank. False at the end, and on failure, when `cells` has those
 * before the fault. */
bool row_read(row *cells, source *from, dialect rules);

#endif
