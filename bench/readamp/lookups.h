/* Lists of lookups, made once and replayed under every filter. */
#ifndef WINNOW_BENCH_READAMP_LOOKUPS_H
#define WINNOW_BENCH_READAMP_LOOKUPS_H

#include "readamp/keys.h"

typedef struct {
    winnow_slice key;
    bool absent;
    bool repeat; /* the key came earlier in the list, so its filter answers are not news */
} lookup;

typedef struct {
    lookup *items;
    size_t count;
    size_t new_keys;  /* the distinct ones that no earlier list of the same row had */
    char *bytes;      /* of generated keys; other keys are borrowed */
    bool is_borrowed; /* the items are */
} lookup_list;

typedef enum {
    LOOKUPS_UNIFORM,
    LOOKUPS_ZIPFIAN,
    LOOKUPS_HOT_RANGE
} lookup_distribution;

enum {
    HOT_LOOKUPS_PERCENT = 90, /* so many of the lookups fall in */
    HOT_RANGE_PERCENT = 10    /* so much of the key range */
};

typedef struct {
    size_t count;
    double absent_percent;
    lookup_distribution distribution;
    double hot_at_percent; /* where the hot range starts */
    uint64_t stream;       /* lists of different streams are independent */
    uint64_t first;        /* where the list starts in a longer one, whose absent share is exact */
    /* A bit for each stored and each absent key, set once it is drawn. Lists whose counts will be
     * summed share it. NULL counts no new keys. */
    unsigned char *drawn;
    const bool *loaded; /* by index, the stored keys written so far; NULL: all of them */
} lookup_recipe;

/* Zeroed room for a recipe's `drawn`; free() it. */
unsigned char *lookups_new_drawn(const key_set *keys);

/* Draws with replacement. The list borrows from `keys`. */
lookup_list lookups_draw(const key_set *keys, const lookup_recipe *recipe);

/* Borrows the items, and marks the repeats. The caller says which are absent. */
lookup_list lookups_of(lookup *items, size_t count);

/* Within each 1,024 lookups, gathers those of one kind, so that the
 * engine's counters can be read between kinds, and a cache still sees the kinds mixed. */
void lookups_arrange(lookup_list *list);

/* 0 to 3: absent or present, and first or repeated. */
unsigned lookup_kind(const lookup *item);

void lookups_deinit(lookup_list *list);

#endif
