#include "sstable/counters.h"

void wn_tally_add(wn_tally *sum, const wn_tally *more) {
    for (wn_count count = 0; count < WN_COUNT_KINDS; count++)
        sum->of[count] += more->of[count];
}

uint64_t wn_tally_wasted(const wn_tally *tally) {
    return tally->of[WN_FALSE_POSITIVES] + tally->of[WN_UNFILTERED_WASTED];
}

uint64_t wn_tally_absent(const wn_tally *tally) {
    return tally->of[WN_REJECTED] + wn_tally_wasted(tally);
}

uint64_t wn_tally_probes(const wn_tally *tally) {
    return wn_tally_absent(tally) + tally->of[WN_TRUE_POSITIVES] + tally->of[WN_UNFILTERED_FOUND];
}

wn_tally wn_counters_read(const wn_counters *counters) {
    wn_tally sum = {0};
    for (size_t stripe = 0; stripe < WN_PRIVATE_STRIPES + WN_STRIPES; stripe++) {
        for (wn_count count = 0; count < WN_COUNT_KINDS; count++)
            sum.of[count] +=
                atomic_load_explicit(&counters->stripes[stripe][count], memory_order_relaxed);
    }
    return sum;
}
