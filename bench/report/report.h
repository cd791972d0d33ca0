/* winnow-bench report: saved results, together on one page. */
#ifndef WINNOW_BENCH_REPORT_REPORT_H
#define WINNOW_BENCH_REPORT_REPORT_H

#include "common/command.h"

extern const command report_command;

#endif
