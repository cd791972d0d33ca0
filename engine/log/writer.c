#include "log/writer.h"

#include <stdlib.h>

/* Up to here, copying a payload beside its header costs less than a second system call. */
enum {
    SMALL_PAYLOAD = 8 << 10
};

static winnow_status open_log(const wn_dir *dir, uint64_t number, uint64_t size, wn_open_mode mode,
                              wn_log **log) {
    wn_log *opened = malloc(sizeof *opened);
    if (!opened)
        return wn_no_memory();
    *opened = (wn_log){.refs = 1, .number = number, .size = size};
    winnow_status status =
        wn_file_open(&opened->file, dir, wn_file_name(WN_FILE_LOG, number), mode);
    if (status)
        free(opened);
    else
        *log = opened;
    return status;
}

winnow_status wn_log_create(const wn_dir *dir, uint64_t number, wn_log **log) {
    wn_log *created = NULL;
    winnow_status status = open_log(dir, number, WN_LOG_START, WN_OPEN_CREATE, &created);
    if (status)
        return status;
    uint8_t stamp[WN_STAMP_SIZE];
    wn_stamp_store(stamp, WN_MAGIC_LOG);
    status = wn_file_write(&created->file, 0, wn_slice(stamp, sizeof stamp));
    if (!status)
        status = wn_file_sync(&created->file);
    if (status) {
        wn_dir_discard(dir, created->file.name);
        wn_log_release(created);
        return status;
    }
    *log = created;
    return WINNOW_OK;
}

winnow_status wn_log_reopen(const wn_dir *dir, uint64_t number, uint64_t size, wn_log **log) {
    return open_log(dir, number, size, WN_OPEN_WRITE, log);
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

winnow_status wn_log_trim(wn_log *log) {
    log->padded_to = 0;
    return wn_file_truncate(&log->file, atomic_load(&log->size));
}
