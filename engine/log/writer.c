#include "log/writer.h"

#include <stdlib.h>

/* Up to here, copying a payload beside its header costs less than a second system call. */
enum {
    SMALL_PAYLOAD = 8 << 10
};

winnow_status wn_log_reopen(const wn_dir *dir, uint64_t number, uint64_t size, wn_log **log) {
    wn_log *opened = malloc(sizeof *opened);
    if (!opened)
        return wn_no_memory();
    *opened = (wn_log){.refs = 1, .number = number, .size = size};
    wn_stat stat = {0};
    winnow_status status =
        wn_file_open(&opened->file, dir, wn_file_name(WN_FILE_LOG, number), WN_OPEN_WRITE);
    if (!status)
        status = wn_file_stat(&opened->file, &stat);
    opened->inode = stat.inode;
    if (status)
        wn_log_release(opened);
    else
        *log = opened;
    return status;
}

winnow_status wn_log_create(const wn_dir *dir, uint64_t number, wn_log **log) {
    wn_name name = wn_file_name(WN_FILE_LOG, number);
    uint8_t stamp[WN_STAMP_SIZE];
    wn_stamp_store(stamp, WN_MAGIC_LOG);
    winnow_status status = wn_write_draft(dir, name, wn_slice(stamp, sizeof stamp), true);
    if (status)
        return status;
    status = wn_dir_publish(dir, name);
    if (!status)
        status = wn_log_reopen(dir, number, WN_LOG_START, log);
    if (status)
        wn_dir_discard(dir, name);
    return status;
}

wn_log *wn_log_retain(wn_log *log) {
    if (log)
        wn_refs_retain(&log->refs);
    return log;
}

void wn_log_release(wn_log *log) {
    if (!log || !wn_refs_release(&log->refs))
        return;
    wn_file_close(&log->file);
    free(log);
}

winnow_status wn_log_append(wn_log *log, const wn_record *record) {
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

void wn_log_pad(wn_log *log, size_t size) {
    uint64_t end = atomic_load_explicit(&log->size, memory_order_relaxed);
    if (end < log->padded_to)
        return;
    /* Padding only saves time, so without memory or room for it the log does without. */
    void *zeros = calloc(1, size);
    if (zeros && wn_file_write(&log->file, end, wn_slice(zeros, size)) == WINNOW_OK)
        log->padded_to = end + size;
    free(zeros);
}

/* A tool that rotates logs may empty the file in place. The next append then restores its size,
 * but not its stamp. */
winnow_status wn_log_check_in_place(const wn_log *log) {
    const wn_file *file = &log->file;
    uint64_t size = atomic_load(&log->size);
    uint8_t room[WN_STAMP_SIZE];
    winnow_buffer scratch = {room, 0, sizeof room};
    winnow_slice stamp = {0};
    wn_stat stat = {0};
    winnow_status status = wn_dir_stat(file->dir, file->name, &stat);
    if (!status)
        status = wn_file_read(file, 0, sizeof room, &scratch, &stamp);
    if (!status)
        status = wn_stamp_check(stamp.data, WN_MAGIC_LOG, file);
    if (status == WINNOW_IO || (!status && stat.inode == log->inode && stat.size >= size))
        return status;
    return wn_fail(WINNOW_IO, "%s/%s was removed, replaced or emptied while it was in use",
                   file->dir->path, file->name.text);
}

winnow_status wn_log_trim(wn_log *log) {
    log->padded_to = 0;
    return wn_file_truncate(&log->file, atomic_load(&log->size));
}
