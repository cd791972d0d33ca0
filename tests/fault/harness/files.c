/* Whole-file operations on a simulated disk, through its ordinary calls. */
#include "fault/harness/files.h"

#include "fault/harness/require.h"
#include "fault/harness/store.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static wn_handle open_path(wn_fs *fs, const char *dir, const char *name, wn_open_mode mode) {
    char path[4 * SIM_NAME_SIZE];
    snprintf(path, sizeof path, "%s/%s", dir, name);
    wn_handle handle = 0;
    REQUIRE(fs->open(fs, WN_WORKING_DIR, path, mode, &handle) == 0, "cannot open %s", path);
    return handle;
}

static void sync_and_close(wn_fs *fs, wn_handle handle) {
    REQUIRE(fs->sync(fs, handle) == 0 && fs->close(fs, handle) == 0, "cannot sync");
}

bool name_ends_with(const char *name, const char *suffix) {
    size_t length = strlen(name);
    return length >= strlen(suffix) && strcmp(name + length - strlen(suffix), suffix) == 0;
}

typedef struct {
    file_list *list;
    const char *suffix;
} listing;

static void add_name(void *context, const char *name) {
    const listing *job = context;
    if (!name_ends_with(name, job->suffix))
        return;
    REQUIRE(job->list->count < sizeof job->list->names / SIM_NAME_SIZE, "too many files");
    snprintf(job->list->names[job->list->count++], SIM_NAME_SIZE, "%s", name);
}

static int compare_names(const void *one, const void *other) {
    return strverscmp(one, other);
}

file_list files_in(sim_disk *disk, const char *dir, const char *suffix) {
    wn_fs *fs = sim_fs(disk);
    file_list list = {.count = 0};
    wn_handle handle = open_path(fs, dir, ".", WN_OPEN_DIR);
    REQUIRE(fs->list(fs, handle, add_name, &(listing){&list, suffix}) == 0, "cannot list");
    fs->close(fs, handle);
    qsort(list.names, list.count, SIM_NAME_SIZE, compare_names);
    return list;
}

file_list data_files(sim_disk *disk) {
    file_list files = files_in(disk, STORE_DIR, "");
    size_t kept = 0;
    for (size_t i = 0; i < files.count; i++)
        if (strchr(files.names[i], '.') || strcmp(files.names[i], "MANIFEST") == 0)
            memmove(files.names[kept++], files.names[i], SIM_NAME_SIZE);
    files.count = kept;
    return files;
}

file_bytes file_read(sim_disk *disk, const char *name) {
    wn_fs *fs = sim_fs(disk);
    wn_handle file = open_path(fs, STORE_DIR, name, WN_OPEN_READ);
    wn_stat stat = {0};
    REQUIRE(fs->stat(fs, file, NULL, &stat) == 0, "cannot measure %s", name);
    size_t size = stat.size;
    file_bytes bytes = {sim_resize(NULL, size, 1), 0};
    REQUIRE(fs->read(fs, file, 0, bytes.data, size, &bytes.size) == 0 && bytes.size == size,
            "cannot read %s", name);
    fs->close(fs, file);
    return bytes;
}

size_t file_size(sim_disk *disk, const char *name) {
    file_bytes bytes = file_read(disk, name);
    free(bytes.data);
    return bytes.size;
}

size_t file_find(sim_disk *disk, const char *name, const void *bytes, size_t size) {
    file_bytes file = file_read(disk, name);
    const uint8_t *found = memmem(file.data, file.size, bytes, size);
    REQUIRE(found, "%s lacks the bytes looked for", name);
    size_t offset = (size_t)(found - file.data);
    free(file.data);
    return offset;
}

void file_write(sim_disk *disk, const char *name, const void *data, size_t size) {
    wn_fs *fs = sim_fs(disk);
    wn_handle dir = open_path(fs, STORE_DIR, ".", WN_OPEN_DIR);
    bool exists = fs->stat(fs, dir, name, &(wn_stat){0}) == 0;
    wn_handle file = open_path(fs, STORE_DIR, name, exists ? WN_OPEN_WRITE : WN_OPEN_CREATE);
    REQUIRE(fs->truncate(fs, file, 0) == 0 && fs->write(fs, file, 0, data, size) == 0,
            "cannot write %s", name);
    sync_and_close(fs, file);
    sync_and_close(fs, dir);
}

static void write_and_free(sim_disk *disk, const char *name, file_bytes bytes) {
    file_write(disk, name, bytes.data, bytes.size);
    free(bytes.data);
}

static file_bytes read_at_least(sim_disk *disk, const char *name, size_t size) {
    file_bytes bytes = file_read(disk, name);
    REQUIRE(size <= bytes.size, "%s has fewer than %zu bytes", name, size);
    return bytes;
}

void file_flip(sim_disk *disk, const char *name, size_t offset, uint8_t bits) {
    file_bytes bytes = read_at_least(disk, name, offset + 1);
    bytes.data[offset] ^= bits;
    write_and_free(disk, name, bytes);
}

void file_zero(sim_disk *disk, const char *name, size_t offset, size_t size) {
    file_bytes bytes = read_at_least(disk, name, offset + size);
    memset(bytes.data + offset, 0, size);
    write_and_free(disk, name, bytes);
}

void file_truncate(sim_disk *disk, const char *name, size_t size) {
    write_and_free(disk, name, (file_bytes){read_at_least(disk, name, size).data, size});
}

void file_swap(sim_disk *disk, const char *one, const char *other) {
    file_bytes first = file_read(disk, one);
    write_and_free(disk, one, file_read(disk, other));
    write_and_free(disk, other, first);
}

void file_remove(sim_disk *disk, const char *name) {
    wn_fs *fs = sim_fs(disk);
    wn_handle dir = open_path(fs, STORE_DIR, ".", WN_OPEN_DIR);
    REQUIRE(fs->remove(fs, dir, name) == 0, "cannot remove %s", name);
    sync_and_close(fs, dir);
}

static uint64_t mix(uint64_t digest, const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ ((const uint8_t *)data)[i]) * 0x100000001b3U;
    return test_random(&digest);
}

uint64_t files_digest(sim_disk *disk) {
    file_list files = files_in(disk, STORE_DIR, "");
    uint64_t digest = 1;
    for (size_t i = 0; i < files.count; i++) {
        if (strcmp(files.names[i], "LOCK") == 0)
            continue;
        file_bytes bytes = file_read(disk, files.names[i]);
        digest = mix(mix(digest, files.names[i], strlen(files.names[i])), bytes.data, bytes.size);
        free(bytes.data);
    }
    return digest;
}
