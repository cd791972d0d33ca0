/* The model: a fixed, sorted list of awkward keys, and a state that gives each a value or none.
 * A snapshot is a copy of the state, and a key range is a stretch of indexes. */
#ifndef WINNOW_TESTS_MODEL_MODEL_H
#define WINNOW_TESTS_MODEL_MODEL_H

#include "support/database.h"

enum {
    MODEL_MAX_KEYS = 1500,
    MODEL_MAX_KEY_SIZE = 5000,
    MODEL_POOL_SIZE = 1 << 18
};

typedef struct {
    const winnow_comparator *order; /* NULL is bytewise */
    size_t count;
    winnow_slice keys[MODEL_MAX_KEYS];
    unsigned char pool[MODEL_POOL_SIZE]; /* every value is a piece of this */
} model;

/* An absent key's value has no data. */
typedef struct {
    winnow_slice values[MODEL_MAX_KEYS];
    uint64_t expiries[MODEL_MAX_KEYS]; /* of those that have a value */
} model_state;

/* A key with room of its own, and whether it stands for "no bound". */
typedef struct {
    bool unbounded;
    size_t size;
    unsigned char bytes[MODEL_MAX_KEY_SIZE + 1];
} model_key;

/* [from, to), and the indexes [first, end) that it covers. */
typedef struct {
    model_key from, to;
    size_t first, end;
} model_range;

static inline size_t pick(uint64_t *random, size_t choices) {
    return test_random(random) % choices;
}

static inline bool one_in(uint64_t *random, size_t odds) {
    return pick(random, odds) == 0;
}

static inline winnow_slice model_key_bytes(const model_key *key) {
    return (winnow_slice){key->size ? key->bytes : NULL, key->size};
}

model *model_new(const winnow_comparator *order, size_t keys, uint64_t *random);
void model_free(model *m);

int model_compare(const model *m, winnow_slice a, winnow_slice b);

/* The index of the first key at or after `key`. */
size_t model_seek(const model *m, winnow_slice key);

/* What a get of any key should give. */
winnow_slice model_get(const model *m, const model_state *state, winnow_slice key);

/* Key `index`, in any of the spellings that the order holds equal. */
void model_spell(const model *m, size_t index, uint64_t *random, model_key *key);

/* Key `index` or a near miss of it: cut short, made longer, or with its last byte raised. */
void model_near(const model *m, size_t index, uint64_t *random, model_key *key);

/* A range with `from` at or before `to`, most often of up to `width` keys. */
void model_pick_range(const model *m, size_t width, uint64_t *random, model_range *range);
void model_whole_range(const model *m, model_range *range);

/* A bound as the API takes it: NULL, or `slice` set to the key. */
const winnow_slice *model_bound(const model_key *key, winnow_slice *slice);

winnow_slice model_pick_value(const model *m, uint64_t *random);

#endif
