/* Runs winnow-bench as a user does, and reads what it prints. */
#ifndef WINNOW_TESTS_READAMP_RUNNER_H
#define WINNOW_TESTS_READAMP_RUNNER_H

#include "support/result.h"
#include "support/test.h"

#define EACH_ROW(row, result, table)                                                               \
    for (size_t row##_index = 0;                                                                   \
         ((row) = json_array_get(json_object_get(result, table), row##_index)); row##_index++)

/* Flags that make reads cheap, and leave their number much the same. */
#define LIGHT " --value-size 8 -o compression=none "

typedef struct {
    int status;
    char *text; /* stdout and stderr together; the caller frees it */
} outcome;

/* Runs a shell command line. */
outcome run_shell(const char *format, ...) PRINTF_LIKE(1);

/* Adds --json and the test's seed, and requires success. A new reference. */
json_t *run_bench(const char *format, ...) PRINTF_LIKE(1);

json_t *row_at(const json_t *result, const char *table, size_t index);
size_t rows_in(const json_t *result, const char *table);

/* Fails the test if the row lacks it. */
double figure(const json_t *row, const char *name);

void assert_within(double actual, double expected, double share);

TCase *add_case(Suite *suite, const char *name);

#endif
