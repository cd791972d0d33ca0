/* Every failure passes through wn_fail, which leaves the message for winnow_error(). */
#ifndef WINNOW_BASE_STATUS_H
#define WINNOW_BASE_STATUS_H

#include <stdbool.h>
#include <winnow/winnow.h>

#define WN_MUST_USE __attribute__((warn_unused_result))

/* After a system call the processor mispredicts each return, so gets and puts keep few frames above
 * theirs. The first inlines a function into its callers; the second, its callees into it. */
#define WN_NO_FRAME inline __attribute__((always_inline))
#define WN_ONE_FRAME __attribute__((flatten))

enum {
    WN_MESSAGE_SIZE = 768
};

/* Sets this thread's message. The arguments may include winnow_error(). */
__attribute__((cold, format(printf, 1, 2))) void wn_set_error(const char *format, ...);

/* Sets the message and gives `status`. A macro, so that analysers see the result. */
#define wn_fail(status, ...) ((winnow_status)(wn_set_error(__VA_ARGS__), (status)))
#define wn_no_memory() wn_fail(WINNOW_NO_MEMORY, "out of memory")
#define wn_null_argument() wn_fail(WINNOW_INVALID, "%s: an argument is NULL", __func__)

/* The errno value behind this thread's last failure, or 0. Setting a message resets it. */
void wn_set_error_cause(int cause);
int wn_error_cause(void);

/* Whether `status`, this thread's last failure, came from a full disk or quota. */
bool wn_is_out_of_space(winnow_status status);

/* Checks a public struct that carries its size. One from a newer header passes if the fields that
 * this release does not know are zero. */
WN_MUST_USE winnow_status wn_check_sized(const char *type, const void *given, size_t given_size,
                                         size_t known_size);

/* A failure kept for later, or for another thread. */
typedef struct {
    winnow_status status;
    int cause;
    char message[WN_MESSAGE_SIZE];
} wn_failure;

/* Keeps `status` with this thread's message. */
void wn_failure_keep(wn_failure *failure, winnow_status status);

/* Makes a kept failure this thread's, and returns its status. */
winnow_status wn_failure_raise(const wn_failure *failure);

/* The user's logger. Zeroed, it discards every event. */
typedef struct {
    winnow_logger *log;
    void *context;
} wn_logger;

/* Leaves winnow_error() as it was. The caller may hold the commit lock, and no other. */
__attribute__((format(printf, 3, 4))) void wn_log_event(const wn_logger *logger, winnow_event event,
                                                        const char *format, ...);

/* Logs this thread's last failure unless `status` is WINNOW_OK. Returns `status`. */
winnow_status wn_log_failure(const wn_logger *logger, winnow_status status);

#endif
