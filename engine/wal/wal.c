#include "wal/wal.h"

#include <stdlib.h>

/* ---- One file ---- */

/* Up to here, copying a payload beside its header costs less than a second system call. */
enum {
    SMALL_PAYLOAD = 8 << 10
};

winnow_status wn_wal_file_reopen(const wn_dir *dir, uint64_t number, uint64_t size,
                                 wn_wal_file **wal_file) {
    wn_wal_file *opened = malloc(sizeof *opened);
    if (!opened)
        return wn_no_memory();
    *opened = (wn_wal_file){.refs = 1, .number = number, .size = size};
    wn_stat stat = {0};
    winnow_status status =
        wn_file_open(&opened->file, dir, wn_file_name(WN_FILE_WAL, number), WN_OPEN_WRITE);
    if (!status)
        status = wn_file_stat(&opened->file, &stat);
    opened->inode = stat.inode;
    if (status)
        wn_wal_file_release(opened);
    else
        *wal_file = opened;
    return status;
}

winnow_status wn_wal_file_create(const wn_dir *dir, uint64_t number, wn_wal_file **wal_file) {
    wn_name name = wn_file_name(WN_FILE_WAL, number);
    uint8_t file_header[WN_FILE_HEADER_SIZE];
    wn_file_header_store(file_header, WN_MAGIC_WAL);
    winnow_status status =
        wn_write_draft(dir, name, wn_slice(file_header, sizeof file_header), true);
    if (status)
        return status;
    status = wn_dir_publish(dir, name);
    if (!status)
        status = wn_wal_file_reopen(dir, number, WN_WAL_START, wal_file);
    if (status)
        wn_dir_discard(dir, name);
    return status;
}

static wn_wal_file *wn_wal_file_retain(wn_wal_file *wal_file) {
    if (wal_file)
        wn_refs_retain(&wal_file->refs);
    return wal_file;
}

void wn_wal_file_release(wn_wal_file *wal_file) {
    if (!wal_file || !wn_refs_release(&wal_file->refs))
        return;
    wn_file_close(&wal_file->file);
    free(wal_file);
}

static winnow_status wn_wal_file_append(wn_wal_file *wal_file, const wn_record *record) {
    uint64_t offset = atomic_load_explicit(&wal_file->size, memory_order_relaxed);
    uint8_t bytes[WN_MAX_RECORD_HEADER + SMALL_PAYLOAD];
    size_t header_size = wn_record_store_header(bytes, record, wal_file->number, offset);
    size_t size = header_size + record->payload.size;
    winnow_status status;
    if (record->payload.size <= SMALL_PAYLOAD) {
        wn_store_bytes(bytes + header_size, record->payload);
        status = wn_file_write(&wal_file->file, offset, wn_slice(bytes, size));
    } else {
        status = wn_file_write(&wal_file->file, offset, wn_slice(bytes, header_size));
        if (!status)
            status = wn_file_write(&wal_file->file, offset + header_size, record->payload);
    }
    if (!status)
        atomic_store_explicit(&wal_file->size, offset + size, memory_order_relaxed);
    return status;
}

/* Writes to a file that someone has deleted succeed, and so do syncs. A tool that rotates logs may
 * empty the file in place. The next append then restores its size, but not its file_header. */
static winnow_status wn_wal_file_check_in_place(const wn_wal_file *wal_file) {
    const wn_file *file = &wal_file->file;
    uint64_t size = atomic_load(&wal_file->size);
    uint8_t room[WN_FILE_HEADER_SIZE];
    winnow_buffer scratch = {room, 0, sizeof room};
    winnow_slice file_header = {0};
    wn_stat stat = {0};
    winnow_status status = wn_dir_stat(file->dir, file->name, &stat);
    if (!status)
        status = wn_file_read(file, 0, sizeof room, &scratch, &file_header);
    if (!status)
        status = wn_file_header_check(file_header.data, WN_MAGIC_WAL, file);
    if (status == WINNOW_IO || (!status && stat.inode == wal_file->inode && stat.size >= size))
        return status;
    return wn_fail(WINNOW_IO, "%s/%s was removed, replaced or emptied while it was in use",
                   file->dir->path, file->name.text);
}

/* ---- The live files ---- */

void wn_wal_init(wn_wal *wal) {
    *wal = (wn_wal){.lock = WN_MUTEX(WN_WAL_LOCK), .sync_ended = PTHREAD_COND_INITIALIZER};
}

void wn_wal_deinit(wn_wal *wal) {
    wn_wal_reset(wal, NULL, NULL, 0);
}

static void note_synced(wn_wal *wal, uint64_t sequence) {
    atomic_store(&wal->synced, wn_max(atomic_load(&wal->synced), sequence));
}

void wn_wal_reset(wn_wal *wal, wn_wal_file *current, wn_wal_file *spare, uint64_t sequence) {
    wn_mutex_lock(&wal->lock);
    wn_wal_file *old[] = {wal->previous, wal->current, wal->spare};
    wal->previous = NULL;
    wal->current = wn_wal_file_retain(current);
    wal->spare = wn_wal_file_retain(spare);
    wal->broken.status = WINNOW_OK;
    atomic_store(&wal->written, sequence);
    note_synced(wal, sequence);
    wn_mutex_unlock(&wal->lock);
    for (size_t i = 0; i < sizeof old / sizeof(wn_wal_file *); i++)
        wn_wal_file_release(old[i]);
}

void wn_wal_rotate(wn_wal *wal) {
    wn_mutex_lock(&wal->lock);
    wal->previous = wal->current;
    wal->previous_sequence = atomic_load(&wal->written);
    wal->current = wal->spare;
    wal->spare = NULL;
    wn_mutex_unlock(&wal->lock);
}

void wn_wal_flushed(wn_wal *wal, wn_wal_file *spare) {
    wn_mutex_lock(&wal->lock);
    wn_wal_file *old = wal->previous;
    wal->previous = NULL;
    wal->spare = wn_wal_file_retain(spare);
    note_synced(wal, wal->previous_sequence);
    wn_mutex_unlock(&wal->lock);
    wn_wal_file_release(old);
}

static bool is_live(wn_wal *wal, const wn_wal_file *wal_file) {
    wn_mutex_lock(&wal->lock);
    bool live = wal_file == wal->previous || wal_file == wal->current || wal_file == wal->spare;
    wn_mutex_unlock(&wal->lock);
    return live;
}

winnow_status wn_wal_check(wn_wal *wal) {
    winnow_status status = WINNOW_OK;
    wn_mutex_lock(&wal->lock);
    wn_wal_file *wals[] = {wn_wal_file_retain(wal->previous), wn_wal_file_retain(wal->current),
                           wn_wal_file_retain(wal->spare)};
    wn_mutex_unlock(&wal->lock);
    for (size_t i = 0; i < sizeof wals / sizeof(wn_wal_file *); i++) {
        if (wals[i] && !status) {
            status = wn_wal_file_check_in_place(wals[i]);
            if (status && !is_live(wal, wals[i]))
                status = WINNOW_OK; /* a flush has ended meanwhile, and deleted it */
        }
        wn_wal_file_release(wals[i]);
    }
    return status;
}

/* Syncs what is not yet on the disk, older WAL first. Called, and returns, with the lock. */
static winnow_status lead_sync(wn_wal *wal) {
    uint64_t sequence = atomic_load(&wal->written);
    bool previous_is_synced = atomic_load(&wal->synced) >= wal->previous_sequence;
    wn_wal_file *older = wn_wal_file_retain(previous_is_synced ? NULL : wal->previous);
    wn_wal_file *newer = wn_wal_file_retain(wal->current);
    wal->syncing = true;
    wn_mutex_unlock(&wal->lock);

    winnow_status status = older ? wn_file_sync(&older->file) : WINNOW_OK;
    if (!status)
        status = wn_file_sync(&newer->file);
    if (!status)
        status = wn_wal_check(wal);
    wn_wal_file_release(older);
    wn_wal_file_release(newer);
    atomic_fetch_add(&wal->syncs, 1);

    wn_mutex_lock(&wal->lock);
    wal->syncing = false;
    if (status)
        wn_failure_keep(&wal->broken, status);
    else
        note_synced(wal, sequence);
    pthread_cond_broadcast(&wal->sync_ended);
    return status;
}

/* With `always`, syncs at least once even if no write needs it. */
static winnow_status sync_up_to(wn_wal *wal, uint64_t sequence, bool always) {
    winnow_status status = WINNOW_OK;
    wn_mutex_lock(&wal->lock);
    while (!status && (always || atomic_load(&wal->synced) < sequence)) {
        if (wal->broken.status) {
            status = wn_failure_raise(&wal->broken);
        } else if (wal->syncing) {
            pthread_cond_wait(&wal->sync_ended, &wal->lock.mutex);
        } else {
            status = lead_sync(wal);
            always = false;
        }
    }
    wn_mutex_unlock(&wal->lock);
    return status;
}

winnow_status wn_wal_sync(wn_wal *wal, uint64_t sequence) {
    return sync_up_to(wal, sequence, false);
}

winnow_status wn_wal_trim(wn_wal *wal) {
    wal->current->padded_to = 0;
    winnow_status status = wn_file_truncate(&wal->current->file, atomic_load(&wal->current->size));
    return status ? status : sync_up_to(wal, 0, true);
}

void wn_wal_pad(wn_wal *wal, size_t size) {
    wn_wal_file *wal_file = wal->current;
    uint64_t end = atomic_load_explicit(&wal_file->size, memory_order_relaxed);
    if (end < wal_file->padded_to)
        return;
    /* Padding only saves time, so without memory or room for it the WAL does without. */
    void *zeros = calloc(1, size);
    if (zeros && wn_file_write(&wal_file->file, end, wn_slice(zeros, size)) == WINNOW_OK)
        wal_file->padded_to = end + size;
    free(zeros);
}

winnow_status wn_wal_append(wn_wal *wal, uint64_t sequence, winnow_slice batch, bool *intact) {
    wn_record record = {sequence, atomic_load(&wal->synced), batch};
    winnow_status status = wn_wal_file_append(wal->current, &record);
    *intact = !status;
    if (!status)
        return WINNOW_OK;
    wn_failure failure;
    wn_failure_keep(&failure, status);
    *intact = wn_wal_trim(wal) == WINNOW_OK;
    return wn_failure_raise(&failure);
}

uint64_t wn_wal_bytes(wn_wal *wal) {
    wn_mutex_lock(&wal->lock);
    const wn_wal_file *wals[] = {wal->previous, wal->current, wal->spare};
    uint64_t bytes = 0;
    for (size_t i = 0; i < sizeof wals / sizeof(wn_wal_file *); i++)
        bytes += wals[i] ? atomic_load(&wals[i]->size) : 0;
    wn_mutex_unlock(&wal->lock);
    return bytes;
}
