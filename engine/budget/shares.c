/* The wasted reads of a lookup are the sum of the rates of the filters that it probes. The solver
 * makes that sum least; this file tells it how many keys and probes each part of the tree has.
 * Under by_size a part is a run, and under by_reads a table. */
#include "budget/shares.h"

#include "budget/probe_weights.h"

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

static double total_bits(const wn_filter_policy *policy, double keys) {
    if (policy->average.kind == WINNOW_FILTER_NONE)
        return 0;
    return fmin(policy->average.bits_per_key * keys, CAP_AIM * 8 * (double)policy->cap);
}

uint64_t wn_budget_bytes(const wn_filter_policy *policy, uint64_t keys) {
    return (uint64_t)(total_bits(policy, (double)keys) / 8);
}

/* Tables that lie wholly inside the range need no look at their index. */
static uint64_t run_bytes_between(const wn_run *run, winnow_slice smallest, winnow_slice largest) {
    wn_span span = wn_run_touching(run, smallest, largest);
    uint64_t bytes = 0;
    for (size_t i = span.begin; i < span.end; i++) {
        const wn_table *table = run->tables[i].table;
        bool edge = i == span.begin || i + 1 == span.end;
        bytes += edge ? wn_table_bytes_between(table, smallest, largest) : table->meta.size;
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
    double reach = reach_of(version, run->tables[0].table->meta.smallest,
                            run->tables[run->count - 1].table->meta.largest);
    /* Compaction leaves gaps between a level's tables. A run too long to go through table by table
     * is one of the last levels, which have hardly any. */
    if (run->count > 1 && run->count * version->count <= MOST_RANGE_SEARCHES) {
        double by_tables = 0;
        for (size_t i = 0; i < run->count; i++) {
            const wn_table_meta *table = &run->tables[i].table->meta;
            by_tables += reach_of(version, table->smallest, table->largest);
        }
        reach = fmin(reach, by_tables);
    }
    return fmax(reach, (double)run->totals.bytes / (double)version->totals.bytes);
}

static winnow_status solve(const wn_filter_policy *policy, winnow_filter_group *groups,
                           size_t count) {
    double keys = 0;
    for (size_t i = 0; i < count; i++)
        keys += groups[i].keys;
    double bits = total_bits(policy, keys);
    if (policy->allocation == WN_UNIFORM || bits == 0) {
        for (size_t i = 0; i < count; i++)
            groups[i].bits_per_key = fmin(policy->average.bits_per_key, bits / keys * (1 + 1e-12));
        return WINNOW_OK;
    }
    if (winnow_filter_solve(policy->average.kind, bits, groups, count) != WINNOW_FILTER_OK)
        return wn_fail(WINNOW_INVALID, "cannot share out the filter budget");
    return WINNOW_OK;
}

/* The lookups that a table of unknown probe weight is credited with, for each unit of reach. */
static double background_lookups(const wn_version *version) {
    return PRIOR_LOOKUPS + COLD_SHARE * wn_heaviest_run(version);
}

/* Describes a run, less the tables that are about to leave it. Returns how many groups that took.
 */
static size_t describe_run(const wn_filter_policy *policy, const wn_version *version,
                           const wn_run *run, wn_span leaving, double background,
                           winnow_filter_group *groups) {
    double reach = policy->allocation == WN_UNIFORM ? 1 : wn_run_reach(version, run);
    double probes_per_key = background * reach / (double)run->totals.keys;
    if (policy->allocation != WN_BY_READS) {
        wn_totals gone = wn_run_totals(run, leaving);
        double keys = (double)(run->totals.keys - gone.keys);
        groups[0] = (winnow_filter_group){keys, (double)(run->count - gone.tables),
                                          probes_per_key * keys, 0};
        return keys > 0;
    }
    size_t count = 0;
    for (size_t i = 0; i < run->count; i++) {
        const wn_table *table = run->tables[i].table;
        double keys = (double)table->meta.keys;
        if (i < leaving.begin || i >= leaving.end)
            groups[count++] =
                (winnow_filter_group){keys, 1, wn_probe_weight(table) + probes_per_key * keys, 0};
    }
    return count;
}

static size_t describe_tree(const wn_filter_policy *policy, const wn_version *version,
                            const wn_selection *inputs, double background,
                            winnow_filter_group *groups) {
    size_t count = 0;
    for (size_t r = 0; r < version->count; r++) {
        bool selected = inputs && r >= inputs->first_run && r < wn_selection_end(inputs);
        wn_span leaving = selected ? inputs->spans[r - inputs->first_run] : (wn_span){0};
        count += describe_run(policy, version, version->runs[r].run, leaving, background,
                              groups + count);
    }
    return count;
}

static winnow_filter_group *groups_new(const wn_filter_policy *policy, const wn_version *version) {
    size_t most = policy->allocation == WN_BY_READS ? version->totals.tables : version->count;
    return calloc(most + 1, sizeof(winnow_filter_group));
}

winnow_status wn_budget_shares(const wn_filter_policy *policy, const wn_version *version,
                               double **shares) {
    winnow_filter_group *groups = groups_new(policy, version);
    double *bits = calloc(version->totals.tables + 1, sizeof *bits);
    winnow_status status = groups && bits ? WINNOW_OK : wn_no_memory();
    if (!status)
        status = solve(policy, groups,
                       describe_tree(policy, version, NULL, background_lookups(version), groups));
    for (size_t r = 0, table = 0; r < version->count && !status; r++) {
        for (size_t i = 0; i < version->runs[r].run->count; i++, table++)
            bits[table] = groups[policy->allocation == WN_BY_READS ? table : r].bits_per_key;
    }
    free(groups);
    if (status)
        free(bits);
    else
        *shares = bits;
    return status;
}

/* The outputs' part of the reach of the run that they will be in. */
static double outputs_reach(const wn_version *version, const wn_selection *inputs) {
    double keys = (double)inputs->totals.keys;
    double own = keys / (keys + (double)version->totals.keys);
    if (inputs->run_count > 0) {
        const wn_run *run = version->runs[wn_selection_end(inputs) - 1].run;
        uint64_t staying =
            run->totals.keys - wn_run_totals(run, inputs->spans[inputs->run_count - 1]).keys;
        if (staying > 0)
            return fmax(own, wn_run_reach(version, run) * keys / (keys + (double)staying));
    }
    return fmax(own, reach_of(version, inputs->smallest, inputs->largest));
}

winnow_status wn_budget_recipe_for(const wn_filter_policy *policy, const wn_version *version,
                                   const wn_selection *inputs, wn_filter_recipe *recipe) {
    winnow_filter_group *groups = groups_new(policy, version);
    if (!groups)
        return wn_no_memory();
    double background = background_lookups(version);
    size_t count = describe_tree(policy, version, inputs, background, groups);

    bool flush = inputs->run_count == 0;
    double keys = (double)inputs->totals.keys;
    double probes = background * outputs_reach(version, inputs);
    if (policy->allocation == WN_BY_READS)
        probes += wn_probe_weight_between(version, flush ? 0 : wn_selection_end(inputs) - 1,
                                          inputs->smallest, inputs->largest);
    double tables = flush ? 1 : ceil((double)inputs->totals.tables / (double)inputs->run_count);
    groups[count] = (winnow_filter_group){keys, tables, probes, 0};
    winnow_status status = solve(policy, groups, count + 1);

    uint64_t staying = version->totals.filter_bytes - inputs->totals.filter_bytes;
    double room = (double)(policy->cap - wn_min(staying, policy->cap));
    *recipe = policy->average;
    recipe->bits_per_key = fmin(groups[count].bits_per_key, 8 * room / keys);
    free(groups);
    return status;
}

uint64_t wn_budget_room(const wn_filter_policy *policy, const wn_version *version,
                        wn_table_ref ref) {
    uint64_t others = version->totals.filter_bytes - wn_filter_bytes(ref.filter);
    return policy->cap - wn_min(others, policy->cap);
}

/* ---- Which filter next ---- */

/* Runs grow and shrink after their filters are built, so filters come to be off their share. Near
 * the optimum that costs little, and a rebuild reads the whole table; so a filter is left alone
 * until it is far off, or until the errors add up to a total that is off the budget. */
#define FAR_OFF_BITS 1.0
#define FAR_OFF_SHARE 0.08 /* high rates of bits gain less from one more */
#define NEGLIGIBLE_BITS 0.005
#define TOTAL_TOLERANCE 0.007

typedef struct {
    wn_rebuild rebuild;
    double distance; /* from its share, in bits per key */
} candidate;

/* The worst filter of each description. */
typedef struct {
    candidate wrong, far_off, too_large, too_small;
    bool short_of_room;
} survey;

static void consider(candidate *worst, wn_rebuild rebuild, double distance, const char *reason) {
    rebuild.reason = reason;
    if (!worst->rebuild.table.table || distance > worst->distance)
        *worst = (candidate){rebuild, distance};
}

static bool is_wrong(const wn_filter *filter, wn_filter_recipe recipe) {
    if (!filter)
        return recipe.bits_per_key > 0;
    return recipe.kind == WINNOW_FILTER_NONE || filter->recipe.kind != recipe.kind ||
           filter->recipe.prefix != recipe.prefix;
}

static void examine(const wn_filter_policy *policy, const wn_version *version, wn_rebuild rebuild,
                    survey *found) {
    wn_table_ref ref = rebuild.table;
    if (atomic_load(&ref.table->stats.unreadable))
        return;
    double share = rebuild.recipe.bits_per_key;
    double excess = (ref.filter ? ref.filter->recipe.bits_per_key : 0) - share;
    bool wrong = is_wrong(ref.filter, rebuild.recipe);
    if (!wrong && fabs(excess) < NEGLIGIBLE_BITS)
        return;
    if (policy->cap != UINT64_MAX && (wrong || excess < 0) &&
        wn_filter_predict(ref.table, ref.filter, rebuild.recipe).bytes >
            wn_budget_room(policy, version, ref)) {
        found->short_of_room |= wrong || -excess > FAR_OFF_BITS;
        if (!wrong || !ref.filter)
            return;
        rebuild.recipe.bits_per_key = 0; /* it cannot be replaced yet, but it can go */
    }

    if (wrong)
        consider(&found->wrong, rebuild, share,
                 ref.filter ? "the filter options have changed" : "it had none");
    /* A uniform share is kept exactly, unless a cap makes it move with every flush. */
    bool exact = policy->allocation == WN_UNIFORM && share >= policy->average.bits_per_key;
    if (exact || fabs(excess) > fmax(FAR_OFF_BITS, FAR_OFF_SHARE * share))
        consider(&found->far_off, rebuild, fabs(excess),
                 excess > 0 ? "its share has shrunk" : "its share has grown");
    if (excess > 0)
        consider(&found->too_large, rebuild, excess, "the filters are over the budget");
    else
        consider(&found->too_small, rebuild, -excess, "the filters are under the budget");
}

winnow_status wn_budget_pick_rebuild(const wn_filter_policy *policy, const wn_version *version,
                                     wn_rebuild *rebuild) {
    double *shares;
    winnow_status status = wn_budget_shares(policy, version, &shares);
    if (status)
        return status;
    survey found = {0};
    for (size_t r = 0, table = 0; r < version->count; r++) {
        for (size_t i = 0; i < version->runs[r].run->count; i++) {
            wn_rebuild option = {.table = version->runs[r].run->tables[i],
                                 .level = version->runs[r].level,
                                 .recipe = policy->average};
            option.recipe.bits_per_key = shares[table++];
            examine(policy, version, option, &found);
        }
    }
    free(shares);

    double memory = (double)version->totals.filter_bytes;
    double aim = (double)wn_budget_bytes(policy, version->totals.keys);
    bool over = memory > aim * (1 + TOTAL_TOLERANCE) || found.short_of_room;
    *rebuild = found.wrong.rebuild;
    rebuild->urgent = rebuild->table.table != NULL;
    if (!rebuild->table.table)
        *rebuild = found.far_off.rebuild;
    if (!rebuild->table.table && over)
        *rebuild = found.too_large.rebuild;
    if (!rebuild->table.table && memory < aim * (1 - TOTAL_TOLERANCE))
        *rebuild = found.too_small.rebuild;
    return WINNOW_OK;
}
