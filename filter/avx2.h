/* The vector probes. They are chosen at run time, so one binary runs on any x86-64. */
#ifndef WINNOW_FILTER_AVX2_H
#define WINNOW_FILTER_AVX2_H

#include "kind.h"

#if defined(__x86_64__)

bool winnow_blocked_contains_avx2(const winnow_filter *filter, uint64_t hash);
bool winnow_split_block_contains_avx2(const winnow_filter *filter, uint64_t hash);

#define WHERE_AVX2_EXISTS(probe) probe

static inline bool cpu_has_avx2(void) {
    return __builtin_cpu_supports("avx2") != 0;
}

#else

#define WHERE_AVX2_EXISTS(probe) NULL

static inline bool cpu_has_avx2(void) {
    return false;
}

#endif

#endif
