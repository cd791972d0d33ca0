#include "os/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* O_DIRECT needs address, offset and length aligned to the device's block; this suits them all. */
enum {
    DIRECT_ALIGNMENT = 4096
};

static winnow_status fail_at(const char *path, const char *name, const char *action, int error) {
    char reason[128];
    return wn_fail(WINNOW_IO, "cannot %s %s%s%s: %s", action, path, name ? "/" : "",
                   name ? name : "", strerror_r(error, reason, sizeof reason));
}

winnow_status wn_fail_io(const wn_dir *dir, const char *name, const char *action, int error) {
    return fail_at(dir->path, name, action, error);
}

winnow_status wn_dir_open(wn_dir *dir, wn_fs *fs, const char *path, bool create) {
    *dir = (wn_dir){0};
    wn_handle handle;
    int error = fs->open(fs, WN_WORKING_DIR, path, WN_OPEN_DIR, &handle);
    if (error == ENOENT && create) {
        error = fs->make_dir(fs, WN_WORKING_DIR, path);
        if (error && error != EEXIST)
            return fail_at(path, NULL, "create the directory", error);
        error = fs->open(fs, WN_WORKING_DIR, path, WN_OPEN_DIR, &handle);
    }
    if (error)
        return fail_at(path, NULL, "open the database directory", error);
    char *copy = strdup(path);
    if (!copy) {
        (void)fs->close(fs, handle);
        return wn_no_memory();
    }
    *dir = (wn_dir){fs, handle, copy};
    return WINNOW_OK;
}

void wn_dir_close(wn_dir *dir) {
    if (dir->fs)
        (void)dir->fs->close(dir->fs, dir->handle);
    free(dir->path);
    *dir = (wn_dir){0};
}

winnow_status wn_dir_sync(const wn_dir *dir) {
    int error = dir->fs->sync(dir->fs, dir->handle);
    return error ? wn_fail_io(dir, NULL, "sync", error) : WINNOW_OK;
}

winnow_status wn_dir_sync_parent(const wn_dir *dir) {
    wn_handle parent;
    int error = dir->fs->open(dir->fs, dir->handle, "..", WN_OPEN_DIR, &parent);
    if (error == EACCES)
        return WINNOW_OK; /* someone else made the directory, in a place we may not read */
    if (!error) {
        error = dir->fs->sync(dir->fs, parent);
        (void)dir->fs->close(dir->fs, parent);
    }
    return error ? wn_fail_io(dir, "..", "sync", error) : WINNOW_OK;
}

winnow_status wn_dir_rename(const wn_dir *dir, wn_name from, wn_name to) {
    int error = dir->fs->rename(dir->fs, dir->handle, from.text, dir->handle, to.text);
    return error ? wn_fail_io(dir, to.text, "replace", error) : WINNOW_OK;
}

void wn_dir_discard(const wn_dir *dir, wn_name name) {
    (void)dir->fs->remove(dir->fs, dir->handle, name.text);
}

typedef struct {
    wn_listing *listing;
    winnow_buffer files;
    winnow_status status;
} listing_builder;

static void note_name(void *context, const char *name) {
    listing_builder *builder = context;
    wn_listed_file file;
    file.type = wn_parse_file_name(name, &file.number);
    if (file.type != WN_FILE_FOREIGN) {
        if (!builder->status)
            builder->status = wn_buffer_append(&builder->files, &file, sizeof file);
    } else if (strcmp(name, "lost+found") != 0) {
        (void)snprintf(builder->listing->foreign, sizeof builder->listing->foreign, "%s", name);
        builder->listing->leveldb |= strcmp(name, "CURRENT") == 0;
    }
}

static int by_number(const void *left, const void *right) {
    const wn_listed_file *a = left;
    const wn_listed_file *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return (int)a->type - (int)b->type;
}

winnow_status wn_dir_list(const wn_dir *dir, wn_listing *listing) {
    *listing = (wn_listing){0};
    listing_builder builder = {.listing = listing};
    int error = dir->fs->list(dir->fs, dir->handle, note_name, &builder);
    if (error || builder.status) {
        winnow_buffer_free(&builder.files);
        return error ? wn_fail_io(dir, NULL, "list", error) : builder.status;
    }
    listing->files = builder.files.data;
    listing->count = builder.files.size / sizeof(wn_listed_file);
    if (listing->files)
        qsort(listing->files, listing->count, sizeof(wn_listed_file), by_number);
    return WINNOW_OK;
}

bool wn_listing_has(const wn_listing *listing, wn_file_type type) {
    for (size_t i = 0; i < listing->count; i++) {
        if (listing->files[i].type == type)
            return true;
    }
    return false;
}

static winnow_status checked(const wn_file *file, const char *action, int error) {
    return error ? wn_fail_io(file->dir, file->name.text, action, error) : WINNOW_OK;
}

winnow_status wn_file_open(wn_file *file, const wn_dir *dir, wn_name name, wn_open_mode mode) {
    *file = (wn_file){.name = name, .direct = mode == WN_OPEN_READ_DIRECT};
    bool creating = mode == WN_OPEN_CREATE || mode == WN_OPEN_LOCK;
    int error = dir->fs->open(dir->fs, dir->handle, name.text, mode, &file->handle);
    if (error == ENOENT && !creating)
        return wn_fail(WINNOW_CORRUPT, "%s/%s is missing", dir->path, name.text);
    if (error == EINVAL && file->direct)
        return wn_fail(WINNOW_UNSUPPORTED, "the file system of %s cannot do io=direct", dir->path);
    if (error)
        return wn_fail_io(dir, name.text, creating ? "create" : "open", error);
    file->dir = dir;
    return WINNOW_OK;
}

void wn_file_close(wn_file *file) {
    if (file->dir)
        (void)file->dir->fs->close(file->dir->fs, file->handle);
    file->dir = NULL;
}

winnow_status wn_file_finish(wn_file *file, bool sync) {
    winnow_status status = sync ? wn_file_sync(file) : WINNOW_OK;
    int error = file->dir->fs->close(file->dir->fs, file->handle);
    if (!status)
        status = checked(file, "close", error);
    file->dir = NULL;
    return status;
}

winnow_status wn_file_read_some(const wn_file *file, uint64_t offset, size_t size,
                                winnow_buffer *scratch, winnow_slice *bytes) {
    size_t mask = file->direct ? DIRECT_ALIGNMENT - 1 : 0;
    size_t lead = offset & mask;
    size_t span = (lead + size + mask) & ~mask;
    winnow_status status = wn_buffer_reserve(scratch, span + mask);
    if (status)
        return status;
    uint8_t *into = (uint8_t *)scratch->data + (-(uintptr_t)scratch->data & mask);

    wn_fs *fs = file->dir->fs;
    size_t filled = 0;
    while (filled < lead + size) {
        size_t start = filled & ~mask;
        size_t count = 0;
        int error =
            fs->read(fs, file->handle, offset - lead + start, into + start, span - start, &count);
        if (error)
            return checked(file, "read", error);
        if (start + count <= filled)
            break;
        filled = start + count;
    }
    *bytes = wn_slice(into + lead, filled > lead ? wn_min(filled - lead, size) : 0);
    return WINNOW_OK;
}

winnow_status wn_file_read(const wn_file *file, uint64_t offset, size_t size,
                           winnow_buffer *scratch, winnow_slice *bytes) {
    winnow_status status = wn_file_read_some(file, offset, size, scratch, bytes);
    if (!status && bytes->size < size)
        return wn_fail_damaged(file->dir, file->name, "it ends early");
    return status;
}

winnow_status wn_file_write(const wn_file *file, uint64_t offset, winnow_slice bytes) {
    wn_fs *fs = file->dir->fs;
    return checked(file, "write", fs->write(fs, file->handle, offset, bytes.data, bytes.size));
}

winnow_status wn_file_size(const wn_file *file, uint64_t *size) {
    return checked(file, "examine", file->dir->fs->size(file->dir->fs, file->handle, size));
}

winnow_status wn_file_truncate(const wn_file *file, uint64_t size) {
    return checked(file, "truncate", file->dir->fs->truncate(file->dir->fs, file->handle, size));
}

winnow_status wn_file_sync(const wn_file *file) {
    return checked(file, "sync", file->dir->fs->sync(file->dir->fs, file->handle));
}
