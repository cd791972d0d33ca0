/* Files that the database no longer needs, waiting to be deleted. One goes when a manifest without
 * it is durable and its last reader, in this process or another, has gone. Thread-safe. */
#ifndef WINNOW_DB_RETIRED_H
#define WINNOW_DB_RETIRED_H

#include "os/lock.h"
#include "sstable/table.h"
#include "wal/journal.h"

typedef struct {
    wn_file_type type;
    uint64_t number;
    uint64_t first_generation, last_generation; /* of the manifests that may name it; 0 for none */
    wn_table *table;                            /* if it is an open table */
} wn_retired_file;

typedef struct {
    pthread_mutex_t lock;
    winnow_buffer files; /* of wn_retired_file */
} wn_retired;

void wn_retired_init(wn_retired *retired);
void wn_retired_deinit(wn_retired *retired);

/* Retains the table. Without memory the file stays on the disk, until the next open finds it. */
void wn_retire(wn_retired *retired, wn_retired_file file);

/* Deletes what it can, a table's filter file with the table. Returns whether any file is left. */
bool wn_retired_sweep(wn_retired *retired, const wn_lock *lock, uint64_t durable_generation,
                      wn_wal *wal);

#endif
