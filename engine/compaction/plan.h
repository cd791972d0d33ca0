/* A plan says which tables a compaction takes. It is plain data about one version. */
#ifndef WINNOW_COMPACTION_PLAN_H
#define WINNOW_COMPACTION_PLAN_H

#include "version/version.h"

typedef enum {
    WN_PLAN_NOTHING,
    WN_PLAN_MERGE, /* rewrite the tables */
    WN_PLAN_MOVE,  /* they share no key, so they change runs as they are: a trivial move */
    WN_PLAN_DROP,  /* nobody can see anything in them */
} wn_plan_action;

/* What comes out goes into the last of the input runs, in the place of its span. If the plan is a
 * slice, only the keys in the slice do: the remainders of tables that it cuts stay in their runs.
 */
typedef struct {
    const wn_version *version;
    wn_plan_action action;
    const char *reason;
    bool required;  /* writes would stall without it */
    bool for_seeks; /* it must leave a core to the readers that it is meant to help */
    wn_selection inputs;
    uint32_t level;             /* of the last run, afterwards */
    bool cut_before, cut_after; /* it is a slice: of the keys from `from`, or before `to` */
    winnow_slice from, to;
} wn_plan;

static inline wn_bounds wn_plan_bounds(const wn_plan *plan) {
    return (wn_bounds){plan->cut_before ? &plan->from : NULL, plan->cut_after ? &plan->to : NULL};
}

/* A plan to do nothing, with room for any other. */
WN_MUST_USE winnow_status wn_plan_init(wn_plan *plan, const wn_version *version);
void wn_plan_deinit(wn_plan *plan);

/* Makes it a plan to merge a span of one run, or a whole run and then the next ones too. */
void wn_plan_start(wn_plan *plan, size_t run, wn_span span, const char *reason);
void wn_plan_start_whole(wn_plan *plan, size_t first_run, size_t run_count, const char *reason);

/* Extends the plan to the next older run. It takes the tables in `also`, and every table there that
 * the inputs so far overlap, so that a key's newer entries always stay in newer runs. */
void wn_plan_descend(wn_plan *plan, wn_span also);

/* Adds the tables on either side in the last run, if they are smaller than `size`. */
void wn_plan_absorb_neighbours(wn_plan *plan, uint64_t size);

/* Makes a merge a slice that begins at `from`, which must outlive the plan. */
void wn_plan_cut_before(wn_plan *plan, winnow_slice from);

/* Makes a merge a slice that ends at the first key where it has `least_bytes`, and `cost_ratio`
 * times the bytes of the remainders that the cut leaves. Does nothing if little would be left. */
WN_MUST_USE winnow_status wn_plan_cut_after(wn_plan *plan, uint64_t least_bytes,
                                            uint64_t cost_ratio);

/* Whether a read has failed in one of the input tables. */
bool wn_plan_has_unreadable_input(const wn_plan *plan);

/* The input tables, by smallest key. They are borrowed; free() the array. */
WN_MUST_USE winnow_status wn_plan_sorted_inputs(const wn_plan *plan, wn_table_ref **inputs);

/* Turns a merge into a move if no two inputs overlap. */
WN_MUST_USE winnow_status wn_plan_try_move(wn_plan *plan);

#endif
