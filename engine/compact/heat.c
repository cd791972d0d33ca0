#include "compact/heat.h"

#include <math.h>

/* Heat halves over this many lookups, and more with many tables: enough that a table's heat is
 * not mere noise, and few enough to follow a hot range that moves. */
#define SHORTEST_HALF_LIFE 20000.0
#define HALF_LIFE_PER_TABLE 200.0

void wn_heat_update(const wn_version *version, uint64_t lookups) {
    if (lookups == 0)
        return;
    double half_life =
        fmax(SHORTEST_HALF_LIFE, HALF_LIFE_PER_TABLE * (double)version->totals.tables);
    double exponent = log(2) * (double)lookups / half_life;
    double kept = exp(-exponent);
    /* The new probes came evenly over those lookups, so they too have partly cooled. */
    double weight = (1 - kept) / exponent;
    for (size_t r = 0; r < version->count; r++) {
        const wn_run *run = version->runs[r].run;
        for (size_t i = 0; i < run->count; i++) {
            wn_table *table = run->members[i].table;
            wn_tally tally = wn_counters_read(&table->counters);
            uint64_t probes = wn_tally_absent(&tally);
            double heat =
                wn_heat_of(table) * kept + (double)(probes - table->heated_probes) * weight;
            atomic_store_explicit(&table->heat, heat, memory_order_relaxed);
            table->heated_probes = probes;
        }
    }
}

double wn_hottest_run(const wn_version *version) {
    double hottest = 0;
    for (size_t r = 0; r < version->count; r++) {
        const wn_run *run = version->runs[r].run;
        double heat = 0;
        for (size_t i = 0; i < run->count; i++)
            heat += wn_heat_of(run->members[i].table);
        hottest = fmax(hottest, heat);
    }
    return hottest;
}

double wn_heat_between(const wn_version *version, size_t first_run, winnow_slice smallest,
                       winnow_slice largest) {
    double hottest = 0;
    for (size_t r = first_run; r < version->count; r++) {
        const wn_run *run = version->runs[r].run;
        double heat = 0;
        for (wn_span span = wn_run_touching(run, smallest, largest); span.begin < span.end;
             span.begin++) {
            const wn_table *table = run->members[span.begin].table;
            uint64_t bytes = wn_table_bytes_between(table, smallest, largest);
            heat += wn_heat_of(table) * (double)bytes / (double)table->size;
        }
        hottest = fmax(hottest, heat);
    }
    return hottest;
}

void wn_inherit_heat(const wn_version *version, size_t first_run, const wn_outputs *outputs) {
    for (size_t i = 0; i < outputs->count; i++) {
        wn_table *table = outputs->members[i].table;
        atomic_store(&table->heat, wn_heat_between(version, first_run, table->properties.smallest,
                                                   table->properties.largest));
    }
}
