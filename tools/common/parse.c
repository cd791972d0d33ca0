/* Strict parsing of what people type. The commands never call setlocale, so strtod reads a point.
 */
#include "common/parse.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool parse_real(const char *text, double *value) {
    if (text[0] == '\0' || text[strspn(text, "0123456789+-.eE")] != '\0')
        return false;
    char *end = NULL;
    *value = strtod(text, &end);
    return *end == '\0' && isfinite(*value);
}

bool parse_count(const char *text, uint64_t *value) {
    return wn_parse_number(text, strlen(text), 1, value);
}

bool parse_size(const char *text, uint64_t *value) {
    return wn_parse_size(text, strlen(text), value);
}

bool parse_duration(const char *text, uint64_t *milliseconds) {
    static const struct {
        const char *name;
        uint64_t scale;
    } units[] = {{"ms", 1},      {"s", 1000},    {"m", 60000},
                 {"min", 60000}, {"h", 3600000}, {"d", 86400000}};
    size_t digits = strspn(text, "0123456789.");
    const char *unit = text + digits + strspn(text + digits, " ");
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        /* A capital M could mean months. */
        if (strcasecmp(unit, units[i].name) == 0 && strcmp(unit, "M") != 0)
            return wn_parse_number(text, digits, units[i].scale, milliseconds);
    }
    return false;
}
