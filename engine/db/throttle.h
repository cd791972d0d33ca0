/* Slows writers a little at a time while background work is behind, so that they seldom have to
 * stop for long. Start it zeroed; it belongs to the thread that commits. */
#ifndef WINNOW_DB_THROTTLE_H
#define WINNOW_DB_THROTTLE_H

#include "base/bytes.h"

typedef struct {
    double owed; /* nanoseconds of delay that are too few to sleep for */
} wn_throttle;

/* Charges a write of `bytes` under a pressure from 0 (none) to 1 (about to stop), and sleeps if
 * that is due. Returns the nanoseconds slept. */
uint64_t wn_throttle_pay(wn_throttle *throttle, double pressure, size_t bytes);

#endif
