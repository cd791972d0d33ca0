/* winnow-bench plan: what lookups would cost in a database too large to try. */
#ifndef WINNOW_BENCH_MODEL_PLANNER_H
#define WINNOW_BENCH_MODEL_PLANNER_H

#include "common/command.h"

extern const command planner_command;

#endif
