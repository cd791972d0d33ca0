/* Keys, values and ranges as they are given on the command line, in text or with --hex. */
#include "keys.h"

#include "common/escape.h"

#include <stdlib.h>
#include <string.h>

const flag hex_flags[] = {{"hex", NULL, NULL, "Give and show keys and values in hexadecimal"}, {0}};

const flag range_flags[] = {{"from", "KEY", NULL, "Begin at this key"},
                            {"to", "KEY", NULL, "End just before this key"},
                            {"prefix", "BYTES", NULL, "Take the keys that begin with these bytes"},
                            {0}};

argument value_argument(const invocation *call, const char *text) {
    argument value = {must(strdup(text)), strlen(text)};
    if (flag_given(call, "hex") && !unhex(value.data, &value.size))
        die("--hex takes pairs of hex digits, not '%.60s'", text);
    return value;
}

argument key_argument(const invocation *call, const char *text) {
    argument key = value_argument(call, text);
    if (key.size > WINNOW_MAX_KEY_SIZE)
        die("the key has %zu bytes; the limit is 64 KiB", key.size);
    return key;
}

/* Makes a prefix the first key after all that begin with it. False if there is none. */
static bool step_past(argument *prefix) {
    unsigned char *bytes = (unsigned char *)prefix->data;
    while (prefix->size > 0 && bytes[prefix->size - 1] == 0xff)
        prefix->size--;
    if (prefix->size > 0)
        bytes[prefix->size - 1]++;
    return prefix->size > 0;
}

static bool is_after(argument a, argument b) {
    int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
    return order > 0 || (order == 0 && a.size > b.size);
}

void key_range_init(key_range *range, const invocation *call) {
    const char *prefix = flag_text(call, "prefix");
    const char *from = flag_text(call, "from");
    const char *to = flag_text(call, "to");
    if (prefix && (from || to))
        die("give --prefix, or --from and --to, not both");
    *range = (key_range){0};
    if (prefix || from) {
        range->bytes[0] = key_argument(call, prefix ? prefix : from);
        range->from = &range->bounds[0];
    }
    if (prefix || to) {
        range->bytes[1] = key_argument(call, prefix ? prefix : to);
        range->to = !prefix || step_past(&range->bytes[1]) ? &range->bounds[1] : NULL;
    }
    if (from && to && is_after(range->bytes[0], range->bytes[1]))
        die("--from '%.60s' comes after --to '%.60s'", from, to);
    range->bounds[0] = slice_of(range->bytes[0]);
    range->bounds[1] = slice_of(range->bytes[1]);
}

void key_range_deinit(key_range *range) {
    free(range->bytes[0].data);
    free(range->bytes[1].data);
}

void show_keys_as_asked(const invocation *call, json_t *table) {
    static const char *const names[] = {"smallest", "largest", "from",
                                        "to",       "first",   "empty_before"};
    for (size_t i = 0; flag_given(call, "hex") && i < json_array_size(table); i++) {
        json_t *row = json_array_get(table, i);
        for (size_t n = 0; n < sizeof names / sizeof names[0]; n++)
            if (json_object_get(row, names[n]))
                set_hex(row, names[n], bytes_of(json_object_get(row, names[n])));
    }
}
