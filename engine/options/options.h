/* Options. Each is a field here, and a row of the table in options.c that gives its name, range,
 * default and help. The rest of the engine sees them as a wn_config and a wn_filter_policy. */
#ifndef WINNOW_OPTIONS_OPTIONS_H
#define WINNOW_OPTIONS_OPTIONS_H

#include "base/expiry.h"
#include "os/fs.h"

#include <winnow/filter.h>

typedef enum {
    WN_LEVELED,
    WN_TIERED,
    WN_NO_COMPACTION,
} wn_compaction_style;

/* All but the filter options. It is frozen when the database has opened, so it needs no lock. */
typedef struct {
    wn_fs *fs;
    wn_clock *clock;
    wn_logger logger;
    wn_order order;
    bool create, error_if_exists, read_only, ignore_comparator, compress, direct_io;
    wn_compaction_style compaction;
    uint64_t memtable_size, table_size, size_ratio, level0_trigger;
    uint64_t cache_size, background_threads, max_open_files;
} wn_config;

/* A table below this size is not worth a file of its own. */
static inline uint64_t wn_small_table(const wn_config *config) {
    return wn_min(config->memtable_size, config->table_size) / 16;
}

#define WN_AUTO UINT64_MAX

struct winnow_options {
    wn_config config;
    uint64_t filter, filter_allocation, filter_memory, filter_prefix;
    uint64_t filter_bits, range_filter_bits; /* in millionths */
    uint32_t set_by_user;                    /* a bit for each row of the table */
};

/* A copy of the options; the defaults for NULL. */
winnow_options wn_options_or_defaults(const winnow_options *options);

/* The options that a database remembers, as the manifest holds them. */
void wn_options_encode_kept(const winnow_options *options, wn_encoder *encoder);

/* Takes the remembered value of each option that is not set. Skips names that it does not know;
 * false for a value that it does not. */
bool wn_options_recall(winnow_options *options, winnow_slice kept);

/* Copies the filter options that are set in `changes`. */
void wn_options_change_filter(winnow_options *options, const winnow_options *changes);

/* Adds an `options` row. */
void wn_options_report(const winnow_options *options, winnow_report *report);

/* What a table's filters were asked to be. */
typedef struct {
    winnow_filter_kind kind;
    double bits_per_key;
    size_t prefix;     /* it also holds this many leading bytes of each key; 0 for none */
    double range_bits; /* per key, for the range filter; the rest is about the point filter */
} wn_filter_recipe;

typedef enum {
    WN_BY_SIZE,
    WN_UNIFORM,
    WN_BY_READS,
} wn_allocation;

/* The filter options. */
typedef struct {
    wn_filter_recipe average; /* its bits per key are the average over the database */
    wn_allocation allocation;
    uint64_t cap; /* bytes; UINT64_MAX for none */
} wn_filter_policy;

wn_filter_policy wn_options_filter_policy(const winnow_options *options);
const char *wn_allocation_name(wn_allocation allocation);

#endif
