/* Recovery: the longest unbroken run of batches in a database's WALs. */
#ifndef WINNOW_WAL_REPLAY_H
#define WINNOW_WAL_REPLAY_H

#include "wal/record.h"

/* The WAL being written and either the one before it or the spare after it. */
enum {
    WN_LIVE_WALS = 2
};

/* What the manifest knows of a WAL. */
typedef struct {
    uint64_t number;
    uint64_t durable_size; /* this much of it is known to be on the disk */
} wn_wal_ref;

/* Takes a batch and counts its writes. WINNOW_CORRUPT if it cannot be decoded. */
typedef winnow_status wn_batch_visitor(void *context, uint64_t sequence, winnow_slice batch,
                                       uint64_t *count);

typedef struct {
    uint64_t sequence;           /* of the last write recovered */
    uint64_t ends[WN_LIVE_WALS]; /* where each WAL's recovered records end */
    bool clean;                  /* the WALs hold nothing but what is known to be on the disk */
    bool unread[WN_LIVE_WALS];   /* more than padding follows those records */
    bool suspect[WN_LIVE_WALS];  /* after WINNOW_CORRUPT: the WALs that a gap may lie in */
} wn_replay;

/* Visits the batches that follow `sequence`, in order, up to the first gap. The gap is damage, and
 * WINNOW_CORRUPT, if the manifest or a later record says that what is missing was synced, or if
 * sound records follow it and no power cut could have made it. Otherwise it is a torn tail, and no
 * error. Safe beside a live writer. */
WN_MUST_USE winnow_status wn_wal_replay(const wn_dir *dir, const wn_wal_ref *wals, size_t count,
                                        uint64_t sequence, wn_batch_visitor *visit, void *context,
                                        wn_replay *result);

#endif
