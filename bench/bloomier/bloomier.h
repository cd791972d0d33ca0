/* winnow-bench bloomier: one map from key to sorted run, against a filter for each SSTable. */
#ifndef WINNOW_BENCH_BLOOMIER_BLOOMIER_H
#define WINNOW_BENCH_BLOOMIER_BLOOMIER_H

#include "common/command.h"

extern const command bloomier_command;

#endif
