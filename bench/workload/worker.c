/* How a trial ends when something is wrong. */
#include "workload/worker.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static const char *trial_engine = "";
static const char *trial_label = "";

void worker_name_trial(const char *engine_name, const char *label) {
    trial_engine = engine_name;
    trial_label = label;
}

void worker_fail(const char *format, ...) {
    static pthread_mutex_t first_to_fail = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&first_to_fail);
    char why[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, sizeof why, format, arguments);
    va_end(arguments);
    complain("%s, %s: %s", trial_engine, trial_label, why);
    _exit(EXIT_ERROR); /* not exit: other threads are still inside the engine */
}
