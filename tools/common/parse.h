/* Strict parsing of what people type. The whole text must match, and the locale plays no part. */
#ifndef WINNOW_TOOLS_COMMON_PARSE_H
#define WINNOW_TOOLS_COMMON_PARSE_H

/* The one part of the engine that the commands use past its public header. */
#include "../../engine/base/parse.h"

/* Decimal digits, or a whole number such as 3e6. */
bool parse_count(const char *text, uint64_t *value);

/* Bytes, or a size such as 1.5MiB: whatever the engine's options take. */
bool parse_size(const char *text, uint64_t *value);

/* A number with ms, s, m, h or d, such as 90s or 1.5h. */
bool parse_duration(const char *text, uint64_t *milliseconds);

/* A finite decimal number. */
bool parse_real(const char *text, double *value);

#endif
