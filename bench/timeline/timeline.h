/* winnow-bench timeline: a load, flush by flush and compaction by compaction. */
#ifndef WINNOW_BENCH_TIMELINE_TIMELINE_H
#define WINNOW_BENCH_TIMELINE_TIMELINE_H

#include "common/command.h"

extern const command timeline_command;

#endif
