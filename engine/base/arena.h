/* Memory that is handed out piece by piece and freed all at once. Start it zeroed. */
#ifndef WINNOW_BASE_ARENA_H
#define WINNOW_BASE_ARENA_H

#include "base/bytes.h"

typedef struct {
    struct wn_arena_chunk *chunks;
    uint8_t *free_space;
    size_t left;
    size_t used; /* bytes handed out */
} wn_arena;

void *wn_arena_alloc_in_new_chunk(wn_arena *arena, size_t size);

/* NULL when out of memory. Pieces are packed, and chunks start on a cache line: an arena whose
 * sizes are all multiples of an alignment keeps that alignment. `size` must not be 0. */
static inline void *wn_arena_alloc(wn_arena *arena, size_t size) {
    if (size > arena->left)
        return wn_arena_alloc_in_new_chunk(arena, size);
    void *piece = arena->free_space;
    arena->free_space += size;
    arena->left -= size;
    arena->used += size;
    return piece;
}

void wn_arena_deinit(wn_arena *arena);

#endif
