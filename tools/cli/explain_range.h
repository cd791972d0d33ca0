/* explain with a range in place of a key. */
#ifndef WINNOW_TOOLS_CLI_EXPLAIN_RANGE_H
#define WINNOW_TOOLS_CLI_EXPLAIN_RANGE_H

#include "common/command.h"

/* Shows the seek to the first key of the range that range_flags give. Returns the exit status. */
int explain_range(const invocation *call);

#endif
