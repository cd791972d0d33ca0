/* Runs the commands as a user does: in bash, in an empty directory, with them on the PATH. */
#ifndef WINNOW_TESTS_CLI_SHELL_H
#define WINNOW_TESTS_CLI_SHELL_H

#include "support/test.h"

#include <jansson.h>
#include <winnow/winnow.h>

/* A suite whose tests each start in a directory of their own. The list ends with NULL. */
Suite *shell_suite(const char *name, const TTest *const *tests);

/* The script must exit with `status`, and print exactly `out` (anything, if NULL). A pipeline
 * fails if any part of it does. */
void expect(const char *script, int status, const char *out);

/* It must succeed, and its output must contain `part`. */
void expect_part(const char *script, const char *part);

/* It must exit with 2, print nothing, and write one line that contains `part` to stderr. */
void expect_error(const char *script, const char *part);

/* It must succeed and print JSON, which the caller releases. */
json_t *expect_json(const char *script);

/* What the last script wrote to stderr. */
const char *last_stderr(void);

/* What a script that succeeds shows on a terminal. Valid until the next call. */
const char *on_terminal(const char *script);

/* The member at a path such as "levels.0.keys", which must exist. */
json_t *member(json_t *value, const char *path);
double number_at(json_t *value, const char *path);

/* Opens "db" for writing, as another program would. `comparator` may be NULL. */
winnow_db *open_writer(const winnow_comparator *comparator);

/* Makes "db" of the keys k00001 to k03000, in several runs of several tables. */
#define LOAD_TREE                                                                                  \
    "awk 'BEGIN { for (i = 0; i < 3000; i++) printf \"k%05d\\tvalue %d\\n\", i * 1999 % 3000 + 1," \
    " i }' | winnow load db - -o memtable_size=32KiB -o table_size=8KiB -o compaction=none"        \
    " -o background_threads=0"

#endif
