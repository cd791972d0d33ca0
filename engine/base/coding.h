/* Integers and strings as files hold them: little-endian, or as varints (seven bits a byte, low
 * bits first). Encoders and decoders keep their first error, so format code checks once. */
#ifndef WINNOW_BASE_CODING_H
#define WINNOW_BASE_CODING_H

#include "base/bytes.h"

#include <endian.h>

enum {
    WN_MAX_VARINT = 10
};

static inline uint32_t wn_load32(const uint8_t *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return le32toh(value);
}

static inline uint64_t wn_load64(const uint8_t *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return le64toh(value);
}

/* The wn_store functions need the room to be there, and return the end of what they wrote. */
static inline uint8_t *wn_store32(uint8_t *at, uint32_t value) {
    value = htole32(value);
    memcpy(at, &value, sizeof value);
    return at + sizeof value;
}

static inline uint8_t *wn_store64(uint8_t *at, uint64_t value) {
    value = htole64(value);
    memcpy(at, &value, sizeof value);
    return at + sizeof value;
}

static inline uint8_t *wn_store_varint(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline uint8_t *wn_store_bytes(uint8_t *at, winnow_slice bytes) {
    wn_copy(at, bytes.data, bytes.size);
    return at + bytes.size;
}

static inline size_t wn_varint_size(uint64_t value) {
    size_t size = 1;
    for (; value >= 0x80; value >>= 7)
        size++;
    return size;
}

/* Start it zeroed, and free `bytes`. */
typedef struct {
    winnow_buffer bytes;
    winnow_status status;
} wn_encoder;

void wn_encode_raw(wn_encoder *encoder, const void *data, size_t size);
void wn_encode_u64(wn_encoder *encoder, uint64_t value);
void wn_encode_real(wn_encoder *encoder, double value);
void wn_encode_varint(wn_encoder *encoder, uint64_t value);
void wn_encode_string(wn_encoder *encoder, winnow_slice bytes); /* varint size, then the bytes */

/* After the first error every read gives 0 or the empty string. */
typedef struct {
    const uint8_t *at, *end;
    bool failed;
} wn_decoder;

static inline wn_decoder wn_decoder_over(winnow_slice bytes) {
    const uint8_t *start = bytes.data ? bytes.data : "";
    return (wn_decoder){start, start + bytes.size, false};
}

static inline size_t wn_decoder_left(const wn_decoder *decoder) {
    return (size_t)(decoder->end - decoder->at);
}

/* Whether all was read, and nothing was wrong. */
static inline bool wn_decoder_done(const wn_decoder *decoder) {
    return !decoder->failed && decoder->at == decoder->end;
}

static inline void wn_decoder_require(wn_decoder *decoder, bool condition) {
    if (!condition) {
        decoder->failed = true;
        decoder->at = decoder->end;
    }
}

/* For where WN_MAX_VARINT bytes are sure to follow. Moves *at past the number, which reads as
 * UINT64_MAX if it is too long. */
static inline uint64_t wn_load_varint(const uint8_t **at) {
    uint64_t value = *(*at)++;
    if (value < 0x80)
        return value;
#pragma GCC unroll 9
    for (unsigned shift = 7; shift < 64; shift += 7) {
        uint64_t byte = *(*at)++;
        value += (byte - 1) << shift; /* the 1 is the top bit of the byte before */
        if (byte < 0x80)
            return value;
    }
    return UINT64_MAX;
}

static inline uint64_t wn_decode_varint(wn_decoder *decoder) {
    if (__builtin_expect(decoder->at < decoder->end && *decoder->at < 0x80, 1))
        return *decoder->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && decoder->at < decoder->end; shift += 7) {
        uint64_t byte = *decoder->at++;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    wn_decoder_require(decoder, false);
    return 0;
}

static inline winnow_slice wn_decode_raw(wn_decoder *decoder, uint64_t size) {
    wn_decoder_require(decoder, size <= wn_decoder_left(decoder));
    winnow_slice bytes = wn_slice(decoder->at, decoder->failed ? 0 : size);
    decoder->at += bytes.size;
    return bytes;
}

static inline winnow_slice wn_decode_string(wn_decoder *decoder, size_t longest) {
    uint64_t size = wn_decode_varint(decoder);
    wn_decoder_require(decoder, size <= longest);
    return wn_decode_raw(decoder, size);
}

uint64_t wn_decode_u64(wn_decoder *decoder);
double wn_decode_real(wn_decoder *decoder); /* finite and not negative, or the decoder fails */

/* ---- Tagged fields ----
 * They end a manifest and a table's properties, so that additions need no new format version:
 *
 *     tag (varint) | body (string)
 *
 * A reader skips an even tag that it does not know, and refuses a file with an odd one. */

/* Adds a field whose body is two varints. */
void wn_encode_field(wn_encoder *encoder, uint64_t tag, uint64_t first, uint64_t second);

/* Goes on to the next field with this tag, and returns whether there is one. Sets *unknown to any
 * other odd tag on the way. */
bool wn_decode_field(wn_decoder *decoder, uint64_t tag, uint64_t *first, uint64_t *second,
                     uint64_t *unknown);

/* A number of items that each take at least `item_size` of the bytes left, so that it is safe to
 * allocate for them. */
size_t wn_decode_count(wn_decoder *decoder, size_t item_size);

#endif
