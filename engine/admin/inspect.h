/* The checks that verify and repair share. Checksums catch a bad disk; these also catch a bad
 * writer, or a comparator that has changed its mind. */
#ifndef WINNOW_ADMIN_INSPECT_H
#define WINNOW_ADMIN_INSPECT_H

#include "base/entry.h"
#include "sstable/filter.h"
#include "version/manifest.h"

/* Remembers the last of a series of entries. Start it zeroed, and free `key`. */
typedef struct {
    winnow_buffer key;
    uint64_t tag;
    uint64_t count;
    bool new_key;  /* the last entry was its key's first */
    bool disorder; /* some entry came too late */
} wn_order_checker;

WN_MUST_USE winnow_status wn_order_checker_add(wn_order_checker *checker, const wn_order *order,
                                               const wn_entry *entry);

/* Reads the whole table, and compares it with its index and properties; and with `filter`, if
 * it is not NULL, setting *hides_key if that rejects a key. Without the table's comparator, only
 * checksums and counts are checked. */
WN_MUST_USE winnow_status wn_inspect_table(wn_table *table, const wn_filter *filter,
                                           bool *hides_key);

winnow_status wn_fail_hiding_filter(const wn_table *table);

/* WINNOW_CORRUPT unless the tables of each run are in order and share no key. */
WN_MUST_USE winnow_status wn_inspect_runs(const wn_table_env *env, const wn_manifest *manifest);

#endif
