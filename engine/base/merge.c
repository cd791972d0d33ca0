/* A tree of losers (Knuth, section 5.4.1). The sources are its leaves. Each node holds the source
 * that lost the match played there, and the winner of them all has the merge's entry. After a step,
 * that source replays the matches on its way to the root. Unlike a heap's, those are known before
 * any is played, so there is no branch to mispredict. */
#include "base/iterator.h"

#include <assert.h>
#include <stdlib.h>

/* The first 16 bytes of the key are kept beside its source, so most matches follow no pointer. They
 * are inverted when going backward. A source that is off its end has all bits set. */
typedef struct {
    uint64_t high, low;
    size_t source;
} player;

typedef struct {
    wn_iterator iterator;
    const wn_order *order;
    size_t capacity, count;
    size_t leaves; /* `count`, rounded up to a power of two */
    player *tree;  /* the winner, then the nodes from the root down; it lies after `sources` */
    wn_iterator *sources[];
} merge_iterator;

static inline const wn_entry *entry_of(const merge_iterator *merge, size_t source) {
    return source < merge->count ? merge->sources[source]->entry : NULL;
}

static inline player player_for(const merge_iterator *merge, size_t source, const wn_entry *entry,
                                bool forward) {
    if (!entry)
        return (player){UINT64_MAX, UINT64_MAX, source};
    uint64_t flip = forward ? 0 : UINT64_MAX;
    return (player){wn_abbreviate_key(merge->order, entry->key, 0) ^ flip,
                    wn_abbreviate_key(merge->order, entry->key, 8) ^ flip, source};
}

__attribute__((noinline)) static bool wins_tie(const merge_iterator *merge, size_t a, size_t b,
                                               bool forward) {
    const wn_entry *left = entry_of(merge, a);
    const wn_entry *right = entry_of(merge, b);
    return left && (!right || wn_entry_before(merge->order, left, right) == forward);
}

static inline bool beats(const merge_iterator *merge, player a, player b, bool forward) {
    if (__builtin_expect(((a.high ^ b.high) | (a.low ^ b.low)) == 0, 0))
        return wins_tie(merge, a.source, b.source, forward);
    return (a.high < b.high) | ((a.high == b.high) & (a.low < b.low));
}

/* Leaves the loser at the node, and returns the winner. The mask keeps the compiler from making a
 * branch after all. */
static inline player play(const merge_iterator *merge, player *node, player arrival, bool forward) {
    player waiting = *node;
    uint64_t swap = -(uint64_t)beats(merge, waiting, arrival, forward);
    player change = {(waiting.high ^ arrival.high) & swap, (waiting.low ^ arrival.low) & swap,
                     (waiting.source ^ arrival.source) & swap};
    *node = (player){waiting.high ^ change.high, waiting.low ^ change.low,
                     waiting.source ^ change.source};
    return (player){arrival.high ^ change.high, arrival.low ^ change.low,
                    arrival.source ^ change.source};
}

/* Each source goes up until it comes to a node from the left, and waits there for its opponent. */
static winnow_status play_all(merge_iterator *merge, bool forward) {
    for (size_t source = 0; source < merge->leaves; source++) {
        player winner = player_for(merge, source, entry_of(merge, source), forward);
        size_t node = merge->leaves + source;
        for (; node > 1 && node % 2 == 1; node /= 2)
            winner = play(merge, &merge->tree[node / 2], winner, forward);
        merge->tree[node / 2] = winner;
    }
    merge->iterator.entry = entry_of(merge, merge->tree[0].source);
    return WINNOW_OK;
}

static winnow_status place(wn_iterator *iterator, const winnow_slice *key, bool forward) {
    merge_iterator *merge = (merge_iterator *)iterator;
    for (size_t i = 0; key && merge->count > 1 && i < merge->count; i++) {
        wn_iterator *source = merge->sources[i];
        if (source->ops->prefetch)
            source->ops->prefetch(source, *key);
    }
    iterator->entry = NULL;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < merge->count && !status; i++) {
        wn_iterator *source = merge->sources[i];
        status = forward ? source->ops->seek(source, key) : source->ops->seek_before(source, key);
    }
    return status ? status : play_all(merge, forward);
}

/* A step comes first, since it is far cheaper than a search and often enough. */
static winnow_status merge_skip(wn_iterator *iterator, const wn_skip *skip) {
    merge_iterator *merge = (merge_iterator *)iterator;
    iterator->entry = NULL;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < merge->count && !status; i++) {
        wn_iterator *source = merge->sources[i];
        if (!wn_skip_passes(skip, merge->order, source->entry))
            continue;
        if (!wn_is_placeholder(source->entry))
            status = skip->forward ? source->ops->next(source) : source->ops->prev(source);
        if (!status && wn_skip_passes(skip, merge->order, source->entry))
            status = source->ops->skip(source, skip);
    }
    return status ? status : play_all(merge, skip->forward);
}

static inline winnow_status step(wn_iterator *iterator, bool forward) {
    merge_iterator *merge = (merge_iterator *)iterator;
    size_t source = merge->tree[0].source;
    wn_iterator *moved = merge->sources[source];
    winnow_status status = forward ? moved->ops->next(moved) : moved->ops->prev(moved);
    if (status)
        return status;
    if (merge->leaves == 1) {
        iterator->entry = moved->entry;
        return WINNOW_OK;
    }
    player winner = player_for(merge, source, moved->entry, forward);
    for (size_t node = (merge->leaves + source) / 2; node > 0; node /= 2)
        winner = play(merge, &merge->tree[node], winner, forward);
    merge->tree[0].source = winner.source;
    iterator->entry = entry_of(merge, winner.source);
    return WINNOW_OK;
}

static winnow_status merge_seek(wn_iterator *iterator, const winnow_slice *key) {
    return place(iterator, key, true);
}

static winnow_status merge_seek_before(wn_iterator *iterator, const winnow_slice *key) {
    return place(iterator, key, false);
}

winnow_status wn_merge_next(wn_iterator *merge) {
    return step(merge, true);
}

static winnow_status merge_prev(wn_iterator *iterator) {
    return step(iterator, false);
}

static void merge_close(wn_iterator *iterator) {
    merge_iterator *merge = (merge_iterator *)iterator;
    for (size_t i = 0; i < merge->count; i++)
        wn_iterator_close(merge->sources[i]);
    free(merge);
}

static const wn_iterator_ops merge_ops = {merge_seek, merge_seek_before, wn_merge_next, merge_prev,
                                          merge_skip, merge_close,       NULL};

winnow_status wn_merge_open(const wn_order *order, size_t capacity, wn_iterator **merge) {
    /* There are fewer than twice as many leaves as sources. */
    merge_iterator *made = malloc(sizeof *made + capacity * sizeof(wn_iterator *) +
                                  wn_max(2 * capacity, 1) * sizeof(player));
    if (!made)
        return wn_no_memory();
    *made = (merge_iterator){.iterator.ops = &merge_ops,
                             .order = order,
                             .capacity = capacity,
                             .leaves = 1,
                             .tree = (player *)(made->sources + capacity)};
    *merge = &made->iterator;
    return WINNOW_OK;
}

void wn_merge_add(wn_iterator *merge, wn_iterator *source) {
    merge_iterator *self = (merge_iterator *)merge;
    assert(self->count < self->capacity);
    self->sources[self->count++] = source;
    if (self->count > self->leaves)
        self->leaves *= 2;
}
