#include "budget/range_shares.h"

#include "sstable/range_filter.h"

#include <math.h>
#include <stdlib.h>

/* What Elias-Fano form, the drifts and the model take of each key's bits, as measured. */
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

/* Water-filling: the chosen runs get `level - cost` bits. It tries each number of the cheapest. */
winnow_status wn_solve_range_shares(double bits, winnow_filter_group *runs, size_t count) {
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
