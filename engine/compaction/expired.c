/* Gives back the space of expired keys. No write announces them, so tables say when they are due.
 */
#include "compaction/picker.h"

static bool has_come(uint64_t moment, uint64_t now) {
    return moment > 0 && moment <= now;
}

/* An expired entry still hides older ones, so a table cannot simply go while one lies beneath it.
 */
static bool can_drop(const wn_version *version, size_t run, size_t index, uint64_t now) {
    const wn_table_meta *has = &version->runs[run].run->tables[index].table->meta;
    if (!has_come(has->expiry.gone, now))
        return false;
    for (size_t older = run + 1; older < version->count; older++) {
        wn_span span = wn_run_touching(version->runs[older].run, has->smallest, has->largest);
        if (span.begin < span.end)
            return false;
    }
    return true;
}

/* Oldest run first, since each drop may allow others above it. */
void wn_pick_expired_tables(wn_snapshot_list snapshots, wn_plan *plan) {
    const wn_version *version = plan->version;
    for (size_t r = version->count; r-- > 0 && !plan->action;) {
        const wn_run *run = version->runs[r].run;
        wn_span span = {0, 0};
        while (span.begin < run->count && !can_drop(version, r, span.begin, snapshots.time))
            span.end = ++span.begin;
        while (span.end < run->count && can_drop(version, r, span.end, snapshots.time))
            span.end++;
        if (span.begin < span.end) {
            wn_plan_start(plan, r, span, "every key has expired");
            plan->action = WN_PLAN_DROP;
        }
    }
}

void wn_pick_partly_expired(wn_snapshot_list snapshots, wn_plan *plan) {
    const wn_version *version = plan->version;
    for (size_t r = version->count; r-- > 0 && !plan->action;) {
        const wn_run *run = version->runs[r].run;
        for (size_t i = 0; i < run->count && !plan->action; i++) {
            const wn_table *table = run->tables[i].table;
            if (has_come(table->meta.expiry.due, snapshots.time) &&
                !atomic_load(&table->stats.unreadable))
                wn_plan_start(plan, r, (wn_span){i, i + 1}, "many keys have expired");
        }
    }
}
