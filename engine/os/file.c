#include "os/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* O_DIRECT needs address, offset and length aligned to the device's block; this suits all. */
    DIRECT_ALIGNMENT = 4096,
    COPY_SIZE = 1 << 20,
    ROOT = 0,
    READ_AND_WRITE_BITS = 0666,
    OWNER_BITS = 0600,
    GROUP_BITS = 0070,
    GROUP_AND_OTHER_BITS = 0077,
    BITS_THAT_LET_OTHERS_READ = 0055
};

static winnow_status fail_at(const char *path, const char *name, const char *action, int error) {
    char reason[128];
    wn_set_error("cannot %s %s%s%s: %s", action, path, name ? "/" : "", name ? name : "",
                 strerror_r(error, reason, sizeof reason));
    wn_set_error_cause(error);
    return WINNOW_IO;
}

winnow_status wn_fail_io(const wn_dir *dir, const char *name, const char *action, int error) {
    return fail_at(dir->path, name, action, error);
}

static winnow_status fail_missing(const wn_dir *dir, wn_name name) {
    wn_set_error("%s/%s is missing", dir->path, name.text);
    wn_set_error_cause(ENOENT);
    return WINNOW_CORRUPT;
}

/* ---- Directories ---- */

/* The manifest counts for more than the directory, which is often a mount point that root owns. */
static winnow_status learn_access(wn_dir *dir) {
    wn_stat own;
    wn_stat manifest;
    int error = dir->fs->stat(dir->fs, dir->handle, NULL, &own);
    if (error)
        return wn_fail_io(dir, NULL, "examine", error);
    dir->access = (wn_access){0, own.access.owner, own.access.group};
    winnow_status status = wn_dir_stat(dir, wn_file_name(WN_FILE_MANIFEST, 0), &manifest);
    if (status == WINNOW_CORRUPT) /* it is lost, and a repair will make new files */
        status = wn_dir_stat(dir, wn_file_name(WN_FILE_CURRENT, 0), &manifest);
    if (status)
        return status == WINNOW_CORRUPT ? WINNOW_OK : status;
    if (manifest.access.owner != ROOT || own.access.owner == ROOT)
        dir->access = manifest.access;
    dir->access.mode = manifest.access.mode & READ_AND_WRITE_BITS;
    return WINNOW_OK;
}

winnow_status wn_dir_open(wn_dir *dir, wn_fs *fs, const char *path, bool create) {
    *dir = (wn_dir){0};
    wn_handle handle;
    int error = wn_descriptor_open(fs, WN_WORKING_DIR, path, WN_OPEN_DIR, &handle);
    if (error == ENOENT && create) {
        error = fs->make_dir(fs, WN_WORKING_DIR, path);
        if (error && error != EEXIST)
            return fail_at(path, NULL, "create the directory", error);
        error = wn_descriptor_open(fs, WN_WORKING_DIR, path, WN_OPEN_DIR, &handle);
    }
    if (error)
        return fail_at(path, NULL, "open the database directory", error);
    *dir = (wn_dir){.fs = fs, .handle = handle, .path = strdup(path)};
    winnow_status status = dir->path ? learn_access(dir) : wn_no_memory();
    if (status)
        wn_dir_close(dir);
    return status;
}

void wn_dir_close(wn_dir *dir) {
    if (dir->fs)
        (void)wn_descriptor_close(dir->fs, dir->handle);
    free(dir->path);
    *dir = (wn_dir){0};
}

winnow_status wn_dir_restrict_like(wn_dir *dir, const wn_dir *source) {
    wn_stat own;
    wn_stat original;
    int error = dir->fs->stat(dir->fs, dir->handle, NULL, &own);
    if (!error)
        error = dir->fs->stat(dir->fs, source->handle, NULL, &original);
    if (error)
        return wn_fail_io(dir, NULL, "examine", error);
    wn_dir now = *source; /* its manifest may be newer than the handle, or have been made private */
    winnow_status status = learn_access(&now);
    dir->access = now.access;
    if (own.access.owner != ROOT)
        dir->access.owner = own.access.owner;

    /* Hard links keep their own mode, so the directory may be all that protects them. */
    uint32_t allowed = original.access.mode & ~(original.has_acl ? (uint32_t)GROUP_BITS : 0);
    uint32_t excess = own.access.mode & ~allowed & GROUP_AND_OTHER_BITS;
    error = dir->fs->set_access(
        dir->fs, dir->handle,
        (wn_access){own.access.mode & ~excess, dir->access.owner, original.access.group});
    if (error && (excess & BITS_THAT_LET_OTHERS_READ))
        return wn_fail_io(dir, NULL, "give its source's permissions to", error);
    return status;
}

winnow_status wn_dir_sync(const wn_dir *dir) {
    int error = dir->fs->sync(dir->fs, dir->handle);
    return error ? wn_fail_io(dir, NULL, "sync", error) : WINNOW_OK;
}

winnow_status wn_dir_sync_parent(const wn_dir *dir) {
    wn_handle parent;
    int error = wn_descriptor_open(dir->fs, dir->handle, "..", WN_OPEN_DIR, &parent);
    if (!error) {
        error = dir->fs->sync(dir->fs, parent);
        (void)wn_descriptor_close(dir->fs, parent);
    }
    /* Someone else made the directory, in a place that we may not read or that cannot be written,
     * such as a mount point on a read-only root. Its name is theirs to make durable. */
    if (error == EACCES || error == EPERM || error == EROFS || error == EINVAL || error == ENOTSUP)
        return WINNOW_OK;
    return error ? wn_fail_io(dir, "..", "sync", error) : WINNOW_OK;
}

uint64_t wn_dir_take_number(const wn_dir *dir, wn_file_type type, _Atomic uint64_t *next) {
    uint64_t number;
    wn_stat taken;
    do {
        number = atomic_fetch_add(next, 1);
    } while (dir->fs->stat(dir->fs, dir->handle, wn_file_name(type, number).text, &taken) == 0);
    return number;
}

winnow_status wn_dir_stat(const wn_dir *dir, wn_name name, wn_stat *stat) {
    int error = dir->fs->stat(dir->fs, dir->handle, name.text, stat);
    if (error == ENOENT)
        return fail_missing(dir, name);
    return error ? wn_fail_io(dir, name.text, "examine", error) : WINNOW_OK;
}

winnow_status wn_dir_publish(const wn_dir *dir, wn_name name) {
    wn_name draft = wn_draft_name(name);
    int error = dir->fs->rename(dir->fs, dir->handle, draft.text, dir->handle, name.text);
    if (!error)
        return WINNOW_OK;
    wn_dir_discard(dir, draft);
    return wn_fail_io(dir, name.text, "replace", error);
}

winnow_status wn_dir_remove(const wn_dir *dir, wn_name name) {
    int error = dir->fs->remove(dir->fs, dir->handle, name.text);
    return error && error != ENOENT ? wn_fail_io(dir, name.text, "remove", error) : WINNOW_OK;
}

void wn_dir_discard(const wn_dir *dir, wn_name name) {
    (void)dir->fs->remove(dir->fs, dir->handle, name.text);
}

/* ---- Opening and closing files ---- */

static winnow_status checked(const wn_file *file, const char *action, int error) {
    return error ? wn_fail_io(file->dir, file->name.text, action, error) : WINNOW_OK;
}

static winnow_status fail_to_open(const wn_dir *dir, const wn_file *file, int error) {
    if (error == ENOENT)
        return fail_missing(dir, file->name);
    if (error == EINVAL && file->direct)
        return wn_fail(WINNOW_UNSUPPORTED, "the file system of %s cannot do io=direct", dir->path);
    return wn_fail_io(dir, file->name.text, "open", error);
}

winnow_status wn_file_open(wn_file *file, const wn_dir *dir, wn_name name, wn_open_mode mode) {
    *file = (wn_file){.name = name, .direct = mode == WN_OPEN_READ_DIRECT};
    int error = wn_descriptor_open(dir->fs, dir->handle, name.text, mode, &file->handle);
    if (error)
        return fail_to_open(dir, file, error);
    file->dir = dir;
    return WINNOW_OK;
}

/* Some file systems have no owners or modes, so a failure to set them is no error. It leaves the
 * file no more readable than it should be. */
static int create(const wn_dir *dir, wn_name name, wn_handle *handle) {
    wn_fs *fs = dir->fs;
    wn_access access = dir->access;
    int error = wn_descriptor_open(fs, dir->handle, name.text,
                                   access.mode ? WN_OPEN_CREATE_PRIVATE : WN_OPEN_CREATE, handle);
    wn_stat made;
    if (!error && !access.mode && fs->stat(fs, *handle, NULL, &made) == 0 &&
        made.access.owner == ROOT && access.owner != ROOT)
        access.mode = made.access.mode;
    if (!error && access.mode) {
        access.mode |= OWNER_BITS; /* the backup of a write-protected database can be written */
        (void)fs->set_access(fs, *handle, access);
    }
    return error;
}

winnow_status wn_file_create(wn_file *file, const wn_dir *dir, wn_name name) {
    *file = (wn_file){.name = name, .is_draft = true};
    wn_name draft = wn_draft_name(name);
    int error = create(dir, draft, &file->handle);
    if (error == EEXIST) {
        wn_dir_discard(dir, draft);
        error = create(dir, draft, &file->handle);
    }
    if (error)
        return wn_fail_io(dir, name.text, "create", error);
    file->dir = dir;
    return WINNOW_OK;
}

winnow_status wn_create_if_missing(const wn_dir *dir, wn_name name) {
    wn_handle handle;
    int error = create(dir, name, &handle);
    if (!error)
        (void)wn_descriptor_close(dir->fs, handle);
    return error && error != EEXIST ? wn_fail_io(dir, name.text, "create", error) : WINNOW_OK;
}

winnow_status wn_file_finish(wn_file *file, bool sync) {
    winnow_status status = sync ? wn_file_sync(file) : WINNOW_OK;
    int error = wn_descriptor_close(file->dir->fs, file->handle);
    if (!status)
        status = checked(file, "close", error);
    if (status)
        wn_dir_discard(file->dir, wn_draft_name(file->name));
    file->dir = NULL;
    return status;
}

void wn_file_close(wn_file *file) {
    if (!file->dir)
        return;
    (void)wn_descriptor_close(file->dir->fs, file->handle);
    if (file->is_draft)
        wn_dir_discard(file->dir, wn_draft_name(file->name));
    file->dir = NULL;
}

void wn_pooled_file_init(wn_pooled_file *pooled, const wn_dir *dir, wn_descriptor_pool *pool,
                         wn_name name) {
    pooled->file = (wn_file){.dir = dir, .name = name, .direct = pool->mode == WN_OPEN_READ_DIRECT};
    wn_pooled_descriptor_init(&pooled->descriptor, pool, pooled->file.name.text,
                              &pooled->file.handle);
}

void wn_pooled_file_deinit(wn_pooled_file *pooled) {
    wn_pooled_descriptor_deinit(&pooled->descriptor);
}

winnow_status wn_pooled_file_acquire(wn_pooled_file *pooled) {
    int error = wn_pooled_descriptor_acquire(&pooled->descriptor);
    return error ? fail_to_open(pooled->file.dir, &pooled->file, error) : WINNOW_OK;
}

void wn_pooled_file_release(wn_pooled_file *pooled) {
    wn_pooled_descriptor_release(&pooled->descriptor);
}

/* ---- Reading and writing ---- */

bool wn_is_bad_sector(int error) {
    return error == EIO || error == EBADMSG || error == EILSEQ || error == ENODATA;
}

/* After a read has failed, reads only its first sector. If that is bad, gives garbage for it. */
static int salvage_sector(const wn_file *file, uint64_t offset, uint8_t *into, size_t size,
                          size_t *done) {
    wn_fs *fs = file->dir->fs;
    size = wn_min(size, WN_SECTOR_SIZE - offset % WN_SECTOR_SIZE);
    int error = fs->read(fs, file->handle, offset, into, size, done);
    if (!wn_is_bad_sector(error))
        return error;
    wn_stat stat;
    error = fs->stat(fs, file->handle, NULL, &stat);
    *done = error ? 0 : wn_min(size, stat.size - wn_min(offset, stat.size));
    for (size_t i = 0; i < *done; i++)
        into[i] = (uint8_t)(0x80 | (offset + i) * 37);
    return error;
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
    for (bool by_sectors = false; filled < lead + size;) {
        size_t start = filled & ~mask;
        uint64_t at = offset - lead + start;
        size_t count = 0;
        int error = by_sectors ? salvage_sector(file, at, into + start, span - start, &count)
                               : fs->read(fs, file->handle, at, into + start, span - start, &count);
        if (wn_is_bad_sector(error) && file->dir->salvaging && !by_sectors) {
            by_sectors = true;
            continue;
        }
        if (error)
            return checked(file, "read", error);
        if (start + count <= filled)
            break;
        filled = start + count;
    }
    *bytes = wn_slice(into + lead, filled > lead ? wn_min(filled - lead, size) : 0);
    return WINNOW_OK;
}

WN_ONE_FRAME winnow_status wn_file_read(const wn_file *file, uint64_t offset, size_t size,
                                        winnow_buffer *scratch, winnow_slice *bytes) {
    winnow_status status = wn_file_read_some(file, offset, size, scratch, bytes);
    if (!status && bytes->size < size)
        return wn_fail_damaged(file->dir, file->name, "it ends early");
    return status;
}

static wn_read aligned_read(const wn_extent *extent, size_t mask) {
    size_t lead = extent->offset & mask;
    return (wn_read){.offset = extent->offset - lead,
                     .size = (lead + extent->bytes.size + mask) & ~mask};
}

void wn_pooled_files_read(wn_extent *extents, size_t count, winnow_buffer *scratch) {
    const wn_file *first = &extents[0].file->file;
    size_t mask = first->direct ? DIRECT_ALIGNMENT - 1 : 0;
    size_t room = mask;
    for (size_t i = 0; i < count; i++) {
        room += aligned_read(&extents[i], mask).size;
        /* Files are opened first, since none may be while another is held. */
        wn_pooled_descriptor *descriptor = &extents[i].file->descriptor;
        if ((i == 0 || extents[i].file != extents[i - 1].file) &&
            wn_pooled_descriptor_acquire(descriptor) == 0)
            wn_pooled_descriptor_release(descriptor);
    }
    if (wn_buffer_reserve(scratch, room))
        return;
    uint8_t *into = (uint8_t *)scratch->data + (-(uintptr_t)scratch->data & mask);

    wn_read reads[WN_MOST_READS_TOGETHER];
    wn_extent *held[WN_MOST_READS_TOGETHER];
    size_t holding = 0;
    for (wn_extent *extent = extents; extent < extents + count; extent++) {
        if (!wn_pooled_descriptor_acquire_if_open(&extent->file->descriptor))
            continue;
        reads[holding] = aligned_read(extent, mask);
        reads[holding].file = extent->file->file.handle;
        reads[holding].data = into;
        into += reads[holding].size;
        held[holding++] = extent;
    }
    if (holding > 0)
        first->dir->fs->read_together(first->dir->fs, reads, holding, first->direct);
    for (size_t i = 0; i < holding; i++) {
        wn_pooled_file_release(held[i]->file);
        size_t lead = held[i]->offset & mask;
        if (reads[i].done >= lead + held[i]->bytes.size)
            held[i]->bytes.data = (uint8_t *)reads[i].data + lead;
    }
}

winnow_status wn_file_write(const wn_file *file, uint64_t offset, winnow_slice bytes) {
    wn_fs *fs = file->dir->fs;
    return checked(file, "write", fs->write(fs, file->handle, offset, bytes.data, bytes.size));
}

winnow_status wn_file_stat(const wn_file *file, wn_stat *stat) {
    int error = file->dir->fs->stat(file->dir->fs, file->handle, NULL, stat);
    return checked(file, "examine", !error && !stat->is_file ? EISDIR : error);
}

winnow_status wn_file_size(const wn_file *file, uint64_t *size) {
    wn_stat stat = {0};
    winnow_status status = wn_file_stat(file, &stat);
    *size = stat.size;
    return status;
}

winnow_status wn_file_truncate(const wn_file *file, uint64_t size) {
    return checked(file, "truncate", file->dir->fs->truncate(file->dir->fs, file->handle, size));
}

winnow_status wn_file_sync(const wn_file *file) {
    return checked(file, "sync", file->dir->fs->sync(file->dir->fs, file->handle));
}

/* ---- Whole files ---- */

winnow_status wn_write_draft(const wn_dir *dir, wn_name name, winnow_slice bytes, bool sync) {
    wn_file file;
    winnow_status status = wn_file_create(&file, dir, name);
    if (!status)
        status = wn_file_write(&file, 0, bytes);
    if (!status)
        status = wn_file_finish(&file, sync);
    wn_file_close(&file);
    return status;
}

winnow_status wn_copy_file(const wn_dir *from, wn_name name, const wn_dir *to, wn_name new_name,
                           uint64_t size) {
    wn_file source;
    wn_file copy = {0};
    wn_stat original;
    wn_dir destination = *to;
    winnow_buffer scratch = {0};
    winnow_status status = wn_file_open(&source, from, name, WN_OPEN_READ);
    if (!status)
        status = wn_file_stat(&source, &original);
    if (!status) {
        destination.access.mode = original.access.mode & READ_AND_WRITE_BITS;
        destination.access.group = original.access.group;
        status = wn_file_create(&copy, &destination, new_name);
    }
    for (uint64_t offset = 0; offset < size && !status; offset += COPY_SIZE) {
        winnow_slice bytes = {0};
        status = wn_file_read(&source, offset, wn_min(size - offset, COPY_SIZE), &scratch, &bytes);
        if (!status)
            status = wn_file_write(&copy, offset, bytes);
    }
    if (!status)
        status = wn_file_finish(&copy, true);
    winnow_buffer_free(&scratch);
    wn_file_close(&copy);
    wn_file_close(&source);
    return status ? status : wn_dir_publish(to, new_name);
}

winnow_status wn_share_file(const wn_dir *from, wn_name name, const wn_dir *to, wn_name new_name) {
    if (from->fs->link(from->fs, from->handle, name.text, to->handle, new_name.text) == 0)
        return WINNOW_OK;
    wn_stat original;
    winnow_status status = wn_dir_stat(from, name, &original);
    return status ? status : wn_copy_file(from, name, to, new_name, original.size);
}
