/* The wasted reads of a lookup are the sum of the rates of the filters that it probes. The solver
 * makes that sum least; this file tells it how many keys and probes each part of the tree has.
 * Under by_size a part is a run, and under by_reads a table. */
#include "compaction/budget.h"

#include "compaction/heat.h"

#include <math.h>
#include <stdlib.h>

/* Shares add up to a little less than a cap, which leaves room for the next flush's filters. */
#define CAP_AIM 0.992

/* Under by_reads, each table is also credited with lookups spread like the keys: this share of
 * the observed ones, and a few that decide while nothing has been observed. */
#define COLD_SHARE 0.01
#define PRIOR_LOOKUPS 100.0

enum {
    RUNS_SAMPLED = 48,
    MOST_RANGE_SEARCHES = 2048
};

static double total_bits(const wn_budget *budget, double keys) {
    if (budget->average.kind == WINNOW_FILTER_NONE)
        return 0;
    return fmin(budget->average.bits_per_key * keys, CAP_AIM * 8 * (double)budget->cap);
}

uint64_t wn_budget_bytes(const wn_budget *budget, uint64_t keys) {
    return (uint64_t)(total_bits(budget, (double)keys) / 8);
}

/* Tables that lie wholly inside the range need no look at their index. */
static uint64_t run_bytes_between(const wn_run *run, winnow_slice smallest, winnow_slice largest) {
    wn_span span = wn_run_touching(run, smallest, largest);
    uint64_t bytes = 0;
    for (size_t i = span.begin; i < span.end; i++) {
        const wn_table *table = run->tables[i].table;
        bool edge = i == span.begin || i + 1 == span.end;
        bytes += edge ? wn_table_bytes_between(table, smallest, largest) : table->size;
    }
    return bytes;
}

static double reach_of(const wn_version *version, winnow_slice smallest, winnow_slice largest) {
    /* Of a long line of runs, an even sample tells as much, and keeps the solve linear. */
    size_t stride = version->count / RUNS_SAMPLED + 1;
    uint64_t inside = 0;
    uint64_t all = 0;
    for (size_t age = 0; age < version->count; age += stride) {
        const wn_run *run = version->runs[version->count - 1 - age].run;
        inside += run_bytes_between(run, smallest, largest);
        all += run->totals.bytes;
    }
    return all > 0 ? (double)inside / (double)all : 1;
}

double wn_run_reach(const wn_version *version, const wn_run *run) {
    double reach = reach_of(version, run->tables[0].table->properties.smallest,
                            run->tables[run->count - 1].table->properties.largest);
    /* Compaction leaves gaps between a level's tables. A run too long to go through table by table
     * is one of the last levels, which have hardly any. */
    if (run->count > 1 && run->count * version->count <= MOST_RANGE_SEARCHES) {
        double by_tables = 0;
        for (size_t i = 0; i < run->count; i++) {
            const wn_properties *table = &run->tables[i].table->properties;
            by_tables += reach_of(version, table->smallest, table->largest);
        }
        reach = fmin(reach, by_tables);
    }
    return fmax(reach, (double)run->totals.bytes / (double)version->totals.bytes);
}

static winnow_status solve(const wn_budget *budget, winnow_filter_group *groups, size_t count) {
    double keys = 0;
    for (size_t i = 0; i < count; i++)
        keys += groups[i].keys;
    double bits = total_bits(budget, keys);
    if (budget->allocation == WN_UNIFORM || bits == 0) {
        for (size_t i = 0; i < count; i++)
            groups[i].bits_per_key = fmin(budget->average.bits_per_key, bits / keys * (1 + 1e-12));
        return WINNOW_OK;
    }
    if (winnow_filter_solve(budget->average.kind, bits, groups, count) != WINNOW_FILTER_OK)
        return wn_fail(WINNOW_INVALID, "cannot share out the filter budget");
    return WINNOW_OK;
}

/* The lookups that a table of unknown probe weight is credited with, for each unit of reach. */
static double background_lookups(const wn_version *version) {
    return PRIOR_LOOKUPS + COLD_SHARE * wn_hottest_run(version);
}

/* Describes a run, less the tables that are about to leave it. Returns how many groups that took.
 */
static size_t describe_run(const wn_budget *budget, const wn_version *version, const wn_run *run,
                           wn_span leaving, double background, winnow_filter_group *groups) {
    double reach = budget->allocation == WN_UNIFORM ? 1 : wn_run_reach(version, run);
    double probes_per_key = background * reach / (double)run->totals.keys;
    if (budget->allocation != WN_BY_READS) {
        wn_totals gone = wn_run_totals(run, leaving);
        double keys = (double)(run->totals.keys - gone.keys);
        groups[0] = (winnow_filter_group){keys, (double)(run->count - gone.tables),
                                          probes_per_key * keys, 0};
        return keys > 0;
    }
    size_t count = 0;
    for (size_t i = 0; i < run->count; i++) {
        const wn_table *table = run->tables[i].table;
        double keys = (double)table->properties.keys;
        if (i < leaving.begin || i >= leaving.end)
            groups[count++] =
                (winnow_filter_group){keys, 1, wn_heat_of(table) + probes_per_key * keys, 0};
    }
    return count;
}

static size_t describe_tree(const wn_budget *budget, const wn_version *version, const wn_plan *plan,
                            double background, winnow_filter_group *groups) {
    size_t count = 0;
    for (size_t r = 0; r < version->count; r++) {
        bool planned = plan && r >= plan->first_run && r < wn_plan_end(plan);
        wn_span leaving = planned ? plan->spans[r - plan->first_run] : (wn_span){0};
        count += describe_run(budget, version, version->runs[r].run, leaving, background,
                              groups + count);
    }
    return count;
}

static winnow_filter_group *groups_new(const wn_budget *budget, const wn_version *version) {
    size_t most = budget->allocation == WN_BY_READS ? version->totals.tables : version->count;
    return calloc(most + 1, sizeof(winnow_filter_group));
}

winnow_status wn_budget_shares(const wn_budget *budget, const wn_version *version,
                               double **shares) {
    winnow_filter_group *groups = groups_new(budget, version);
    double *bits = calloc(version->totals.tables + 1, sizeof *bits);
    winnow_status status = groups && bits ? WINNOW_OK : wn_no_memory();
    if (!status)
        status = solve(budget, groups,
                       describe_tree(budget, version, NULL, background_lookups(version), groups));
    for (size_t r = 0, table = 0; r < version->count && !status; r++) {
        for (size_t i = 0; i < version->runs[r].run->count; i++, table++)
            bits[table] = groups[budget->allocation == WN_BY_READS ? table : r].bits_per_key;
    }
    free(groups);
    if (status)
        free(bits);
    else
        *shares = bits;
    return status;
}

/* The newcomers' part of the reach of the run that they will be in. */
static double newcomers_reach(const wn_version *version, const wn_newcomers *newcomers) {
    double keys = (double)newcomers->keys;
    double own = keys / (keys + (double)version->totals.keys);
    const wn_plan *plan = newcomers->plan;
    if (plan) {
        const wn_run *run = version->runs[wn_plan_end(plan) - 1].run;
        uint64_t staying =
            run->totals.keys - wn_run_totals(run, plan->spans[plan->run_count - 1]).keys;
        if (staying > 0)
            return fmax(own, wn_run_reach(version, run) * keys / (keys + (double)staying));
    }
    return fmax(own, reach_of(version, newcomers->smallest, newcomers->largest));
}

winnow_status wn_budget_recipe_for(const wn_budget *budget, const wn_version *version,
                                   const wn_newcomers *newcomers, wn_filter_recipe *recipe) {
    winnow_filter_group *groups = groups_new(budget, version);
    if (!groups)
        return wn_no_memory();
    const wn_plan *plan = newcomers->plan;
    double background = background_lookups(version);
    size_t count = describe_tree(budget, version, plan, background, groups);

    double keys = (double)newcomers->keys;
    double probes = background * newcomers_reach(version, newcomers);
    if (budget->allocation == WN_BY_READS)
        probes += wn_heat_between(version, plan ? wn_plan_end(plan) - 1 : 0, newcomers->smallest,
                                  newcomers->largest);
    double tables = plan ? ceil((double)plan->inputs.tables / (double)plan->run_count) : 1;
    groups[count] = (winnow_filter_group){keys, tables, probes, 0};
    winnow_status status = solve(budget, groups, count + 1);

    uint64_t staying = version->totals.filter_bytes - (plan ? plan->inputs.filter_bytes : 0);
    double room = (double)(budget->cap - wn_min(staying, budget->cap));
    *recipe = budget->average;
    recipe->bits_per_key = fmin(groups[count].bits_per_key, 8 * room / keys);
    free(groups);
    return status;
}

uint64_t wn_budget_room(const wn_budget *budget, const wn_version *version, wn_table_ref ref) {
    uint64_t others = version->totals.filter_bytes - wn_filter_bytes(ref.filter);
    return budget->cap - wn_min(others, budget->cap);
}
