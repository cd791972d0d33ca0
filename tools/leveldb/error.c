/* Turns winnow's statuses into LevelDB's error strings. */
#include "error.h"

#include <leveldb/c.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void save_error(char **errptr, const char *format, ...) {
    char *message;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&message, format, arguments) < 0)
        message = strdup(OUT_OF_MEMORY);
    va_end(arguments);

    /* An older error is better than none, which would read as success. */
    if (message) {
        free(*errptr);
        *errptr = message;
    }
}

static const char *kind_of(winnow_status status) {
    switch (status) {
    case WINNOW_INVALID:
        return "Invalid argument";
    case WINNOW_CORRUPT:
        return "Corruption";
    case WINNOW_UNSUPPORTED:
        return "Not implemented";
    default:
        return "IO error";
    }
}

void save_status(char **errptr, winnow_status status) {
    if (status != WINNOW_OK && status != WINNOW_NOT_FOUND)
        save_error(errptr, "%s: %s", kind_of(status), winnow_error());
}

void leveldb_free(void *ptr) {
    free(ptr);
}
