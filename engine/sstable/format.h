/* The layout of an SSTable (a sorted string table; from here on, a table):
 *
 *     frame of each block ... | frame of the index | frame of the properties | footer
 *
 *     index:   for each block, its frame's size (varint) and a fence key (string) that is no less
 *              than the block's last key and no greater than the next block's first
 *     footer:  offsets of the index and the properties, digest, checksum of those (u64 each)
 *              | file header
 *
 * The digest is a hash of every frame's checksum, so it identifies the table's contents. */
#ifndef WINNOW_SSTABLE_FORMAT_H
#define WINNOW_SSTABLE_FORMAT_H

#include "base/expiry.h"
#include "os/file_header.h"
#include "sstable/frame.h"

enum {
    WN_FOOTER_SIZE = 4 * 8 + WN_FILE_HEADER_SIZE
};

typedef struct {
    uint64_t index_offset, properties_offset, digest;
} wn_footer;

void wn_footer_store(uint8_t bytes[WN_FOOTER_SIZE], const wn_footer *footer, uint64_t number);

WN_MUST_USE winnow_status wn_footer_read(const wn_file *file, uint64_t number, uint64_t file_size,
                                         wn_footer *footer);

/* What is known of a table without reading a block: plain data, which never changes. All but the
 * first line is stored in its properties. */
typedef struct {
    uint64_t number, size, digest;
    uint64_t blocks;
    uint64_t entries, keys, tombstones; /* `keys` counts a key once, however many versions */
    uint64_t longest_key;
    uint64_t oldest_sequence, newest_sequence;
    uint64_t applied_sequence; /* range deletes up to this one have left nothing here to delete */
    winnow_slice smallest, largest;
    winnow_slice comparator; /* its name; empty for bytewise order */
    bool has_expiry;         /* in some entry */
    wn_expiry expiry;
} wn_table_meta;

void wn_properties_encode(const wn_table_meta *properties, wn_encoder *encoder);

/* The slices point into `bytes`. Sets *unknown as wn_decode_field does. */
bool wn_properties_decode(winnow_slice bytes, wn_table_meta *properties, uint64_t *unknown);

#endif
