/* winnow-bench sweep: readamp at every combination of some settings. */
#ifndef WINNOW_BENCH_SWEEP_SWEEP_H
#define WINNOW_BENCH_SWEEP_SWEEP_H

#include "common/command.h"

extern const command sweep_command;

#endif
