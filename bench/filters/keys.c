/* Sequential keys, hashed well or badly. */
#include "filters/keys.h"

#include "support/clock.h"
#include "support/generate.h"
#include "support/random.h"

#include <winnow/filter.h>

uint64_t weak_hash(const void *key, size_t size) {
    const unsigned char *bytes = key;
    uint32_t fnv = 2166136261U;
    uint32_t djb = 5381;
    for (size_t i = 0; i < size; i++) {
        fnv = (fnv ^ bytes[i]) * 16777619U;
        djb = djb * 33 + bytes[i];
    }
    return (uint64_t)fnv << 32 | djb;
}

static uint64_t hash_of(const key_sequence *keys, const char *key) {
    return keys->hash == HASH_WEAK ? weak_hash(key, keys->key_size)
                                   : winnow_filter_hash(key, keys->key_size);
}

void hash_keys(const key_sequence *keys, uint64_t first, size_t count, uint64_t *hashes) {
    const uint64_t start = (random_mix(keys->seed) >> 32) + first;
    char key[MAX_KEY_SIZE];
    for (size_t i = 0; i < count; i++) {
        if (keys->hash == HASH_RANDOM) {
            hashes[i] = random_mix(start + i);
        } else {
            generate_decimal_key(key, keys->key_size, start + i);
            hashes[i] = hash_of(keys, key);
        }
    }
}

double time_hashing(const key_sequence *keys) {
    enum {
        REPEATS = 20000
    };
    char key[MAX_KEY_SIZE];
    generate_decimal_key(key, keys->key_size, keys->seed % 1000);
    const char *volatile unknown_key = key; /* so that the compiler cannot hash it only once */
    volatile uint64_t used = 0;
    const uint64_t start = clock_ns();
    for (int i = 0; i < REPEATS; i++)
        used = hash_of(keys, unknown_key);
    (void)used;
    return (double)(clock_ns() - start) / REPEATS;
}
