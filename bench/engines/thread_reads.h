/* The kernel's count of a thread's read calls, which costs the engine nothing. */
#ifndef WINNOW_BENCH_ENGINES_THREAD_READS_H
#define WINNOW_BENCH_ENGINES_THREAD_READS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gives the calling thread's read calls so far, less this function's own. False, with a count of
 * 0, if the kernel keeps none. */
bool thread_reads(uint64_t *count);

#ifdef __cplusplus
}
#endif

#endif
