/* Cells of a few bits each, packed without gaps.
 *
 * A budget seldom divides into a whole number of bits a cell. So the first cells are narrow and
 * the rest one bit wider, which spends all of it and lets the rate fall with every bit:
 *
 *     | w | w | w | w | w+1 | w+1 |        width = w, narrow = 4 */
#ifndef WINNOW_FILTER_CELLS_H
#define WINNOW_FILTER_CELLS_H

#include "bits.h"

#include <math.h>

/* One word then holds a cell wherever it starts, and 64-bit hashes cannot use more. */
enum {
    MAX_CELL_WIDTH = 56
};

typedef struct {
    uint64_t narrow; /* how many cells are narrow */
    unsigned width;  /* of a narrow cell; may be 0 */
} cell_widths;

static inline cell_widths cells_spread(uint64_t bits, uint64_t cells) {
    if (bits / cells >= MAX_CELL_WIDTH) {
        return (cell_widths){.narrow = cells, .width = MAX_CELL_WIDTH};
    }
    return (cell_widths){.narrow = cells - bits % cells, .width = (unsigned)(bits / cells)};
}

static inline unsigned cell_width(cell_widths widths, uint64_t cell) {
    return widths.width + (cell >= widths.narrow ? 1U : 0U);
}

/* In bits. */
static inline uint64_t cell_offset(cell_widths widths, uint64_t cell) {
    return cell * widths.width + (cell > widths.narrow ? cell - widths.narrow : 0);
}

/* The share of the first `cells` cells that is narrow. */
static inline double cells_narrow_share(cell_widths widths, uint64_t cells) {
    return widths.narrow >= cells ? 1 : (double)widths.narrow / (double)cells;
}

/* The chance that so many random bits match. */
static inline double match_chance(double bits) {
    return exp2(-bits);
}

/* The chance that some of `draws` random numbers below `range` equals a given one. */
static inline double any_match_chance(double draws, double range) {
    return draws > 0 ? -expm1(draws * log1p(-1 / range)) : 0;
}

/* The match chance of a cell picked at random from the first `cells`. */
static inline double cells_match_chance(cell_widths widths, uint64_t cells) {
    return match_chance(widths.width) * (1 + cells_narrow_share(widths, cells)) / 2;
}

/* Like cell_set, touches a whole word: up to 8 bytes past the last cell. */
static inline uint64_t cell_get(const uint8_t *data, cell_widths widths, uint64_t cell) {
    uint64_t offset = cell_offset(widths, cell);
    return low_bits(load_word(data + offset / 8) >> (offset % 8), cell_width(widths, cell));
}

/* Keeps as many of the value's low bits as the cell holds. */
static inline void cell_set(uint8_t *data, cell_widths widths, uint64_t cell, uint64_t value) {
    uint64_t offset = cell_offset(widths, cell);
    uint64_t mask = low_bits(UINT64_MAX, cell_width(widths, cell)) << (offset % 8);
    uint8_t *at = data + offset / 8;
    store_word(at, (load_word(at) & ~mask) | ((value << (offset % 8)) & mask));
}

static inline void cell_prefetch(const uint8_t *data, cell_widths widths, uint64_t cell) {
    __builtin_prefetch(data + cell_offset(widths, cell) / 8);
}

#endif
