/* A table's probe weight is the number of probes for absent keys that it has had, each counting
 * less the more lookups the database has served since. by_reads spends filter memory by it. */
#ifndef WINNOW_COMPACTION_HEAT_H
#define WINNOW_COMPACTION_HEAT_H

#include "compaction/rewrite.h"

static inline double wn_heat_of(const wn_table *table) {
    return atomic_load_explicit(&table->probe_weight, memory_order_relaxed);
}

/* Takes in the probes of the `lookups` made since the last call. One thread at a time. */
void wn_heat_update(const wn_version *version, uint64_t lookups);

/* The greatest sum of probe weight over one run. */
double wn_hottest_run(const wn_version *version);

/* The probe weight that a new table of these keys inherits, if it joins `first_run`: the most that
 * this run or an older one has in that range. */
double wn_heat_between(const wn_version *version, size_t first_run, winnow_slice smallest,
                       winnow_slice largest);

void wn_inherit_heat(const wn_version *version, size_t first_run, const wn_outputs *outputs);

#endif
