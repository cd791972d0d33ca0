#include "sstable/byte_model.h"

bool wn_byte_model_init(wn_byte_model *model, const uint32_t counts[WN_BYTE_VALUES]) {
    uint64_t total = 1;
    uint64_t equal_pairs = 0;
    for (size_t byte = 0; byte < WN_BYTE_VALUES; byte++) {
        total += counts[byte];
        equal_pairs += (uint64_t)counts[byte] * counts[byte] - counts[byte];
    }
    model->starts[0] = 0;
    for (size_t byte = 0; byte < WN_BYTE_VALUES; byte++) {
        uint64_t width = 1 + (uint64_t)counts[byte] * (UINT16_MAX - WN_BYTE_VALUES) / total;
        model->starts[byte + 1] = (uint16_t)(model->starts[byte] + width);
    }
    return equal_pairs * WN_BYTE_VALUES > 2 * total * total; /* twice those of random bytes */
}

void wn_byte_model_encode(const wn_byte_model *model, wn_encoder *out) {
    for (size_t byte = 0; byte < WN_BYTE_VALUES; byte++)
        wn_encode_varint(out, (uint64_t)(model->starts[byte + 1] - model->starts[byte]));
}

void wn_byte_model_decode(wn_byte_model *model, wn_decoder *in) {
    model->starts[0] = 0;
    for (size_t byte = 0; byte < WN_BYTE_VALUES; byte++) {
        uint64_t width = wn_decode_varint(in);
        wn_decoder_require(in, width > 0 && width <= (uint64_t)(UINT16_MAX - model->starts[byte]));
        model->starts[byte + 1] = (uint16_t)(model->starts[byte] + width);
    }
}

/* The last byte whose part starts at or before `point`. */
static size_t byte_at(const wn_byte_model *model, uint64_t point) {
    size_t byte = 0;
#pragma GCC unroll 8
    for (size_t half = WN_BYTE_VALUES / 2; half > 0; half /= 2)
        byte += model->starts[byte + half] <= point ? half : 0;
    return byte;
}

wn_windows wn_windows_of_number(const wn_byte_model *model, uint64_t number, uint64_t slack) {
    if (!model)
        return (wn_windows){number, number};
    uint64_t known = 0;
    uint64_t unknown = UINT64_MAX;
    uint64_t width = UINT64_MAX;
    for (int shift = 56; shift >= 0 && width > wn_max(slack, UINT16_MAX); shift -= 8) {
        uint64_t unit = width >> 16;
        size_t byte = byte_at(model, number / unit);
        number -= unit * model->starts[byte];
        width = unit * (uint64_t)(model->starts[byte + 1] - model->starts[byte]);
        known |= (uint64_t)byte << shift;
        unknown >>= 8;
    }
    return (wn_windows){known, known | unknown};
}
