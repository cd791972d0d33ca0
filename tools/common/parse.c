/* Strict parsing of what people type. The commands never call setlocale, so strtod reads a point.
 */
#include "common/parse.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
