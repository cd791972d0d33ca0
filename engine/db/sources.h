/* Opens the merge of memtables and runs that a user's cursor walks. */
#ifndef WINNOW_DB_SOURCES_H
#define WINNOW_DB_SOURCES_H

#include "db/view.h"

/* Leaves out the tables that lie outside the bounds, or whose filters lack their prefix. The view
 * must outlive the cursor. */
WN_MUST_USE winnow_status wn_sources_open(winnow_db *db, const wn_view *view, wn_bounds bounds,
                                          wn_iterator **entries);

#endif
