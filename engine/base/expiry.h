/* When a table's entries expire. Its writer keeps a sample of their times, weighted by size, and
 * stores two times that let the compaction picker act without reading the table. */
#ifndef WINNOW_BASE_EXPIRY_H
#define WINNOW_BASE_EXPIRY_H

#include "base/entry.h"

/* Milliseconds since 1970. Tests give a database a clock of their own. */
typedef uint64_t wn_clock(void);

/* 0 means never. */
typedef struct {
    uint64_t due;  /* from then on, the table is worth compacting */
    uint64_t gone; /* from then on, it holds no value */
} wn_expiry;

/* Start it zeroed, and free `times` afterwards. */
typedef struct {
    winnow_buffer times; /* one for each so many bytes of expiring entries */
    uint64_t bytes, expiring_bytes;
    uint64_t latest; /* of all values */
} wn_expiry_sample;

WN_MUST_USE winnow_status wn_expiry_sample_add(wn_expiry_sample *sample, const wn_entry *entry);

/* For a table that is written at `now`. */
wn_expiry wn_expiry_of(wn_expiry_sample *sample, uint64_t now);

#endif
