/* Generated keys and values: pure functions of a number, so that any answer can be checked. */
#ifndef WINNOW_BENCH_SUPPORT_GENERATE_H
#define WINNOW_BENCH_SUPPORT_GENERATE_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    KEYS_RANDOM,
    KEYS_DECIMAL,
    KEYS_BIG_ENDIAN,
    KEYS_LISTED /* read from a file or a database, and so not generated */
} key_format;

/* The values of --key-format, in the enum's order and ended by NULL. */
extern const char *const KEY_FORMAT_NAMES[];

/* Turns the numbers below some count into keys that sort as the numbers do. Store some of the
 * numbers, and the others are absent keys inside the tables' ranges.
 *
 * Random keys favour no engine. In the other formats a key differs from its neighbour in the last
 * byte alone, which LevelDB's hash handles badly. */
typedef struct {
    key_format format;
    size_t size;
    uint64_t seed;
    uint64_t spacing; /* random keys: each number has so many values of the leading bytes */
} key_generator;

/* The shortest key that can tell `count` numbers apart. */
size_t least_key_size(key_format format, uint64_t count);

/* `size` is at least least_key_size. */
key_generator key_generator_for(key_format format, size_t size, uint64_t count, uint64_t seed);

/* Writes generator->size bytes. */
void generate_key(const key_generator *generator, uint64_t number, void *key);

/* Both write exactly `size` bytes, padded in front. The number must fit. */
void generate_decimal_key(void *key, size_t size, uint64_t number);
void generate_big_endian_key(void *key, size_t size, uint64_t number);

/* Writes `size` bytes that compress to about half: random bytes, then the same again. */
void generate_value(void *value, size_t size, uint64_t number);

#endif
