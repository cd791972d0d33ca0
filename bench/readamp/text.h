/* readamp's result as text. */
#ifndef WINNOW_BENCH_READAMP_TEXT_H
#define WINNOW_BENCH_READAMP_TEXT_H

#include "common/output.h"

void print_readamp(const json_t *result);

/* The reads avoided and the terms behind them, on one screen. */
void print_brief(const json_t *result);

/* Prints a table of rows under a title. `leading` names the fields that come first, and is ended by
 * NULL; other settings follow where they tell rows apart. Beside the rows' fields, `figures` may
 * name "label", "interval", "absent_range" and "runs_range". */
void print_rows(const char *title, const json_t *rows, const char *const *leading,
                const column *figures);

#endif
