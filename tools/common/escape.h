/* Arbitrary bytes as text that a terminal or spreadsheet will not act on, and back. */
#ifndef WINNOW_TOOLS_COMMON_ESCAPE_H
#define WINNOW_TOOLS_COMMON_ESCAPE_H

#include <stdbool.h>
#include <stdio.h>
#include <winnow/winnow.h>

bool utf8_valid(winnow_slice bytes);

/* Printable UTF-8 stays as it is. A backslash is doubled. Controls, invisible characters and bytes
 * that are not UTF-8 become \t, \n, \r or \xNN. */
void write_escaped(FILE *out, winnow_slice bytes);

/* The same as a C string, which the caller frees. Past `limit` bytes of input it ends in "...". */
char *escaped(winnow_slice bytes, size_t limit);

/* Like write_escaped, but backslashes stay single: for messages, which nothing reads back. */
void write_printable(FILE *out, winnow_slice bytes);

/* Like write_escaped, and also escapes what a spreadsheet would take for a formula or a quote,
 * and spaces at either end, which editors trim. */
void write_dump_cell(FILE *out, winnow_slice bytes);

/* One CSV cell: escaped, quoted if need be, and with ' before what would start a formula. */
void write_csv_cell(FILE *out, winnow_slice bytes);

void write_hex(FILE *out, winnow_slice bytes, bool upper_case);

/* These decode in place and update *size. They return false on malformed text. Hex may start
 * with 0x. */
bool unescape(char *text, size_t *size);
bool unhex(char *text, size_t *size);

#endif
