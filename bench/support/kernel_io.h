/* The kernel's own count of this process's I/O, from /proc/self/io. */
#ifndef WINNOW_BENCH_SUPPORT_KERNEL_IO_H
#define WINNOW_BENCH_SUPPORT_KERNEL_IO_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool available;                /* false, with every count 0, if the kernel keeps no count */
    uint64_t read_calls;           /* syscr */
    uint64_t write_calls;          /* syscw */
    uint64_t bytes_read;           /* rchar: from the page cache or the device */
    uint64_t bytes_written;        /* wchar */
    uint64_t device_bytes_read;    /* read_bytes */
    uint64_t device_bytes_written; /* write_bytes */
    uint64_t own_bytes;            /* what this reading itself read */
} kernel_io;

kernel_io kernel_io_now(void);

/* What happened since `start`. A reading is itself one read call, which the kernel counts after
 * it has written out the figures: that one call of `start`, and its bytes, are taken off. So take
 * no other reading in between. */
kernel_io kernel_io_since(const kernel_io *start);

#endif
