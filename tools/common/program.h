/* How both commands end, complain and allocate. */
#ifndef WINNOW_TOOLS_COMMON_PROGRAM_H
#define WINNOW_TOOLS_COMMON_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

enum {
    EXIT_DONE = 0,
    EXIT_NO = 1, /* a plain "no": the key is absent, or verify found damage */
    EXIT_ERROR = 2
};

/* Names the program for messages, and has a closed pipe or a file size limit fail the write and
 * not kill the process. */
void program_init(const char *name);
const char *program_name(void);

/* Writes "PROGRAM: message" to stderr, as one line that is safe on a terminal whatever the
 * arguments hold. Returns EXIT_ERROR. */
int complain(const char *format, ...) PRINTF_LIKE(1);

/* Complains and exits with EXIT_ERROR. For use before there is anything to clean up. */
_Noreturn void die(const char *format, ...) PRINTF_LIKE(1);

/* Any thread may hold a warning. It is printed once, by the next complaint or by finish_output,
 * unless the complaint says the same. */
void hold_warning(const char *message);

/* Returns `pointer`, or dies for want of memory if it is NULL: must(calloc(n, size)). */
void *must(void *pointer) __attribute__((returns_nonnull));

/* Whether a write to stdout has failed. A loop that prints much asks after each row, and stops. */
bool output_failed(void);

/* Flushes stdout and returns `status`, or complains if the output was lost. A reader that has
 * gone away (`| head`) is no error. */
int finish_output(int status);

#endif
