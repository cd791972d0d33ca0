#include "table/format.h"

#include "base/entry.h"

#include <lz4.h>

enum {
    RAW = 0,
    LZ4 = 1
};
enum {
    METHOD_SIZE = 1,
    CHECKSUM_SIZE = 8,
    FOOTER_CHECKED_SIZE = 3 * 8
};

/* No LZ4 stream grows by more than this when it is decoded. */
enum {
    LZ4_MAX_GROWTH = 255
};

/* The end of the compressed form; NULL if it does not save an eighth, which would not repay
 * decoding it at every read. */
static uint8_t *store_compressed(uint8_t *at, winnow_slice contents) {
    if (contents.size > LZ4_MAX_INPUT_SIZE)
        return NULL;
    at = wn_store_varint(at, contents.size);
    int size = LZ4_compress_default(contents.data, (char *)at, (int)contents.size,
                                    (int)(contents.size - contents.size / 8));
    return size > 0 ? at + size : NULL;
}

winnow_status wn_frame_append(winnow_buffer *out, winnow_slice contents, bool compress,
                              uint64_t number, uint64_t offset, uint64_t *digest) {
    winnow_status status = wn_buffer_reserve(out, out->size + METHOD_SIZE + WN_MAX_VARINT +
                                                      contents.size + CHECKSUM_SIZE);
    if (status)
        return status;
    uint8_t *frame = (uint8_t *)out->data + out->size;
    uint8_t *end = compress ? store_compressed(frame + METHOD_SIZE, contents) : NULL;
    frame[0] = end ? LZ4 : RAW;
    if (!end)
        end = wn_store_bytes(frame + METHOD_SIZE, contents);
    uint64_t checksum = wn_checksum(wn_slice(frame, (size_t)(end - frame)), number, offset);
    out->size += (size_t)(wn_store64(end, checksum) - frame);

    uint8_t chain[16];
    wn_store64(wn_store64(chain, *digest), checksum);
    *digest = wn_hash(wn_slice(chain, sizeof chain));
    return WINNOW_OK;
}

static winnow_status decompress(winnow_slice stored, winnow_buffer *scratch,
                                winnow_slice *contents) {
    wn_decoder in = wn_decoder_over(stored);
    uint64_t size = wn_decode_varint(&in);
    size_t left = wn_decoder_left(&in);
    if (in.failed || left > LZ4_MAX_INPUT_SIZE || size > LZ4_MAX_INPUT_SIZE ||
        size > left * LZ4_MAX_GROWTH)
        return WINNOW_CORRUPT;
    winnow_status status = wn_buffer_reserve(scratch, size);
    if (status)
        return status;
    if (LZ4_decompress_safe((const char *)in.at, scratch->data, (int)left, (int)size) != (int)size)
        return WINNOW_CORRUPT;
    *contents = wn_slice(scratch->data, size);
    return WINNOW_OK;
}

winnow_status wn_frame_decode(winnow_slice frame, uint64_t number, uint64_t offset,
                              winnow_buffer *scratch, winnow_slice *contents) {
    if (frame.size < METHOD_SIZE + CHECKSUM_SIZE)
        return WINNOW_CORRUPT;
    winnow_slice covered = wn_slice(frame.data, frame.size - CHECKSUM_SIZE);
    if (!wn_checksum_matches(wn_load64(wn_bytes(frame) + covered.size),
                             wn_checksum(covered, number, offset)))
        return WINNOW_CORRUPT;
    winnow_slice stored = wn_slice(wn_bytes(frame) + METHOD_SIZE, covered.size - METHOD_SIZE);
    if (wn_bytes(frame)[0] == LZ4)
        return decompress(stored, scratch, contents);
    *contents = stored;
    return wn_bytes(frame)[0] == RAW ? WINNOW_OK : WINNOW_CORRUPT;
}

void wn_footer_store(uint8_t bytes[WN_FOOTER_SIZE], const wn_footer *footer, uint64_t number) {
    uint8_t *at = wn_store64(bytes, footer->index_offset);
    at = wn_store64(at, footer->properties_offset);
    at = wn_store64(at, footer->digest);
    at = wn_store64(at, wn_checksum(wn_slice(bytes, FOOTER_CHECKED_SIZE), number, 0));
    wn_stamp_store(at, WN_MAGIC_TABLE);
}

static winnow_status parse_footer(const uint8_t *bytes, const wn_file *file, uint64_t number,
                                  uint64_t offset, wn_footer *footer) {
    winnow_status status =
        wn_stamp_check(bytes + WN_FOOTER_SIZE - WN_STAMP_SIZE, WN_MAGIC_TABLE, file);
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

void wn_properties_encode(const wn_properties *properties, wn_encoder *encoder) {
    wn_encode_varint(encoder, properties->blocks);
    wn_encode_varint(encoder, properties->entries);
    wn_encode_varint(encoder, properties->keys);
    wn_encode_varint(encoder, properties->tombstones);
    wn_encode_varint(encoder, properties->longest_key);
    wn_encode_varint(encoder, properties->oldest_sequence);
    wn_encode_varint(encoder, properties->newest_sequence);
    wn_encode_varint(encoder, properties->swept_sequence);
    wn_encode_string(encoder, properties->smallest);
    wn_encode_string(encoder, properties->largest);
    wn_encode_string(encoder, properties->comparator);
}

bool wn_properties_decode(winnow_slice bytes, wn_properties *properties) {
    wn_decoder in = wn_decoder_over(bytes);
    properties->blocks = wn_decode_varint(&in);
    properties->entries = wn_decode_varint(&in);
    properties->keys = wn_decode_varint(&in);
    properties->tombstones = wn_decode_varint(&in);
    properties->longest_key = wn_decode_varint(&in);
    properties->oldest_sequence = wn_decode_varint(&in);
    properties->newest_sequence = wn_decode_varint(&in);
    properties->swept_sequence = wn_decode_varint(&in);
    properties->smallest = wn_decode_string(&in, WINNOW_MAX_KEY_SIZE);
    properties->largest = wn_decode_string(&in, WINNOW_MAX_KEY_SIZE);
    properties->comparator = wn_decode_string(&in, WN_MAX_COMPARATOR_NAME);
    return wn_decoder_done(&in) && properties->blocks > 0 && properties->keys > 0 &&
           properties->keys <= properties->entries &&
           properties->tombstones <= properties->entries &&
           properties->longest_key <= WINNOW_MAX_KEY_SIZE &&
           properties->newest_sequence < WN_MAX_SEQUENCE;
}
