/* Getting at a table's blocks. A reader holds one block at a time, and keeps its buffers from one
 * to the next, so a lookup allocates nothing. Start it zeroed; it belongs to one thread.
 *
 * A block that has just been taken shows its keys. Its values may not be there until they are
 * unpacked. */
#ifndef WINNOW_TABLE_READER_H
#define WINNOW_TABLE_READER_H

#include "table/block.h"
#include "table/table.h"

typedef struct {
    wn_table *table; /* with `block`: what `entries` walks; NULL for nothing */
    size_t block;
    wn_block_cursor entries;
    wn_cached *cached;
    wn_frame frame;
    bool values_packed; /* `plain` has the frame's front, but not yet all its values */
    bool unoffered;
    winnow_buffer stored, plain, key;
} wn_reader;

/* Takes a block from the cache or the file, and adds that to `tally`; unless it is already held. */
WN_MUST_USE winnow_status wn_reader_fetch(wn_reader *reader, wn_table *table, size_t block,
                                          wn_tally *tally);

/* Takes a block from a frame that the caller has read, and must keep. */
WN_MUST_USE winnow_status wn_reader_decode(wn_reader *reader, wn_table *table, size_t block,
                                           winnow_slice bytes);

WN_MUST_USE winnow_status wn_reader_unpack_values(wn_reader *reader);

/* Offers the cache the block, if the last fetch had to read it. */
WN_MUST_USE winnow_status wn_reader_offer(wn_reader *reader, bool in_vain);

/* Lets go of the block. Call it before the block's table may go away. */
void wn_reader_drop(wn_reader *reader);
void wn_reader_deinit(wn_reader *reader);

typedef struct {
    bool has_key;          /* in any version */
    const wn_entry *entry; /* the one to see, or NULL; valid until the reader moves */
} wn_found;

typedef struct {
    winnow_slice key;
    uint64_t sequence;
    bool filtered; /* the table's filter has let the key through */
} wn_query;

/* Finds the key's newest entry that is not newer than the sequence, with its value. `block` is
 * where the table's index puts the key. */
WN_MUST_USE winnow_status wn_reader_find(wn_reader *reader, wn_table *table, size_t block,
                                         const wn_query *query, wn_tally *tally, wn_found *found);

#endif
