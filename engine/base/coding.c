#include "base/coding.h"

#include <math.h>

void wn_encode_raw(wn_encoder *encoder, const void *data, size_t size) {
    if (!encoder->status)
        encoder->status = wn_buffer_append(&encoder->bytes, data, size);
}

void wn_encode_u64(wn_encoder *encoder, uint64_t value) {
    uint8_t bytes[sizeof value];
    wn_store64(bytes, value);
    wn_encode_raw(encoder, bytes, sizeof bytes);
}

void wn_encode_real(wn_encoder *encoder, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    wn_encode_u64(encoder, bits);
}

void wn_encode_varint(wn_encoder *encoder, uint64_t value) {
    uint8_t bytes[WN_MAX_VARINT];
    wn_encode_raw(encoder, bytes, (size_t)(wn_store_varint(bytes, value) - bytes));
}

void wn_encode_string(wn_encoder *encoder, winnow_slice bytes) {
    wn_encode_varint(encoder, bytes.size);
    wn_encode_raw(encoder, bytes.data, bytes.size);
}

uint64_t wn_decode_u64(wn_decoder *decoder) {
    winnow_slice bytes = wn_decode_raw(decoder, sizeof(uint64_t));
    return decoder->failed ? 0 : wn_load64(bytes.data);
}

double wn_decode_real(wn_decoder *decoder) {
    uint64_t bits = wn_decode_u64(decoder);
    double value;
    memcpy(&value, &bits, sizeof value);
    wn_decoder_require(decoder, isfinite(value) && value >= 0);
    return decoder->failed ? 0 : value;
}

size_t wn_decode_count(wn_decoder *decoder, size_t item_size) {
    uint64_t count = wn_decode_varint(decoder);
    wn_decoder_require(decoder, count <= wn_decoder_left(decoder) / item_size);
    return decoder->failed ? 0 : count;
}

void wn_encode_field(wn_encoder *encoder, uint64_t tag, uint64_t first, uint64_t second) {
    wn_encode_varint(encoder, tag);
    wn_encode_varint(encoder, wn_varint_size(first) + wn_varint_size(second));
    wn_encode_varint(encoder, first);
    wn_encode_varint(encoder, second);
}

bool wn_decode_field(wn_decoder *decoder, uint64_t tag, uint64_t *first, uint64_t *second,
                     uint64_t *unknown) {
    while (wn_decoder_left(decoder) > 0) {
        uint64_t found = wn_decode_varint(decoder);
        wn_decoder body = wn_decoder_over(wn_decode_string(decoder, SIZE_MAX));
        if (found == tag) {
            *first = wn_decode_varint(&body);
            *second = wn_decode_varint(&body);
            wn_decoder_require(decoder, !body.failed);
            return !decoder->failed;
        }
        if (found % 2 == 1 && !decoder->failed)
            *unknown = found;
    }
    return false;
}
