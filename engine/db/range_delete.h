/* What a commit must know about a batch's range deletes beforehand. */
#ifndef WINNOW_DB_RANGE_DELETE_H
#define WINNOW_DB_RANGE_DELETE_H

#include "base/bytes.h"

/* WINNOW_INVALID if `from` is after `to`. */
WN_MUST_USE winnow_status wn_check_range(const winnow_db *db, const winnow_slice *from,
                                         const winnow_slice *to);

/* Checks each range, and says whether they newly cover enough whole tables to be worth a flush. */
WN_MUST_USE winnow_status wn_check_range_deletes(winnow_db *db, const winnow_batch *batch,
                                                 bool *frees_tables);

#endif
