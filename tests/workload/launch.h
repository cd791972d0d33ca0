/* Runs a benchmark as a user would, and picks its result apart. */
#ifndef WINNOW_TESTS_WORKLOAD_LAUNCH_H
#define WINNOW_TESTS_WORKLOAD_LAUNCH_H

#include "support/test.h"

#include <jansson.h>
#include <stdbool.h>

/* Each takes a shell command, runs it with a TMPDIR of its own, and fails the test unless that is
 * empty afterwards. What they return lasts until the next call of any. */
const char *output_of(const char *line);                    /* must succeed */
const json_t *result_of(const char *line);                  /* adds --json */
void expect_refusal(const char *line, const char *message); /* status 2, with this in its words */

/* A new file that holds `text`. */
test_path file_with(const char *text);

/* From the row of result[table] for that workload, and that engine unless it is NULL. The row must
 * exist; a value that it lacks is NAN. */
double value_in(const json_t *result, const char *table, const char *workload, const char *engine,
                const char *name);

static inline double figure(const json_t *result, const char *workload, const char *engine,
                            const char *name) {
    return value_in(result, "results", workload, engine, name);
}

/* The engines that were built, NULL past the last. */
const char *engine_at(size_t index);

TCase *run_tests(void);
TCase *replay_tests(void);
TCase *fault_tests(void);

#endif
