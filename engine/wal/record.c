#include "wal/record.h"

#include "base/entry.h"
#include "base/hash.h"

enum {
    CHECKSUM_SIZE = 4,
    CHECKSUMS_SIZE = 2 * CHECKSUM_SIZE
};

static uint32_t header_checksum(const uint8_t *header, size_t size, uint64_t wal_number,
                                uint64_t offset) {
    return (uint32_t)wn_checksum(wn_slice(header + CHECKSUM_SIZE, size - CHECKSUM_SIZE), wal_number,
                                 offset);
}

size_t wn_record_store_header(uint8_t header[WN_MAX_RECORD_HEADER], const wn_record *record,
                              uint64_t wal_number, uint64_t offset) {
    uint8_t *end = header + CHECKSUM_SIZE;
    end = wn_store32(end, (uint32_t)wn_checksum(record->payload, wal_number, offset));
    end = wn_store_varint(end, record->payload.size);
    end = wn_store_varint(end, record->sequence);
    end = wn_store_varint(end, record->sequence - 1 - record->synced);
    size_t size = (size_t)(end - header);
    wn_store32(header, header_checksum(header, size, wal_number, offset));
    return size;
}

typedef struct {
    size_t size, payload_size;
    uint64_t sequence, synced;
    uint32_t payload_checksum;
} record_header;

/* Whether `bytes` start with a sound header. If not, only `size` is set: to how far it looked. */
static bool parse_header(winnow_slice bytes, uint64_t wal_number, uint64_t offset,
                         record_header *header) {
    bytes.size = wn_min(bytes.size, WN_MAX_RECORD_HEADER);
    wn_decoder in = wn_decoder_over(bytes);
    wn_decode_raw(&in, CHECKSUMS_SIZE);
    uint64_t payload_size = wn_decode_varint(&in);
    uint64_t sequence = wn_decode_varint(&in);
    uint64_t unsynced = wn_decode_varint(&in);
    header->size = bytes.size - wn_decoder_left(&in);
    if (in.failed || payload_size > WINNOW_MAX_BATCH_SIZE || unsynced >= sequence ||
        sequence > WN_MAX_SEQUENCE - payload_size)
        return false;
    *header = (record_header){
        .size = header->size,
        .payload_size = payload_size,
        .sequence = sequence,
        .synced = sequence - 1 - unsynced,
        .payload_checksum = wn_load32(wn_bytes(bytes) + CHECKSUM_SIZE),
    };
    return wn_checksum_matches(wn_load32(bytes.data),
                               header_checksum(bytes.data, header->size, wal_number, offset));
}

enum {
    WINDOW_SIZE = 256 << 10
};

/* The file's bytes from `offset` on: at least `size` of them, unless the file ends first. */
static winnow_status look_at(wn_wal_reader *reader, uint64_t offset, size_t size,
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

winnow_status wn_wal_reader_open(wn_wal_reader *reader, const wn_dir *dir, uint64_t number) {
    *reader = (wn_wal_reader){.number = number};
    winnow_slice file_header;
    winnow_status status =
        wn_file_open(&reader->file, dir, wn_file_name(WN_FILE_WAL, number), WN_OPEN_READ);
    if (!status)
        status = wn_wal_reader_refresh(reader);
    if (!status)
        status = wn_file_read(&reader->file, 0, WN_FILE_HEADER_SIZE, &reader->buffer, &file_header);
    return status ? status : wn_file_header_check(file_header.data, WN_MAGIC_WAL, &reader->file);
}

void wn_wal_reader_close(wn_wal_reader *reader) {
    wn_file_close(&reader->file);
    winnow_buffer_free(&reader->buffer);
}

winnow_status wn_wal_reader_refresh(wn_wal_reader *reader) {
    reader->window = (winnow_slice){0};
    return wn_file_size(&reader->file, &reader->size);
}

winnow_status wn_wal_read(wn_wal_reader *reader, uint64_t *offset, wn_record *record) {
    winnow_slice bytes;
    winnow_status status = look_at(reader, *offset, WN_MAX_RECORD_HEADER, &bytes);
    if (status)
        return status;
    record_header header;
    if (!parse_header(bytes, reader->number, *offset, &header))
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
    if (!wn_checksum_matches(header.payload_checksum,
                             (uint32_t)wn_checksum(payload, reader->number, *offset)))
        return WINNOW_NOT_FOUND;
    *record = (wn_record){header.sequence, header.synced, payload};
    *offset += size;
    return WINNOW_OK;
}

winnow_status wn_wal_search(wn_wal_reader *reader, uint64_t *offset) {
    for (; *offset < reader->size; ++*offset) {
        uint64_t end = *offset;
        wn_record record;
        winnow_status status = wn_wal_read(reader, &end, &record);
        if (status != WINNOW_NOT_FOUND)
            return status;
    }
    return WINNOW_NOT_FOUND;
}

/* What lies past the end of the file counts as zeros. */
static winnow_status is_zeros(wn_wal_reader *reader, uint64_t from, uint64_t to, bool *zeros) {
    *zeros = true;
    while (*zeros && from < wn_min(to, reader->size)) {
        winnow_slice bytes;
        winnow_status status = look_at(reader, from, 1, &bytes);
        if (status)
            return status;
        for (size_t i = 0; *zeros && i < bytes.size && from < to; i++, from++)
            *zeros = wn_bytes(bytes)[i] == 0;
    }
    return WINNOW_OK;
}

winnow_status wn_wal_is_blank(wn_wal_reader *reader, uint64_t offset, bool *blank) {
    return is_zeros(reader, offset, UINT64_MAX, blank);
}

static uint64_t next_sector(uint64_t offset) {
    return (offset / WN_SECTOR_SIZE + 1) * WN_SECTOR_SIZE;
}

/* A power cut loses whole sectors. One that it lost holds what it did before: the records that were
 * there, and then zeros. Some file systems show stale data in its place instead. Damage looks
 * different: a flipped bit spoils one record, in a sector that was otherwise written.
 *
 * Stale data that lies wholly inside one long record cannot be told from a flipped bit, and counts
 * as damage. That is the safe side: the open fails, and repair saves every other record. */
winnow_status wn_wal_could_be_torn(wn_wal_reader *reader, uint64_t offset, uint64_t next_sound,
                                   bool *torn) {
    winnow_slice bytes;
    winnow_status status = look_at(reader, offset, WN_MAX_RECORD_HEADER, &bytes);
    if (status)
        return status;
    record_header header;
    bool has_header = parse_header(bytes, reader->number, offset, &header);
    uint64_t payload = offset + header.size;
    uint64_t end = payload + (has_header ? header.payload_size : 0);

    /* A whole sector is unreadable, and took the start of another record with it. */
    uint64_t boundary = next_sector(offset - 1);
    *torn = boundary < end && next_sound != end && boundary + WN_SECTOR_SIZE <= next_sound;

    const uint64_t unwritten[][2] = {
        {offset, wn_min(offset + sizeof(uint64_t), next_sector(offset))}, /* its checksums */
        {payload, next_sector(payload)}, /* a long payload is written apart from its header */
        {end - 1, UINT64_MAX},           /* the file ends inside the record */
    };
    for (size_t i = 0; i < sizeof unwritten / sizeof *unwritten && !*torn && !status; i++)
        status = is_zeros(reader, unwritten[i][0], unwritten[i][1], torn);
    for (; boundary < end && !*torn && !status; boundary += WN_SECTOR_SIZE)
        status = is_zeros(reader, boundary, boundary + WN_SECTOR_SIZE, torn);
    return status;
}
