/* A trace in memory, with the answer that each of its gets must have. All of that is worked out
 * while reading, so a replay spends its time in the engine. */
#ifndef WINNOW_BENCH_WORKLOAD_TRACE_H
#define WINNOW_BENCH_WORKLOAD_TRACE_H

#include "common/input.h"

typedef enum {
    TRACE_GET,
    TRACE_PUT,
    TRACE_DELETE,
    TRACE_GET_AND_PUT /* a bare key that is absent; one that is present is a TRACE_GET */
} trace_operation;

/* A value is known by its size and by the step that wrote it, counted from 1. */
typedef struct {
    uint32_t writer; /* 0: no value */
    uint32_t size;
} trace_value;

typedef struct {
    uint32_t key;
    trace_operation operation;
    trace_value value; /* what a get must find, or what is put */
} trace_step;

typedef struct {
    size_t offset, size;
    trace_value value; /* at the end of the trace */
} trace_key;

typedef struct {
    trace_step *steps;
    trace_key *keys;
    char *key_bytes;
    size_t step_count, key_count, largest_value;
} trace;

/* A put without a size has `value_size` bytes. On failure it complains and returns false. Either
 * way the trace must be deinitialised. */
bool trace_read(trace *into, const char *path, const input_settings *settings, size_t value_size);
void trace_deinit(trace *recorded);

static inline winnow_slice trace_key_at(const trace *recorded, size_t index) {
    const trace_key *key = &recorded->keys[index];
    return (winnow_slice){recorded->key_bytes + key->offset, key->size};
}

#endif
