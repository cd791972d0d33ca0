/* What `run` and `replay` share: every engine does every stage, in turn and several times. */
#ifndef WINNOW_BENCH_WORKLOAD_CONTEST_H
#define WINNOW_BENCH_WORKLOAD_CONTEST_H

#include "common/output.h"
#include "workload/trial.h"

extern const flag contest_flags[]; /* --engines, --repeat */

enum {
    MAX_ENGINES = 4
};

typedef struct {
    const char *engine_names[MAX_ENGINES];
    size_t engine_count, repeats;
    winnow_options *options;
    engine_settings settings;
} contest;

/* Reads contest_flags and -o, and dies on a bad one. */
void contest_init(contest *match, const invocation *call);
void contest_deinit(contest *match);

/* Runs the stages, completes, prints and releases `result`, and returns the exit status.
 * Each engine gets `notes_size` zeroed bytes for its workers. */
int contest_finish(const contest *match, const invocation *call, json_t *result,
                   const stage *stages, size_t stage_count, size_t notes_size);

#endif
