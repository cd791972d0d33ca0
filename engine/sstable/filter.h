/* A table's filter. The table is the truth and the filter is derived: it lies in a file
 * beside the table, is never synced, and is rebuilt if that file is missing, damaged or another
 * table's. Immutable and counted. Where a function takes one, NULL is "no filter". */
#ifndef WINNOW_SSTABLE_FILTER_H
#define WINNOW_SSTABLE_FILTER_H

#include "options/options.h"
#include "sstable/table.h"

typedef struct {
    winnow_filter *set; /* NULL if it came out larger than predicted, and over the cap */
    wn_refs refs;
    wn_filter_recipe recipe;
    uint64_t earlier_rejected, earlier_false_positives; /* the table's, under earlier filters */
} wn_filter;

wn_filter *wn_filter_retain(wn_filter *filter);
void wn_filter_release(wn_filter *filter);

static inline const winnow_filter *wn_filter_set(const wn_filter *filter) {
    return filter ? filter->set : NULL;
}

uint64_t wn_filter_bytes(const wn_filter *filter);
double wn_filter_rate(const wn_filter *filter);
const char *wn_filter_kind_name(const wn_filter *filter);

/* False only if no key of the table starts with `prefix`. */
bool wn_filter_may_hold_prefix(const wn_filter *filter, winnow_slice prefix);

/* What a recipe would give for a table that now has the filter `present`. */
winnow_filter_prediction wn_filter_predict(const wn_table *table, const wn_filter *present,
                                           wn_filter_recipe recipe);

/* Gathers the hashes of a table's keys. Start it zeroed, with `order` and `recipe` set. */
typedef struct {
    const wn_order *order;
    wn_filter_recipe recipe;
    winnow_buffer hashes;
    uint64_t last_prefix_hash;
} wn_filter_builder;

/* Each key once, in order. */
WN_MUST_USE winnow_status wn_filter_builder_add(wn_filter_builder *builder, winnow_slice key);

/* Gives the filter, or NULL if the recipe asks for none, and empties the builder. */
WN_MUST_USE winnow_status wn_filter_builder_finish(wn_filter_builder *builder,
                                                   const wn_table *table, wn_filter **filter);
void wn_filter_builder_deinit(wn_filter_builder *builder);

/* Builds a filter by reading the table. */
WN_MUST_USE winnow_status wn_filter_rebuild(wn_table *table, wn_filter_recipe recipe,
                                            wn_filter **filter);

/* Writes the table's filter file, or removes it if there is no filter. A failure is logged, and
 * costs only a rebuild after the next open. */
winnow_status wn_filter_save(const wn_table *table, const wn_filter *filter);

/* Fails unless the file is sound, is this table's, and hashed keys as they are hashed now. */
WN_MUST_USE winnow_status wn_filter_load(const wn_table *table, wn_filter **filter);

#endif
