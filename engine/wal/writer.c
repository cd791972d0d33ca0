#include "wal/writer.h"

#include <stdlib.h>

/* Up to here, copying a payload beside its header costs less than a second system call. */
enum {
    SMALL_PAYLOAD = 8 << 10
};

winnow_status wn_wal_file_reopen(const wn_dir *dir, uint64_t number, uint64_t size,
                                 wn_wal_file **log) {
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
        *log = opened;
    return status;
}

winnow_status wn_wal_file_create(const wn_dir *dir, uint64_t number, wn_wal_file **log) {
    wn_name name = wn_file_name(WN_FILE_WAL, number);
    uint8_t file_header[WN_FILE_HEADER_SIZE];
    wn_file_header_store(file_header, WN_MAGIC_WAL);
    winnow_status status =
        wn_write_draft(dir, name, wn_slice(file_header, sizeof file_header), true);
    if (status)
        return status;
    status = wn_dir_publish(dir, name);
    if (!status)
        status = wn_wal_file_reopen(dir, number, WN_WAL_START, log);
    if (status)
        wn_dir_discard(dir, name);
    return status;
}

wn_wal_file *wn_wal_file_retain(wn_wal_file *log) {
    if (log)
        wn_refs_retain(&log->refs);
    return log;
}

void wn_wal_file_release(wn_wal_file *log) {
    if (!log || !wn_refs_release(&log->refs))
        return;
    wn_file_close(&log->file);
    free(log);
}

winnow_status wn_wal_file_append(wn_wal_file *log, const wn_record *record) {
    uint64_t offset = atomic_load_explicit(&log->size, memory_order_relaxed);
    uint8_t bytes[WN_MAX_RECORD_HEADER + SMALL_PAYLOAD];
    size_t header_size = wn_record_store_header(bytes, record, log->number, offset);
    size_t size = header_size + record->payload.size;
    winnow_status status;
    if (record->payload.size <= SMALL_PAYLOAD) {
        wn_store_bytes(bytes + header_size, record->payload);
        status = wn_file_write(&log->file, offset, wn_slice(bytes, size));
    } else {
        status = wn_file_write(&log->file, offset, wn_slice(bytes, header_size));
        if (!status)
            status = wn_file_write(&log->file, offset + header_size, record->payload);
    }
    if (!status)
        atomic_store_explicit(&log->size, offset + size, memory_order_relaxed);
    return status;
}

void wn_wal_file_pad(wn_wal_file *log, size_t size) {
    uint64_t end = atomic_load_explicit(&log->size, memory_order_relaxed);
    if (end < log->padded_to)
        return;
    /* Padding only saves time, so without memory or room for it the WAL does without. */
    void *zeros = calloc(1, size);
    if (zeros && wn_file_write(&log->file, end, wn_slice(zeros, size)) == WINNOW_OK)
        log->padded_to = end + size;
    free(zeros);
}

/* A tool that rotates WALs may empty the file in place. The next append then restores its size,
 * but not its file_header. */
winnow_status wn_wal_file_check_in_place(const wn_wal_file *log) {
    const wn_file *file = &log->file;
    uint64_t size = atomic_load(&log->size);
    uint8_t room[WN_FILE_HEADER_SIZE];
    winnow_buffer scratch = {room, 0, sizeof room};
    winnow_slice file_header = {0};
    wn_stat stat = {0};
    winnow_status status = wn_dir_stat(file->dir, file->name, &stat);
    if (!status)
        status = wn_file_read(file, 0, sizeof room, &scratch, &file_header);
    if (!status)
        status = wn_file_header_check(file_header.data, WN_MAGIC_WAL, file);
    if (status == WINNOW_IO || (!status && stat.inode == log->inode && stat.size >= size))
        return status;
    return wn_fail(WINNOW_IO, "%s/%s was removed, replaced or emptied while it was in use",
                   file->dir->path, file->name.text);
}

winnow_status wn_wal_file_trim(wn_wal_file *log) {
    log->padded_to = 0;
    return wn_file_truncate(&log->file, atomic_load(&log->size));
}
