/* The named workloads of `winnow-bench run`. */
#ifndef WINNOW_BENCH_WORKLOAD_WORKLOADS_H
#define WINNOW_BENCH_WORKLOAD_WORKLOADS_H

#include "workload/dataset.h"
#include "workload/trial.h"

typedef struct workload workload;

/* What a stage of a workload is to do. */
typedef struct {
    const workload *kind;
    dataset data;
    uint64_t reads;        /* scaled by each workload, so that all take a like time */
    uint64_t warm_up_gets; /* in each round */
    uint64_t seed;
} workload_plan;

/* NULL if there is none of that name. */
const workload *workload_named(const char *name);

/* NULL past the last. */
const char *workload_name(size_t index);

/* Whether it reads or changes the keys of an earlier fill; and whether it is such a fill. */
bool workload_needs_fill(const workload *kind);
bool workload_is_fill(const workload *kind);

/* The name that selects it along with others: "all", "patterns" or "service". */
const char *workload_group(const workload *kind);

/* The stage keeps `plan`. It is left without a label. */
stage workload_stage(const workload_plan *plan, unsigned threads);

#endif
