/* How both commands end, complain and allocate. */
#include "common/program.h"

#include "common/escape.h"
#include "common/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *name_in_messages = "winnow";
static int output_errno;

/* A closed standard descriptor would go to the next file opened, which would then receive our
 * messages. Opening it the wrong way round keeps its place, and using it still fails. */
static void reserve_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 &&
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) != descriptor)
            _exit(EXIT_ERROR);
}

void program_init(const char *name) {
    reserve_standard_descriptors();
    name_in_messages = name;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    setvbuf(stderr, NULL, _IOLBF, 0);
}

const char *program_name(void) {
    return name_in_messages;
}

static void write_complaint(const char *format, va_list arguments) {
    char message[4096];
    vsnprintf(message, sizeof message, format, arguments);
    progress_clear();
    fprintf(stderr, "%s: ", name_in_messages);
    write_printable(stderr, (winnow_slice){message, strlen(message)});
    fputc('\n', stderr);
}

int complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_complaint(format, arguments);
    va_end(arguments);
    return EXIT_ERROR;
}

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_complaint(format, arguments);
    va_end(arguments);
    fflush(NULL);
    _exit(EXIT_ERROR); /* other threads may still be running, so no exit handlers */
}

void *must(void *pointer) {
    if (!pointer)
        die("out of memory");
    return pointer;
}

bool output_failed(void) {
    if (!ferror(stdout))
        return false;
    if (output_errno == 0)
        output_errno = errno != 0 ? errno : EIO;
    return true;
}

/* Asks the descriptor, because errno may have changed since the write that failed. */
static bool reader_has_gone(void) {
    struct pollfd out = {.fd = STDOUT_FILENO, .events = POLLOUT};
    return poll(&out, 1, 0) == 1 && (out.revents & (POLLERR | POLLHUP)) != 0;
}

int finish_output(int status) {
    progress_clear();
    fflush(stdout);
    if (!output_failed() || output_errno == EPIPE || reader_has_gone())
        return status;
    return complain("cannot write to standard output: %s", strerror(output_errno));
}
