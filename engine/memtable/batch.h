/* A batch is a list of writes, in the form that the WAL stores:
 *
 *     put:           1 | key | value
 *     expiring put:  2 | key | value, with the time (u64) as its last bytes
 *     delete:        0 | key
 *     range delete:  16 + (1 if there is a `from`) + (2 if there is a `to`) | from | to
 *
 * The first field is a varint; the others are a varint size and the bytes. */
#ifndef WINNOW_MEMTABLE_BATCH_H
#define WINNOW_MEMTABLE_BATCH_H

#include "base/entry.h"

struct winnow_batch {
    winnow_buffer bytes;
    winnow_buffer expectations; /* as puts, and deletes for absent keys; they never reach the WAL */
    size_t count;               /* of writes */
    size_t user_bytes;          /* of keys and values alone */
    bool has_puts, has_deletes, has_range_deletes; /* a range delete is also a delete */
};

typedef struct {
    bool is_range;
    wn_kind kind;            /* of a put or delete */
    winnow_slice key, value; /* of a range delete: from and to */
    bool has_from, has_to;
    uint64_t expiry; /* only for wn_batch_add; wn_batch_next leaves it in the value */
} wn_write;

static inline wn_bounds wn_write_bounds(const wn_write *write) {
    return (wn_bounds){write->has_from ? &write->key : NULL, write->has_to ? &write->value : NULL};
}

WN_MUST_USE winnow_status wn_batch_add(winnow_batch *batch, const wn_write *write);

/* False at the end of the batch, and on bad bytes, which fail the decoder. */
bool wn_batch_next(wn_decoder *batch, wn_write *write);

/* Counts a batch's writes; WINNOW_CORRUPT, without a message, if it is malformed. It has the
 * shape of a WAL visitor, and ignores its first two arguments. */
winnow_status wn_batch_count(void *context, uint64_t sequence, winnow_slice batch, uint64_t *count);

/* WINNOW_INVALID for a key past the limit or without its bytes. */
WN_MUST_USE winnow_status wn_check_key(winnow_slice key);
WN_MUST_USE winnow_status wn_check_bounds(wn_bounds bounds);

#endif
