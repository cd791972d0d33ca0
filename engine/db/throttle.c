#include "db/throttle.h"

#include "os/thread.h"

#include <math.h>

/* At half pressure a byte waits about this long; at full pressure, twenty times as long. */
#define NANOSECONDS_PER_BYTE 10.0
#define SHORTEST_SLEEP WN_MILLISECOND
#define LONGEST_SLEEP (20 * WN_MILLISECOND)

uint64_t wn_throttle_pay(wn_throttle *throttle, double pressure, size_t bytes) {
    pressure = fmin(pressure, 1);
    throttle->owed += (double)bytes * NANOSECONDS_PER_BYTE * pressure / (1.05 - pressure);
    if (throttle->owed < (double)SHORTEST_SLEEP)
        return 0;
    uint64_t delay = wn_min((uint64_t)throttle->owed, LONGEST_SLEEP);
    throttle->owed = 0;
    wn_sleep(delay);
    return delay;
}
