/* Columns and fields by name or number, and the signs that tell a header from data. */
#ifndef WINNOW_TOOLS_COMMON_INPUT_NAMES_H
#define WINNOW_TOOLS_COMMON_INPUT_NAMES_H

#include "common/input/row.h"

#define NO_COLUMN SIZE_MAX
#define MANY_COLUMNS (SIZE_MAX - 1)

/* The cell that is `name`, whatever the case and the spaces around it; of several, the one that is
 * spelled the same. Else NO_COLUMN or MANY_COLUMNS. */
size_t find_name(const row *names, const char *name);

/* Whether `choice` is a column's number. The index of number 0, which means none, is NO_COLUMN. */
bool is_column_number(const char *choice, size_t *index);

/* The cells as "'a', 'b', 'c'", cut short if they are many. */
typedef struct {
    char text[256];
} name_list;

name_list list_names(const row *names);

bool is_number(winnow_slice cell);

/* Letters, spaces and joining punctuation, as in "Unit price (net)". */
bool could_be_name(winnow_slice cell);

/* A word that heads columns far more often than it is data, such as "id" or "count". */
bool is_common_name(winnow_slice cell);

#endif
