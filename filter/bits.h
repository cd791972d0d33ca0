/* Arithmetic on hashes, and little-endian words at any address. */
#ifndef WINNOW_FILTER_BITS_H
#define WINNOW_FILTER_BITS_H

#include <stdint.h>
#include <string.h>

__extension__ typedef unsigned __int128 uint128;

/* 2^64 divided by the golden ratio: an odd number without a pattern in its bits. */
#define GOLDEN 0x9e3779b97f4a7c15U

/* SplitMix64's finaliser: one to one, and every bit of the result depends on all of `value`. */
static inline uint64_t mix(uint64_t value) {
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

/* A hash unrelated to the one that any other seed gives. */
static inline uint64_t rehash(uint64_t hash, uint64_t seed) {
    return mix(hash + (seed + 1) * GOLDEN);
}

/* The two halves of a 128-bit product, XORed. A cheaper mix, for numbers that are already random.
 */
static inline uint64_t folded_product(uint64_t hash, uint64_t multiplier) {
    uint128 product = (uint128)hash * multiplier;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* A number below `limit`, from the hash's high bits and without a division. */
static inline uint64_t scale(uint64_t hash, uint64_t limit) {
    return (uint64_t)(((uint128)hash * limit) >> 64);
}

/* The same, leaving in *hash the part that was not used. */
static inline uint64_t draw(uint64_t *hash, uint64_t limit) {
    uint128 product = (uint128)*hash * limit;
    *hash = (uint64_t)product;
    return (uint64_t)(product >> 64);
}

/* `count` is below 64. */
static inline uint64_t low_bits(uint64_t value, unsigned count) {
    return value & (((uint64_t)1 << count) - 1);
}

static inline uint64_t divide_up(uint64_t value, uint64_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline uint64_t little_endian(uint64_t value) {
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? value : __builtin_bswap64(value);
}

static inline uint64_t load_word(const uint8_t *at) {
    uint64_t value = 0;
    memcpy(&value, at, sizeof value);
    return little_endian(value);
}

static inline void store_word(uint8_t *at, uint64_t value) {
    value = little_endian(value);
    memcpy(at, &value, sizeof value);
}

#endif
