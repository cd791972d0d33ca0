/* winnow-bench filters: the filter kinds on their own, without the engine. */
#ifndef WINNOW_BENCH_FILTERS_FILTERS_H
#define WINNOW_BENCH_FILTERS_FILTERS_H

#include "common/command.h"

extern const command filters_command;

#endif
