#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[WN_MESSAGE_SIZE];

void wn_set_error(const char *format, ...) {
    char message[WN_MESSAGE_SIZE] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    /* Paths and option values come from outside, and the message must stay one line. */
    for (char *at = message; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
    }
    memcpy(last_error, message, sizeof message);
}

winnow_status wn_check_sized(const char *type, const void *given, size_t given_size,
                             size_t known_size) {
    enum {
        LARGEST_STRUCT = 1024
    };
    if (given_size < known_size || given_size > LARGEST_STRUCT)
        return wn_fail(WINNOW_INVALID, "the size field of a %s is not set to its size", type);
    for (size_t i = known_size; i < given_size; i++) {
        if (((const char *)given)[i] != 0)
            return wn_fail(WINNOW_INVALID, "a %s sets a field that winnow %s does not have", type,
                           WINNOW_VERSION);
    }
    return WINNOW_OK;
}

void wn_failure_keep(wn_failure *failure, winnow_status status) {
    failure->status = status;
    memcpy(failure->message, last_error, sizeof last_error);
}

winnow_status wn_failure_raise(const wn_failure *failure) {
    if (failure->status)
        memcpy(last_error, failure->message, sizeof last_error);
    return failure->status;
}

const char *winnow_error(void) {
    return last_error;
}

const char *winnow_version(void) {
    return WINNOW_VERSION;
}
