/* LevelDB or RocksDB as a tree under test. A peer's filters are fixed when its tables are written,
 * but opened without a filter policy it ignores them, which gives the baseline on the same tree.
 * Each sitting is on a copy, since LevelDB compacts what is often read. */
#include "readamp/tree.h"

#include "readamp/handle.h"
#include "readamp/peer_copy.h"
#include "support/result.h"
#include "support/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char COPY_DIR[] = "sitting";

typedef struct {
    engine_db *db;
    engine_client *client;
} peer_handle;

typedef struct {
    tree calls;
    const engine *peer;
    char *dir;
    engine_settings settings;
    peer_handle writer;
    engine_shape shape; /* as last settled */
    const char *compaction, *filter;

    peer_handle reader; /* during a sitting */
    bool filtered;
    uint64_t lookups, found;
} peer_tree;

bool peer_filter_for(const engine *peer, const filter_choice *wanted, filter_choice *nearest) {
    const bool is_leveldb = strcmp(peer->name, "leveldb") == 0;
    *nearest = (filter_choice){FILTERS_MAINTAINED, "bloom", "uniform",
                               is_leveldb ? round(wanted->bits) : wanted->bits};
    if (nearest->bits < 1)
        return false;
    if (strcmp(wanted->kind, "ribbon") == 0) {
        nearest->kind = "ribbon";
        return !is_leveldb;
    }
    return strcmp(wanted->kind, "blocked") == 0 || strcmp(wanted->kind, "classic") == 0 ||
           strcmp(wanted->kind, "split_block") == 0;
}

static void check(const peer_tree *self, winnow_status status) {
    if (status != WINNOW_OK)
        die("%s: %s", self->peer->name, self->peer->error());
}

static peer_handle open_peer(const peer_tree *self, const char *dir,
                             const engine_settings *settings) {
    peer_handle handle;
    check(self, self->peer->open(dir, settings, &handle.db));
    check(self, self->peer->client_open(handle.db, &handle.client));
    return handle;
}

static void close_peer(const peer_tree *self, peer_handle handle) {
    self->peer->client_close(handle.client);
    check(self, self->peer->close(handle.db));
}

/* ---- Writing ---- */

static void put(tree *base, winnow_slice key, winnow_slice value) {
    const peer_tree *self = (peer_tree *)base;
    check(self, self->peer->put(self->writer.client, key, value, false));
}

static void settle(tree *base) {
    peer_tree *self = (peer_tree *)base;
    check(self, self->peer->settle(self->writer.db));
    check(self, self->peer->shape(self->writer.db, &self->shape));
}

/* Waiting after every flush keeps the tree from depending on how fast the peer's threads ran. */
static void flush(tree *base) {
    const peer_tree *self = (peer_tree *)base;
    check(self, self->peer->flush(self->writer.db));
    check(self, self->peer->settle(self->writer.db));
}

/* ---- Sittings ---- */

static bool visit_all(void *context, winnow_slice key, winnow_slice value) {
    (void)context, (void)key, (void)value;
    return true;
}

static void begin_sitting(tree *base, const filter_choice *filter, uint64_t cache_size) {
    peer_tree *self = (peer_tree *)base;
    engine_settings settings = self->settings;
    settings.cache_size = cache_size;
    settings.count_probes = true;
    self->filtered = filter->origin != FILTERS_OFF;
    if (!self->filtered)
        settings.filter = ENGINE_FILTER_NONE;
    const scratch_path copy = scratch_path_of(COPY_DIR);
    copy_peer_database(self->dir, copy.text);
    self->reader = open_peer(self, copy.text, &settings);
    check(self, self->peer->settle(self->reader.db));
    if (self->peer->freeze)
        self->peer->freeze(self->reader.db, true);

    engine_shape now;
    check(self, self->peer->shape(self->reader.db, &now));
    if (now.tables != self->shape.tables || now.table_bytes != self->shape.table_bytes)
        die("%s compacted a settled tree on opening it, so rows cannot be compared", base->engine);
    /* A peer reads a table's index and filter at first use. That is no part of a lookup's cost. */
    check(self, self->peer->scan(self->reader.client, winnow_str(""), true, visit_all, NULL));
}

static void end_sitting(tree *base) {
    const peer_tree *self = (peer_tree *)base;
    close_peer(self, self->reader);
    scratch_remove(COPY_DIR);
}

static bool get(tree *base, winnow_slice key, winnow_slice *value) {
    peer_tree *self = (peer_tree *)base;
    const winnow_status status = self->peer->get(self->reader.client, key, value);
    if (status != WINNOW_NOT_FOUND)
        check(self, status);
    self->lookups++;
    self->found += status == WINNOW_OK;
    return status == WINNOW_OK;
}

static void scan(tree *base, winnow_slice from, const winnow_slice *to, engine_visitor *visit,
                 void *context) {
    const peer_tree *self = (peer_tree *)base;
    const engine *peer = self->peer;
    check(self, to && peer->scan_range
                    ? peer->scan_range(self->reader.client, from, *to, visit, context)
                    : peer->scan(self->reader.client, from, false, visit, context));
}

/* Each key is written once and flushed, so each one found is one true positive. */
static counters count(tree *base) {
    const peer_tree *self = (peer_tree *)base;
    engine_reads reads;
    self->peer->reads(self->reader.client, &reads);
    counters now = {.of = {[COUNT_LOOKUPS] = self->lookups, [COUNT_FILE_READS] = reads.file_reads}};
    if (self->filtered) {
        now.of[COUNT_REJECTED] = reads.rejected;
        now.of[COUNT_TRUE_POSITIVES] = self->found;
        now.of[COUNT_FALSE_POSITIVES] = reads.passed - self->found;
    }
    return now;
}

static double if_told(uint64_t value) {
    return value > 0 ? (double)value : NAN;
}

static tree_facts facts(tree *base) {
    const peer_tree *self = (peer_tree *)base;
    return (tree_facts){.keys = if_told(self->shape.keys),
                        .runs = (double)self->shape.runs,
                        .tables = (double)self->shape.tables,
                        .filter_bytes = self->filtered ? if_told(self->shape.filter_bytes) : 0,
                        .filter_budget_bytes = NAN,
                        .predicted_wasted_reads = NAN,
                        .disk_bytes = (double)self->shape.table_bytes,
                        .writes_per_entry = NAN,
                        .range_filter_bytes = if_told(self->shape.filter_bytes)};
}

/* ---- The whole ---- */

static void describe(tree *base, json_t *row, json_t *levels) {
    const peer_tree *self = (peer_tree *)base;
    set_text(row, "engine_version", self->peer->version());
    set_text(row, "settings", self->peer->describe(self->writer.db));
    set_text(row, "compaction", self->compaction);
    set_text(row, "filter", self->filter);
    if (self->shape.keys > 0)
        set_count(row, "keys", self->shape.keys);
    set_count(row, "runs", self->shape.runs);
    set_count(row, "tables", self->shape.tables);
    set_count(row, "table_bytes", self->shape.table_bytes);
    for (size_t i = 0; i < self->shape.level_count; i++) {
        if (self->shape.levels[i].tables == 0)
            continue;
        json_t *level = add_row(levels);
        copy_fields(level, row, NAMES("tree"));
        set_count(level, "level", i);
        set_count(level, "runs", i == 0 ? self->shape.levels[i].tables : 1);
        set_count(level, "tables", self->shape.levels[i].tables);
        set_count(level, "table_bytes", self->shape.levels[i].table_bytes);
    }
}

static void close_tree(tree *base) {
    peer_tree *self = (peer_tree *)base;
    close_peer(self, self->writer);
    free(self->dir);
    free(self);
}

static engine_settings settings_for(const plan *made, load_shape shape,
                                    const filter_choice *filter) {
    const char *compression = option_text(made->call, "compression");
    const bool ribbon = strcmp(filter->kind, "ribbon") == 0;
    return (engine_settings){.memtable_size = shape.memtable_size,
                             .table_size = shape.table_size,
                             .compression = !compression || strcmp(compression, "none") != 0,
                             .filter = ribbon ? ENGINE_FILTER_RIBBON : ENGINE_FILTER_BLOOM,
                             .filter_bits = filter->bits,
                             .filtered_prefix = made->filtered_prefix,
                             .tiered = is_tiered(&shape),
                             .direct_io = made->direct_io};
}

tree *peer_tree_create(const engine *peer, const plan *made, const char *dir, load_shape shape,
                       const filter_choice *filter) {
    peer_tree *self = must(calloc(1, sizeof *self));
    self->calls = (tree){.engine = peer->name,
                         .is_peer = true,
                         .put = put,
                         .flush = flush,
                         .settle = settle,
                         .begin_sitting = begin_sitting,
                         .end_sitting = end_sitting,
                         .get = get,
                         .scan = scan,
                         .count = count,
                         .facts = facts,
                         .describe = describe,
                         .close = close_tree};
    self->peer = peer;
    self->dir = must(strdup(dir));
    self->compaction = shape.compaction;
    self->filter = filter->kind;
    self->settings = settings_for(made, shape, filter);
    self->writer = open_peer(self, dir, &self->settings);
    return &self->calls;
}
