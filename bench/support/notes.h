/* A result's "notes": an array of sentences that say how to read its figures. */
#ifndef WINNOW_BENCH_SUPPORT_NOTES_H
#define WINNOW_BENCH_SUPPORT_NOTES_H

#include "common/program.h"

#include <jansson.h>

/* The result must have the array already. */
void add_note(json_t *result, const char *format, ...) PRINTF_LIKE(2);

/* One a line, after an empty line. Prints nothing if there are none. */
void print_notes(const json_t *result);

#endif
