#include "model/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Making the keys ---- */

/* Few symbols, so that keys are often each other's prefixes and neighbours. */
static size_t append_symbols(unsigned char *bytes, size_t size, size_t most, uint64_t *random) {
    static const unsigned char symbols[] = {0x00, 0x01, 'a', 'b', 0x7f, 0x80, 0xfe, 0xff};
    for (size_t left = pick(random, most + 1); left > 0; left--)
        bytes[size++] = symbols[pick(random, sizeof symbols)];
    return size;
}

static size_t invent_key(unsigned char *bytes, uint64_t *random) {
    char *text = (char *)bytes;
    size_t shape = pick(random, 200);
    if (shape < 70)
        return append_symbols(bytes, 0, 5, random);
    if (shape < 120)
        return append_symbols(bytes, (size_t)sprintf(text, "user%zu", pick(random, 30)), 3, random);
    if (shape < 150)
        return (size_t)sprintf(text, "%016zu", pick(random, 2000));
    if (shape < 185) {
        /* Keys that first differ around the 8- and 16-byte words a comparison may load. */
        size_t shared = 6 + pick(random, 12);
        memset(bytes, one_in(random, 2) ? 0x00 : 0xff, shared);
        return append_symbols(bytes, shared, 3, random);
    }
    size_t shared = shape < 199 ? 300 : MODEL_MAX_KEY_SIZE - 4;
    memset(bytes, 'p', shared);
    return append_symbols(bytes, shared, 4, random);
}

static void add_key(model *m, winnow_slice key) {
    size_t index = model_seek(m, key);
    if (index < m->count && model_compare(m, m->keys[index], key) == 0)
        return;
    void *copy = malloc(key.size + 1);
    REQUIRE(copy, "out of memory");
    memcpy(copy, key.data, key.size);
    memmove(&m->keys[index + 1], &m->keys[index], (m->count++ - index) * sizeof *m->keys);
    m->keys[index] = (winnow_slice){copy, key.size};
}

model *model_new(const winnow_comparator *order, size_t keys, uint64_t *random) {
    model *m = calloc(1, sizeof *m);
    REQUIRE(m, "out of memory");
    m->order = order;
    add_key(m, winnow_str(""));
    while (m->count < keys) {
        unsigned char bytes[MODEL_MAX_KEY_SIZE];
        add_key(m, (winnow_slice){bytes, invent_key(bytes, random)});
    }
    /* The second half compresses well. */
    for (size_t i = 0; i < MODEL_POOL_SIZE; i++)
        m->pool[i] = i < MODEL_POOL_SIZE / 2 || one_in(random, 12) ? test_random(random) : 0;
    return m;
}

void model_free(model *m) {
    for (size_t i = 0; i < m->count; i++)
        free((void *)m->keys[i].data);
    free(m);
}

/* ---- Answers ---- */

int model_compare(const model *m, winnow_slice a, winnow_slice b) {
    return m->order ? m->order->compare(NULL, a, b) : test_reversed.compare(NULL, b, a);
}

size_t model_seek(const model *m, winnow_slice key) {
    size_t low = 0;
    size_t high = m->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (model_compare(m, m->keys[middle], key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

winnow_slice model_get(const model *m, const model_state *state, winnow_slice key) {
    size_t index = model_seek(m, key);
    bool known = index < m->count && model_compare(m, m->keys[index], key) == 0;
    return known ? state->values[index] : (winnow_slice){NULL, 0};
}

/* ---- Arguments ---- */

void model_spell(const model *m, size_t index, uint64_t *random, model_key *key) {
    key->unbounded = false;
    key->size = m->keys[index].size;
    memcpy(key->bytes, m->keys[index].data, key->size);
    if (!m->order || m->order->equal_keys_have_equal_bytes)
        return;
    uint64_t capitals = test_random(random);
    for (size_t i = 0; i < key->size; i++)
        if (key->bytes[i] >= 'a' && key->bytes[i] <= 'z' && (capitals >> (i % 64) & 1))
            key->bytes[i] -= 'a' - 'A';
}

/* The least key after all that begin with this one, which is no bound if all bytes are 0xff. */
static void step_past_prefix(model_key *key) {
    while (key->size > 0 && key->bytes[key->size - 1] == 0xff)
        key->size--;
    key->unbounded = key->size == 0;
    if (key->size > 0)
        key->bytes[key->size - 1]++;
}

void model_near(const model *m, size_t index, uint64_t *random, model_key *key) {
    model_spell(m, index, random, key);
    size_t change = pick(random, 10);
    if (change == 0)
        key->size = pick(random, key->size + 1);
    else if (change == 1)
        key->bytes[key->size++] = one_in(random, 2) ? 0x00 : 0xff;
    else if (change == 2 && key->size > 0)
        key->bytes[key->size - 1]++;
}

static void pick_prefix_range(const model *m, uint64_t *random, model_range *range) {
    model_spell(m, pick(random, m->count), random, &range->from);
    range->to = range->from;
    size_t prefix = 1 + pick(random, 6);
    if (prefix < range->to.size)
        range->to.size = prefix;
    if (one_in(random, 2))
        range->from.size = range->to.size;
    step_past_prefix(&range->to);
}

static void locate(const model *m, model_range *range) {
    model_key *from = &range->from;
    model_key *to = &range->to;
    if (!from->unbounded && !to->unbounded &&
        model_compare(m, model_key_bytes(from), model_key_bytes(to)) > 0) {
        model_key swapped = *from;
        *from = *to;
        *to = swapped;
    }
    range->first = from->unbounded ? 0 : model_seek(m, model_key_bytes(from));
    range->end = to->unbounded ? m->count : model_seek(m, model_key_bytes(to));
}

void model_pick_range(const model *m, size_t width, uint64_t *random, model_range *range) {
    bool wide = width > m->count / 8;
    if (wide && one_in(random, 2)) {
        pick_prefix_range(m, random, range);
    } else {
        size_t first = pick(random, m->count);
        size_t last = first + pick(random, width + 1);
        model_near(m, first, random, &range->from);
        model_near(m, last < m->count ? last : m->count - 1, random, &range->to);
        range->from.unbounded = first <= width && one_in(random, 3);
        range->to.unbounded = last >= m->count;
    }
    locate(m, range);
}

void model_whole_range(const model *m, model_range *range) {
    range->from.unbounded = true;
    range->to.unbounded = true;
    locate(m, range);
}

const winnow_slice *model_bound(const model_key *key, winnow_slice *slice) {
    if (key->unbounded)
        return NULL;
    *slice = model_key_bytes(key);
    return slice;
}

winnow_slice model_pick_value(const model *m, uint64_t *random) {
    size_t shape = pick(random, 2000);
    size_t most = shape < 150 ? 0 : shape < 1500 ? 40 : shape < 1985 ? 300 : 9000;
    size_t size = pick(random, shape == 1999 ? 70000 : most + 1);
    return (winnow_slice){m->pool + pick(random, MODEL_POOL_SIZE - size), size};
}
