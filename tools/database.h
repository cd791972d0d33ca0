/* Opening and closing the database that a command names as its first operand. */
#ifndef WINNOW_TOOLS_DATABASE_H
#define WINNOW_TOOLS_DATABASE_H

#include "common/output.h"

typedef enum {
    ACCESS_CREATE, /* write, and create it if it is missing */
    ACCESS_WRITE,
    ACCESS_READ,   /* read-only, so it works beside a writer */
    ACCESS_INSPECT /* read-only, whatever its comparator */
} access_mode;

/* The -o options, except those that start with `left_out` (which may be NULL), and those that the
 * mode implies. Dies if they disagree. The errors that the engine logs become warnings. */
winnow_options *options_for(const invocation *call, access_mode mode, const char *left_out);

/* These complain and return NULL on failure. The second frees the options. */
winnow_db *open_database(const invocation *call, access_mode mode);
winnow_db *open_database_with(const invocation *call, winnow_options *options);

/* Returns `status`, unless it is the close that first fails. */
int close_database(winnow_db *db, int status);

/* EXIT_DONE for WINNOW_OK; otherwise complains of the engine's last error. */
int checked(winnow_status status);

/* {"total", "levels", "options"} from winnow_stats. Complains and returns NULL on failure. */
json_t *read_stats(winnow_db *db);

#endif
