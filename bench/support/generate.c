/* Generated keys and values. */
#include "support/generate.h"

#include "support/random.h"

#include <string.h>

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

void generate_value(void *value, size_t size, uint64_t number) {
    unsigned char *bytes = value;
    const size_t half = (size + 1) / 2;
    random_source source = {random_mix(number)};
    size_t done = 0;
    for (; done + sizeof(uint64_t) <= half; done += sizeof(uint64_t)) {
        const uint64_t word = random_next(&source);
        memcpy(bytes + done, &word, sizeof word);
    }
    const uint64_t tail = random_next(&source);
    memcpy(bytes + done, &tail, half - done);
    memcpy(bytes + half, bytes, size - half);
}
