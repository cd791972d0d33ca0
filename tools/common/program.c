/* How both commands end, complain and allocate. */
#include "common/program.h"

#include "common/escape.h"
#include "common/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_MESSAGE = 4096,
    MAX_WARNINGS = 100
};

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

static void write_message(const char *label, const char *message) {
    progress_clear();
    fprintf(stderr, "%s: %s", name_in_messages, label);
    write_printable(stderr, (winnow_slice){message, strlen(message)});
    fputc('\n', stderr);
}

static struct {
    pthread_mutex_t mutex; /* guards the rest */
    char *messages[MAX_WARNINGS];
    size_t count, printed;
    char complaint[MAX_MESSAGE]; /* the latest */
} warnings = {.mutex = PTHREAD_MUTEX_INITIALIZER};

void hold_warning(const char *message) {
    pthread_mutex_lock(&warnings.mutex);
    size_t at = 0;
    while (at < warnings.count && strcmp(warnings.messages[at], message) != 0)
        at++;
    if (at == warnings.count && at < MAX_WARNINGS) {
        warnings.messages[at] = strdup(at + 1 < MAX_WARNINGS ? message : "more are not shown");
        warnings.count += warnings.messages[at] ? 1 : 0;
    }
    pthread_mutex_unlock(&warnings.mutex);
}

static void print_warnings(void) {
    pthread_mutex_lock(&warnings.mutex);
    for (; warnings.printed < warnings.count; warnings.printed++)
        if (!strstr(warnings.complaint, warnings.messages[warnings.printed]))
            write_message("warning: ", warnings.messages[warnings.printed]);
    pthread_mutex_unlock(&warnings.mutex);
}

static void write_complaint(const char *format, va_list arguments) {
    char message[MAX_MESSAGE];
    vsnprintf(message, sizeof message, format, arguments);
    pthread_mutex_lock(&warnings.mutex);
    memcpy(warnings.complaint, message, strlen(message) + 1);
    pthread_mutex_unlock(&warnings.mutex);
    print_warnings();
    write_message("", message);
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
    print_warnings();
    if (!output_failed() || output_errno == EPIPE || reader_has_gone())
        return status;
    return complain("cannot write to standard output: %s", strerror(output_errno));
}
