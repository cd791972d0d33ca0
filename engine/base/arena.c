#include "base/arena.h"

#include <stdlib.h>
#include <sys/mman.h>

/* Chunks grow with the arena, up to one huge page. A large memtable is read all over, and on
 * small pages most of those reads would also miss the TLB. */
enum {
    SMALLEST_CHUNK = 4 << 10,
    HUGE_CHUNK = 2 << 20
};

typedef struct wn_arena_chunk {
    struct wn_arena_chunk *next;
    size_t size;
    _Alignas(WN_CACHE_LINE) uint8_t bytes[];
} chunk;

static chunk *chunk_new(size_t size) {
    if (size != HUGE_CHUNK)
        return aligned_alloc(WN_CACHE_LINE, size);
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    (void)madvise(pages, size, MADV_HUGEPAGE);
    return pages;
}

void *wn_arena_alloc_in_new_chunk(wn_arena *arena, size_t size) {
    size_t usual = arena->used >= HUGE_CHUNK ? HUGE_CHUNK : wn_max(arena->used / 4, SMALLEST_CHUNK);
    /* A large piece gets a chunk of its own, so that the current one's space is not lost. */
    bool alone = size > usual / 8;
    size_t chunk_size = alone ? sizeof(chunk) + size : usual;
    chunk_size = (chunk_size + WN_CACHE_LINE - 1) / WN_CACHE_LINE * WN_CACHE_LINE;
    chunk *added = chunk_new(chunk_size);
    if (!added)
        return NULL;
    added->next = arena->chunks;
    added->size = chunk_size;
    arena->chunks = added;
    arena->used += size;
    if (!alone) {
        arena->free_space = added->bytes + size;
        arena->left = chunk_size - sizeof(chunk) - size;
    }
    return added->bytes;
}

void wn_arena_deinit(wn_arena *arena) {
    while (arena->chunks) {
        chunk *gone = arena->chunks;
        arena->chunks = gone->next;
        if (gone->size == HUGE_CHUNK)
            (void)munmap(gone, gone->size);
        else
            free(gone);
    }
    *arena = (wn_arena){0};
}
