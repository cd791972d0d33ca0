/* Turns a failed requirement into a failed Check test. */
#include "fault/harness/require.h"

#include "fault/harness/allocation.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char current_case[256];

void require_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

void require_failed(const char *file, int line, const char *format, ...) {
    allocation_mend();
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    ck_abort_msg("%s:%d: %s [%s]", file, line, message, current_case);
    abort();
}

void require_status(const char *file, int line, const char *call, winnow_status status,
                    winnow_status wanted) {
    if (status != wanted)
        require_failed(file, line, "%s gave status %d, not %d; last error: %s", call, status,
                       wanted, winnow_error());
}

void require_mention(const char *file, int line, const char *text) {
    if (!strstr(winnow_error(), text))
        require_failed(file, line, "\"%s\" does not mention \"%s\"", winnow_error(), text);
}
