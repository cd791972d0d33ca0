/* Getting at a table's blocks and rows. A reader holds one at a time, and keeps its buffers from
 * one to the next, so a lookup allocates nothing. Start it zeroed; it belongs to one thread.
 *
 * A block that has just been taken shows its keys. Its values may not be there until they are
 * decompressed.
 *
 * The cache holds decompressed blocks, and rows. A row is what one table has for one key: the tag
 * and stored value of its newest entry, or nothing if it lacks the key. A popular key then takes a
 * thirtieth of the memory, and a get of it searches neither an index nor a block. */
#ifndef WINNOW_SSTABLE_READER_H
#define WINNOW_SSTABLE_READER_H

#include "sstable/block.h"
#include "sstable/table.h"

typedef struct {
    wn_table *table; /* with `block`: what `entries` walks; NULL for nothing */
    size_t block;
    wn_block_iterator entries;
    wn_cache_pinned cached; /* if the block came from the cache */
    wn_frame frame;
    bool values_compressed; /* `plain` has the frame's key section, but not yet all its values */
    winnow_buffer stored, plain, key;
    unsigned block_hits; /* by gets */
} wn_block_reader;

/* Takes a block from the cache or the file, and adds that to `tally`; unless it is already held.
 * One from the file is offered to the cache. A `peek` leaves the cache as it is. */
WN_MUST_USE winnow_status wn_block_reader_fetch(wn_block_reader *reader, wn_table *table,
                                                size_t block, bool peek, wn_tally *tally);

/* Takes a block from a frame that the caller has read, and must keep. */
WN_MUST_USE winnow_status wn_block_reader_decode(wn_block_reader *reader, wn_table *table,
                                                 size_t block, winnow_slice bytes);

/* Takes a block from contents that the caller has checked and decompressed, and must keep. */
WN_MUST_USE winnow_status wn_block_reader_adopt(wn_block_reader *reader, wn_table *table,
                                                size_t block, winnow_slice contents);

WN_MUST_USE winnow_status wn_block_reader_decompress_values(wn_block_reader *reader);

/* Whether the block is so long that it must be one large value. Long keys make long blocks too. */
static inline bool wn_block_is_large(const wn_table *table, size_t block) {
    uint64_t size = wn_blocks_size(table, block, block + 1);
    return size > WN_LARGE_VALUE &&
           size > 2 * WN_BLOCK_PER_FENCE * wn_fence_size(&table->index, block);
}

/* For a large block: tries to learn its one key from its first bytes, and sets *known. The reader
 * then holds no block, and has only that key, in `entries.entry`.
 *
 * A checksum covers a whole frame, so those bytes are unchecked. They are believed only if the key
 * is the block's fence, which the index's checksum vouches for. */
WN_MUST_USE winnow_status wn_block_reader_learn_key(wn_block_reader *reader, wn_table *table,
                                                    size_t block, wn_tally *tally, bool *known);

/* Lets go of the block. Call it before the block's table may go away. */
void wn_block_reader_drop(wn_block_reader *reader);
void wn_block_reader_deinit(wn_block_reader *reader);

/* One key's versions can fill many blocks, which the index cannot tell apart. This moves *block on,
 * by bisection, to the first that does not end before `target`. It reads nothing otherwise. */
WN_MUST_USE winnow_status wn_block_reader_bisect(wn_block_reader *reader, wn_table *table,
                                                 const wn_entry *target, bool peek, size_t *block,
                                                 wn_tally *tally);

typedef struct {
    bool has_key;          /* in any version */
    const wn_entry *entry; /* the one to see, or NULL; valid until the reader moves */
} wn_found;

typedef struct {
    winnow_slice key;
    uint64_t sequence;
    bool peek;          /* leave the cache as it is */
    uint64_t hash;      /* the key's wn_hash_key; a peek at blocks needs none */
    winnow_slice frame; /* of the key's block, if the caller has read that, and keeps it */
} wn_query;

/* These have the processor start to fetch what finding a block or a row will touch first. */
void wn_prefetch_block(const wn_table *table, size_t block);
void wn_prefetch_row(const wn_table *table, const wn_query *query);

/* These find the key's newest entry that is not newer than the sequence, with its value. The first
 * returns whether a cached row has settled that. */
bool wn_block_reader_find_row(wn_block_reader *reader, const wn_table *table, const wn_query *query,
                              wn_tally *tally, wn_found *found);

/* Whether the next function would read this whole block from the file. Large blocks do not count.
 */
bool wn_block_reader_lacks(const wn_block_reader *reader, const wn_table *table, size_t block);

/* `block` is where the table's index puts the key. The row is offered to the cache. */
WN_MUST_USE winnow_status wn_block_reader_find(wn_block_reader *reader, wn_table *table,
                                               size_t block, const wn_query *query, wn_tally *tally,
                                               wn_found *found);

#endif
