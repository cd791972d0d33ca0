/* The operations that workloads are made of. Each makes its own keys and values, times only the
 * engine's part, checks the answer and counts itself. Keys are given by number. */
#ifndef WINNOW_BENCH_WORKLOAD_OPERATIONS_H
#define WINNOW_BENCH_WORKLOAD_OPERATIONS_H

#include "workload/dataset.h"
#include "workload/worker.h"

/* A worker with its data set, and room for `capacity` keys and values; cursors need 2. */
typedef struct {
    worker *self;
    const dataset *data;
    ledger *book; /* NULL where nothing that is written will be read */
    char *key_room, *value_room;
    winnow_slice *keys, *values;
    winnow_status *found;
    unsigned *oldest;
} workbench;

void workbench_init(workbench *bench, worker *self, const dataset *data, size_t capacity);
void workbench_deinit(workbench *bench);

void operate_put(workbench *bench, uint64_t number, bool sync);
void operate_get(workbench *bench, uint64_t number);
void operate_read_modify_write(workbench *bench, uint64_t number);

/* These count one operation for each key, and time the whole call. */
void operate_put_batch(workbench *bench, const uint64_t *numbers, size_t count);
void operate_multi_get(workbench *bench, const uint64_t *numbers, size_t count);

/* One operation: a new cursor reads `length` entries from a slot's loaded key, or to the end. */
void operate_seek(workbench *bench, uint64_t slot, uint64_t length);

/* Reads the slots [first, last) with one cursor, and counts an operation for each entry. */
void operate_scan(workbench *bench, uint64_t first, uint64_t last);

#endif
