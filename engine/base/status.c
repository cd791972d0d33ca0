#include "base/status.h"

#include "base/mutex.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[WN_MESSAGE_SIZE];
static _Thread_local int last_cause;
_Thread_local uint32_t wn_locks_held;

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
    last_cause = 0;
}

void wn_set_error_cause(int cause) {
    last_cause = cause;
}

int wn_error_cause(void) {
    return last_cause;
}

bool wn_is_out_of_space(winnow_status status) {
    return status == WINNOW_IO && (last_cause == ENOSPC || last_cause == EDQUOT);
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
    failure->cause = last_cause;
    memcpy(failure->message, last_error, sizeof last_error);
}

winnow_status wn_failure_raise(const wn_failure *failure) {
    if (failure->status) {
        memcpy(last_error, failure->message, sizeof last_error);
        last_cause = failure->cause;
    }
    return failure->status;
}

void wn_log_event(const wn_logger *logger, winnow_event event, const char *format, ...) {
    if (!logger->log)
        return;
    char message[WN_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    wn_failure before;
    wn_failure_keep(&before, WINNOW_IO);
    /* The logger may read this database, and do anything to another. */
    uint32_t held = wn_locks_held;
    assert((held & ~(uint32_t)WN_COMMIT_LOCK) == 0);
    wn_locks_held = 0;
    logger->log(logger->context, event, message);
    wn_locks_held = held;
    (void)wn_failure_raise(&before);
}

winnow_status wn_log_failure(const wn_logger *logger, winnow_status status) {
    if (status)
        wn_log_event(logger, WINNOW_EVENT_ERROR, "%s", last_error);
    return status;
}

const char *winnow_error(void) {
    return last_error;
}

const char *winnow_status_text(winnow_status status) {
    static const char *const texts[] = {
        [WINNOW_OK] = "ok",
        [WINNOW_NOT_FOUND] = "not found",
        [WINNOW_INVALID] = "invalid argument",
        [WINNOW_IO] = "I/O error",
        [WINNOW_CORRUPT] = "damaged database",
        [WINNOW_LOCKED] = "locked by another writer",
        [WINNOW_NO_MEMORY] = "out of memory",
        [WINNOW_UNSUPPORTED] = "unsupported",
        [WINNOW_CONFLICT] = "conflict",
    };
    return (size_t)status < sizeof texts / sizeof *texts ? texts[status] : "unknown status";
}

const char *winnow_version(void) {
    return WINNOW_VERSION;
}
