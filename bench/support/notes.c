#include "support/notes.h"

#include <stdarg.h>
#include <stdio.h>

void add_note(json_t *result, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(json_object_get(result, "notes"), must(json_vsprintf(format, arguments)));
    va_end(arguments);
}

void print_notes(const json_t *result) {
    const json_t *notes = json_object_get(result, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        printf("%s%s\n", i == 0 ? "\n" : "", json_string_value(json_array_get(notes, i)));
}
