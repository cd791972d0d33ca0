/* Looking at a simulated database's files, and tampering with them. Names are within STORE_DIR. */
#ifndef WINNOW_TESTS_FAULT_HARNESS_FILES_H
#define WINNOW_TESTS_FAULT_HARNESS_FILES_H

#include "fault/sim/disk.h"

typedef struct {
    char names[256][SIM_NAME_SIZE];
    size_t count;
} file_list;

/* The names in `dir` that end in `suffix`, oldest file first. */
file_list files_in(sim_disk *disk, const char *dir, const char *suffix);
/* Those of STORE_DIR that the database is read from: all but its locks, markers and reserve. */
file_list data_files(sim_disk *disk);
bool name_ends_with(const char *name, const char *suffix);

typedef struct {
    uint8_t *data; /* the caller frees it */
    size_t size;
} file_bytes;

file_bytes file_read(sim_disk *disk, const char *name);
size_t file_size(sim_disk *disk, const char *name);
/* Where `size` bytes first occur in the file, which must hold them. */
size_t file_find(sim_disk *disk, const char *name, const void *bytes, size_t size);

/* These changes are durable at once. */
void file_write(sim_disk *disk, const char *name, const void *data, size_t size);
void file_flip(sim_disk *disk, const char *name, size_t offset, uint8_t bits);
void file_zero(sim_disk *disk, const char *name, size_t offset, size_t size);
void file_truncate(sim_disk *disk, const char *name, size_t size);
void file_swap(sim_disk *disk, const char *one, const char *other);
void file_remove(sim_disk *disk, const char *name);

/* Changes with any name or byte in STORE_DIR, the lock file's name aside. */
uint64_t files_digest(sim_disk *disk);

#endif
