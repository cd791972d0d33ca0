/* How far a measured rate may lie from the true one. */
#ifndef WINNOW_BENCH_SUPPORT_INTERVAL_H
#define WINNOW_BENCH_SUPPORT_INTERVAL_H

#include <math.h>

typedef struct {
    double low, high;
} interval;

/* Wilson's 95% interval for a rate seen in `trials` independent trials. Unlike the plain normal
 * interval it stays honest when few trials, or none, succeeded. */
static inline interval rate_interval(double rate, double trials) {
    const double z = 1.959964;
    const double pull = z * z / trials;
    const double middle = (rate + pull / 2) / (1 + pull);
    const double reach = z * sqrt(rate * (1 - rate) / trials + pull / (4 * trials)) / (1 + pull);
    return (interval){rate <= 0 ? 0 : middle - reach, rate >= 1 ? 1 : middle + reach};
}

#endif
