/* winnow-bench readamp: counts the file reads that filters avoid. */
#ifndef WINNOW_BENCH_READAMP_READAMP_H
#define WINNOW_BENCH_READAMP_READAMP_H

#include "common/command.h"

extern const command readamp_command;

#endif
