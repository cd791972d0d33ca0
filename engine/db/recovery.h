/* What an open does about the files that the last writer left behind. */
#ifndef WINNOW_DB_RECOVERY_H
#define WINNOW_DB_RECOVERY_H

#include "base/status.h"

/* Tells the logger of each WAL that holds more than could be replayed. */
void wn_log_unread_tails(winnow_db *db);

/* For a writer that has loaded the database: sets aside what may hold lost writes, deletes what is
 * surely obsolete, and gets WALs ready for writing. */
WN_MUST_USE winnow_status wn_take_over_files(winnow_db *db);

#endif
