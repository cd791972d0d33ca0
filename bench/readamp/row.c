/* The arithmetic of a row. Dividing by zero gives no finite number, and set_real leaves it out. */
#include "readamp/row.h"

#include "common/output.h"
#include "model/model.h"
#include "support/interval.h"

#include <math.h>
#include <string.h>

static double ratio(uint64_t part, uint64_t total) {
    return total > 0 ? (double)part / (double)total : NAN;
}

static double saving(uint64_t without, uint64_t with) {
    return (double)without - (double)with;
}

static double percent_saved(uint64_t without, uint64_t with) {
    return 100 * (1 - ratio(with, without));
}

static uint64_t filtered_misses(const counters *sum) {
    return sum->of[COUNT_REJECTED] + sum->of[COUNT_FALSE_POSITIVES];
}

static uint64_t filter_probes(const counters *sum) {
    return filtered_misses(sum) + sum->of[COUNT_TRUE_POSITIVES];
}

static void set_mean_size(json_t *row, const char *name, double sum, uint64_t count) {
    if (isfinite(sum))
        set_count(row, name, (uint64_t)round(sum / (double)count));
}

static void add_filter(json_t *row, const row_source *from) {
    static const char *const origins[] = {NULL, "rebuilt", "maintained", "stored"};
    const tree_facts *facts = &from->sums->facts;
    set_text(row, "filter", from->filter->kind);
    if (from->filter->origin == FILTERS_OFF)
        return;
    set_text(row, "allocation", from->filter->allocation);
    set_real(row, "bits", from->filter->bits);
    set_text(row, "filters_are", origins[from->filter->origin]);
    set_real(row, "bits_per_key", 8 * facts->filter_bytes / facts->keys);
    set_mean_size(row, "filter_bytes", facts->filter_bytes, from->sums->replays);
    set_mean_size(row, "filter_budget_bytes", facts->filter_budget_bytes, from->sums->replays);
}

static void add_probes(json_t *row, const row_source *from) {
    const counters *all = &from->sums->all;
    set_count(row, "lookups", all->of[COUNT_LOOKUPS]);
    set_count(row, "absent_lookups", from->sums->absent.of[COUNT_LOOKUPS]);
    set_count(row, "distinct_keys", from->sums->distinct_keys);
    set_count(row, "false_negatives", from->sums->false_negatives);
    if (from->is_peer && from->filter->origin == FILTERS_OFF)
        return; /* a peer counts probes only in its filters */
    set_count(row, "probes",
              filter_probes(all) + all->of[COUNT_UNFILTERED_FOUND] +
                  all->of[COUNT_UNFILTERED_WASTED]);
    set_count(row, "rejected", all->of[COUNT_REJECTED]);
    set_count(row, "false_positives", all->of[COUNT_FALSE_POSITIVES]);
    set_count(row, "true_positives", all->of[COUNT_TRUE_POSITIVES]);
    set_count(row, "unfiltered_found", all->of[COUNT_UNFILTERED_FOUND]);
    set_count(row, "unfiltered_wasted", all->of[COUNT_UNFILTERED_WASTED]);
}

/* A filter always answers a key the same way, so the rate counts a key once at each moment. Some
 * filters last from one moment to the next, so for the interval a key is a trial only once. */
static void add_rate(json_t *row, const row_source *from) {
    const counters *firsts = &from->sums->distinct;
    const uint64_t misses = filtered_misses(firsts);
    if (misses == 0)
        return;
    const double rate = ratio(firsts->of[COUNT_FALSE_POSITIVES], misses);
    const double trials =
        ceil((double)misses * ratio(from->sums->distinct_keys, firsts->of[COUNT_LOOKUPS]));
    const interval likely = rate_interval(rate, trials);
    set_count(row, "rate_trials", (uint64_t)trials);
    set_real(row, "rate", rate);
    set_real(row, "rate_low", likely.low);
    set_real(row, "rate_high", likely.high);
    if (!from->is_peer)
        set_real(row, "predicted_rate", from->sums->predicted_false_positives / (double)misses);
}

static void add_reads(json_t *row, const row_source *from) {
    const tally *sums = from->sums;
    const uint64_t reads = sums->all.of[COUNT_FILE_READS];
    const uint64_t absent_reads = sums->absent.of[COUNT_FILE_READS];
    const uint64_t lookups = sums->all.of[COUNT_LOOKUPS];
    const uint64_t absent_lookups = sums->absent.of[COUNT_LOOKUPS];
    set_count(row, "file_reads", reads);
    if (!sums->kernel_silent) {
        set_count(row, "kernel_reads", sums->kernel_reads);
        set_count(row, "device_bytes", sums->device_bytes);
    }
    if (!from->is_peer)
        set_count(row, "cache_hits", sums->all.of[COUNT_CACHE_HITS]);
    set_real(row, "reads_per_lookup", ratio(reads, lookups));
    set_real(row, "reads_per_absent", ratio(absent_reads, absent_lookups));
    if (from->predictable && absent_lookups > 0)
        set_real(row, "predicted_reads_per_absent",
                 sums->facts.predicted_wasted_reads / (double)sums->replays);
    set_real(row, "reads_per_present", ratio(reads - absent_reads, lookups - absent_lookups));
    set_real(row, "reads_per_absent_min", sums->reads_per_absent.least);
    set_real(row, "reads_per_absent_max", sums->reads_per_absent.most);
    set_real(row, "reads_per_present_min", sums->reads_per_present.least);
    set_real(row, "reads_per_present_max", sums->reads_per_present.most);
}

static void add_writes_and_space(json_t *row, const row_source *from) {
    const double moments = (double)from->sums->replays;
    set_real(row, "write_amplification", from->write_amplification);
    set_real(row, "writes_per_entry", from->sums->facts.writes_per_entry / moments);
    set_real(row, "space_amplification", from->sums->facts.disk_bytes / moments / from->live_bytes);
}

/* The model knows winnow's compaction over a whole cycle, and a budget that is spent in full. */
static void add_model(json_t *row, const row_source *from) {
    const plan *made = from->made;
    if (from->is_peer || !from->predictable || made->moments == 1 ||
        strcmp(made->shape.compaction, "none") == 0 || learns_from_reads(from->filter) ||
        option_text(made->call, "filter_memory") || option_text(made->call, "filter_prefix"))
        return;
    model_tree modelled = {.shape = made->shape,
                           .keys = made->keys.stored_count,
                           .stored_entry_bytes = model_entry_bytes(
                               made->call, made->keys.mean_key_size, made->keys.value_size)};
    if (from->filter->origin != FILTERS_OFF &&
        winnow_filter_kind_named(from->filter->kind, &modelled.kind) == WINNOW_FILTER_OK) {
        modelled.bits_per_key = from->filter->bits;
        modelled.by_size = strcmp(from->filter->allocation, "by_size") == 0;
    }
    const model_costs costs = model_costs_of(&modelled);
    set_real(row, "model_reads_per_absent", costs.reads_per_absent);
    set_real(row, "model_reads_per_present", costs.reads_per_present);
    set_real(row, "model_writes_per_entry", costs.writes_per_entry);
}

/* Adding 0 keeps a small loss from showing as -0. */
static double whole_ns(double ns) {
    return round(ns) + 0.0;
}

static double mean_ns(const tally *sums) {
    return ratio(sums->latency.sum, sums->latency.count);
}

static void add_time(json_t *row, const tally *sums) {
    set_real(row, "ns_per_lookup", whole_ns(mean_ns(sums)));
    set_count(row, "p50_ns", histogram_percentile(&sums->latency, 0.5));
    set_count(row, "p99_ns", histogram_percentile(&sums->latency, 0.99));
    set_count(row, "p999_ns", histogram_percentile(&sums->latency, 0.999));
}

static void add_savings(json_t *row, const tally *with, const tally *without) {
    const uint64_t reads = with->all.of[COUNT_FILE_READS];
    const uint64_t reads_without = without->all.of[COUNT_FILE_READS];
    const double avoided = saving(reads_without, reads);
    json_object_set_new(row, "reads_avoided", must(json_integer((json_int_t)avoided)));
    set_real(row, "reads_avoided_percent", percent_saved(reads_without, reads));
    set_real(
        row, "absent_reads_avoided_percent",
        percent_saved(without->absent.of[COUNT_FILE_READS], with->absent.of[COUNT_FILE_READS]));
    set_real(row, "saved_ns", whole_ns(mean_ns(without) - mean_ns(with)));

    const double lookups = (double)with->all.of[COUNT_LOOKUPS];
    const double cost = (double)filter_probes(&with->all) * MODEL_PROBE_NS;
    set_real(row, "model_disk_saved_ns", whole_ns((avoided * MODEL_DISK_READ_NS - cost) / lookups));
    set_real(row, "model_nvme_saved_ns", whole_ns((avoided * MODEL_NVME_READ_NS - cost) / lookups));
    set_real(row, "model_memory_saved_ns",
             whole_ns((avoided * MODEL_MEMORY_READ_NS - cost) / lookups));
}

void row_fill(json_t *row, const row_source *from) {
    add_filter(row, from);
    add_probes(row, from);
    add_rate(row, from);
    add_reads(row, from);
    add_writes_and_space(row, from);
    add_model(row, from);
    add_time(row, from->sums);
    if (from->filter->origin != FILTERS_OFF)
        add_savings(row, from->sums, from->baseline);
}
