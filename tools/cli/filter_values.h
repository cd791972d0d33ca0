/* Reads a number for each key: a bloomier filter's values, or a spectral filter's counts. */
#ifndef WINNOW_TOOLS_CLI_FILTER_VALUES_H
#define WINNOW_TOOLS_CLI_FILTER_VALUES_H

#include "common/command.h"

#include <winnow/filter.h>

/* The caller frees both arrays. */
typedef struct {
    uint64_t *hashes; /* distinct */
    uint64_t *values; /* NULL for a plain set */
    size_t count;
} key_table;

/* Reads `path` for a filter of the spec's kind. Unless the spec has value bits, gives it enough for
 * the largest value. On failure it complains and returns false. */
bool read_values(const invocation *call, const char *path, winnow_filter_spec *spec,
                 key_table *table);

#endif
