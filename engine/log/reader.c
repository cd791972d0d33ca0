#include "log/reader.h"

enum {
    WINDOW_SIZE = 256 << 10
};

/* The file's bytes from `offset` on: at least `size` of them, unless the file ends first. */
static winnow_status look_at(wn_log_reader *reader, uint64_t offset, size_t size,
                             winnow_slice *bytes) {
    uint64_t left = reader->size - wn_min(offset, reader->size);
    size = wn_min(size, left);
    if (!reader->window.data || offset < reader->window_offset ||
        offset + size > reader->window_offset + reader->window.size) {
        reader->window = (winnow_slice){0};
        reader->window_offset = offset;
        size_t wanted = wn_min(wn_max(size, WINDOW_SIZE), left);
        winnow_status status =
            wn_file_read_some(&reader->file, offset, wanted, &reader->buffer, &reader->window);
        if (status)
            return status;
        if (reader->window.size < wanted)
            reader->size = offset + reader->window.size; /* a live writer trimmed it */
    }
    size_t skipped = offset - reader->window_offset;
    *bytes = wn_slice(wn_bytes(reader->window) + skipped, reader->window.size - skipped);
    return WINNOW_OK;
}

winnow_status wn_log_reader_open(wn_log_reader *reader, const wn_dir *dir, uint64_t number) {
    *reader = (wn_log_reader){.number = number};
    winnow_slice stamp;
    winnow_status status =
        wn_file_open(&reader->file, dir, wn_file_name(WN_FILE_LOG, number), WN_OPEN_READ);
    if (!status)
        status = wn_log_reader_refresh(reader);
    if (!status)
        status = wn_file_read(&reader->file, 0, WN_STAMP_SIZE, &reader->buffer, &stamp);
    return status ? status : wn_stamp_check(stamp.data, WN_MAGIC_LOG, &reader->file);
}

void wn_log_reader_close(wn_log_reader *reader) {
    wn_file_close(&reader->file);
    winnow_buffer_free(&reader->buffer);
}

winnow_status wn_log_reader_refresh(wn_log_reader *reader) {
    reader->window = (winnow_slice){0};
    return wn_file_size(&reader->file, &reader->size);
}

winnow_status wn_log_read(wn_log_reader *reader, uint64_t *offset, wn_record *record) {
    winnow_slice bytes;
    winnow_status status = look_at(reader, *offset, WN_MAX_RECORD_HEADER, &bytes);
    if (status)
        return status;
    wn_record_header header;
    if (!wn_record_parse_header(bytes, reader->number, *offset, &header))
        return WINNOW_NOT_FOUND;

    size_t size = header.size + header.payload_size;
    if (*offset + size > reader->size)
        return WINNOW_NOT_FOUND;
    status = look_at(reader, *offset, size, &bytes);
    if (status)
        return status;
    if (bytes.size < size)
        return WINNOW_NOT_FOUND;
    winnow_slice payload = wn_slice(wn_bytes(bytes) + header.size, header.payload_size);
    if (!wn_record_payload_is_sound(&header, payload, reader->number, *offset))
        return WINNOW_NOT_FOUND;
    *record = (wn_record){header.sequence, header.synced, payload};
    *offset += size;
    return WINNOW_OK;
}

winnow_status wn_log_search(wn_log_reader *reader, uint64_t *offset, wn_record *record) {
    for (; *offset < reader->size; ++*offset) {
        winnow_status status = wn_log_read(reader, offset, record);
        if (status != WINNOW_NOT_FOUND)
            return status;
    }
    return WINNOW_NOT_FOUND;
}
