/* Finds how a table's cells are separated and quoted, or that the file is a list of keys. */
#ifndef WINNOW_TOOLS_COMMON_INPUT_DIALECT_H
#define WINNOW_TOOLS_COMMON_INPUT_DIALECT_H

#include "common/input/sample.h"

/* `hint` is the format that the file's name suggests. Leaves `head` taken in the dialect found,
 * whose delimiter is 0 for a list of keys. */
bool find_dialect(sample *head, source *from, const input_settings *settings, input_format hint);

#endif
