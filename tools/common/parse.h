/* Strict parsing of what people type. The whole text must match, and the locale plays no part. */
#ifndef WINNOW_TOOLS_COMMON_PARSE_H
#define WINNOW_TOOLS_COMMON_PARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Decimal digits, or a whole number such as 3e6. */
bool parse_count(const char *text, uint64_t *value);

/* A count of bytes, KiB, MiB or GiB. */
bool parse_size(const char *text, uint64_t *value);

/* A finite decimal number. */
bool parse_real(const char *text, double *value);

/* Finds the candidate that `typed` most likely meant. Start it as {.typed = text}. */
typedef struct {
    const char *typed;
    const char *best; /* NULL while nothing is close */
    size_t distance;
} suggestion;

void suggestion_consider(suggestion *guess, const char *candidate);

#endif
