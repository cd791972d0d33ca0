/* winnow-bench readamp: the file reads that filters avoid. */
#ifndef WINNOW_BENCH_READAMP_READAMP_H
#define WINNOW_BENCH_READAMP_READAMP_H

#include "readamp/plan.h"
#include "support/machine.h"
#include "support/result.h"
#include "workload/requests.h"

extern const command readamp_command;

/* The flags that `sweep` takes too. */
#define READAMP_FLAG_TABLES                                                                        \
    plan_flags, key_flags, input_flags, trace_flags, result_flags, dir_flags, json_flags,          \
        csv_flags, option_flags

/* Refuses now what a peer cannot do, and not after the other engines' minutes of work. Both need
 * the scratch directory, unless the plan has a database. */
void readamp_check(const plan *made);

/* Adds the tables and sentences that docs/bench.md lists to `result`. */
void readamp_measure(plan *made, file_system under_tree, json_t *result);

/* Ends like result_end, but with an error if a row has a false negative. */
int readamp_end(const invocation *call, json_t *result, void (*print_text)(const json_t *result));

#endif
