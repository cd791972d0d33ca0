/* Prefetching for a long scan. While the scan works through one batch of blocks, a background
 * thread reads, checks and decompresses the next:
 *
 *     scan         | walk batch 1      | walk batch 2      | walk batch 3 ...
 *     background   | fill 2 |          | fill 3 |          | fill 4 |
 *
 * That overlaps the wait for the device, and takes a third of the work off the scan's own core.
 *
 * It is only a help. If no thread is free, or anything fails, the scan finds no block here. It then
 * reads the block itself, and so it is the scan that reports any failure. */
#ifndef WINNOW_SSTABLE_PREFETCH_H
#define WINNOW_SSTABLE_PREFETCH_H

#include "sstable/table.h"

typedef struct wn_prefetcher wn_prefetcher;

/* NULL without memory or a thread, or if the process has enough for its cores. The functions below
 * then do nothing. `reads` counts its file reads. */
wn_prefetcher *wn_prefetcher_new(_Atomic uint64_t *reads);

/* Free it before its table may go away. */
void wn_prefetcher_free(wn_prefetcher *prefetcher);

/* Starts on the batch that begins with `block`, which may lie past either end of the table. */
void wn_prefetcher_start(wn_prefetcher *prefetcher, wn_table *table, size_t block, bool forward);

/* Gives a block's contents if it has them, valid until the next take. If that begins a batch, and
 * the scan will `go_on`, it starts on the one after. */
bool wn_prefetcher_take(wn_prefetcher *prefetcher, const wn_table *table, size_t block, bool go_on,
                        winnow_slice *contents);

#endif
