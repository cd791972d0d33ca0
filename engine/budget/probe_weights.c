#include "budget/probe_weights.h"

#include <math.h>

/* A weight halves over this many lookups for each table. At 2,000, a moving hot range wastes 1.6
 * times the reads. At 50, a tree of a few tables counts too few lookups to gain from a steady one.
 */
#define HALF_LIFE_PER_TABLE 200.0

void wn_probe_weights_update(const wn_version *version, uint64_t lookups) {
    if (lookups == 0)
        return;
    double half_life = HALF_LIFE_PER_TABLE * (double)version->totals.tables;
    double exponent = log(2) * (double)lookups / half_life;
    double kept = exp(-exponent);
    /* The new probes came evenly over those lookups, so they too have partly decayed. */
    double weight = (1 - kept) / exponent;
    for (wn_table_walk at = {0}; wn_version_next_table(version, &at);) {
        wn_table *table = at.ref.table;
        wn_tally tally = wn_counters_read(&table->stats.counters);
        uint64_t probes = wn_tally_absent(&tally);
        double probe_weight =
            wn_probe_weight(table) * kept + (double)(probes - table->stats.weighed_probes) * weight;
        atomic_store_explicit(&table->stats.probe_weight, probe_weight, memory_order_relaxed);
        table->stats.weighed_probes = probes;
    }
}

double wn_probe_weight_between(const wn_version *version, size_t first_run, winnow_slice smallest,
                               winnow_slice largest) {
    double heaviest = 0;
    for (size_t r = first_run; r < version->count; r++) {
        const wn_run *run = version->runs[r].run;
        double probe_weight = 0;
        for (wn_span span = wn_run_touching(run, smallest, largest); span.begin < span.end;
             span.begin++) {
            const wn_table *table = run->tables[span.begin].table;
            uint64_t bytes = wn_table_bytes_between(table, smallest, largest);
            probe_weight += wn_probe_weight(table) * (double)bytes / (double)table->meta.size;
        }
        heaviest = fmax(heaviest, probe_weight);
    }
    return heaviest;
}

void wn_probe_weights_inherit(const wn_version *version, size_t first_run,
                              const wn_table_ref *tables, size_t count) {
    for (size_t i = 0; i < count; i++) {
        wn_table *table = tables[i].table;
        atomic_store(
            &table->stats.probe_weight,
            wn_probe_weight_between(version, first_run, table->meta.smallest, table->meta.largest));
    }
}
