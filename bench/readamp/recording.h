/* The gets of a trace. They lie in a mapped file, so that a trace may be larger than memory. */
#ifndef WINNOW_BENCH_READAMP_RECORDING_H
#define WINNOW_BENCH_READAMP_RECORDING_H

#include "readamp/lookups.h"

typedef struct {
    lookup *items;
    size_t count;
    void *mapping;
    size_t mapped_size;
} recording;

/* Prints the notes on how the file was read. Dies if it is bad, or has no get. */
recording recording_read(const char *path, const invocation *call);

void recording_deinit(recording *gets);

#endif
