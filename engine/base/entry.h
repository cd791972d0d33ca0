/* An entry is one version of one key. Every write has a sequence number, and entries sort by key,
 * then newest first. A reader at sequence S sees, for each key, the first entry not newer than S.
 */
#ifndef WINNOW_BASE_ENTRY_H
#define WINNOW_BASE_ENTRY_H

#include "base/coding.h"
#include "base/order.h"

/* The other values of the four kind bits are free. */
typedef enum {
    WN_TOMBSTONE = 0,
    WN_VALUE = 1,
    WN_EXPIRING = 2, /* a value, followed by the time from which it counts as a tombstone (u64) */
} wn_kind;

enum {
    WN_KIND_BITS = 4,
    WN_EXPIRY_SIZE = 8
};

#define WN_MAX_SEQUENCE (UINT64_MAX >> WN_KIND_BITS)

typedef struct {
    winnow_slice key, value;
    uint64_t tag; /* sequence number and kind */
} wn_entry;

static inline uint64_t wn_tag(uint64_t sequence, wn_kind kind) {
    return sequence << WN_KIND_BITS | (uint64_t)kind;
}

static inline uint64_t wn_entry_sequence(const wn_entry *entry) {
    return entry->tag >> WN_KIND_BITS;
}

static inline wn_kind wn_entry_kind(const wn_entry *entry) {
    return (wn_kind)(entry->tag & ((1U << WN_KIND_BITS) - 1));
}

/* For decoders: whether an entry can be of this kind, with this many bytes of value. */
static inline bool wn_is_valid_kind(uint64_t kind, size_t value_size) {
    return kind <= WN_VALUE || (kind == WN_EXPIRING && value_size >= WN_EXPIRY_SIZE);
}

/* The value as it was put. */
static inline winnow_slice wn_entry_value(const wn_entry *entry) {
    return wn_slice(entry->value.data,
                    entry->value.size - (wn_entry_kind(entry) == WN_EXPIRING ? WN_EXPIRY_SIZE : 0));
}

static inline uint64_t wn_entry_expiry(const wn_entry *entry) {
    return wn_entry_kind(entry) == WN_EXPIRING
               ? wn_load64(wn_bytes(entry->value) + entry->value.size - WN_EXPIRY_SIZE)
               : WINNOW_NEVER;
}

/* A placeholder stands for entries that have not been read: a large value, or the rest of a run
 * whose seek was put off. None of them comes before its key, and a step from it reads the first. It
 * has a tag that no write has, which puts it first of that key's in the direction of travel. */
static inline uint64_t wn_placeholder_tag(bool forward) {
    return forward ? UINT64_MAX : 0;
}

static inline bool wn_is_placeholder(const wn_entry *entry) {
    return entry->tag == wn_placeholder_tag(true) || entry->tag == wn_placeholder_tag(false);
}

static inline bool wn_entry_before(const wn_order *order, const wn_entry *a, const wn_entry *b) {
    int sign = wn_compare(order, a->key, b->key);
    return sign != 0 ? sign < 0 : a->tag > b->tag;
}

#endif
