/* The benchmarks that compare engines on whole workloads. */
#ifndef WINNOW_BENCH_WORKLOAD_COMMANDS_H
#define WINNOW_BENCH_WORKLOAD_COMMANDS_H

#include "common/command.h"

extern const command run_command;
extern const command replay_command;

#endif
