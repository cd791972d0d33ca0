/* How the bits of range filters are divided. A seek wastes a read in each run that has no range
 * filter, and about 2^(2.4 - b) in one that has b bits per key. So as with point filters, a run of
 * half the size should have one more bit. But the first bits buy nothing, and a small budget does
 * best if the largest runs get none at all. That costs a seek little: the largest run usually holds
 * the key that it finds. */
#ifndef WINNOW_BUDGET_RANGE_SHARES_H
#define WINNOW_BUDGET_RANGE_SHARES_H

#include "base/status.h"

#include <winnow/filter.h>

/* Sets each run's `bits_per_key`, given its `keys` and `probes`. They use at most `bits` in all. */
WN_MUST_USE winnow_status wn_solve_range_shares(double bits, winnow_filter_group *runs,
                                                size_t count);

#endif
