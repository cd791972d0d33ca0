/* Turns eight bytes of a key into a number, as an arithmetic coder would: each byte narrows the
 * interval [0, 2^64) to a part whose width is that byte's frequency. The number never decreases
 * with the bytes, and keys of few symbols, such as decimal ones, come out evenly spread.
 *
 * The eight bytes are a *window*: big-endian, and zero-padded where the key ends. */
#ifndef WINNOW_SSTABLE_BYTE_MODEL_H
#define WINNOW_SSTABLE_BYTE_MODEL_H

#include "base/coding.h"

enum {
    WN_BYTE_VALUES = 256
};

/* Byte b has the part [starts[b], starts[b + 1]) of 65,536, which is never empty. Where a function
 * takes a model, NULL leaves windows as they are. */
typedef struct {
    uint16_t starts[WN_BYTE_VALUES + 1];
} wn_byte_model;

/* Fits the model to how often each byte was seen. Returns whether it is worth having, which it is
 * not for bytes that are evenly spread already. */
bool wn_byte_model_init(wn_byte_model *model, const uint32_t counts[WN_BYTE_VALUES]);

void wn_byte_model_encode(const wn_byte_model *model, wn_encoder *out);
void wn_byte_model_decode(wn_byte_model *model, wn_decoder *in);

static inline uint64_t wn_number_of_window(const wn_byte_model *model, uint64_t window) {
    if (!model)
        return window;
    uint64_t number = 0;
    uint64_t width = UINT64_MAX;
#pragma GCC unroll 8
    for (int shift = 56; shift >= 0; shift -= 8) {
        const uint16_t *part = &model->starts[window >> shift & UINT8_MAX];
        uint64_t unit = width >> 16;
        number += unit * part[0];
        width = unit * (uint64_t)(part[1] - part[0]);
    }
    return number;
}

/* Windows before `first` have smaller numbers than the one asked for; those after `last`, larger.
 */
typedef struct {
    uint64_t first, last;
} wn_windows;

/* The way back. It stops once the windows' numbers lie within `slack` of each other. */
wn_windows wn_windows_of_number(const wn_byte_model *model, uint64_t number, uint64_t slack);

#endif
