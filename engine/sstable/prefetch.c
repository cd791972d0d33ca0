#include "sstable/prefetch.h"

#include "os/thread_pool.h"
#include "sstable/reader.h"

#include <stdlib.h>

enum {
    /* A batch must outlast the waking of a thread, which takes some tens of microseconds. */
    BATCH_BLOCKS = 256,
    BATCH_BYTES = BATCH_BLOCKS * WN_BLOCK_SIZE,
    MOST_CONTENTS = BATCH_BYTES * 5 / 4, /* and one block more */

    /* A prefetcher takes about 3 MiB, so a process has few. A scan's largest runs ask first. */
    PREFETCHERS_PER_SPARE_CORE = 4,
    MOST_PREFETCHERS = 16,
};

static atomic_uint prefetchers;

/* Neighbouring blocks, in the order in which the scan meets them. */
typedef struct {
    wn_table *table;
    size_t start;
    bool forward;
    size_t wanted, count; /* `count` of them have been filled in */
    winnow_buffer contents;
    size_t offsets[BATCH_BLOCKS + 1]; /* in `contents` */
} batch;

struct wn_prefetcher {
    batch current;
    unsigned fork_depth;
    wn_task task;
    batch next; /* from here on, the task's until it is withdrawn */
    winnow_buffer stored, plain;
    _Atomic uint64_t *reads;
};

static size_t block_at(const batch *blocks, size_t index) {
    return blocks->forward ? blocks->start + index : blocks->start - index;
}

/* A large value is left for the scan, which may never want it. */
static size_t blocks_to_read(const batch *blocks) {
    const wn_table *table = blocks->table;
    size_t count = 0;
    for (uint64_t bytes = 0; count < BATCH_BLOCKS && bytes < BATCH_BYTES; count++) {
        size_t block = block_at(blocks, count);
        if (block >= table->index.count || wn_block_is_large(table, block))
            break;
        bytes += wn_blocks_size(table, block, block + 1);
    }
    return count;
}

/* The scan's core has cached the batch's memory, and a plain copy takes that back much faster than
 * decompression does. */
static bool add_block(batch *blocks, size_t block, winnow_slice frame, winnow_buffer *scratch) {
    const wn_table *table = blocks->table;
    winnow_slice contents;
    if (wn_frame_decode(frame, table->meta.number, wn_block_offset(table, block), scratch,
                        &contents) ||
        wn_buffer_append(&blocks->contents, contents.data, contents.size))
        return false;
    blocks->offsets[++blocks->count] = blocks->contents.size;
    return true;
}

static void fill_next(void *argument) {
    wn_prefetcher *self = argument;
    batch *next = &self->next;
    wn_table *table = next->table;
    size_t first = next->forward ? next->start : block_at(next, next->wanted - 1);
    winnow_slice frames;
    atomic_fetch_add_explicit(self->reads, 1, memory_order_relaxed);
    bool sound = !wn_table_read_frames(table, first, first + next->wanted, &self->stored, &frames);
    while (sound && next->count < next->wanted && next->contents.size < MOST_CONTENTS) {
        size_t block = block_at(next, next->count);
        sound = add_block(next, block, wn_frame_among(table, frames, first, block), &self->plain);
    }
}

wn_prefetcher *wn_prefetcher_new(_Atomic uint64_t *reads) {
    uint64_t most =
        wn_min((uint64_t)PREFETCHERS_PER_SPARE_CORE * (wn_core_count() - 1), MOST_PREFETCHERS);
    wn_prefetcher *made = atomic_fetch_add(&prefetchers, 1) < most ? malloc(sizeof *made) : NULL;
    if (!made || wn_thread_pool_retain()) {
        atomic_fetch_sub(&prefetchers, 1);
        free(made);
        return NULL;
    }
    *made = (wn_prefetcher){.fork_depth = wn_fork_depth(),
                            .task = {.run = fill_next, .argument = made},
                            .reads = reads};
    return made;
}

/* In a forked child the task may be half done, and will never end. */
static bool is_usable(const wn_prefetcher *prefetcher) {
    return prefetcher && prefetcher->fork_depth == wn_fork_depth();
}

void wn_prefetcher_free(wn_prefetcher *prefetcher) {
    if (!is_usable(prefetcher))
        return;
    wn_task_withdraw(&prefetcher->task);
    wn_thread_pool_release();
    winnow_buffer_free(&prefetcher->current.contents);
    winnow_buffer_free(&prefetcher->next.contents);
    winnow_buffer_free(&prefetcher->stored);
    winnow_buffer_free(&prefetcher->plain);
    free(prefetcher);
    atomic_fetch_sub(&prefetchers, 1);
}

void wn_prefetcher_start(wn_prefetcher *prefetcher, wn_table *table, size_t block, bool forward) {
    if (!is_usable(prefetcher))
        return;
    wn_task_withdraw(&prefetcher->task);
    batch *next = &prefetcher->next;
    next->table = table;
    next->start = block;
    next->forward = forward;
    next->count = next->contents.size = 0;
    next->wanted = blocks_to_read(next);
    if (next->wanted > 0)
        wn_task_submit(&prefetcher->task, 0);
}

static bool find_block(const batch *blocks, const wn_table *table, size_t block,
                       winnow_slice *contents) {
    size_t index = blocks->forward ? block - blocks->start : blocks->start - block;
    if (blocks->table != table || index >= blocks->count)
        return false;
    *contents = wn_slice((const uint8_t *)blocks->contents.data + blocks->offsets[index],
                         blocks->offsets[index + 1] - blocks->offsets[index]);
    /* The block after it is in another core's cache. */
    if (index + 1 < blocks->count)
        wn_prefetch_bytes(wn_bytes(*contents) + contents->size, WN_BLOCK_SIZE);
    return true;
}

bool wn_prefetcher_take(wn_prefetcher *prefetcher, const wn_table *table, size_t block,
                        winnow_slice *contents) {
    if (!is_usable(prefetcher))
        return false;
    batch *current = &prefetcher->current;
    if (find_block(current, table, block, contents))
        return true;
    wn_task_withdraw(&prefetcher->task);
    batch walked = *current;
    *current = prefetcher->next;
    prefetcher->next = walked;
    if (!find_block(current, table, block, contents))
        return false;
    wn_prefetcher_start(prefetcher, current->table, block_at(current, current->count),
                        current->forward);
    return true;
}
