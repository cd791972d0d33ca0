/* Small databases to damage, and the calls that look after them. */
#ifndef WINNOW_TESTS_FAULT_HARNESS_SAMPLE_H
#define WINNOW_TESTS_FAULT_HARNESS_SAMPLE_H

#include "fault/harness/files.h"
#include "fault/harness/workload.h"

/* A closed database with every kind of file: overlapping tables with their filters, flushed range
 * deletes, and a log of synced writes. It was closed cleanly, or its process was killed. */
workload *sample_small(bool killed);

/* Another closed database, whose tables and filters have the same names as the small one's. */
workload *sample_stranger(void);

/* A closed database whose tables have many blocks, in two runs, with writes left in the log. */
workload *sample_large(void);

typedef struct {
    char text[SIM_NAME_SIZE];
} file_name;

/* The largest file whose name ends so. */
file_name sample_largest(sim_disk *disk, const char *suffix);

/* Gives a table a filter file that passes every checksum, but was built from other keys. Returns
 * the file's name. */
file_name sample_forge_filter(sim_disk *disk);

/* Reverse order if `reversed`, else bytewise; under the same name either way. */
winnow_options *sample_comparator_options(sim_disk *disk, bool reversed);

/* A closed database in that reverse order. Of the workload's reads, only gets suit it. */
workload *sample_reversed(void);

/* With default options. `report` may be NULL. */
winnow_status sample_verify(sim_disk *disk, winnow_report **report);
winnow_status sample_repair(sim_disk *disk, winnow_report **report);

#endif
