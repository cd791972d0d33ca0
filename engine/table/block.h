/* A block is a few KiB of sorted entries:
 *
 *     entry ... | offset of each restart (u32) ... | number of restarts (u32)
 *     entry:  shared | unshared | value size | tag | the key's unshared bytes | value
 *
 * The first four fields are varints. A key leaves out the `shared` bytes that it has in common
 * with the key before it, except at a restart, where a search can begin. */
#ifndef WINNOW_TABLE_BLOCK_H
#define WINNOW_TABLE_BLOCK_H

#include "base/entry.h"

/* Start it zeroed. */
typedef struct {
    winnow_buffer bytes, restarts;
    size_t count;
} wn_block_builder;

/* `shared` is how many leading bytes the key has in common with the last one added. */
WN_MUST_USE winnow_status wn_block_add(wn_block_builder *builder, const wn_entry *entry,
                                       size_t shared);

/* Gives the block, valid until the next add, and starts another. */
WN_MUST_USE winnow_status wn_block_finish(wn_block_builder *builder, winnow_slice *block);
void wn_block_builder_deinit(wn_block_builder *builder);

/* Short key pieces are copied in one move of this size, so a key buffer needs as much to spare. */
enum {
    WN_KEY_SLACK = 16
};

/* Every move returns whether the cursor is on an entry. Bad bytes end a move with `damaged` set. */
typedef struct {
    const uint8_t *start, *restarts; /* the entries lie between these */
    size_t restart_count;
    const uint8_t *at, *next; /* this entry and the one after it */
    uint8_t *key;
    size_t longest_key;
    wn_entry entry;
    bool damaged;
} wn_block_cursor;

/* `key` has room for longest_key + WN_KEY_SLACK bytes. */
void wn_block_cursor_init(wn_block_cursor *cursor, winnow_slice block, uint8_t *key,
                          size_t longest_key);

bool wn_block_first(wn_block_cursor *cursor);
bool wn_block_last(wn_block_cursor *cursor);
bool wn_block_seek(wn_block_cursor *cursor, const wn_order *order, winnow_slice key);
bool wn_block_prev(wn_block_cursor *cursor);

static inline bool wn_block_next(wn_block_cursor *cursor) {
    if (cursor->next == cursor->restarts)
        return false;
    wn_decoder in = {cursor->next, cursor->restarts, false};
    uint64_t shared = wn_decode_varint(&in);
    uint64_t unshared = wn_decode_varint(&in);
    uint64_t value_size = wn_decode_varint(&in);
    uint64_t tag = wn_decode_varint(&in);
    size_t left = wn_decoder_left(&in);
    if (in.failed || shared > cursor->entry.key.size || unshared > cursor->longest_key - shared ||
        unshared > left || value_size > left - unshared ||
        (tag & ((1U << WN_KIND_BITS) - 1)) > WN_VALUE) {
        cursor->damaged = true;
        return false;
    }
    if (unshared <= WN_KEY_SLACK && left >= WN_KEY_SLACK)
        memcpy(cursor->key + shared, in.at, WN_KEY_SLACK);
    else
        memcpy(cursor->key + shared, in.at, unshared);
    cursor->entry.key.size = shared + unshared;
    cursor->entry.value = wn_slice(in.at + unshared, value_size);
    cursor->entry.tag = tag;
    cursor->at = cursor->next;
    cursor->next = in.at + unshared + value_size;
    return true;
}

#endif
