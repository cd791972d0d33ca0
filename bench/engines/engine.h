/* One interface over the engines that winnow-bench compares: winnow, LevelDB, RocksDB and LMDB.
 *
 * The peers are loadable modules, so a process pays only for the engine that it measures, and
 * winnow-bench runs where none is installed. Statuses and slices are winnow's, for all four. */
#ifndef WINNOW_BENCH_ENGINES_ENGINE_H
#define WINNOW_BENCH_ENGINES_ENGINE_H

#include <stdbool.h>
#include <winnow/winnow.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    ENGINE_FILTER_NONE,
    ENGINE_FILTER_BLOOM, /* the engine's own default kind of Bloom filter */
    ENGINE_FILTER_RIBBON /* LevelDB has none: WINNOW_UNSUPPORTED */
} engine_filter;

/* RocksDB offers each through a wrapper of its own, which costs time even where it is not used. */
typedef enum {
    ENGINE_PLAIN,
    ENGINE_TRANSACTIONS, /* for `transact` and `put_if_absent` */
    ENGINE_EXPIRY        /* for `put_expiring` */
} engine_mode;

enum {
    ENGINE_TTL_SECONDS = 1
};

/* winnow takes `options`, LevelDB and RocksDB take the rest, and LMDB has no use for any of it. */
typedef struct {
    const winnow_options *options;
    uint64_t memtable_size;
    uint64_t table_size; /* 0: the peer's own default */
    uint64_t cache_size; /* 0: no cache */
    bool compression;    /* LZ4; in LevelDB, Snappy */
    engine_filter filter;
    double filter_bits;     /* per key, as memory spent; LevelDB rounds to a whole number */
    size_t filtered_prefix; /* if not 0, RocksDB's filter holds these first bytes, and no keys */
    bool tiered;            /* RocksDB's universal style; LevelDB: WINNOW_UNSUPPORTED */
    bool direct_io;         /* LevelDB: WINNOW_UNSUPPORTED */
    bool count_probes;      /* RocksDB turns its perf context on, which costs it a little time */
    engine_mode mode;
} engine_settings;

/* What the calling thread has read so far. Subtract two readings. */
typedef struct {
    uint64_t file_reads; /* blocks read from table files, by system call or through a mapping */
    /* The peers' filter answers, with count_probes. winnow has its own in winnow_stats. */
    uint64_t rejected, passed;
    bool uncounted; /* file_reads would have come from a kernel that keeps no count */
} engine_reads;

enum {
    ENGINE_MAX_LEVELS = 16
};

typedef struct {
    uint64_t runs, tables, table_bytes;
    uint64_t keys, filter_bytes; /* 0 where the engine does not tell, as LevelDB does not */
    size_t level_count;          /* up to the deepest level that has a table */
    struct {
        uint64_t tables, table_bytes;
    } levels[ENGINE_MAX_LEVELS];
} engine_shape;

/* Is shown each entry of a scan, and returns whether it wants the next. */
typedef bool engine_visitor(void *context, winnow_slice key, winnow_slice value);

/* Is shown the value of a transaction's key at `index`, or NULL if that is absent. Returns the new
 * value, which must last until its next call. */
typedef winnow_slice engine_updater(void *context, size_t index, const winnow_slice *old);

typedef struct engine_db engine_db;         /* shared by threads */
typedef struct engine_client engine_client; /* one thread's buffers; close it before the database */

typedef struct {
    const char *name;
    const char *(*version)(void);
    const char *(*error)(void); /* this thread's last failure */

    /* Creates the database if it is missing. Checksums are verified, and each write is handed to
     * the kernel before it returns. */
    winnow_status (*open)(const char *dir, const engine_settings *settings, engine_db **db);
    winnow_status (*close)(engine_db *db);
    const char *(*describe)(engine_db *db); /* the settings in force, as one line */
    winnow_status (*flush)(engine_db *db);  /* writes the memtable out, and waits for that */
    winnow_status (*settle)(engine_db *db); /* waits until no background work is left */
    winnow_status (*shape)(engine_db *db, engine_shape *shape);
    /* Keeps reads from changing a settled tree: they set off compactions in LevelDB. Thaw before
     * any write, flush or settle. NULL where reads change nothing. */
    void (*freeze)(engine_db *db, bool frozen);

    /* A client is opened, used and closed by one thread. */
    winnow_status (*client_open)(engine_db *db, engine_client **client);
    void (*client_close)(engine_client *client);
    void (*reads)(engine_client *client, engine_reads *reads); /* NULL for LMDB */

    winnow_status (*put)(engine_client *client, winnow_slice key, winnow_slice value, bool sync);
    winnow_status (*remove)(engine_client *client, winnow_slice key);
    /* Deletes [from, to) in one write. NULL where the engine cannot. */
    winnow_status (*remove_range)(engine_client *client, winnow_slice from, winnow_slice to);
    winnow_status (*put_batch)(engine_client *client, size_t count, const winnow_slice *keys,
                               const winnow_slice *values);

    /* These three are NULL where the engine has no such thing. The first two are one optimistic
     * transaction each. WINNOW_CONFLICT says that a key changed meanwhile, or is present. */
    winnow_status (*transact)(engine_client *client, size_t count, const winnow_slice *keys,
                              engine_updater *update, void *context, bool sync);
    winnow_status (*put_if_absent)(engine_client *client, winnow_slice key, winnow_slice value);
    /* The key lasts for at least ENGINE_TTL_SECONDS. */
    winnow_status (*put_expiring)(engine_client *client, winnow_slice key, winnow_slice value);

    /* Once: until it closes, the client reads only by `get`, and sees the database as it is now.
     * NULL for LMDB, which would reuse no page meanwhile, and so fill the disk. */
    winnow_status (*hold_snapshot)(engine_client *client);

    /* Values are valid until the client's next call. found[i] is WINNOW_OK or WINNOW_NOT_FOUND. */
    winnow_status (*get)(engine_client *client, winnow_slice key, winnow_slice *value);
    winnow_status (*multi_get)(engine_client *client, size_t count, const winnow_slice *keys,
                               winnow_slice *values, winnow_status *found);
    /* Opens a cursor at the first key >= `from`, visits entries, and closes it. `bulk` says that
     * the scan is long, so that the engine may read ahead and spare its cache. */
    winnow_status (*scan)(engine_client *client, winnow_slice from, bool bulk,
                          engine_visitor *visit, void *context);
    /* A scan of [from, to) that uses the prefix filter if it can. Only RocksDB has it. */
    winnow_status (*scan_range)(engine_client *client, winnow_slice from, winnow_slice to,
                                engine_visitor *visit, void *context);
} engine;

extern const engine engine_winnow;

/* Finds "winnow", "leveldb", "rocksdb" or "lmdb", and loads its module for good. Returns NULL,
 * with the reason in `why`, for another name or a peer that is not built or not installed. */
const engine *engine_load(const char *name, char *why, size_t why_size);

/* The one symbol that a peer's module exports. */
WINNOW_API const engine *winnow_bench_engine(void);

#ifdef __cplusplus
}
#endif

#endif
