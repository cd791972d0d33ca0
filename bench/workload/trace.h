/* A trace, ready to play: a file of steps, each with the answer that it must get. All of that is
 * worked out while reading, so a replay spends its time in the engine. Memory holds only a hash of
 * each distinct key, and only until the trace is read. */
#ifndef WINNOW_BENCH_WORKLOAD_TRACE_H
#define WINNOW_BENCH_WORKLOAD_TRACE_H

#include "workload/requests.h"

/* A value is known by its size and by a number for the step that wrote it. */
typedef struct {
    uint32_t writer; /* 0: no value */
    uint32_t size;
} trace_value;

/* In the file, the key's bytes follow. */
typedef struct {
    trace_operation operation; /* TRACE_GET_AND_PUT only where the key is absent */
    trace_value value;         /* what is put, or what a get or a scan must find at the key */
    uint32_t count, scan_length;
    uint32_t key_hash, key_size;
} trace_step;

typedef struct {
    const char *steps; /* the mapped file */
    size_t size, largest_value;
    uint64_t rows, keys, live_bytes;
    uint64_t gets, puts, deletes, scans, put_bytes;
} trace;

/* The steps go to a nameless file in `dir`. A put without a size has `value_size` bytes. On failure
 * it complains and returns false. Either way it ends the reader, and the trace needs a deinit. */
bool trace_read(trace *into, request_reader *reader, size_t value_size, const char *dir);
void trace_deinit(trace *recorded);

/* Reads the step at *offset, which starts at 0, and moves on. False at the end. */
bool trace_next(const trace *recorded, size_t *offset, trace_step *step, winnow_slice *key);

#endif
