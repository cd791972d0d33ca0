/* Tiered compaction. A level gathers size_ratio runs, which then merge into one run of the next.
 * Each entry is rewritten once a level, at the price of many runs for a lookup to probe. */
#include "compact/picker.h"

void wn_pick_tiered(const wn_shape *shape, wn_plan *plan) {
    const wn_version *version = plan->version;
    size_t fullest = 0;
    size_t most_runs = 0;
    for (size_t first = 0, end = 1; end <= version->count; end++) {
        if (end < version->count && version->runs[end].level == version->runs[first].level)
            continue;
        if (end - first > most_runs) {
            most_runs = end - first;
            fullest = first;
        }
        first = end;
    }
    if (most_runs < shape->size_ratio)
        return;
    wn_plan_start_whole(plan, fullest, most_runs, "a level is full");
    plan->level++;
}
