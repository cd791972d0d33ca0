/* Turns trials into medians, spreads and ratios. docs/workloads.md defines each figure. */
#ifndef WINNOW_BENCH_WORKLOAD_SUMMARY_H
#define WINNOW_BENCH_WORKLOAD_SUMMARY_H

#include "common/output.h"
#include "workload/trial.h"

enum {
    MAX_REPEATS = 99
};

typedef struct summary summary;

/* Keeps both arrays. */
summary *summary_new(const stage *stages, size_t stage_count, const char *const *engine_names,
                     size_t engine_count);
void summary_free(summary *figures);

/* At most MAX_REPEATS times for each stage and engine. */
void summary_add(summary *figures, size_t stage_index, size_t engine_index,
                 const measurement *trial);

/* Adds the tables "engines", "results" and "ratios". */
void summary_write(const summary *figures, json_t *result);

/* Prints those tables as text. */
void summary_print(const json_t *result);

#endif
