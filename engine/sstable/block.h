/* A block is a few KiB of sorted entries, with their values set apart:
 *
 *     number of restarts | size of the headers | restart ... | header ... | value ... | end mark
 *
 *     restart:  offset of a header among the headers (u16) | of its value among the values (u16)
 *     header:   shared | unshared | value size | tag | the key's unshared bytes
 *
 * The other numbers are varints. A key leaves out the `shared` bytes that it has in common with the
 * key before it, except at a restart, where a search can begin.
 *
 * All that precedes the values is the block's key section. A search reads nothing else, so it
 * touches few cache lines, and a compressed block need only be decompressed as far as the value
 * that is wanted. */
#ifndef WINNOW_SSTABLE_BLOCK_H
#define WINNOW_SSTABLE_BLOCK_H

#include "base/entry.h"
#include "sstable/frame.h"

enum {
    WN_BLOCK_SIZE = 4 << 10,
    /* A block may also be this many times as long as its fence. That takes effect from 256 bytes,
     * and leaves room for a whole restart interval of such keys. */
    WN_BLOCK_PER_FENCE = 16,
    /* Reading this much takes several times as long as a read call, so it pays to look first. */
    WN_LARGE_VALUE = 64 << 10,
    WN_RESTART_INTERVAL = 16,
    WN_BLOCK_END = 0x7fb10ce5, /* the end mark, by which repair finds blocks without an index */
};

/* Start it zeroed. */
typedef struct {
    winnow_buffer restarts, headers, values, block;
    size_t count;
} wn_block_builder;

/* Whether the entry may be added to a block of about `size` bytes. The first always may. */
static inline bool wn_block_has_room(const wn_block_builder *builder, const wn_entry *entry,
                                     size_t size) {
    if (builder->headers.size + builder->values.size + entry->value.size > size)
        return builder->count == 0;
    /* Only a restart's offsets are stored, in 16 bits each. */
    return builder->count % WN_RESTART_INTERVAL != 0 ||
           wn_max(builder->headers.size, builder->values.size) <= UINT16_MAX;
}

/* `shared` is how many leading bytes the key has in common with the last one added. */
WN_MUST_USE winnow_status wn_block_add(wn_block_builder *builder, const wn_entry *entry,
                                       size_t shared);

/* Gives the block, valid until the next finish, and starts another. */
WN_MUST_USE winnow_status wn_block_finish(wn_block_builder *builder, wn_contents *block);
void wn_block_builder_deinit(wn_block_builder *builder);

/* Whether a block that starts with these bytes has exactly one entry. If so, gives its key. */
bool wn_block_sole_key(winnow_slice start, winnow_slice *key);

/* Short keys and pieces of keys are copied in one move of this size, so a key buffer needs as much
 * to spare. */
enum {
    WN_KEY_SLACK = 16
};

/* Every move returns whether the iterator is on an entry. Bad bytes end a move with `damaged` set.
 */
typedef struct {
    const uint8_t *restarts, *headers, *values, *end; /* each part ends where the next starts */
    const uint8_t *at, *next;                         /* this entry's header and the one after it */
    uint8_t *key;
    size_t longest_key;
    wn_entry entry;
    bool damaged;
} wn_block_iterator;

/* `key` has room for longest_key + WN_KEY_SLACK bytes. */
void wn_block_iterator_init(wn_block_iterator *iterator, winnow_slice block, uint8_t *key,
                            size_t longest_key);

bool wn_block_first(wn_block_iterator *iterator);
bool wn_block_last(wn_block_iterator *iterator);
bool wn_block_seek(wn_block_iterator *iterator, const wn_order *order, winnow_slice key);
bool wn_block_prev(wn_block_iterator *iterator);

/* For a walk from the first entry, which is number 0: whether the restarts and the block's end
 * agree with it so far. Otherwise a search could find other bytes than the walk does. */
bool wn_block_checks_out(const wn_block_iterator *iterator, size_t number);

/* wn_block_next for any entry, with every read checked first. */
bool wn_block_next_in_general(wn_block_iterator *iterator);

/* Makes a short key in one store, because it is always read at once, and a load that spans two
 * stores has to wait for both. The bytes before `rest` are in the block too, since earlier keys
 * have spelt out as many. */
static inline void wn_splice_key(uint8_t *key, size_t shared, const uint8_t *rest) {
    typedef int8_t bytes __attribute__((vector_size(WN_KEY_SLACK), aligned(1), may_alias));
    bytes kept = (bytes){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} < (int8_t)shared;
    *(bytes *)key = (*(bytes *)key & kept) | (*(const bytes *)(rest - shared) & ~kept);
}

/* Takes the usual entry itself: a value or tombstone with a short key, and far enough from the
 * block's end to be read first and checked afterwards. */
static inline bool wn_block_next(wn_block_iterator *iterator) {
    const uint8_t *at = iterator->next;
    if (at == iterator->values || iterator->end - at < 2 + 2 * WN_MAX_VARINT + WN_KEY_SLACK ||
        at[0] + at[1] > WN_KEY_SLACK)
        return wn_block_next_in_general(iterator);
    size_t shared = *at++;
    size_t unshared = *at++;
    uint64_t value_size = wn_load_varint(&at);
    uint64_t tag = wn_load_varint(&at);
    const uint8_t *value = wn_bytes(iterator->entry.value) + iterator->entry.value.size;
    if (shared > iterator->entry.key.size || shared + unshared > iterator->longest_key ||
        at + unshared > iterator->values || value_size > (size_t)(iterator->end - value) ||
        tag % (1U << WN_KIND_BITS) > WN_VALUE || tag == wn_placeholder_tag(false))
        return wn_block_next_in_general(iterator);
    wn_splice_key(iterator->key, shared, at);
    iterator->entry.key.size = shared + unshared;
    iterator->entry.value = wn_slice(value, value_size);
    iterator->entry.tag = tag;
    iterator->at = iterator->next;
    iterator->next = at + unshared;
    return true;
}

#endif
