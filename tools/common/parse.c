/* Strict parsing of what people type. The commands never call setlocale, so strtod reads a point.
 */
#include "common/parse.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

bool parse_real(const char *text, double *value) {
    if (text[0] == '\0' || text[strspn(text, DIGITS "+-.eE")] != '\0')
        return false;
    char *end = NULL;
    *value = strtod(text, &end);
    return *end == '\0' && isfinite(*value);
}

bool parse_count(const char *text, uint64_t *value) {
    if (!isdigit((unsigned char)text[0]))
        return false;
    if (text[strspn(text, DIGITS)] == '\0') {
        errno = 0;
        *value = strtoull(text, NULL, 10);
        return errno == 0;
    }
    /* Without an exponent, 1.000 could mean one or a thousand. */
    double real = 0;
    if (!strpbrk(text, "eE") || !parse_real(text, &real) || real != floor(real) || real > 0x1p53)
        return false;
    *value = (uint64_t)real;
    return true;
}

bool parse_size(const char *text, uint64_t *value) {
    static const char *const units[] = {"KiB", "MiB", "GiB"};
    size_t digits = strspn(text, DIGITS);
    for (unsigned i = 0; digits > 0 && i < 3; i++) {
        if (strcmp(text + digits, units[i]) != 0)
            continue;
        unsigned shift = 10 * (i + 1);
        uint64_t count = strtoull(text, NULL, 10);
        *value = count << shift;
        return count <= UINT64_MAX >> shift;
    }
    return parse_count(text, value);
}

enum {
    LONGEST_WORD = 40
};

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Insertions, deletions, substitutions and swaps of neighbours, whatever the case. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool same = tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]);
            cost[i][j] = smaller(cost[i - 1][j - 1] + (same ? 0 : 1),
                                 smaller(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_size][b_size];
}

void suggestion_consider(suggestion *guess, const char *candidate) {
    size_t typed_size = strlen(guess->typed);
    size_t size = strlen(candidate);
    if (typed_size == 0 || typed_size > LONGEST_WORD || size > LONGEST_WORD)
        return;
    size_t distance = edit_distance(guess->typed, typed_size, candidate, size);
    size_t shorter = smaller(typed_size, size);
    bool begins_alike = shorter >= 3 && strncmp(guess->typed, candidate, shorter) == 0;
    if (distance > (typed_size + 2) / 3 && !begins_alike)
        return;
    if (!guess->best || distance < guess->distance) {
        guess->best = candidate;
        guess->distance = distance;
    }
}
