/* What a benchmark ran on. */
#ifndef WINNOW_BENCH_SUPPORT_MACHINE_H
#define WINNOW_BENCH_SUPPORT_MACHINE_H

#include <jansson.h>
#include <stdbool.h>

/* A new object: cpu, cores, memory_bytes, kernel, architecture, compiler. */
json_t *machine_describe(void);

typedef struct {
    char type[64];  /* such as "ext4", or "unknown" */
    bool in_memory; /* tmpfs or ramfs: no device lies under it */
} file_system;

file_system file_system_of(const char *path);

#endif
