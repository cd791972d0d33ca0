/* The compaction pickers decide what to compact next. They change nothing: a version goes in, with
 * the counts that readers keep on its tables, and a plan comes out. */
#ifndef WINNOW_COMPACTION_PICKER_H
#define WINNOW_COMPACTION_PICKER_H

#include "compaction/plan.h"
#include "version/snapshot.h"

/* Fills a plan that was made for the version with the most useful work, if there is any. Carrying
 * out plans until there is none always comes to an end. */
WN_MUST_USE winnow_status wn_pick(const wn_config *config, wn_snapshot_list snapshots,
                                  bool only_required, wn_plan *plan);

/* Plans the work that writes depend on, if it can be done within the newest `runs`. The others
 * belong to a long merge. */
WN_MUST_USE winnow_status wn_pick_above(const wn_config *config, size_t runs, wn_plan *plan);

/* Plans to merge all in some runs that overlaps the bounds into the last of them. Tables that begin
 * after `last`, which may be NULL, count as out of bounds. */
void wn_pick_range(wn_span runs, wn_bounds bounds, const winnow_slice *last, wn_plan *plan);

/* Plans to merge level 0 away, or some of its runs together, if seeks have paid for that. */
void wn_pick_for_seeks(const wn_config *config, wn_plan *plan);

/* Reads one table that may hide many bytes, if one is left unread, and sets its
 * estimate. A table is not tried again after a failure. This alone is no picker. */
WN_MUST_USE winnow_status wn_survey_next_table(const wn_version *version, bool *surveyed);

/* The parts of wn_pick. Each leaves the plan as it is when it finds nothing. */
void wn_pick_leveled(const wn_config *config, wn_plan *plan);
void wn_pick_leveled_above(const wn_config *config, size_t runs, wn_plan *plan);
void wn_pick_tiered(const wn_config *config, wn_plan *plan);
void wn_pick_hidden_tables(wn_snapshot_list snapshots, wn_plan *plan);
void wn_pick_expired_tables(wn_snapshot_list snapshots, wn_plan *plan);
void wn_pick_partly_expired(wn_snapshot_list snapshots, wn_plan *plan);
void wn_pick_for_victims(wn_snapshot_list snapshots, wn_plan *plan);
void wn_pick_garbage(const wn_config *config, wn_snapshot_list snapshots, wn_plan *plan);

/* Plans to push one table of a leveled tree down; at level 0, all of that level. */
void wn_plan_leveled_push(const wn_config *config, size_t run, size_t table, const char *reason,
                          wn_plan *plan);

#endif
