/* Draws lookups, and arranges them for counting. */
#include "readamp/lookups.h"

#include "support/random.h"

#include <limits.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    STRETCH = 1024,
    KINDS = 4
};

/* Chooses among the stored keys, or among the absent ones. */
typedef struct {
    const lookup_recipe *recipe;
    uint64_t count;
    zipfian popularity;
    uint64_t popularity_seed; /* the same in every list, so a warm-up warms the right keys */
} chooser;

static chooser chooser_over(uint64_t count, const lookup_recipe *recipe, uint64_t seed) {
    random_source source = random_start(seed, STREAM_POPULARITY);
    return (chooser){recipe, count, zipfian_over(count, ZIPFIAN_EXPONENT), random_next(&source)};
}

/* A place in the key range, from 0 to 1. */
static double place_by_hot_range(double hot_at_percent, random_source *source) {
    const double start = hot_at_percent / 100;
    const double width = HOT_RANGE_PERCENT / 100.0;
    if (random_below(source, 100) < HOT_LOOKUPS_PERCENT)
        return start + random_unit(source) * width;
    const double cold = random_unit(source) * (1 - width);
    return cold < start ? cold : cold + width;
}

static uint64_t choose_any(const chooser *from, random_source *source) {
    switch (from->recipe->distribution) {
    case LOOKUPS_ZIPFIAN:
        return random_permute(zipfian_next(&from->popularity, source), from->count,
                              from->popularity_seed);
    case LOOKUPS_HOT_RANGE:
        return (uint64_t)(place_by_hot_range(from->recipe->hot_at_percent, source) *
                          (double)from->count) %
               from->count;
    case LOOKUPS_UNIFORM:
        break;
    }
    return random_below(source, from->count);
}

static uint64_t choose(const chooser *from, const bool *allowed, random_source *source) {
    for (;;) {
        const uint64_t index = choose_any(from, source);
        if (!allowed || allowed[index])
            return index;
    }
}

unsigned char *lookups_new_drawn(const key_set *keys) {
    return must(calloc((keys->stored_count + keys->absent_count) / CHAR_BIT + 1, 1));
}

/* Returns whether the bit was set before. */
static bool test_and_set(unsigned char *bits, uint64_t index) {
    const unsigned char mask = (unsigned char)(1U << index % CHAR_BIT);
    const bool was_set = bits[index / CHAR_BIT] & mask;
    bits[index / CHAR_BIT] |= mask;
    return was_set;
}

lookup_list lookups_draw(const key_set *keys, const lookup_recipe *recipe) {
    lookup_list list = {.items = must(calloc(recipe->count + 1, sizeof *list.items)),
                        .count = recipe->count};
    if (keys->format != KEYS_LISTED)
        list.bytes = must(calloc(recipe->count + 1, keys->mean_key_size));
    const chooser stored = chooser_over(keys->stored_count, recipe, keys->seed);
    const chooser absent = chooser_over(keys->absent_count, recipe, keys->seed + 1);
    random_source source = random_start(keys->seed, STREAM_LOOKUPS + recipe->stream);
    unsigned char *in_list = lookups_new_drawn(keys);
    for (size_t i = 0; i < list.count; i++) {
        lookup *item = &list.items[i];
        key_room room;
        /* Evenly spread, so that the share is exact. */
        const double place = (double)(recipe->first + i);
        item->absent = floor((place + 1) * recipe->absent_percent / 100) >
                       floor(place * recipe->absent_percent / 100);
        const uint64_t index = item->absent ? choose(&absent, NULL, &source)
                                            : choose(&stored, recipe->loaded, &source);
        item->key =
            item->absent ? key_set_absent(keys, index, &room) : key_set_stored(keys, index, &room);
        const uint64_t bit = item->absent ? keys->stored_count + index : index;
        item->repeat = test_and_set(in_list, bit);
        list.new_keys += recipe->drawn && !test_and_set(recipe->drawn, bit);
        if (list.bytes)
            item->key.data = memcpy(list.bytes + i * item->key.size, room.bytes, item->key.size);
    }
    free(in_list);
    return list;
}

static int by_key(const void *left, const void *right) {
    return compare_keys(((const lookup *)left)->key, ((const lookup *)right)->key);
}

static void leave_alone(void *item) {
    (void)item;
}

lookup_list lookups_of(lookup *items, size_t count) {
    lookup_list list = {.items = items, .count = count, .is_borrowed = true};
    void *seen = NULL;
    for (size_t i = 0; i < count; i++) {
        lookup *const *first = must(tsearch(&items[i], &seen, by_key));
        items[i].repeat = *first != &items[i];
        list.new_keys += !items[i].repeat;
    }
    tdestroy(seen, leave_alone);
    return list;
}

unsigned lookup_kind(const lookup *item) {
    return (item->absent ? 0U : 2U) + (item->repeat ? 1U : 0U);
}

void lookups_arrange(lookup_list *list) {
    for (size_t start = 0; start < list->count; start += STRETCH) {
        const size_t count = list->count - start < STRETCH ? list->count - start : STRETCH;
        lookup stretch[STRETCH];
        memcpy(stretch, &list->items[start], count * sizeof *stretch);
        lookup *next = &list->items[start];
        for (unsigned kind = 0; kind < KINDS; kind++)
            for (size_t i = 0; i < count; i++)
                if (lookup_kind(&stretch[i]) == kind)
                    *next++ = stretch[i];
    }
}

void lookups_deinit(lookup_list *list) {
    if (!list->is_borrowed)
        free(list->items);
    free(list->bytes);
}
