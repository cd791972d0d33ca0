/* Options. Every one is a number; one table gives its name, range, default and help. */
#ifndef WINNOW_DB_OPTIONS_H
#define WINNOW_DB_OPTIONS_H

#include "compaction/budget.h"
#include "compaction/picker.h"
#include "os/fs.h"

typedef enum {
    WN_OPTION_CREATE,
    WN_OPTION_ERROR_IF_EXISTS,
    WN_OPTION_READ_ONLY,
    WN_OPTION_IGNORE_COMPARATOR,
    WN_OPTION_MEMTABLE_SIZE,
    WN_OPTION_TABLE_SIZE,
    WN_OPTION_SIZE_RATIO,
    WN_OPTION_LEVEL0_TRIGGER,
    WN_OPTION_CACHE_SIZE,
    WN_OPTION_COMPACTION,
    WN_OPTION_COMPRESSION,
    WN_OPTION_DIRECT_IO,
    WN_OPTION_BACKGROUND_THREADS,
    WN_OPTION_MAX_OPEN_FILES,
    WN_OPTION_FILTER, /* from here on, the filter options */
    WN_OPTION_FILTER_BITS,
    WN_OPTION_FILTER_ALLOCATION,
    WN_OPTION_FILTER_MEMORY,
    WN_OPTION_FILTER_PREFIX,
    WN_OPTION_COUNT,
} wn_option;

#define WN_AUTO UINT64_MAX

struct winnow_options {
    uint64_t of[WN_OPTION_COUNT];
    bool is_set[WN_OPTION_COUNT];
    wn_order order;
    wn_logger logger;
    wn_fs *fs;
};

/* A copy of the options; the defaults for NULL. */
winnow_options wn_options_or_defaults(const winnow_options *options);

/* For tests: puts the database on another file system. */
void wn_options_set_fs(winnow_options *options, wn_fs *fs);

/* The options that a database remembers, as the manifest holds them. */
void wn_options_encode_kept(const winnow_options *options, wn_encoder *encoder);

/* Takes the remembered value of each option that is not set. Skips names that it does not know;
 * false for a value that it does not. */
bool wn_options_recall(winnow_options *options, winnow_slice kept);

/* Copies the filter options that are set in `changes`. */
void wn_options_change_filter(winnow_options *options, const winnow_options *changes);

/* Adds an `options` row. */
void wn_options_report(const winnow_options *options, winnow_report *report);

wn_shape wn_options_shape(const winnow_options *options);
wn_budget wn_options_budget(const winnow_options *options);
const char *wn_allocation_name(wn_allocation allocation);

#endif
