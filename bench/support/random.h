/* Seeded random numbers. The same seed gives the same sequence on every machine. */
#ifndef WINNOW_BENCH_SUPPORT_RANDOM_H
#define WINNOW_BENCH_SUPPORT_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* SplitMix64's finaliser. A bijection: distinct numbers stay distinct. */
static inline uint64_t random_mix(uint64_t number) {
    number = (number ^ (number >> 30)) * 0xbf58476d1ce4e5b9U;
    number = (number ^ (number >> 27)) * 0x94d049bb133111ebU;
    return number ^ (number >> 31);
}

typedef struct {
    uint64_t state;
} random_source;

/* Each `stream` of one seed is a sequence of its own, so one use never shifts another. */
static inline random_source random_start(uint64_t seed, uint64_t stream) {
    return (random_source){random_mix(random_mix(seed) + stream)};
}

static inline uint64_t random_next(random_source *source) {
    source->state += 0x9e3779b97f4a7c15U;
    return random_mix(source->state);
}

/* In [0, bound); `bound` is not 0. */
static inline uint64_t random_below(random_source *source, uint64_t bound) {
    return random_next(source) % bound;
}

/* In [0, 1). */
static inline double random_unit(random_source *source) {
    return (double)(random_next(source) >> 11) * 0x1p-53;
}

/* Where `index` goes in a shuffle of [0, count) that needs no memory. index < count. */
uint64_t random_permute(uint64_t index, uint64_t count, uint64_t seed);

/* Ranks in [0, count), with rank r drawn in proportion to 1 / (r + 1)^exponent. */
typedef struct {
    uint64_t count;
    double exponent, first_area, last_area;
} zipfian;

#define ZIPFIAN_EXPONENT 0.99 /* YCSB's */

/* Takes constant time, so call it again when `count` grows. count > 0; exponent > 0 and not 1. */
zipfian zipfian_over(uint64_t count, double exponent);

/* Rank 0 is the most popular. Pass it through random_permute to scatter the popular keys. */
uint64_t zipfian_next(const zipfian *law, random_source *source);

/* An index in [0, count), drawn as YCSB's scrambled Zipfian generator does: a rank among 10^10
 * items, hashed modulo `count`. The ranks beyond `count` spread evenly, so this is less skewed
 * than a Zipfian law over `count` items. */
uint64_t scrambled_zipfian_next(uint64_t count, random_source *source);

#endif
