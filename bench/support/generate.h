/* Generated keys and values: pure functions of a number, so that any answer can be checked. */
#ifndef WINNOW_BENCH_SUPPORT_GENERATE_H
#define WINNOW_BENCH_SUPPORT_GENERATE_H

#include <stddef.h>
#include <stdint.h>

/* Both write exactly `size` bytes, padded in front, and sort as their numbers do. The number must
 * fit. Store the even numbers, and the odd ones are absent keys inside the tables' ranges. */
void generate_decimal_key(void *key, size_t size, uint64_t number);
void generate_big_endian_key(void *key, size_t size, uint64_t number);

/* Writes `size` bytes that compress to about half: random bytes, then the same again. */
void generate_value(void *value, size_t size, uint64_t number);

#endif
