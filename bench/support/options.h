/* The engine's options, as -o and the engine's defaults set them. */
#ifndef WINNOW_BENCH_SUPPORT_OPTIONS_H
#define WINNOW_BENCH_SUPPORT_OPTIONS_H

#include "common/command.h"

/* The name of each option in turn; NULL past the last. */
const char *option_name(size_t index);

/* The value given with -o, or else the default. Valid until the program ends. */
const char *option_in_force(const invocation *call, const char *name);

/* The same, for an option that is a size or a whole number. */
uint64_t option_number(const invocation *call, const char *name);

#endif
