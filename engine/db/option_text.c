#include "db/option_text.h"

#include "base/parse.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *name;
    uint64_t bytes;
} units[] = {{"GiB", WN_GIB}, {"MiB", WN_MIB}, {"KiB", WN_KIB}, {"", 1}};

enum {
    UNIT_COUNT = sizeof units / sizeof *units
};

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
    uint64_t scale = range->type == WN_DECIMAL ? WN_MILLION : 1;
    bool parsed = range->type == WN_SIZE ? wn_parse_size(text.data, text.size, value)
                                         : wn_parse_number(text.data, text.size, scale, value);
    return parsed && *value >= range->least && *value <= range->most && *value != UINT64_MAX;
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
