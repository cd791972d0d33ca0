/* Writes one table, from start to end. */
#ifndef WINNOW_SSTABLE_WRITER_H
#define WINNOW_SSTABLE_WRITER_H

#include "sstable/block.h"
#include "sstable/table.h"

typedef struct {
    const wn_table_env *env;
    uint64_t number;
    bool compress;
    wn_file file;
    uint64_t written;      /* bytes in the file */
    winnow_buffer pending; /* frames not yet in the file */
    uint64_t digest;
    wn_block_builder block;
    wn_encoder index;
    winnow_buffer first_key, last_key;
    wn_expiry_sample expiry;
    wn_table_meta properties;
} wn_table_writer;

/* Deinit the writer even after a failure. */
WN_MUST_USE winnow_status wn_table_writer_init(wn_table_writer *writer, const wn_table_env *env,
                                               uint64_t number, bool compress);

/* Entries must come in order. `new_key` is false for an older version of the key before. */
WN_MUST_USE winnow_status wn_table_writer_add(wn_table_writer *writer, const wn_entry *entry,
                                              bool new_key);

/* About how large the table would be if it were finished now. */
static inline uint64_t wn_table_writer_size(const wn_table_writer *writer) {
    return writer->written + writer->pending.size + writer->index.bytes.size;
}

/* Completes a table of at least one entry, syncs it and opens it. Its name is durable after the
 * directory's next sync. */
WN_MUST_USE winnow_status wn_table_writer_finish(wn_table_writer *writer, uint64_t applied_sequence,
                                                 uint64_t now, wn_table **table);

/* Removes the file, unless it was finished. Accepts a zeroed writer, and leaves one. */
void wn_table_writer_deinit(wn_table_writer *writer);

#endif
