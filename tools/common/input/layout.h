/* Finds where a table's data begins, and which columns hold what. */
#ifndef WINNOW_TOOLS_COMMON_INPUT_LAYOUT_H
#define WINNOW_TOOLS_COMMON_INPUT_LAYOUT_H

#include "common/input/names.h"
#include "common/input/sample.h"

typedef struct {
    dialect rules;
    uint64_t first_line; /* of the header, or else of the data */
    bool has_header;
    size_t key, value, operation; /* indexes, or NO_COLUMN */
    size_t width;                 /* cells from here on must be empty */
    bool may_drop;                /* cells in other columns are not wanted */
    bool value_optional;
} layout;

/* The sample has at least one row. */
bool find_layout(layout *table, const sample *head, source *from, const input_settings *settings);

/* Picks the record out of a row of data, or refuses a row that does not fit. */
bool apply_layout(const layout *table, const row *cells, source *from, input_record *record);

#endif
