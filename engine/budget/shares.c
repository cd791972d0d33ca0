/* How a table's bits are chosen. An absent key wastes the sum of the false-positive rates of the
 * filters that it probes. For fixed memory, that sum is least when each filter's rate is in
 * proportion to its keys over its probes (Monkey: Dayan, Athanassoulis and Idreos, 2017).
 * winnow_filter_solve finds those rates, given each group's keys and probes:
 *   uniform   Every table gets filter_bits, and nothing is solved.
 *   by_size   A group is a sorted run, and its probes are its reach (see wn_run_reach).
 *   by_reads  Starts from by_size. Then it solves again, with a group for each table and the probes
 *             that were counted, and moves the shares toward that answer as far as is safe.
 *
 * The figures beside this folder's constants are for 100,000 to 200,000 random keys in tables of
 * 96 KiB, at 10 bits per key. A settled load calls winnow_settle every 1,777 writes. */
#include "budget/shares.h"

#include "budget/probe_weights.h"

#include <math.h>
#include <stdlib.h>

/* Shares add up to this part of a cap, so that the total can be over by its tolerance (rebuilds.c)
 * and still fit. A settled load needs 26% fewer rebuilds than at 1, and wastes 0.8% more reads. */
#define CAP_AIM 0.985

/* by_reads adds this many lookups, spread like the keys, to those counted, so that it does not
 * chase noise: 15,000 evenly spread lookups cause 1 rebuild, and 61 if this is 1. */
#define PRIOR_LOOKUPS 1000.0

/* by_reads lets no table's rate grow past this multiple of by_size's, which bounds the wasted reads
 * wherever lookups go next. With no bound, a hot range that jumps wasted 5.9 times by_size's. */
#define MOST_RATE_GROWTH 1.4

/* Reach is measured against at most this many runs, or its cost would be quadratic in them. An
 * uncompacted load into 24 KiB memtables wastes the same reads, and takes a quarter of the CPU. */
#define RUNS_SAMPLED 48

/* The most searches spent on the gaps between a run's tables. To ignore the gaps wastes 0.4% more
 * reads and predicts 2% too many. The limit only bounds the cost in a large tree. */
#define MOST_RANGE_SEARCHES 2048

static double total_bits(const wn_filter_policy *policy, double keys) {
    if (policy->average.kind == WINNOW_FILTER_NONE)
        return 0;
    return fmin(policy->average.bits_per_key * keys, CAP_AIM * 8 * (double)policy->cap);
}

uint64_t wn_budget_bytes(const wn_filter_policy *policy, uint64_t keys) {
    return (uint64_t)(total_bits(policy, (double)keys) / 8);
}

uint64_t wn_range_budget_bytes(const wn_filter_policy *policy, uint64_t keys) {
    double left = CAP_AIM * 8 * (double)policy->cap - total_bits(policy, (double)keys);
    return (uint64_t)(fmin(policy->average.range_bits * (double)keys, fmax(left, 0)) / 8);
}

/* ---- Reach: how often a run is probed ---- */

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

/* The fraction of the version's bytes that lie in [smallest, largest]. */
static double reach_of(const wn_version *version, winnow_slice smallest, winnow_slice largest) {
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

/* ---- Point filters ---- */

static winnow_status solve(const wn_filter_policy *policy, winnow_filter_group *groups,
                           size_t count) {
    double keys = 0;
    for (size_t i = 0; i < count; i++)
        keys += groups[i].keys;
    double bits = total_bits(policy, keys);
    if (policy->allocation == WN_UNIFORM || bits == 0) {
        /* The factor keeps rounding from taking a share just below the average. */
        for (size_t i = 0; i < count; i++)
            groups[i].bits_per_key = fmin(policy->average.bits_per_key, bits / keys * (1 + 1e-12));
        return WINNOW_OK;
    }
    if (winnow_filter_solve(policy->average.kind, bits, groups, count) != WINNOW_FILTER_OK)
        return wn_fail(WINNOW_INVALID, "cannot share out the filter budget");
    return WINNOW_OK;
}

/* The bits per key that cost a filter of this kind a factor of MOST_RATE_GROWTH in its rate. */
static double most_bits_lost(winnow_filter_kind kind) {
    winnow_filter_prediction typical = {.rate = 1};
    winnow_filter_predict(WINNOW_FILTER_SPEC(.kind = kind, .keys = 1U << 20, .bits_per_key = 10),
                          &typical);
    return typical.rate < 1 ? 10 * log(MOST_RATE_GROWTH) / -log(typical.rate) : 0;
}

/* Moves by_size's shares toward those that the probe weights call for. No table loses more than
 * `most_lost` bits per key, and the tables that gain divide what the others lose. */
static void shift_shares(wn_filter_recipe *shares, const winnow_filter_group *wanted, size_t count,
                         double most_lost) {
    double freed = 0;
    double asked = 0;
    for (size_t i = 0; i < count; i++) {
        double gain = wanted[i].bits_per_key - shares[i].bits_per_key;
        freed += wanted[i].keys * fmin(fmax(-gain, 0), most_lost);
        asked += wanted[i].keys * fmax(gain, 0);
    }
    double granted = asked > freed ? freed / asked : 1;
    for (size_t i = 0; i < count; i++) {
        double gain = wanted[i].bits_per_key - shares[i].bits_per_key;
        shares[i].bits_per_key += gain > 0 ? granted * gain : fmax(gain, -most_lost);
    }
}

/* The tables that will replace `inputs`. Their probes are their part of their run's reach. */
static winnow_filter_group describe_outputs(const wn_version *version, const wn_selection *inputs) {
    double keys = (double)inputs->totals.keys;
    double tables = 1;
    double reach = reach_of(version, inputs->smallest, inputs->largest);
    if (inputs->run_count > 0) {
        const wn_run *run = version->runs[wn_selection_end(inputs) - 1].run;
        uint64_t staying =
            run->totals.keys - wn_run_totals(run, inputs->spans[inputs->run_count - 1]).keys;
        if (staying > 0)
            reach = wn_run_reach(version, run) * keys / (keys + (double)staying);
        tables = ceil((double)inputs->totals.tables / (double)inputs->run_count);
    }
    return (winnow_filter_group){keys, tables,
                                 fmax(reach, keys / (keys + (double)version->totals.keys)), 0};
}

/* Describes a run, less the tables that are `leaving` it, as one group and as a group per table. */
static void describe_run(const wn_run *run, double reach, wn_span leaving,
                         winnow_filter_group *whole, winnow_filter_group *tables) {
    for (size_t i = 0; i < run->count; i++) {
        if (i >= leaving.begin && i < leaving.end)
            continue;
        const wn_table *table = run->tables[i].table;
        double keys = (double)table->meta.keys;
        double probes = reach * keys / (double)run->totals.keys;
        tables[i] =
            (winnow_filter_group){keys, 1, PRIOR_LOOKUPS * probes + wn_probe_weight(table), 0};
        *whole = (winnow_filter_group){whole->keys + keys, whole->filters + 1,
                                       whole->probes + probes, 0};
    }
}

/* ---- Range filters ----
 * A seek wastes a read in each run that has no range filter, and about 2^(2.4 - b) in one that has
 * b bits per key. So as with point filters, a run of half the size should have one more bit. But
 * the first bits buy nothing, and a small budget does best if the largest runs get none at all.
 * That costs a seek little: the largest run usually holds the key that it finds. */

/* The bits per key that a range filter spends on its encoding, as measured. */
#define OVERHEAD_BITS 2.4

/* A run gets at most this many bits per key over the average, or over 8. By then its filter wastes
 * a read in 10,000 seeks or fewer, and a share that moved further would only cause rebuilds. */
#define MOST_EXTRA_BITS 8.0

typedef struct {
    double cost; /* log2 of its keys per probe */
    winnow_filter_group *run;
} candidate;

static int by_cost(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    int sign = (a->cost > b->cost) - (a->cost < b->cost);
    return sign ? sign : (a->run > b->run) - (a->run < b->run);
}

/* Sets each run's `bits_per_key`, given its `keys` and `probes`, within `bits` in all. This is
 * water-filling: the chosen runs get `level - cost` bits. It tries each number of the cheapest. */
static winnow_status solve_range_shares(double bits, winnow_filter_group *runs, size_t count) {
    candidate *cheapest = malloc((count + 1) * sizeof *cheapest);
    if (!cheapest)
        return wn_no_memory();
    size_t candidates = 0;
    for (size_t i = 0; i < count; i++) {
        runs[i].bits_per_key = 0;
        if (runs[i].keys > 0 && runs[i].probes > 0)
            cheapest[candidates++] = (candidate){log2(runs[i].keys / runs[i].probes), &runs[i]};
    }
    qsort(cheapest, candidates, sizeof *cheapest, by_cost);

    double keys = 0;
    double costs = 0;
    double probes = 0;
    double most_saved = 0;
    double best_level = 0;
    size_t chosen = 0;
    for (size_t i = 0; i < candidates; i++) {
        keys += cheapest[i].run->keys;
        costs += cheapest[i].run->keys * cheapest[i].cost;
        probes += cheapest[i].run->probes;
        double level = (bits + costs) / keys;
        double saved = probes - keys * exp2(OVERHEAD_BITS - level);
        if (level - cheapest[i].cost >= WN_LEAST_RANGE_BITS && saved > most_saved) {
            most_saved = saved;
            best_level = level;
            chosen = i + 1;
        }
    }
    double most = fmin(fmax(bits / keys, 8) + MOST_EXTRA_BITS, WN_MOST_RANGE_BITS);
    for (size_t i = 0; i < chosen; i++)
        cheapest[i].run->bits_per_key = fmin(best_level - cheapest[i].cost, most);
    free(cheapest);
    return WINNOW_OK;
}

/* Runs get range filters whole or not at all, so the outputs count as part of the run that they
 * join. Overwrites `runs`, whose last is the outputs. */
static winnow_status share_out_ranges(const wn_filter_policy *policy, const wn_version *version,
                                      const wn_selection *inputs, winnow_filter_group *runs,
                                      wn_filter_recipe *shares) {
    size_t joined = version->count;
    if (inputs->run_count > 0) {
        joined = wn_selection_end(inputs) - 1;
        runs[joined].keys += runs[version->count].keys;
        runs[joined].probes += runs[version->count].probes;
        runs[version->count] = (winnow_filter_group){0};
    }
    double keys = 0;
    for (size_t r = 0; r <= version->count; r++)
        keys += runs[r].keys;
    double bits = 8 * (double)wn_range_budget_bytes(policy, (uint64_t)keys);
    winnow_status status = solve_range_shares(bits, runs, version->count + 1);
    for (wn_table_walk at = {0}; wn_version_next_table(version, &at);)
        shares++->range_bits = runs[at.run].bits_per_key;
    shares->range_bits = runs[joined].bits_per_key;
    return status;
}

/* ---- All the shares ---- */

/* Gives the share of each table, and last that of the tables that will replace `inputs`, if any.
 * Those outputs are also the last group in `runs` and in `tables`. */
static winnow_status share_out(const wn_filter_policy *policy, const wn_version *version,
                               const wn_selection *inputs, wn_filter_recipe **result) {
    size_t outputs = version->totals.tables;
    winnow_filter_group *runs = calloc(version->count + 1 + outputs + 1, sizeof *runs);
    wn_filter_recipe *shares = runs ? calloc(outputs + 1, sizeof *shares) : NULL;
    if (!shares) {
        free(runs);
        return wn_no_memory();
    }
    winnow_filter_group *tables = runs + version->count + 1;
    for (size_t r = 0, t = 0; r < version->count; t += version->runs[r++].run->count) {
        const wn_run *run = version->runs[r].run;
        bool selected = r >= inputs->first_run && r < wn_selection_end(inputs);
        describe_run(run, policy->allocation == WN_UNIFORM ? 1 : wn_run_reach(version, run),
                     selected ? inputs->spans[r - inputs->first_run] : (wn_span){0}, &runs[r],
                     &tables[t]);
    }
    if (inputs->totals.keys > 0)
        tables[outputs] = runs[version->count] = describe_outputs(version, inputs);

    /* by_size or uniform, run by run. */
    winnow_status status = solve(policy, runs, version->count + 1);
    for (size_t t = 0; t <= outputs; t++)
        shares[t] = policy->average;
    wn_filter_recipe *share = shares;
    for (wn_table_walk at = {0}; wn_version_next_table(version, &at);)
        share++->bits_per_key = runs[at.run].bits_per_key;
    shares[outputs].bits_per_key = runs[version->count].bits_per_key;
    if (!status)
        status = share_out_ranges(policy, version, inputs, runs, shares);

    if (!status && policy->allocation == WN_BY_READS) {
        size_t joined = inputs->run_count > 0 ? wn_selection_end(inputs) - 1 : 0;
        if (inputs->totals.keys > 0)
            tables[outputs].probes =
                PRIOR_LOOKUPS * tables[outputs].probes +
                wn_probe_weight_between(version, joined, inputs->smallest, inputs->largest);
        status = solve(policy, tables, outputs + 1);
        shift_shares(shares, tables, outputs + 1, most_bits_lost(policy->average.kind));
    }
    free(runs);
    if (status)
        free(shares);
    else
        *result = shares;
    return status;
}

winnow_status wn_budget_shares(const wn_filter_policy *policy, const wn_version *version,
                               wn_filter_recipe **shares) {
    return share_out(policy, version, &(wn_selection){0}, shares);
}

winnow_status wn_budget_recipe_for(const wn_filter_policy *policy, const wn_version *version,
                                   const wn_selection *inputs, wn_filter_recipe *recipe) {
    wn_filter_recipe *shares;
    winnow_status status = share_out(policy, version, inputs, &shares);
    if (status)
        return status;
    uint64_t staying =
        wn_totals_filter_memory(&version->totals) - wn_totals_filter_memory(&inputs->totals);
    double room =
        8 * (double)(policy->cap - wn_min(staying, policy->cap)) / (double)inputs->totals.keys;
    *recipe = shares[version->totals.tables];
    recipe->range_bits = fmin(recipe->range_bits, fmax(room - recipe->bits_per_key, 0));
    free(shares);
    return WINNOW_OK;
}
