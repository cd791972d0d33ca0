/* A table's probe weight is the number of probes for absent keys that it has had, with exponential
 * decay over the database's lookups. filter_allocation=by_reads spends filter memory by it. */
#ifndef WINNOW_BUDGET_PROBE_WEIGHTS_H
#define WINNOW_BUDGET_PROBE_WEIGHTS_H

#include "version/version.h"

static inline double wn_probe_weight(const wn_table *table) {
    return atomic_load_explicit(&table->stats.probe_weight, memory_order_relaxed);
}

/* Takes in the probes of the `lookups` made since the last call. One thread at a time. */
void wn_probe_weights_update(const wn_version *version, uint64_t lookups);

/* The weight that a new table of these keys inherits, if it joins `first_run`: the most that this
 * run or an older one has in that range. */
double wn_probe_weight_between(const wn_version *version, size_t first_run, winnow_slice smallest,
                               winnow_slice largest);

void wn_probe_weights_inherit(const wn_version *version, size_t first_run,
                              const wn_table_ref *tables, size_t count);

#endif
