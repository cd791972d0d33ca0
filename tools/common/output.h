/* Results, built once as jansson values and printed as aligned text, JSON or CSV.
 *
 * A row is an object of scalars; a table is an array of rows. Strings may hold any bytes, and each
 * printer escapes them in its own way. Printers borrow their arguments and write to stdout. */
#ifndef WINNOW_TOOLS_COMMON_OUTPUT_H
#define WINNOW_TOOLS_COMMON_OUTPUT_H

#include "common/command.h"

#include <jansson.h>

typedef enum {
    OUTPUT_TEXT,
    OUTPUT_JSON,
    OUTPUT_CSV
} output_format;

/* From --json and --csv. */
output_format output_format_of(const invocation *call);

/* ---- Building ---- */

void set_count(json_t *row, const char *name, uint64_t value);
void set_real(json_t *row, const char *name, double value); /* left out unless finite */
void set_text(json_t *row, const char *name, const char *text);
void set_bytes(json_t *row, const char *name, winnow_slice bytes);
void set_hex(json_t *row, const char *name, winnow_slice bytes);

/* The bytes of a string, which keeps owning them. */
winnow_slice bytes_of(const json_t *string);

/* Appends an empty row, which the table owns. */
json_t *add_row(json_t *table);

/* New references: one row of a report, and the table of all its rows of one kind. */
json_t *report_row(const winnow_report *report, size_t row);
json_t *report_table(const winnow_report *report, const char *kind);

/* ---- Printing ---- */

/* How a number looks in text. JSON and CSV always hold the plain number. */
typedef enum {
    SHOW_PLAIN,   /* 1234567, or 0.001234: about four digits */
    SHOW_PERCENT, /* a fraction, as 0.967% */
    SHOW_SIZE,    /* bytes, as 1.5 MiB */
    SHOW_TIME     /* Unix time, as 2024-05-01 12:00:00 UTC */
} number_style;

/* A list of columns ends with {0}. */
typedef struct {
    const char *name;
    const char *heading; /* NULL: the name */
    number_style style;
} column;

/* Aligned under headings; a missing value shows as "-". NULL columns: every name that occurs. */
void print_table(const json_t *table, const column *columns);

/* One "name  value" line for each value that the row has. NULL columns: all of them. */
void print_fields(const json_t *row, const column *columns);

/* A header, then the rows. The scalars of `shared`, which may be NULL, are repeated on every row;
 * those of an object inside a row or inside `shared` are named "object.name". */
void print_csv(const json_t *table, const json_t *shared);

/* Indented, with a final newline. */
void print_json(const json_t *value);

/* A copy that json_dump accepts. A string that is not UTF-8 is replaced by its escaped form, and
 * a member NAME gains a sibling NAME_hex with the exact bytes. */
json_t *portable_json(const json_t *value);

/* A number as print_table shows it, for use in a sentence: show_number(x, SHOW_SIZE).text. */
typedef struct {
    char text[48];
} shown_number;

shown_number show_number(double value, number_style style);

#endif
