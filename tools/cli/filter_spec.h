/* The filter that a command's flags ask for, and the description of the one that it got. */
#ifndef WINNOW_TOOLS_CLI_FILTER_SPEC_H
#define WINNOW_TOOLS_CLI_FILTER_SPEC_H

#include "common/output.h"

#include <winnow/filter.h>

extern const flag spec_flags[];       /* --kind, --bits, --rate, --bytes, --k */
extern const flag value_bits_flags[]; /* --value-bits */

/* Whether the kind gives a number for each key. */
bool kind_has_values(winnow_filter_kind kind);

/* Dies on a bad flag. Leaves `keys` 0, and `value_bits` unless it was given. */
winnow_filter_spec filter_spec_of(const invocation *call);

/* Says why no filter of this spec, with its `keys`, can be made. Returns EXIT_ERROR. */
int complain_of_spec(const winnow_filter_spec *spec, winnow_filter_status status);

/* Notes on stderr if the kind that was built is not the one asked for. */
void mention_fallback(const winnow_filter_spec *spec, winnow_filter_kind kind);

/* A new row with the figures that a prediction and a real filter share. */
json_t *describe_prediction(const winnow_filter_prediction *filter, uint64_t keys,
                            unsigned value_bits);

/* Prints as text or JSON, and releases the row. */
void print_filter_row(const invocation *call, json_t *row);

void print_filter(const invocation *call, const winnow_filter *filter);

#endif
