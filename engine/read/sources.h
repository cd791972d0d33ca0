/* Chooses the memtables and tables that a walk has to merge. */
#ifndef WINNOW_READ_SOURCES_H
#define WINNOW_READ_SOURCES_H

#include "read/walk.h"

/* Sets walk->entries. It leaves out the memtables that are too new, and the tables that lie outside
 * the bounds or whose filters lack their prefix. Reads and skips are counted in the database's
 * metrics, or in `by_run` if that is given: one for each run of the state's version. */
WN_MUST_USE winnow_status wn_walk_open_sources(wn_walk *walk, const wn_read_state *state,
                                               wn_metrics *by_run);

#endif
