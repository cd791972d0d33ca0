/* A table's filters: a point filter for gets, and a range filter for cursors. It may lack either.
 * The table is the truth and they are derived: they lie in one file beside the table, which is
 * never synced, and is rebuilt if it is missing, damaged or another table's. Immutable and counted.
 * Where a function takes one, NULL is "no filter". */
#ifndef WINNOW_SSTABLE_FILTER_H
#define WINNOW_SSTABLE_FILTER_H

#include "options/options.h"
#include "sstable/range_filter.h"

typedef struct {
    winnow_filter *set;      /* also NULL if it came out larger than predicted, and over the cap */
    wn_range_filter *ranges; /* also NULL if the bits asked for were too few */
    wn_refs refs;
    wn_filter_recipe recipe;
    uint64_t earlier_rejected, earlier_false_positives; /* the table's, under earlier filters */
} wn_filter;

wn_filter *wn_filter_retain(wn_filter *filter);
void wn_filter_release(wn_filter *filter);

static inline const winnow_filter *wn_filter_set(const wn_filter *filter) {
    return filter ? filter->set : NULL;
}

static inline const wn_range_filter *wn_filter_ranges(const wn_filter *filter) {
    return filter ? filter->ranges : NULL;
}

/* The bytes of both filters. */
uint64_t wn_filter_memory(const wn_filter *filter);

/* These describe the point filter. */
uint64_t wn_filter_bytes(const wn_filter *filter);
double wn_filter_rate(const wn_filter *filter);
const char *wn_filter_kind_name(const wn_filter *filter);

/* False only if no key of the table starts with `prefix`. */
bool wn_filter_may_hold_prefix(const wn_filter *filter, winnow_slice prefix);

/* The point filter that a recipe would give a table that now has the filter `present`. */
winnow_filter_prediction wn_filter_predict(const wn_table *table, const wn_filter *present,
                                           wn_filter_recipe recipe);

/* The most bytes that the recipe's range filter would take. */
static inline uint64_t wn_range_bytes_for(const wn_table *table, wn_filter_recipe recipe) {
    return (uint64_t)(recipe.range_bits * (double)table->meta.keys / 8);
}

/* Gathers what the filters need of a table's keys. Start it zeroed, with `order` and `recipe` set.
 */
typedef struct {
    const wn_order *order;
    wn_filter_recipe recipe;
    winnow_buffer hashes;
    uint64_t last_prefix_hash;
    wn_range_builder ranges;
} wn_filter_builder;

/* Each key once, in order, with the block that holds its newest entry. */
WN_MUST_USE winnow_status wn_filter_builder_add(wn_filter_builder *builder, winnow_slice key,
                                                size_t block);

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

/* For a filter not yet shared: drops either half if these options ask for none of it. */
void wn_filter_keep_wanted(wn_filter **filter, wn_filter_recipe wanted);

#endif
