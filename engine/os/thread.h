/* Threads, time, and what the machine allows. */
#ifndef WINNOW_OS_THREAD_H
#define WINNOW_OS_THREAD_H

#include "base/status.h"

#include <pthread.h>
#include <stdbool.h>

/* The thread blocks every signal: they are the host's. */
WN_MUST_USE winnow_status wn_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* A number, from 0 up, that stays with the calling thread, for spreading threads over slots. */
unsigned wn_thread_number(void);

#define WN_MILLISECOND ((uint64_t)1000000)
#define WN_SECOND (1000 * WN_MILLISECOND)

uint64_t wn_now(void); /* nanoseconds on a clock that never goes back */
uint64_t wn_unix_time(void);
uint64_t wn_unix_milliseconds(void);
void wn_sleep(uint64_t nanoseconds);

/* pthread_cond_wait, but no later than `deadline` on wn_now's clock. */
void wn_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline);

unsigned wn_core_count(void);

/* One more in a forked child than in its parent. Unlike getpid, it costs no system call. */
unsigned wn_fork_depth(void);

#endif
