/* Comparators and filter policies for the tests. */
#include "orders.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

int orders_destroyed;

static void count_destruction(void *state) {
    (void)state;
    orders_destroyed++;
}

static const char *state_is_name(void *state) {
    return state;
}

static int compare_reversed(void *state, const char *a, size_t alen, const char *b, size_t blen) {
    (void)state;
    int order = memcmp(b, a, alen < blen ? alen : blen);
    return order != 0 ? order : (blen > alen) - (blen < alen);
}

static int compare_caseless(void *state, const char *a, size_t alen, const char *b, size_t blen) {
    (void)state;
    for (size_t i = 0; i < alen && i < blen; i++) {
        int order = tolower((unsigned char)a[i]) - tolower((unsigned char)b[i]);
        if (order != 0)
            return order;
    }
    return (alen > blen) - (alen < blen);
}

leveldb_comparator_t *reverse_comparator(void) {
    return leveldb_comparator_create("reverse", count_destruction, compare_reversed, state_is_name);
}

leveldb_comparator_t *caseless_comparator(void) {
    return leveldb_comparator_create("caseless", count_destruction, compare_caseless,
                                     state_is_name);
}

static uint32_t caseless_hash(const char *salt, const char *key, size_t size) {
    uint32_t hash = (unsigned char)salt[0];
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (uint32_t)tolower((unsigned char)key[i])) * 16777619U;
    return hash;
}

static char *list_hashes(void *salt, const char *const *keys, const size_t *sizes, int count,
                         size_t *filter_size) {
    *filter_size = (size_t)count * sizeof(uint32_t);
    uint32_t *hashes = malloc(*filter_size);
    for (int i = 0; i < count; i++)
        hashes[i] = caseless_hash(salt, keys[i], sizes[i]);
    return (char *)hashes;
}

static uint8_t is_listed(void *salt, const char *key, size_t size, const char *filter,
                         size_t filter_size) {
    uint32_t hash = caseless_hash(salt, key, size);
    return memmem(filter, filter_size, &hash, sizeof hash) != NULL;
}

leveldb_filterpolicy_t *caseless_policy(const char *salt) {
    return leveldb_filterpolicy_create((void *)salt, count_destruction, list_hashes, is_listed,
                                       state_is_name);
}
