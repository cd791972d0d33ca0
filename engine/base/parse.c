#include "base/parse.h"

#include <ctype.h>
#include <string.h>

/* ---- Numbers ---- */

enum {
    BILLION = 1000000000
};

static bool append_digit(uint64_t *number, uint64_t digit) {
    return !__builtin_mul_overflow(*number, 10, number) &&
           !__builtin_add_overflow(*number, digit, number);
}

static size_t count_digits(const char *text, const char *end) {
    size_t count = 0;
    while (text + count < end && isdigit((unsigned char)text[count]))
        count++;
    return count;
}

bool wn_parse_number(const char *text, size_t size, uint64_t scale, uint64_t *value) {
    const char *end = text + size;
    size_t whole_digits = count_digits(text, end);
    const char *fraction = text + whole_digits;
    fraction += fraction < end && *fraction == '.' ? 1 : 0;
    size_t decimals = count_digits(fraction, end);
    const char *rest = fraction + decimals;
    size_t exponent = 0;
    if (rest < end && (*rest == 'e' || *rest == 'E')) {
        rest += rest + 1 < end && rest[1] == '+' ? 2 : 1;
        if (rest == end || end - rest > 2)
            return false;
        for (; count_digits(rest, end) > 0; rest++)
            exponent = 10 * exponent + (size_t)(*rest - '0');
    }
    if (rest < end || whole_digits + decimals == 0 || (scale == 1 && decimals == 3 && !exponent))
        return false;

    uint64_t whole = 0;
    uint64_t billionths = 0;
    for (size_t i = 0; i < whole_digits; i++)
        if (!append_digit(&whole, (uint64_t)(text[i] - '0')))
            return false;
    for (size_t i = 0; i < exponent; i++)
        if (!append_digit(&whole, i < decimals ? (uint64_t)(fraction[i] - '0') : 0))
            return false;
    for (size_t i = exponent, place = BILLION / 10; i < decimals; i++, place /= 10)
        billionths += place * (uint64_t)(fraction[i] - '0');
    return (scale > 1 || billionths == 0) && !__builtin_mul_overflow(whole, scale, value) &&
           !__builtin_add_overflow(*value, billionths * scale / BILLION, value);
}

bool wn_parse_size(const char *text, size_t size, uint64_t *bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB"};
    for (unsigned i = 0; size > 3 && i < 3; i++) {
        if (memcmp(text + size - 3, units[i], 3) == 0)
            return wn_parse_number(text, size - (text[size - 4] == ' ' ? 4 : 3),
                                   (uint64_t)1 << (10 * (i + 1)), bytes);
    }
    return wn_parse_number(text, size, 1, bytes);
}

/* ---- Names ---- */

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

void wn_suggestion_consider(wn_suggestion *guess, const char *candidate) {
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
