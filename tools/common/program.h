/* How both commands end, complain and allocate. */
#ifndef WINNOW_TOOLS_COMMON_PROGRAM_H
#define WINNOW_TOOLS_COMMON_PROGRAM_H

#include <stddef.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

enum {
    EXIT_DONE = 0,
    EXIT_NO = 1, /* a plain "no": the key is absent, or verify found damage */
    EXIT_ERROR = 2
};

/* Writes "PROGRAM: message" to stderr, as one line that is safe on a terminal whatever the
 * arguments hold. Returns EXIT_ERROR. */
int complain(const char *format, ...) PRINTF_LIKE(1);

/* Complains and exits with EXIT_ERROR. For use before there is anything to clean up. */
_Noreturn void die(const char *format, ...) PRINTF_LIKE(1);

/* Returns `pointer`, or dies for want of memory if it is NULL: must(calloc(n, size)). */
void *must(void *pointer) __attribute__((returns_nonnull));

/* Flushes stdout and returns `status`, or complains if the output was lost. A reader that has
 * gone away (`| head`) is no error. SIGPIPE is ignored, so that cleanup always runs: a loop that
 * prints much should stop once ferror(stdout). */
int finish_output(int status);

#endif
