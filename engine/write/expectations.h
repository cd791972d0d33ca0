/* A batch's expectations are checked in two steps, as in optimistic concurrency control (Kung and
 * Robinson, 1981), so that no other writer waits while a check reads the disk:
 *
 * 1. Without the commit lock, each key is looked up as a get would, as of some sequence number.
 * 2. With the lock, only the writes since then can have changed the answer. They are in the
 *    memtables, unless a flush has overtaken the check. Then step 1 is repeated, as it is if a
 *    value that it found has expired meanwhile.
 *
 * Every write is in a memtable before its writer lets go of the lock, so step 2 also sees those
 * that still wait for their sync. */
#ifndef WINNOW_WRITE_EXPECTATIONS_H
#define WINNOW_WRITE_EXPECTATIONS_H

#include "read/read.h"

typedef struct {
    uint64_t sequence;     /* as of which all held */
    uint64_t first_expiry; /* of the values expected */
} wn_checked;

/* Step 1. WINNOW_OK if all held, or WINNOW_CONFLICT. */
WN_MUST_USE winnow_status wn_expectations_check(wn_read_path *reads, const winnow_batch *batch,
                                                wn_checked *checked);

/* Step 2, which reads no file. If it sets *overtaken, WINNOW_OK means nothing. */
WN_MUST_USE winnow_status wn_expectations_recheck(wn_read_path *reads, const winnow_batch *batch,
                                                  wn_checked checked, bool *overtaken);

#endif
