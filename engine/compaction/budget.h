/* Filter memory is one budget. These pure functions share it out between a version's tables, and
 * find the filters that have drifted from their share. */
#ifndef WINNOW_COMPACTION_BUDGET_H
#define WINNOW_COMPACTION_BUDGET_H

#include "compaction/plan.h"

typedef enum {
    WN_BY_SIZE,
    WN_UNIFORM,
    WN_BY_READS,
} wn_allocation;

typedef struct {
    wn_filter_recipe average; /* its bits per key are the average over the database */
    wn_allocation allocation;
    uint64_t cap; /* bytes; UINT64_MAX for none */
} wn_budget;

uint64_t wn_budget_bytes(const wn_budget *budget, uint64_t keys);

/* The share of lookups that fall within one of a run's tables, if they are spread like the keys. */
double wn_run_reach(const wn_version *version, const wn_run *run);

/* Each table's share in bits per key, newest run first. free() the array. */
WN_MUST_USE winnow_status wn_budget_shares(const wn_budget *budget, const wn_version *version,
                                           double **shares);

/* The tables that a flush or a compaction is about to write. */
typedef struct {
    const wn_plan *plan; /* NULL for a flush */
    uint64_t keys;       /* at most */
    winnow_slice smallest, largest;
} wn_newcomers;

/* Their filters' recipe, for the version as it will be once they are in it. */
WN_MUST_USE winnow_status wn_budget_recipe_for(const wn_budget *budget, const wn_version *version,
                                               const wn_newcomers *newcomers,
                                               wn_filter_recipe *recipe);

/* A filter to rebuild. */
typedef struct {
    bool found;
    bool urgent; /* it is missing or of the wrong sort, rather than of the wrong size */
    size_t run, index;
    wn_filter_recipe recipe;
} wn_rebuild;

/* The rebuild that does the most good. Each takes a filter to its exact share, so while the tree
 * stands still no table is picked twice. */
WN_MUST_USE winnow_status wn_budget_pick_rebuild(const wn_budget *budget, const wn_version *version,
                                                 wn_rebuild *rebuild);

/* The bytes that this table's filter may have, if the others stay as they are. */
uint64_t wn_budget_room(const wn_budget *budget, const wn_version *version, wn_table_ref ref);

#endif
