/* The keys that `winnow-bench filters` stores and probes, as the hashes that a filter sees. */
#ifndef WINNOW_BENCH_FILTERS_KEYS_H
#define WINNOW_BENCH_FILTERS_KEYS_H

#include <stddef.h>
#include <stdint.h>

enum {
    MIN_KEY_SIZE = 12, /* digits enough for every key that a run can ask for */
    MAX_KEY_SIZE = 4096
};

typedef enum {
    HASH_XXH3,
    HASH_WEAK,
    HASH_RANDOM /* no key at all: a random number, which is quick to make by the hundred million */
} hash_function;

/* Sequential decimal keys. The seed chooses where the sequence starts. */
typedef struct {
    hash_function hash;
    size_t key_size;
    uint64_t seed;
} key_sequence;

/* The hashes of `count` keys of the sequence, from its key number `first` on. */
void hash_keys(const key_sequence *keys, uint64_t first, size_t count, uint64_t *hashes);

/* Nanoseconds to hash one key; not for HASH_RANDOM. */
double time_hashing(const key_sequence *keys);

/* The pair that many Bloom filter tutorials use: 32-bit FNV-1a above 32-bit DJB2. */
uint64_t weak_hash(const void *key, size_t size);

#endif
