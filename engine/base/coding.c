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
