/* The kernel's count of a thread's read calls, which costs the engine nothing. */
#ifndef WINNOW_BENCH_ENGINES_THREAD_READS_H
#define WINNOW_BENCH_ENGINES_THREAD_READS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The calling thread's read calls so far, less this function's own. 0 if the kernel keeps none. */
uint64_t thread_reads(void);

#ifdef __cplusplus
}
#endif

#endif
