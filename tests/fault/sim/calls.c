/* The file-system calls of a simulated disk. Each runs between begin(), which takes the lock and
 * decides whether the call is to fail, and end(). A misused handle aborts the test. */
#include "fault/sim/state.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    sim_disk *disk;
    sim_handle handle;
    int injected; /* the error to return, or 0 */
    bool acts;    /* whether to do the work */
} call;

static int injected_error(sim_disk *disk, sim_call kind, const char *name) {
    const sim_fault *fault = &disk->fault;
    size_t length = strlen(name);
    size_t suffix = fault->suffix ? strlen(fault->suffix) : 0;
    if (!(fault->calls & kind) || suffix > length ||
        (suffix && strcmp(name + length - suffix, fault->suffix) != 0))
        return 0;
    uint64_t index = disk->calls_counted++;
    if (index < fault->skip || (index > fault->skip && !fault->lasting))
        return 0;
    disk->calls_failed++;
    return fault->error ? fault->error : EIO;
}

static sim_handle find_handle(const sim_disk *disk, wn_handle handle) {
    if (handle == WN_WORKING_DIR)
        return (sim_handle){.node = disk->root, .mode = WN_OPEN_DIR};
    if (handle < 0 || (size_t)handle >= disk->handle_count || !disk->handles[handle].node) {
        fprintf(stderr, "handle %d is not open\n", handle);
        abort();
    }
    return disk->handles[handle];
}

typedef enum {
    LOOKS,
    CHANGES
} intent;

/* `name` is NULL for a call on the handle's own file. */
static call begin(wn_fs *fs, sim_call kind, intent what, wn_handle handle, const char *name) {
    sim_disk *disk = (sim_disk *)fs;
    pthread_mutex_lock(&disk->mutex);
    disk->changes += what == CHANGES;
    if (what == CHANGES && disk->observer)
        disk->observer(disk->observer_context, disk);
    call made = {.disk = disk, .handle = find_handle(disk, handle)};
    made.injected = injected_error(disk, kind, name ? name : made.handle.name);
    made.acts = !made.injected || (what == CHANGES && disk->fault.takes_effect);
    return made;
}

static int end(const call *made, int error) {
    pthread_mutex_unlock(&made->disk->mutex);
    return made->injected ? made->injected : error;
}

/* ---- Paths ---- */

typedef struct {
    sim_node *dir; /* NULL if a directory on the way is missing */
    sim_node *node;
    char name[SIM_NAME_SIZE];
} place;

static place resolve(sim_node *from, const char *path) {
    place at = {.dir = from, .node = *path ? from : NULL};
    for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
        size_t length = strcspn(path, "/");
        if (!at.node || !at.node->is_dir || length >= SIM_NAME_SIZE)
            return (place){0};
        at.dir = at.node;
        memcpy(at.name, path, length);
        at.name[length] = '\0';
        if (strcmp(at.name, "..") == 0)
            at.node = at.dir->parent;
        else if (strcmp(at.name, ".") != 0)
            at.node = sim_node_find(at.dir, at.name);
        path += length;
    }
    return at;
}

/* ---- Handles and locks ---- */

static wn_handle add_handle(sim_disk *disk, const place *at, wn_open_mode mode) {
    size_t slot = 0;
    while (slot < disk->handle_count && disk->handles[slot].node)
        slot++;
    if (slot == disk->handle_count)
        disk->handles = sim_resize(disk->handles, ++disk->handle_count, sizeof(sim_handle));
    disk->handles[slot] = (sim_handle){.node = at->node, .mode = mode};
    memcpy(disk->handles[slot].name, at->name, SIM_NAME_SIZE);
    at->node->users++;
    return (wn_handle)slot;
}

static bool creates(wn_open_mode mode) {
    return mode == WN_OPEN_CREATE || mode == WN_OPEN_CREATE_PRIVATE;
}

static bool is_writable(const sim_handle *handle) {
    return creates(handle->mode) || handle->mode == WN_OPEN_WRITE ||
           handle->mode == WN_OPEN_WRITE_TO_LOCK;
}

static int prepare_open(sim_disk *disk, place *at, wn_open_mode mode) {
    if (at->node && creates(mode))
        return EEXIST;
    if (at->dir && creates(mode)) {
        at->node = sim_adopt(disk, sim_node_new(false));
        sim_node_rename(at->dir, NULL, at->name, at->node);
    }
    if (!at->node)
        return ENOENT;
    if (at->node->is_dir != (mode == WN_OPEN_DIR || mode == WN_OPEN_DIR_TO_LOCK))
        return at->node->is_dir ? EISDIR : ENOTDIR;
    return mode == WN_OPEN_READ_DIRECT ? EINVAL : 0;
}

static int sim_open(wn_fs *fs, wn_handle dir, const char *name, wn_open_mode mode,
                    wn_handle *opened) {
    call made = begin(fs, SIM_OPEN, creates(mode) ? CHANGES : LOOKS, dir, name);
    place at = resolve(made.handle.node, name);
    int error = made.acts ? prepare_open(made.disk, &at, mode) : made.injected;
    if (!error && !made.injected)
        *opened = add_handle(made.disk, &at, mode);
    return end(&made, error);
}

static void add_lock(sim_disk *disk, sim_lock lock) {
    disk->locks = sim_resize(disk->locks, disk->lock_count + 1, sizeof lock);
    disk->locks[disk->lock_count++] = lock;
}

static void release_locks(sim_disk *disk, sim_lock range) {
    for (size_t i = disk->lock_count; i-- > 0;) {
        sim_lock held = disk->locks[i];
        if (held.owner != range.owner || held.end <= range.first || range.end <= held.first)
            continue;
        disk->locks[i] = disk->locks[--disk->lock_count];
        if (held.first < range.first)
            add_lock(disk, (sim_lock){held.owner, held.exclusive, held.first, range.first});
        if (range.end < held.end)
            add_lock(disk, (sim_lock){held.owner, held.exclusive, range.end, held.end});
    }
}

static bool conflicts(const sim_disk *disk, sim_lock wanted) {
    for (size_t i = 0; i < disk->lock_count; i++) {
        sim_lock held = disk->locks[i];
        if (held.owner != wanted.owner && (held.exclusive || wanted.exclusive) &&
            disk->handles[held.owner].node == disk->handles[wanted.owner].node &&
            held.first < wanted.end && wanted.first < held.end)
            return true;
    }
    return false;
}

static int sim_lock_range(wn_fs *fs, wn_handle file, wn_lock_mode mode, uint64_t first,
                          uint64_t count) {
    call made = begin(fs, SIM_OTHER, LOOKS, file, NULL);
    sim_lock wanted = {file, mode != WN_LOCK_SHARED, first, count ? first + count : UINT64_MAX};
    if (mode == WN_LOCK_EXCLUSIVE && !is_writable(&made.handle))
        return end(&made, EBADF);
    if (mode != WN_LOCK_RELEASE && conflicts(made.disk, wanted))
        return end(&made, EAGAIN);
    if (made.acts && mode != WN_LOCK_TEST)
        release_locks(made.disk, wanted);
    if (made.acts && (mode == WN_LOCK_SHARED || mode == WN_LOCK_EXCLUSIVE))
        add_lock(made.disk, wanted);
    return end(&made, 0);
}

static int sim_close(wn_fs *fs, wn_handle handle) {
    call made = begin(fs, SIM_CLOSE, LOOKS, handle, NULL);
    release_locks(made.disk, (sim_lock){.owner = handle, .end = UINT64_MAX});
    made.handle.node->users--;
    made.disk->handles[handle].node = NULL;
    return end(&made, 0);
}

/* ---- Bytes ---- */

static int sim_read(wn_fs *fs, wn_handle file, uint64_t offset, void *data, size_t size,
                    size_t *done) {
    call made = begin(fs, SIM_READ, LOOKS, file, NULL);
    if (offset < made.handle.node->bad_to && offset + size > made.handle.node->bad_from)
        return end(&made, EIO);
    const sim_content *seen = &made.handle.node->seen;
    size_t left = made.acts && offset < seen->size ? seen->size - offset : 0;
    *done = size < left ? size : left;
    if (made.disk->awkward)
        *done -= *done / 8;
    if (*done > 0)
        memcpy(data, seen->bytes + offset, *done);
    return end(&made, 0);
}

/* Last first, since a device keeps to no order. */
static void sim_read_together(wn_fs *fs, wn_read *reads, size_t count, bool direct) {
    (void)direct;
    while (count-- > 0) {
        wn_read *read = &reads[count];
        if (fs->read(fs, read->file, read->offset, read->data, read->size, &read->done) != 0)
            read->done = 0;
    }
}

static size_t largest_size(sim_disk *disk, const sim_node *file) {
    if (disk->capacity == SIZE_MAX)
        return SIZE_MAX;
    size_t used = sim_bytes_used(disk);
    return file->seen.size + (used < disk->capacity ? disk->capacity - used : 0);
}

static int sim_write(wn_fs *fs, wn_handle file, uint64_t offset, const void *data, size_t size) {
    call made = begin(fs, SIM_WRITE, CHANGES, file, NULL);
    if (!is_writable(&made.handle))
        return end(&made, EBADF);
    size_t largest = largest_size(made.disk, made.handle.node);
    size_t room = largest > offset ? largest - offset : 0;
    size_t wanted = made.acts ? size : size / 2;
    sim_node_write(made.handle.node, offset, data, wanted < room ? wanted : room);
    return end(&made, size > room ? ENOSPC : 0);
}

static int sim_stat(wn_fs *fs, wn_handle handle, const char *name, wn_stat *stat) {
    call made = begin(fs, SIM_OTHER, LOOKS, handle, name);
    const sim_node *node = name ? resolve(made.handle.node, name).node : made.handle.node;
    if (!node || !made.acts)
        return end(&made, ENOENT);
    *stat = (wn_stat){node->seen.size, (uintptr_t)node, node->users, !node->is_dir, false, {0}};
    for (size_t i = 0; i < made.disk->handle_count; i++)
        stat->links -= made.disk->handles[i].node == node;
    return end(&made, 0);
}

/* Files here have no owners or modes. */
static int sim_set_access(wn_fs *fs, wn_handle handle, wn_access access) {
    (void)access;
    call made = begin(fs, SIM_OTHER, LOOKS, handle, NULL);
    return end(&made, 0);
}

static int sim_truncate(wn_fs *fs, wn_handle file, uint64_t size) {
    call made = begin(fs, SIM_OTHER, CHANGES, file, NULL);
    if (!is_writable(&made.handle))
        return end(&made, EBADF);
    if (made.acts)
        sim_node_truncate(made.handle.node, size);
    return end(&made, 0);
}

static int sim_sync(wn_fs *fs, wn_handle handle) {
    call made = begin(fs, SIM_SYNC, CHANGES, handle, NULL);
    if (made.acts)
        sim_node_sync(made.handle.node);
    else if (!made.handle.node->is_dir)
        sim_node_forget_pending(made.handle.node);
    return end(&made, 0);
}

/* ---- Names ---- */

static int sim_make_dir(wn_fs *fs, wn_handle dir, const char *path) {
    call made = begin(fs, SIM_OTHER, CHANGES, dir, path);
    place at = resolve(made.handle.node, path);
    if (at.node || !at.dir)
        return end(&made, at.node ? EEXIST : ENOENT);
    if (made.acts)
        sim_node_rename(at.dir, NULL, at.name, sim_adopt(made.disk, sim_node_new(true)));
    return end(&made, 0);
}

static int remove_name(wn_fs *fs, wn_handle dir, const char *path, bool is_dir) {
    call made = begin(fs, SIM_REMOVE, CHANGES, dir, path);
    place at = resolve(made.handle.node, path);
    if (!at.node)
        return end(&made, ENOENT);
    if (at.node->is_dir != is_dir)
        return end(&made, is_dir ? ENOTDIR : EISDIR);
    if (at.node->seen.entry_count > 0)
        return end(&made, ENOTEMPTY);
    if (made.acts)
        sim_node_rename(at.dir, at.name, NULL, NULL);
    return end(&made, 0);
}

static int sim_remove_dir(wn_fs *fs, wn_handle dir, const char *path) {
    return remove_name(fs, dir, path, true);
}

static int sim_remove(wn_fs *fs, wn_handle dir, const char *name) {
    return remove_name(fs, dir, name, false);
}

static int sim_rename(wn_fs *fs, wn_handle from_dir, const char *from, wn_handle to_dir,
                      const char *to) {
    call made = begin(fs, SIM_RENAME, CHANGES, from_dir, to);
    place source = resolve(made.handle.node, from);
    place target = resolve(find_handle(made.disk, to_dir).node, to);
    if (!source.node || !target.dir)
        return end(&made, ENOENT);
    if (!made.acts || source.node == target.node)
        return end(&made, 0);
    bool same_dir = source.dir == target.dir;
    sim_node_rename(target.dir, same_dir ? source.name : NULL, target.name, source.node);
    if (!same_dir)
        sim_node_rename(source.dir, source.name, NULL, NULL);
    return end(&made, 0);
}

static int sim_link(wn_fs *fs, wn_handle from_dir, const char *from, wn_handle to_dir,
                    const char *to) {
    call made = begin(fs, SIM_LINK, CHANGES, from_dir, to);
    place source = resolve(made.handle.node, from);
    place target = resolve(find_handle(made.disk, to_dir).node, to);
    if (!source.node || !target.dir)
        return end(&made, ENOENT);
    if (target.node || made.disk->awkward)
        return end(&made, target.node ? EEXIST : EXDEV);
    if (made.acts)
        sim_node_rename(target.dir, NULL, target.name, source.node);
    return end(&made, 0);
}

static int sim_list(wn_fs *fs, wn_handle dir, void (*visit)(void *context, const char *name),
                    void *context) {
    call made = begin(fs, SIM_OTHER, LOOKS, dir, NULL);
    const sim_content *seen = &made.handle.node->seen;
    size_t count = made.acts ? seen->entry_count : seen->entry_count / 2;
    for (size_t i = 0; i < count; i++)
        visit(context, seen->entries[i].name);
    return end(&made, 0);
}

static wn_room sim_room(wn_fs *fs, wn_handle dir) {
    (void)dir;
    sim_disk *disk = (sim_disk *)fs;
    pthread_mutex_lock(&disk->mutex);
    size_t used = sim_bytes_used(disk);
    wn_room room = {used < disk->capacity ? disk->capacity - used : 0, UINT64_MAX};
    pthread_mutex_unlock(&disk->mutex);
    return room;
}

const wn_fs sim_calls = {
    .open = sim_open,
    .close = sim_close,
    .read = sim_read,
    .read_together = sim_read_together,
    .write = sim_write,
    .stat = sim_stat,
    .set_access = sim_set_access,
    .truncate = sim_truncate,
    .sync = sim_sync,
    .lock = sim_lock_range,
    .make_dir = sim_make_dir,
    .remove_dir = sim_remove_dir,
    .remove = sim_remove,
    .rename = sim_rename,
    .link = sim_link,
    .list = sim_list,
    .room = sim_room,
};
