/* The requests in a trace file, one row at a time. docs/workloads.md gives the layouts. */
#ifndef WINNOW_BENCH_WORKLOAD_REQUESTS_H
#define WINNOW_BENCH_WORKLOAD_REQUESTS_H

#include "common/input.h"

extern const flag trace_flags[]; /* --trace-format, --op, --size, --count; beside input_flags */

typedef enum {
    TRACE_GET,
    TRACE_PUT,
    TRACE_DELETE,
    TRACE_SCAN,
    TRACE_GET_AND_PUT /* a row without an operation: get the key, and put it if it is absent */
} trace_operation;

#define NO_SIZE UINT64_MAX

typedef struct {
    trace_operation operation;
    winnow_slice key; /* valid until the next request is read */
    uint64_t size;    /* the bytes of a put's value, or NO_SIZE; or the entries of a scan */
    uint64_t count;   /* how many times in a row it is made */
} trace_request;

typedef struct {
    input *in; /* end it with input_finish */
    bool is_ycsb, needs_sizes;
    bool checks_keys, checks_op, checks_size; /* for what no flag has settled */
} request_reader;

/* Dies on a bad flag. Without `needs_sizes`, those of puts are not read. */
request_reader requests_open(const char *path, const invocation *call, bool needs_sizes);

/* False at the end, and on failure. */
bool requests_next(request_reader *reader, trace_request *next);

#endif
