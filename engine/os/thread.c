#include "os/thread.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

winnow_status wn_thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        return WINNOW_OK;
    char reason[128];
    return wn_fail(WINNOW_NO_MEMORY, "cannot start a thread: %s",
                   strerror_r(error, reason, sizeof reason));
}

unsigned wn_thread_number(void) {
    static atomic_uint numbered;
    static _Thread_local unsigned number;
    if (number == 0)
        number = atomic_fetch_add_explicit(&numbered, 1, memory_order_relaxed) + 1;
    return number - 1;
}

static struct timespec as_timespec(uint64_t nanoseconds) {
    return (struct timespec){(time_t)(nanoseconds / WN_SECOND), (long)(nanoseconds % WN_SECOND)};
}

uint64_t wn_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * WN_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t wn_unix_time(void) {
    return (uint64_t)time(NULL);
}

uint64_t wn_unix_milliseconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / WN_MILLISECOND;
}

void wn_sleep(uint64_t nanoseconds) {
    struct timespec duration = as_timespec(nanoseconds);
    nanosleep(&duration, NULL);
}

void wn_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline) {
    struct timespec until = as_timespec(deadline);
    pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until);
}

unsigned wn_core_count(void) {
    cpu_set_t cores;
    /* The call fails only on a machine with more cores than the set holds. */
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return CPU_SETSIZE;
    return (unsigned)CPU_COUNT(&cores);
}

static unsigned forks;

static void count_fork(void) {
    forks++;
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

unsigned wn_fork_depth(void) {
    return forks;
}
