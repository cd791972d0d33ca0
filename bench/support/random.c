/* A shuffle without memory, and exact Zipfian ranks. */
#include "support/random.h"

#include <math.h>

enum {
    FEISTEL_ROUNDS = 4
};

/* A Feistel network permutes the next power of four; repeating it walks back into range. */
uint64_t random_permute(uint64_t index, uint64_t count, uint64_t seed) {
    unsigned half_bits = 1;
    while (half_bits < 32 && ((count - 1) >> (2 * half_bits)) != 0)
        half_bits++;
    const uint64_t mask = ((uint64_t)1 << half_bits) - 1;
    const uint64_t key = random_mix(seed + 1);
    do {
        uint64_t left = index >> half_bits;
        uint64_t right = index & mask;
        for (uint64_t round = 0; round < FEISTEL_ROUNDS; round++) {
            const uint64_t next = left ^ (random_mix(key + (round << 32) + right) & mask);
            left = right;
            right = next;
        }
        index = left << half_bits | right;
    } while (index >= count);
    return index;
}

/* The area under x^-exponent from 1 to x. */
static double area_to(double x, double exponent) {
    return expm1((1 - exponent) * log(x)) / (1 - exponent);
}

static double point_at(double area, double exponent) {
    return exp(log1p(area * (1 - exponent)) / (1 - exponent));
}

zipfian zipfian_over(uint64_t count, double exponent) {
    return (zipfian){.count = count,
                     .exponent = exponent,
                     .first_area = area_to(1.5, exponent) - 1,
                     .last_area = area_to((double)count + 0.5, exponent)};
}

/* Rejection-inversion (Hoermann and Derflinger 1996): draw under the continuous curve, round to a
 * rank, and keep the draw if it lies in a strip whose area is exactly that rank's weight. */
uint64_t zipfian_next(const zipfian *law, random_source *source) {
    for (;;) {
        const double area =
            law->first_area + random_unit(source) * (law->last_area - law->first_area);
        const double point = point_at(area, law->exponent);
        const double rank = fmin(fmax(round(point), 1), (double)law->count);
        if (point >= rank || area >= area_to(rank + 0.5, law->exponent) - pow(rank, -law->exponent))
            return (uint64_t)rank - 1;
    }
}

/* YCSB's constants: its number of items, and the sum of their weights. */
#define SCRAMBLED_ITEMS 1e10
#define SCRAMBLED_ZETA 26.46902820178302

/* The approximation of Gray and others (1994), which YCSB uses: the first two ranks are exact. */
static uint64_t scrambled_rank(double unit) {
    const double first_two = 1 + pow(0.5, ZIPFIAN_EXPONENT);
    if (unit * SCRAMBLED_ZETA < first_two)
        return unit * SCRAMBLED_ZETA >= 1;
    const double eta =
        (1 - pow(2 / SCRAMBLED_ITEMS, 1 - ZIPFIAN_EXPONENT)) / (1 - first_two / SCRAMBLED_ZETA);
    return (uint64_t)(SCRAMBLED_ITEMS * pow(eta * unit - eta + 1, 1 / (1 - ZIPFIAN_EXPONENT)));
}

/* YCSB hashes the rank's eight bytes with FNV-1a, and takes the magnitude as a signed number. */
uint64_t scrambled_zipfian_next(uint64_t count, random_source *source) {
    const uint64_t rank = scrambled_rank(random_unit(source));
    uint64_t hash = 0xcbf29ce484222325U;
    for (unsigned shift = 0; shift < 64; shift += 8)
        hash = (hash ^ (rank >> shift & 0xff)) * 0x100000001b3U;
    return (hash >> 63 ? 0 - hash : hash) % count;
}
