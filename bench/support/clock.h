/* The clock that every measurement uses. */
#ifndef WINNOW_BENCH_SUPPORT_CLOCK_H
#define WINNOW_BENCH_SUPPORT_CLOCK_H

#include <stdint.h>
#include <time.h>

/* Nanoseconds since some fixed moment. Never goes back. */
static inline uint64_t clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static inline double clock_seconds_since(uint64_t start_ns) {
    return (double)(clock_ns() - start_ns) * 1e-9;
}

#endif
