#include "support/options.h"

#include "common/parse.h"

#include <string.h>

static const char *described(size_t index, const char *field) {
    static winnow_report *options;
    if (!options && winnow_options_describe(&options) != WINNOW_OK)
        die("%s", winnow_error());
    return index < winnow_report_rows(options)
               ? winnow_report_find(options, index, field)->bytes.data
               : NULL;
}

const char *option_name(size_t index) {
    return described(index, "name");
}

const char *option_in_force(const invocation *call, const char *name) {
    if (option_text(call, name))
        return option_text(call, name);
    for (size_t i = 0; option_name(i); i++)
        if (strcmp(option_name(i), name) == 0)
            return described(i, "default");
    die("there is no option '%s'", name);
}

uint64_t option_number(const invocation *call, const char *name) {
    uint64_t value = 0;
    if (!parse_size(option_in_force(call, name), &value))
        die("-o %s=%s is not a number", name, option_in_force(call, name));
    return value;
}
