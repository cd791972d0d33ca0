/* Tiered compaction. A level gathers size_ratio runs, which then merge into one run of the next.
 * Each entry is rewritten once a level, at the price of many runs for a lookup to probe. */
#include "compaction/picker.h"

/* New keys fill the last level before the tree reaches size_ratio times its oldest run. A tree that
 * gets there first is being overwritten, and every level would come to hold copies of the same
 * keys. */
static void pick_overwritten_tree(const wn_config *config, wn_plan *plan) {
    const wn_version *version = plan->version;
    uint64_t oldest = version->runs[version->count - 1].run->totals.bytes;
    if (version->count >= config->size_ratio &&
        version->totals.bytes / config->size_ratio > oldest) {
        wn_plan_start_whole(plan, 0, version->count, "newer runs outweigh the oldest");
        plan->level = (uint32_t)wn_max(plan->level, 1);
    }
}

void wn_pick_tiered(const wn_config *config, wn_plan *plan) {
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
    if (most_runs < config->size_ratio) {
        pick_overwritten_tree(config, plan);
        return;
    }
    wn_plan_start_whole(plan, fullest, most_runs, "a level is full");
    plan->level++;
}
