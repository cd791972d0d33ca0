#include "sstable/frame.h"

#include "base/coding.h"
#include "base/hash.h"

#include <lz4.h>

enum {
    RAW = 0,
    LZ4 = 1
};
enum {
    METHOD_SIZE = 1,
    CHECKSUM_SIZE = 8
};

/* No LZ4 stream grows by more than this when it is decoded. */
enum {
    LZ4_MAX_GROWTH = 255
};

/* LZ4's accelerations. At the second it looks for no match, and decoding is one copy. */
enum {
    LZ4_USUAL = 1,
    LZ4_NO_MATCHES = 65537
};

/* The size of the stream; 0 if it would not fit the room. */
static size_t store_lz4(uint8_t *at, size_t room, const uint8_t *bytes, size_t size,
                        int acceleration) {
    return (size_t)LZ4_compress_fast((const char *)bytes, (char *)at, (int)size, (int)room,
                                     acceleration);
}

/* Saving less than an eighth does not repay decoding at every read. */
static size_t most_worth_storing(size_t size) {
    return size - size / 8;
}

/* The end of the compressed body; NULL if it is not worth storing. */
static uint8_t *store_compressed(uint8_t *at, wn_contents contents) {
    const uint8_t *bytes = contents.bytes.data;
    size_t size = contents.bytes.size;
    size_t keys = contents.key_section_size;
    size_t room = most_worth_storing(size);
    if (size > LZ4_MAX_INPUT_SIZE)
        return NULL;
    at = wn_store_varint(wn_store_varint(at, size), keys);
    uint8_t *draft = at + WN_MAX_VARINT; /* leaves room for its size */
    size_t stored_keys = store_lz4(draft, room, bytes, keys, LZ4_USUAL);
    /* Among random keys LZ4 finds a few chance matches, which cost a get 7% of its time. */
    if (stored_keys > most_worth_storing(keys))
        stored_keys = store_lz4(draft, room, bytes, keys, LZ4_NO_MATCHES);
    if (stored_keys == 0)
        return NULL;
    at = wn_store_varint(at, stored_keys);
    memmove(at, draft, stored_keys);
    size_t rest =
        store_lz4(at + stored_keys, room - stored_keys, bytes + keys, size - keys, LZ4_USUAL);
    return rest > 0 ? at + stored_keys + rest : NULL;
}

winnow_status wn_frame_append(winnow_buffer *out, wn_contents contents, bool compress,
                              uint64_t number, uint64_t offset, uint64_t *digest) {
    winnow_status status =
        wn_buffer_reserve(out, out->size + METHOD_SIZE + (size_t)3 * WN_MAX_VARINT +
                                   contents.bytes.size + CHECKSUM_SIZE);
    if (status)
        return status;
    uint8_t *frame = (uint8_t *)out->data + out->size;
    uint8_t *end = compress ? store_compressed(frame + METHOD_SIZE, contents) : NULL;
    frame[0] = end ? LZ4 : RAW;
    if (!end)
        end = wn_store_bytes(frame + METHOD_SIZE, contents.bytes);
    uint64_t checksum = wn_checksum(wn_slice(frame, (size_t)(end - frame)), number, offset);
    out->size += (size_t)(wn_store64(end, checksum) - frame);

    uint8_t chain[16];
    wn_store64(wn_store64(chain, *digest), checksum);
    *digest = wn_hash(wn_slice(chain, sizeof chain));
    return WINNOW_OK;
}

static bool open_compressed(winnow_slice body, wn_frame *frame) {
    wn_decoder in = wn_decoder_over(body);
    uint64_t size = wn_decode_varint(&in);
    uint64_t key_section_size = wn_decode_varint(&in);
    winnow_slice key_section = wn_decode_string(&in, body.size);
    *frame = (wn_frame){true, key_section, {in.at, wn_decoder_left(&in)}, key_section_size, size};
    return !in.failed && body.size <= LZ4_MAX_INPUT_SIZE && size <= LZ4_MAX_INPUT_SIZE &&
           size <= body.size * LZ4_MAX_GROWTH && key_section_size <= size;
}

bool wn_frame_open(winnow_slice bytes, uint64_t number, uint64_t offset, wn_frame *frame) {
    if (bytes.size < METHOD_SIZE + CHECKSUM_SIZE)
        return false;
    winnow_slice covered = wn_slice(bytes.data, bytes.size - CHECKSUM_SIZE);
    if (!wn_checksum_matches(wn_load64(wn_bytes(bytes) + covered.size),
                             wn_checksum(covered, number, offset)))
        return false;
    winnow_slice body = wn_slice(wn_bytes(bytes) + METHOD_SIZE, covered.size - METHOD_SIZE);
    if (wn_bytes(bytes)[0] == LZ4)
        return open_compressed(body, frame);
    *frame = (wn_frame){.rest = body, .size = body.size};
    return wn_bytes(bytes)[0] == RAW;
}

static bool decompress_whole(winnow_slice stream, uint8_t *into, size_t size) {
    return LZ4_decompress_safe(stream.data, (char *)into, (int)stream.size, (int)size) == (int)size;
}

/* Older releases of LZ4 need all the room, and may give more than was asked for. */
static bool decompress_start(winnow_slice stream, uint8_t *into, size_t size, size_t room) {
    return LZ4_decompress_safe_partial(stream.data, (char *)into, (int)stream.size, (int)size,
                                       (int)room) >= (int)size;
}

bool wn_frame_decompress_keys(const wn_frame *frame, uint8_t *contents) {
    return decompress_whole(frame->key_section, contents, frame->key_section_size);
}

bool wn_frame_decompress_rest(const wn_frame *frame, uint8_t *contents, size_t end) {
    uint8_t *rest = contents + frame->key_section_size;
    size_t size = end - frame->key_section_size;
    return end < frame->size
               ? decompress_start(frame->rest, rest, size, frame->size - frame->key_section_size)
               : decompress_whole(frame->rest, rest, size);
}

winnow_slice wn_frame_peek(winnow_slice start, uint8_t *room) {
    winnow_slice body = wn_slice(wn_bytes(start) + METHOD_SIZE, start.size - METHOD_SIZE);
    if (wn_bytes(start)[0] != LZ4)
        return body;
    wn_decoder in = wn_decoder_over(body);
    (void)wn_decode_varint(&in);
    uint64_t size = wn_decode_varint(&in);
    winnow_slice stream = wn_decode_string(&in, body.size);
    bool sound = !in.failed && size <= start.size && decompress_whole(stream, room, size);
    return wn_slice(room, sound ? size : 0);
}

winnow_status wn_frame_contents(const wn_frame *frame, winnow_buffer *scratch,
                                winnow_slice *contents) {
    *contents = frame->rest;
    if (!frame->compressed)
        return WINNOW_OK;
    winnow_status status = wn_buffer_reserve(scratch, frame->size);
    if (status)
        return status;
    *contents = wn_slice(scratch->data, frame->size);
    bool sound = wn_frame_decompress_keys(frame, scratch->data) &&
                 wn_frame_decompress_rest(frame, scratch->data, frame->size);
    return sound ? WINNOW_OK : WINNOW_CORRUPT;
}

winnow_status wn_frame_decode(winnow_slice bytes, uint64_t number, uint64_t offset,
                              winnow_buffer *scratch, winnow_slice *contents) {
    wn_frame frame;
    return wn_frame_open(bytes, number, offset, &frame)
               ? wn_frame_contents(&frame, scratch, contents)
               : WINNOW_CORRUPT;
}
