/* Runs the built commands through a shell, with their folder first on PATH. */
#ifndef WINNOW_TESTS_REPORT_COMMANDS_H
#define WINNOW_TESTS_REPORT_COMMANDS_H

#include "common/program.h"

#include <string.h>

/* Each returns what the command printed, valid until the next call. */
const char *output_of(const char *format, ...) PRINTF_LIKE(1);  /* it must succeed */
const char *refusal_of(const char *format, ...) PRINTF_LIKE(1); /* one line, and status 2 */

/* Moves into a new scratch directory, so that commands can use short file names. */
void enter_scratch(void);

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *whole = (text);                                                                \
        ck_assert_msg(strstr(whole, part), "no \"%s\" in: %.1500s", part, whole);                  \
    } while (0)

#endif
