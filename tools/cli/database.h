/* Opening and closing the database that a command names as its first operand. */
#ifndef WINNOW_TOOLS_CLI_DATABASE_H
#define WINNOW_TOOLS_CLI_DATABASE_H

#include "common/output.h"

typedef enum {
    ACCESS_CREATE, /* write, and create it if it is missing */
    ACCESS_WRITE,
    ACCESS_READ,   /* read-only, so it works beside a writer */
    ACCESS_INSPECT /* read-only, whatever its comparator */
} access_mode;

/* The options that have an effect, for `command.options`. A mode fixes `create` and `read_only`,
 * which may be given only with the values that they have anyway. */
#define OPENING_OPTIONS "create read_only io max_open_files "
#define FILTER_OPTIONS "filter* range_filter_bits "
#define TABLE_OPTIONS "table_size compression "
#define INSPECT_OPTIONS OPENING_OPTIONS "ignore_comparator filter_memory "
#define READ_OPTIONS OPENING_OPTIONS "cache_size filter_memory "
#define WRITE_OPTIONS                                                                              \
    READ_OPTIONS FILTER_OPTIONS TABLE_OPTIONS                                                      \
        "background_threads memtable_size size_ratio level0_trigger compaction "
#define CREATE_OPTIONS WRITE_OPTIONS "error_if_exists "

/* The -o options, except those that `left_out` lists (which may be NULL), and those that the
 * mode implies. Dies if they disagree. The errors that the engine logs become warnings. */
winnow_options *options_for(const invocation *call, access_mode mode, const char *left_out);

/* These complain and return NULL on failure, and note any change to a kept option. */
winnow_db *open_database(const invocation *call, access_mode mode);
winnow_db *open_database_without(const invocation *call, access_mode mode, const char *left_out);

/* Returns `status`, unless it is the close that first fails. */
int close_database(winnow_db *db, int status);

/* EXIT_DONE for WINNOW_OK; otherwise complains of the engine's last error. */
int checked(winnow_status status);

/* {"total", "levels", "options", "writer"} from winnow_stats, where the last may be null. Complains
 * and returns NULL on failure. */
json_t *read_stats(winnow_db *db);

/* From a result of read_stats, the options that the database remembers. */
json_t *kept_options(const json_t *stats);

/* Says on stderr which of those differ between two such results, unless one is NULL. */
void note_changed_options(const json_t *before, const json_t *after);

#endif
