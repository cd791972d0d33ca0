#include "sstable/prefetch.h"

#include "os/thread_pool.h"
#include "sstable/reader.h"
#include "sstable/window.h"

#include <stdlib.h>

enum {
    /* A batch must outlast the waking of a thread, which takes some tens of microseconds. */
    BATCH_BLOCKS = 256,
    BATCH_BYTES = BATCH_BLOCKS * WN_BLOCK_SIZE,
    READ_SIZE = 256 << 10,
    LARGEST_BLOCK = 256 << 10, /* decompressed */

    /* A prefetcher takes about 3 MiB, so a process has few. A scan's largest runs ask first. */
    PREFETCHERS_PER_SPARE_CORE = 4,
    MOST_PREFETCHERS = 16,
};

static atomic_uint prefetchers;

static void after_fork_in_child(void) {
    atomic_store(&prefetchers, 0);
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

/* Neighbouring blocks, in the order in which the scan meets them. */
typedef struct {
    wn_table *table;
    size_t start;
    bool forward;
    size_t count; /* 0 until it is filled */
    winnow_buffer contents;
    size_t offsets[BATCH_BLOCKS + 1]; /* in `contents` */
} batch;

struct wn_prefetcher {
    batch current;
    unsigned fork_depth;
    wn_task task;
    batch next; /* from here on, the task's until it is withdrawn */
    wn_window window;
    winnow_buffer scratch;
    _Atomic uint64_t *reads;
};

static size_t block_at(const batch *blocks, size_t index) {
    return blocks->forward ? blocks->start + index : blocks->start - index;
}

/* A large value is left for the scan, which may never want it. */
static bool is_worth_fetching(const wn_table *table, size_t block) {
    return block < table->index.count && !wn_block_is_large(table, block);
}

static bool open_frame(wn_prefetcher *self, size_t block, wn_frame *frame) {
    wn_table *table = self->next.table;
    if (!wn_window_holds(&self->window, table, block)) {
        atomic_fetch_add_explicit(self->reads, 1, memory_order_relaxed);
        if (wn_window_read(&self->window, table, block,
                           (wn_reach){self->next.forward, BATCH_BLOCKS, READ_SIZE, true}))
            return false;
    }
    return wn_frame_open(wn_window_frame(&self->window, block), table->meta.number,
                         wn_block_offset(table, block), frame);
}

/* Blocks are decompressed apart, and then copied into the batch. Its memory is in the cache of the
 * scan's core, and a plain copy takes that back much faster than LZ4's small stores do. */
static void fill_next(void *argument) {
    wn_prefetcher *self = argument;
    batch *next = &self->next;
    while (next->count < BATCH_BLOCKS && next->contents.size < BATCH_BYTES) {
        size_t block = block_at(next, next->count);
        wn_frame frame;
        winnow_slice contents;
        if (!is_worth_fetching(next->table, block) || !open_frame(self, block, &frame) ||
            frame.size > LARGEST_BLOCK || wn_frame_contents(&frame, &self->scratch, &contents) ||
            wn_buffer_append(&next->contents, contents.data, contents.size))
            return;
        next->offsets[++next->count] = next->contents.size;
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
    winnow_buffer_free(&prefetcher->window.room);
    winnow_buffer_free(&prefetcher->scratch);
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
    if (is_worth_fetching(table, block))
        wn_task_submit(&prefetcher->task, 0);
}

static bool find_block(const batch *blocks, const wn_table *table, size_t block,
                       winnow_slice *contents) {
    size_t index = blocks->forward ? block - blocks->start : blocks->start - block;
    if (blocks->table != table || index >= blocks->count)
        return false;
    *contents = wn_slice((const uint8_t *)blocks->contents.data + blocks->offsets[index],
                         blocks->offsets[index + 1] - blocks->offsets[index]);
    /* Has the processor start to bring the following block over from the other core. */
    if (index + 1 < blocks->count)
        wn_prefetch_bytes(wn_bytes(*contents) + contents->size, WN_BLOCK_SIZE);
    return true;
}

bool wn_prefetcher_take(wn_prefetcher *prefetcher, const wn_table *table, size_t block, bool go_on,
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
    if (go_on)
        wn_prefetcher_start(prefetcher, current->table, block_at(current, current->count),
                            current->forward);
    return true;
}
