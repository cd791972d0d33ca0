#include "sstable/format.h"

#include "base/entry.h"

enum {
    FOOTER_CHECKED_SIZE = 3 * 8,
    EXPIRY_FIELD = 1
};

void wn_footer_store(uint8_t bytes[WN_FOOTER_SIZE], const wn_footer *footer, uint64_t number) {
    uint8_t *at = wn_store64(bytes, footer->index_offset);
    at = wn_store64(at, footer->properties_offset);
    at = wn_store64(at, footer->digest);
    at = wn_store64(at, wn_checksum(wn_slice(bytes, FOOTER_CHECKED_SIZE), number, 0));
    wn_file_header_store(at, WN_MAGIC_TABLE);
}

static winnow_status parse_footer(const uint8_t *bytes, const wn_file *file, uint64_t number,
                                  uint64_t offset, wn_footer *footer) {
    winnow_status status =
        wn_file_header_check(bytes + WN_FOOTER_SIZE - WN_FILE_HEADER_SIZE, WN_MAGIC_TABLE, file);
    if (status)
        return status;
    *footer = (wn_footer){wn_load64(bytes), wn_load64(bytes + 8), wn_load64(bytes + 16)};
    if (!wn_checksum_matches(wn_load64(bytes + FOOTER_CHECKED_SIZE),
                             wn_checksum(wn_slice(bytes, FOOTER_CHECKED_SIZE), number, 0)) ||
        footer->index_offset > footer->properties_offset || footer->properties_offset > offset)
        return wn_fail_damaged(file->dir, file->name, "its footer fails its checksum");
    return WINNOW_OK;
}

winnow_status wn_footer_read(const wn_file *file, uint64_t number, uint64_t file_size,
                             wn_footer *footer) {
    uint64_t offset = file_size - wn_min(file_size, WN_FOOTER_SIZE);
    winnow_buffer scratch = {0};
    winnow_slice bytes;
    winnow_status status = wn_file_read(file, offset, WN_FOOTER_SIZE, &scratch, &bytes);
    if (!status)
        status = parse_footer(bytes.data, file, number, offset, footer);
    winnow_buffer_free(&scratch);
    return status;
}

void wn_properties_encode(const wn_table_meta *properties, wn_encoder *encoder) {
    wn_encode_varint(encoder, properties->blocks);
    wn_encode_varint(encoder, properties->entries);
    wn_encode_varint(encoder, properties->keys);
    wn_encode_varint(encoder, properties->tombstones);
    wn_encode_varint(encoder, properties->longest_key);
    wn_encode_varint(encoder, properties->oldest_sequence);
    wn_encode_varint(encoder, properties->newest_sequence);
    wn_encode_varint(encoder, properties->applied_sequence);
    wn_encode_string(encoder, properties->smallest);
    wn_encode_string(encoder, properties->largest);
    wn_encode_string(encoder, properties->comparator);
    if (properties->has_expiry)
        wn_encode_field(encoder, EXPIRY_FIELD, properties->expiry.due, properties->expiry.gone);
}

bool wn_properties_decode(winnow_slice bytes, wn_table_meta *properties, uint64_t *unknown) {
    wn_decoder in = wn_decoder_over(bytes);
    properties->blocks = wn_decode_varint(&in);
    properties->entries = wn_decode_varint(&in);
    properties->keys = wn_decode_varint(&in);
    properties->tombstones = wn_decode_varint(&in);
    properties->longest_key = wn_decode_varint(&in);
    properties->oldest_sequence = wn_decode_varint(&in);
    properties->newest_sequence = wn_decode_varint(&in);
    properties->applied_sequence = wn_decode_varint(&in);
    properties->smallest = wn_decode_string(&in, WINNOW_MAX_KEY_SIZE);
    properties->largest = wn_decode_string(&in, WINNOW_MAX_KEY_SIZE);
    properties->comparator = wn_decode_string(&in, WN_MAX_COMPARATOR_NAME);
    wn_expiry *expiry = &properties->expiry;
    while (wn_decode_field(&in, EXPIRY_FIELD, &expiry->due, &expiry->gone, unknown))
        properties->has_expiry = true;
    return wn_decoder_done(&in) && properties->blocks > 0 && properties->keys > 0 &&
           properties->keys <= properties->entries &&
           properties->tombstones <= properties->entries &&
           properties->longest_key <= WINNOW_MAX_KEY_SIZE &&
           properties->newest_sequence < WN_MAX_SEQUENCE;
}
