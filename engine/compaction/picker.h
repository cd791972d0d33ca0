/* The pickers decide what to compact next. They change nothing: a version goes in, with the counts
 * that readers keep on its tables, and a plan comes out. */
#ifndef WINNOW_COMPACTION_PICKER_H
#define WINNOW_COMPACTION_PICKER_H

#include "compaction/plan.h"
#include "compaction/retention.h"

typedef enum {
    WN_LEVELED,
    WN_TIERED,
    WN_NO_COMPACTION,
} wn_compaction_style;

/* The shape that the tree is kept in. */
typedef struct {
    wn_compaction_style style;
    uint64_t size_ratio, level0_trigger, memtable_size, table_size;
} wn_shape;

/* A table below this size is not worth a file of its own. */
static inline uint64_t wn_small_table(const wn_shape *shape) {
    return wn_min(shape->memtable_size, shape->table_size) / 16;
}

/* Fills a plan that was made for the version with the most useful work, if there is any. Carrying
 * out plans until there is none always comes to an end. */
WN_MUST_USE winnow_status wn_pick(const wn_shape *shape, wn_snapshot_list snapshots,
                                  bool only_required, wn_plan *plan);

/* Plans to merge all that overlaps the bounds into the last run. */
void wn_pick_range(wn_bounds bounds, wn_plan *plan);

/* Plans to merge level 0 away, or some of its runs together, if seeks have paid for that. */
void wn_pick_for_seeks(const wn_shape *shape, wn_plan *plan);

/* How far compaction has fallen behind: up to 0, not at all; from 1, so far that writers must wait.
 * Above 0, wn_pick has a plan. */
double wn_backlog(const wn_shape *shape, const wn_version *version);

/* The parts of wn_pick. Each leaves the plan as it is when it finds nothing. */
void wn_pick_leveled(const wn_shape *shape, wn_plan *plan);
void wn_pick_tiered(const wn_shape *shape, wn_plan *plan);
void wn_pick_hidden_tables(wn_snapshot_list snapshots, wn_plan *plan);
void wn_pick_garbage(const wn_shape *shape, wn_snapshot_list snapshots, wn_plan *plan);

/* Plans to push one table of a leveled tree down; at level 0, all of that level. */
void wn_plan_leveled_push(const wn_shape *shape, size_t run, size_t table, const char *reason,
                          wn_plan *plan);

#endif
