/* Numbers, sizes and names as people type them. The engine's options and the commands' flags share
 * this file, so it depends on nothing else. The whole text must match, in any locale. */
#ifndef WINNOW_BASE_PARSE_H
#define WINNOW_BASE_PARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A number such as 12, 9.5 or 3e6, times `scale` (at most 2^30) and rounded down. With a scale of 1
 * it must be whole, and 1.000 is refused because it could mean a thousand. */
bool wn_parse_number(const char *text, size_t size, uint64_t scale, uint64_t *value);

/* Bytes, or a number of KiB, MiB or GiB. */
bool wn_parse_size(const char *text, size_t size, uint64_t *bytes);

/* Finds the candidate that `typed` most likely meant. Start it as {.typed = text}. */
typedef struct {
    const char *typed;
    const char *best; /* NULL while nothing is close */
    size_t distance;
} wn_suggestion;

void wn_suggestion_consider(wn_suggestion *guess, const char *candidate);

#endif
