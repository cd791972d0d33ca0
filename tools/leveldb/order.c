/* Comparators and filter policies.
 *
 * Tables always carry winnow's own filters. But a filter hashes a key, and a comparator may call
 * different bytes equal, so under a custom comparator the policy says what is safe:
 *
 *   no policy        nothing is known, and filters are off
 *   LevelDB's Bloom  it hashes the bytes too, so equal keys have equal bytes
 *   a custom policy  it may fold keys as the comparator does, so keys are hashed through it */
#include "order.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

struct leveldb_comparator_t {
    void *state;
    void (*destructor)(void *);
    int (*compare)(void *, const char *, size_t, const char *, size_t);
    const char *(*name)(void *);
};

struct leveldb_filterpolicy_t {
    int bloom_bits; /* -1 in a custom policy, which has the rest */
    void *state;
    void (*destructor)(void *);
    char *(*create_filter)(void *, const char *const *, const size_t *, int, size_t *);
};

leveldb_comparator_t *leveldb_comparator_create(void *state, void (*destructor)(void *),
                                                int (*compare)(void *, const char *a, size_t alen,
                                                               const char *b, size_t blen),
                                                const char *(*name)(void *)) {
    leveldb_comparator_t *comparator = malloc(sizeof *comparator);
    if (comparator)
        *comparator = (leveldb_comparator_t){state, destructor, compare, name};
    return comparator;
}

void leveldb_comparator_destroy(leveldb_comparator_t *comparator) {
    if (comparator && comparator->destructor)
        comparator->destructor(comparator->state);
    free(comparator);
}

leveldb_filterpolicy_t *leveldb_filterpolicy_create(
    void *state, void (*destructor)(void *),
    char *(*create_filter)(void *, const char *const *key_array, const size_t *key_length_array,
                           int num_keys, size_t *filter_length),
    uint8_t (*key_may_match)(void *, const char *key, size_t length, const char *filter,
                             size_t filter_length),
    const char *(*name)(void *)) {
    (void)key_may_match;
    (void)name;
    leveldb_filterpolicy_t *policy = malloc(sizeof *policy);
    if (policy)
        *policy = (leveldb_filterpolicy_t){-1, state, destructor, create_filter};
    return policy;
}

leveldb_filterpolicy_t *leveldb_filterpolicy_create_bloom(int bits_per_key) {
    leveldb_filterpolicy_t *policy = malloc(sizeof *policy);
    if (policy)
        *policy = (leveldb_filterpolicy_t){.bloom_bits = bits_per_key < 0 ? 0 : bits_per_key};
    return policy;
}

void leveldb_filterpolicy_destroy(leveldb_filterpolicy_t *policy) {
    if (policy && policy->destructor)
        policy->destructor(policy->state);
    free(policy);
}

const char *key_order_name(const key_order *order) {
    return order->comparator ? order->comparator->name(order->comparator->state) : BYTEWISE_NAME;
}

int key_order_filter_bits(const key_order *order) {
    return order->policy ? order->policy->bloom_bits : -1;
}

/* LevelDB never hands a callback a null pointer, even for the empty key. */
static const char *bytes_of(winnow_slice key) {
    return key.data ? key.data : "";
}

static int compare_keys(void *context, winnow_slice a, winnow_slice b) {
    const leveldb_comparator_t *comparator = ((const key_order *)context)->comparator;
    return comparator->compare(comparator->state, bytes_of(a), a.size, bytes_of(b), b.size);
}

/* Hashes the filter that the policy builds for this key alone. */
static uint64_t hash_through_policy(void *context, winnow_slice key) {
    const leveldb_filterpolicy_t *policy = ((const key_order *)context)->policy;
    const char *bytes = bytes_of(key);
    size_t size = 0;
    char *filter = policy->create_filter(policy->state, &bytes, &key.size, 1, &size);
    uint64_t hash = XXH3_64bits(filter, size);
    free(filter);
    return hash;
}

winnow_status key_order_apply(key_order *order, winnow_options *options) {
    /* In LevelDB the name is the order, whoever implements it. */
    const char *name = key_order_name(order);
    if (strcmp(name, BYTEWISE_NAME) == 0)
        return WINNOW_OK;

    winnow_comparator comparator = {
        .size = sizeof comparator, .name = name, .context = order, .compare = compare_keys};
    if (key_order_filter_bits(order) >= 0)
        comparator.equal_keys_have_equal_bytes = 1;
    else if (order->policy)
        comparator.hash = hash_through_policy;
    return winnow_options_set_comparator(options, &comparator);
}
