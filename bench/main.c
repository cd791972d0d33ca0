/* winnow-bench: the list of benchmarks. */
#include "bloomier/bloomier.h"
#include "common/command.h"
#include "filters/filters.h"
#include "model/planner.h"
#include "readamp/readamp.h"
#include "report/report.h"
#include "support/result.h"
#include "sweep/sweep.h"
#include "timeline/timeline.h"
#include "workload/commands.h"

static const command *const benchmarks[] = {
    &readamp_command, &sweep_command,   &planner_command,  &timeline_command, &run_command,
    &replay_command,  &filters_command, &bloomier_command, &report_command,   NULL,
};

int main(int argc, char **argv) {
    result_note_command(argc, argv);
    return run_program("winnow-bench", "Measure winnow, its filters and its peers", benchmarks,
                       argc, argv);
}
