#include "db/option_text.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *name;
    uint64_t bytes;
} units[] = {{"GiB", WN_GIB}, {"MiB", WN_MIB}, {"KiB", WN_KIB}, {"", 1}};

enum {
    UNIT_COUNT = sizeof units / sizeof *units
};

static bool take(winnow_slice *text, char low, char high, char *taken) {
    if (text->size == 0)
        return false;
    *taken = *(const char *)text->data;
    if (*taken < low || *taken > high)
        return false;
    *text = wn_slice(wn_bytes(*text) + 1, text->size - 1);
    return true;
}

/* Takes "12" or "12.5" off the front. Digits past the millionths are dropped. */
static bool take_number(winnow_slice *text, uint64_t *whole, uint64_t *millionths) {
    size_t digits = 0;
    char next;
    for (*whole = *millionths = 0; take(text, '0', '9', &next); digits++) {
        if (*whole > UINT64_MAX / 20)
            return false;
        *whole = *whole * 10 + (uint64_t)(next - '0');
    }
    if (take(text, '.', '.', &next)) {
        for (uint64_t place = WN_MILLION / 10; take(text, '0', '9', &next); place /= 10, digits++)
            *millionths += place * (uint64_t)(next - '0');
    }
    return digits > 0;
}

static bool parse_number(wn_option_type type, winnow_slice text, uint64_t *value) {
    uint64_t whole;
    uint64_t millionths;
    if (!take_number(&text, &whole, &millionths))
        return false;
    uint64_t scale = type == WN_DECIMAL ? WN_MILLION : 1;
    char space;
    if (type == WN_SIZE && text.size > 1)
        take(&text, ' ', ' ', &space);
    for (size_t i = 0; type == WN_SIZE && i < UNIT_COUNT && text.size > 0; i++) {
        if (wn_same_bytes(text, winnow_str(units[i].name))) {
            scale = units[i].bytes;
            text.size = 0;
        }
    }
    if (text.size > 0 || whole >= UINT64_MAX / scale - 1 || (scale == 1 && millionths > 0))
        return false;
    *value = whole * scale + millionths * scale / WN_MILLION;
    return true;
}

bool wn_option_parse(const wn_option_range *range, winnow_slice text, uint64_t *value) {
    if (range->type == WN_CHOICE) {
        for (*value = 0; range->choices[*value]; ++*value) {
            if (wn_same_bytes(text, winnow_str(range->choices[*value])))
                return true;
        }
        return false;
    }
    if (range->type == WN_WHOLE_OR_AUTO && wn_same_bytes(text, winnow_str("auto"))) {
        *value = UINT64_MAX;
        return true;
    }
    return parse_number(range->type, text, value) && *value >= range->least &&
           *value <= range->most;
}

static void append(wn_option_text *out, const char *text) {
    size_t used = strlen(out->text);
    (void)snprintf(out->text + used, sizeof out->text - used, "%s", text);
}

wn_option_text wn_option_format(const wn_option_range *range, uint64_t value) {
    wn_option_text out = {""};
    if (range->type == WN_CHOICE) {
        append(&out, range->choices[value]);
    } else if (value == UINT64_MAX) {
        append(&out, "auto");
    } else if (range->type == WN_DECIMAL) {
        int end = snprintf(out.text, sizeof out.text, "%" PRIu64 ".%06" PRIu64, value / WN_MILLION,
                           value % WN_MILLION);
        while (out.text[end - 1] == '0')
            end--;
        out.text[out.text[end - 1] == '.' ? end - 1 : end] = '\0';
    } else {
        size_t unit = range->type == WN_SIZE && value > 0 ? 0 : UNIT_COUNT - 1;
        while (value % units[unit].bytes != 0)
            unit++;
        (void)snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", value / units[unit].bytes,
                       units[unit].name);
    }
    return out;
}

wn_option_text wn_option_describe(const wn_option_range *range) {
    static const char *const nouns[] = {
        [WN_WHOLE] = "a whole number from ",
        [WN_WHOLE_OR_AUTO] = "auto, or a whole number from ",
        [WN_SIZE] = "a size in bytes, KiB, MiB or GiB from ",
        [WN_DECIMAL] = "a number (such as 9.5) from ",
    };
    wn_option_text out = {""};
    if (range->type == WN_CHOICE) {
        for (size_t i = 0; range->choices[i]; i++) {
            if (i > 0)
                append(&out, range->choices[i + 1] ? ", " : " or ");
            append(&out, range->choices[i]);
        }
        return out;
    }
    wn_option_text least = wn_option_format(range, range->least);
    wn_option_text most = wn_option_format(range, range->most);
    append(&out, nouns[range->type]);
    append(&out, least.text);
    append(&out, " to ");
    append(&out, most.text);
    return out;
}

size_t wn_spelling_distance(const char *a, const char *b) {
    enum {
        LONGEST = 32
    };
    size_t length = strlen(b);
    if (length > LONGEST || strlen(a) > LONGEST)
        return LONGEST;
    size_t row[LONGEST + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t best = wn_min(diagonal + (*a != b[j - 1]), wn_min(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[length];
}
