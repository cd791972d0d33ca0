/* Keys, values and ranges as they are given on the command line, in text or with --hex. */
#ifndef WINNOW_TOOLS_CLI_KEYS_H
#define WINNOW_TOOLS_CLI_KEYS_H

#include "common/output.h"

extern const flag hex_flags[];   /* --hex */
extern const flag range_flags[]; /* --from, --to, --prefix */

/* The bytes that an argument stands for. The caller frees `data`. */
typedef struct {
    char *data;
    size_t size;
} argument;

/* These die on bad hex, and on a key past the limit. */
argument key_argument(const invocation *call, const char *text);
argument value_argument(const invocation *call, const char *text);

static inline winnow_slice slice_of(argument given) {
    return (winnow_slice){given.data, given.size};
}

/* It points into itself, so it must not be copied. */
typedef struct {
    const winnow_slice *from, *to; /* NULL is unbounded */
    winnow_slice bounds[2];
    argument bytes[2];
} key_range;

/* From range_flags. Dies if they contradict each other. */
void key_range_init(key_range *range, const invocation *call);
void key_range_deinit(key_range *range);

/* With --hex, rewrites the keys in a table of report rows as hex. */
void show_keys_as_asked(const invocation *call, json_t *table);

#endif
