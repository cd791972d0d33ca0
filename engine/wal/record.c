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

bool wn_record_parse_header(winnow_slice bytes, uint64_t wal_number, uint64_t offset,
                            wn_record_header *header) {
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
    *header = (wn_record_header){
        .size = header->size,
        .payload_size = payload_size,
        .sequence = sequence,
        .synced = sequence - 1 - unsynced,
        .payload_checksum = wn_load32(wn_bytes(bytes) + CHECKSUM_SIZE),
    };
    return wn_checksum_matches(wn_load32(bytes.data),
                               header_checksum(bytes.data, header->size, wal_number, offset));
}

bool wn_record_payload_is_sound(const wn_record_header *header, winnow_slice payload,
                                uint64_t wal_number, uint64_t offset) {
    return wn_checksum_matches(header->payload_checksum,
                               (uint32_t)wn_checksum(payload, wal_number, offset));
}
