/* A tree under test, winnow's or a peer's. It is written, and then read in sittings: each opens
 * the tree afresh, frozen, under one choice of filter. Any failure ends the program. */
#ifndef WINNOW_BENCH_READAMP_TREE_H
#define WINNOW_BENCH_READAMP_TREE_H

#include "readamp/plan.h"

/* As docs/reports.md defines them. */
typedef enum {
    COUNT_LOOKUPS,
    COUNT_REJECTED,
    COUNT_FALSE_POSITIVES,
    COUNT_TRUE_POSITIVES,
    COUNT_UNFILTERED_FOUND,
    COUNT_UNFILTERED_WASTED,
    COUNT_CACHE_HITS,
    COUNT_FILE_READS,
    COUNTERS
} counter;

typedef struct {
    uint64_t of[COUNTERS];
} counters;

/* NAN where the engine does not tell. */
typedef struct {
    double keys, runs, tables, filter_bytes, filter_budget_bytes, predicted_wasted_reads;
    double disk_bytes;         /* of the tables and their filters */
    double writes_per_entry;   /* table bytes written so far, over those that flushes wrote */
    double range_filter_bytes; /* of the filters that a cursor can use */
} tree_facts;

typedef struct tree tree;

/* The first member of each engine's own struct. */
struct tree {
    const char *engine;
    bool is_peer;

    void (*put)(tree *self, winnow_slice key, winnow_slice value);
    /* Both wait for the compactions that follow. Settling also ends winnow's filter rebuilds. */
    void (*flush)(tree *self);
    void (*settle)(tree *self);
    void (*keep)(tree *self, const char *dir); /* makes a copy there. NULL for peers. */

    void (*begin_sitting)(tree *self, const filter_choice *filter, uint64_t cache_size);
    void (*end_sitting)(tree *self);
    /* Shows by_reads the lookups, and lets it move its bits. NULL for peers. */
    void (*learn)(tree *self, const lookup_list *lookups);
    bool (*get)(tree *self, winnow_slice key, winnow_slice *value);
    /* Visits entries from `from` on. Those from `to` on, if it is given, may be left out. */
    void (*scan)(tree *self, winnow_slice from, const winnow_slice *to, engine_visitor *visit,
                 void *context);
    counters (*count)(tree *self); /* subtract two readings */
    tree_facts (*facts)(tree *self);
    json_t *(*tables)(tree *self); /* a new array of winnow_tables rows. NULL for peers. */

    /* Between sittings: fills in a row of "trees", and appends a row for each level. */
    void (*describe)(tree *self, json_t *row, json_t *levels);
    void (*close)(tree *self);
};

/* Each of these creates a database in `dir`, and writes its tables with `filter`. */
tree *winnow_tree_create(const plan *made, const char *dir, load_shape shape,
                         const filter_choice *filter);
tree *peer_tree_create(const engine *peer, const plan *made, const char *dir, load_shape shape,
                       const filter_choice *filter);

/* The plan's --db, for sittings alone. Gives the filter settings that it has stored, valid until
 * the close, and unless the plan has a trace, a sample of its keys. */
tree *winnow_tree_open(const plan *made, filter_choice *stored, key_set *keys);

/* The peer's nearest to a choice of winnow's. False if it has nothing like it. */
bool peer_filter_for(const engine *peer, const filter_choice *wanted, filter_choice *nearest);

#endif
