/* The first rows of a table, read on trial to find its delimiter and its header. */
#ifndef WINNOW_TOOLS_COMMON_INPUT_SAMPLE_H
#define WINNOW_TOOLS_COMMON_INPUT_SAMPLE_H

#include "common/input.h"
#include "common/input/row.h"

enum {
    SAMPLE_ROWS = 100
};

typedef struct {
    dialect rules;
    row rows[SAMPLE_ROWS]; /* none is blank */
    size_t count;
} sample;

/* Consumes nothing of `from`. Start the sample zeroed; it can be taken again. */
void sample_take(sample *head, source *from, dialect rules);
void sample_deinit(sample *head);

/* The name by which `choice` picks a column; NULL if it is absent or a column's number. */
const char *chosen_name(const sample *head, const char *choice);

/* The first row with two cells or more, or 0 if there is none. */
size_t first_split_row(const sample *head);

/* The first row with two cells that hold something, since a spreadsheet pads a title with empty
 * ones. If there is none, the first split row. */
size_t first_full_row(const sample *head);

#define NO_ROW SIZE_MAX

/* The first row that names the columns wanted: those chosen, or else key and value, or op and key
 * in a trace. */
size_t find_named_header(const sample *head, const input_settings *settings);

typedef enum {
    ROW_IS_DATA,
    ROW_IS_TEXT,    /* no number, but unlike most names */
    ROW_IS_WORDS,   /* it could be a header, and nothing says that it is */
    ROW_STANDS_OUT, /* words above numbers */
    ROW_IS_HEADER
} row_verdict;

row_verdict judge_row(const sample *head, size_t index);

#endif
