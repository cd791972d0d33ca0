/* LevelDB's three kinds of options, and how they become winnow's. */
#ifndef WINNOW_TOOLS_LEVELDB_SETTINGS_H
#define WINNOW_TOOLS_LEVELDB_SETTINGS_H

#include "order.h"

#include <leveldb/c.h>
#include <stdbool.h>
#include <winnow/winnow.h>

struct leveldb_options_t {
    key_order order;
    bool create_if_missing, error_if_exists, compress;
    size_t write_buffer_size, max_file_size, cache_size;
    int max_open_files;
};

struct leveldb_readoptions_t {
    const leveldb_snapshot_t *snapshot;
};

struct leveldb_writeoptions_t {
    unsigned flags;
};

/* Returns NULL on an error. `order` is a copy of options->order that outlives the result's use. */
winnow_options *translate_options(const leveldb_options_t *options, key_order *order,
                                  char **errptr);

#endif
