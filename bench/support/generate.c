/* Generated keys and values. */
#include "support/generate.h"

#include "support/random.h"

#include <string.h>

const char *const KEY_FORMAT_NAMES[] = {"random", "decimal", "big-endian", NULL};

void generate_decimal_key(void *key, size_t size, uint64_t number) {
    char *digits = key;
    memset(digits, '0', size);
    for (; size > 0 && number > 0; number /= 10)
        digits[--size] = (char)('0' + number % 10);
}

void generate_big_endian_key(void *key, size_t size, uint64_t number) {
    unsigned char *bytes = key;
    for (; size > 0; number >>= 8)
        bytes[--size] = (unsigned char)number;
}

static void generate_random_bytes(unsigned char *bytes, size_t size, random_source *source) {
    size_t done = 0;
    for (; done + sizeof(uint64_t) <= size; done += sizeof(uint64_t)) {
        const uint64_t word = random_next(source);
        memcpy(bytes + done, &word, sizeof word);
    }
    if (done < size) {
        const uint64_t tail = random_next(source);
        memcpy(bytes + done, &tail, size - done);
    }
}

size_t least_key_size(key_format format, uint64_t count) {
    const uint64_t base = format == KEYS_DECIMAL ? 10 : 256;
    size_t size = 1;
    for (uint64_t rest = (count - 1) / base; rest > 0; rest /= base)
        size++;
    return size;
}

key_generator key_generator_for(key_format format, size_t size, uint64_t count, uint64_t seed) {
    const uint64_t values = size < sizeof(uint64_t) ? (uint64_t)1 << (8 * size) : UINT64_MAX;
    return (key_generator){format, size, random_mix(seed), values / count};
}

/* The leading bytes, up to eight, keep the order: they are a random value among the number's own.
 * Any others are random. */
static void generate_random_key(const key_generator *generator, uint64_t number,
                                unsigned char *key) {
    const size_t leading = generator->size < sizeof number ? generator->size : sizeof number;
    random_source source = {generator->seed ^ random_mix(number)};
    generate_big_endian_key(
        key, leading, number * generator->spacing + random_below(&source, generator->spacing));
    generate_random_bytes(key + leading, generator->size - leading, &source);
}

void generate_key(const key_generator *generator, uint64_t number, void *key) {
    if (generator->format == KEYS_DECIMAL)
        generate_decimal_key(key, generator->size, number);
    else if (generator->format == KEYS_BIG_ENDIAN)
        generate_big_endian_key(key, generator->size, number);
    else
        generate_random_key(generator, number, key);
}

void generate_value(void *value, size_t size, uint64_t number) {
    unsigned char *bytes = value;
    const size_t half = (size + 1) / 2;
    random_source source = {random_mix(number)};
    generate_random_bytes(bytes, half, &source);
    memcpy(bytes + half, bytes, size - half);
}
