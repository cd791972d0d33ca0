/* A range filter knows about where each key of a table lies, so it can tell a cursor how far it may
 * go before this table matters. The idea is Diva's (Eslami and others, 2025), with the index's
 * fences as the samples. It is for bytewise order only, and immutable.
 *
 * A block's keys lie between two fences, and share the fences' common prefix. The eight bytes after
 * that become a number (sstable/byte_model.h). The numbers between the fences are split into equal
 * cells, about 2^(bits per key - 2) for each key, and the filter holds the cell of each key:
 *
 *     fence                                               fence
 *       |  .  .  x  .  .  .  .  .  .  x  .  .  .  x  .  .  |
 *                      ^ seek         ^ the table has no key before this cell
 *
 * No step ever puts a larger key in an earlier cell. That alone rules out false negatives. Keys
 * that crowd into a few cells only make the filter say less. */
#ifndef WINNOW_SSTABLE_RANGE_FILTER_H
#define WINNOW_SSTABLE_RANGE_FILTER_H

#include "sstable/table.h"

/* With fewer bits per key, most cells are occupied. More would not fit the arithmetic. */
#define WN_LEAST_RANGE_BITS 3.0
#define WN_MOST_RANGE_BITS 32.0

typedef struct wn_range_filter wn_range_filter;

void wn_range_filter_free(wn_range_filter *filter);

/* 0 for NULL. */
uint64_t wn_range_filter_bytes(const wn_range_filter *filter);

/* A stretch with no key of the table, tombstones included: [key, end) going forward, and [end, key)
 * going backward. */
typedef struct {
    bool found;
    winnow_slice end; /* valid until the next search; it need not be a key that could be stored */
    winnow_buffer room;
} wn_gap;

/* Looks for a gap that starts at the key, which must not lie in the gap's room. A NULL key is
 * before all keys going forward, and after all going backward. A key of the table never gives a
 * gap. */
WN_MUST_USE winnow_status wn_range_filter_find_gap(const wn_range_filter *filter,
                                                   const wn_table *table, const winnow_slice *key,
                                                   bool forward, wn_gap *gap);

/* Starts to fetch the cells of one of the table's blocks. The filter may be NULL. */
void wn_range_filter_prefetch(const wn_range_filter *filter, size_t block);

/* Gathers eight bytes of each key. Start it zeroed. */
typedef struct {
    winnow_buffer windows, blocks, prefixes;
} wn_range_builder;

/* Each key once, in order, with the block that holds its newest entry. */
WN_MUST_USE winnow_status wn_range_builder_add(wn_range_builder *builder, winnow_slice key,
                                               size_t block);

/* Gives a filter of at most this many bits per key, or NULL if they are too few for this table.
 * Empties the builder. */
WN_MUST_USE winnow_status wn_range_builder_finish(wn_range_builder *builder, const wn_table *table,
                                                  double bits_per_key, wn_range_filter **filter);
void wn_range_builder_deinit(wn_range_builder *builder);

/* The filter may be NULL. Bad bytes fail the decoder. Any that pass are safe to search. */
void wn_range_filter_encode(const wn_range_filter *filter, wn_encoder *out);
WN_MUST_USE winnow_status wn_range_filter_decode(const wn_table *table, wn_decoder *in,
                                                 wn_range_filter **filter);

#endif
