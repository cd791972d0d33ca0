/* LMDB behind the engine interface. It is a B-tree in one mapped file, with no memtable, cache,
 * compression, filter or checksum: a point of reference, not a like-for-like peer. */
#include "engines/engine.h"

#include <errno.h>
#include <lmdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define MAP_SIZE ((size_t)256 << 30) /* address space; the file grows only as it is written */
#define MAX_READERS 1024U

struct engine_db {
    MDB_env *env;
    MDB_dbi tree;
};

struct engine_client {
    engine_db *db;
    MDB_txn *reader; /* live from a read until the next call, which keeps values valid */
    MDB_cursor *cursor;
};

static _Thread_local const char *last_error = "";

static const char *error(void) {
    return last_error;
}

static winnow_status translate(int code) {
    if (code == MDB_SUCCESS || code == MDB_NOTFOUND) {
        return code == MDB_SUCCESS ? WINNOW_OK : WINNOW_NOT_FOUND;
    }
    last_error = mdb_strerror(code);
    return WINNOW_IO;
}

static MDB_val to_val(winnow_slice bytes) {
    return (MDB_val){.mv_size = bytes.size, .mv_data = (void *)bytes.data};
}

static winnow_slice to_slice(MDB_val bytes) {
    return (winnow_slice){bytes.mv_data, bytes.mv_size};
}

static const char *version(void) {
    static char text[40];
    int major = 0;
    int minor = 0;
    int patch = 0;
    mdb_version(&major, &minor, &patch);
    snprintf(text, sizeof text, "%d.%d.%d", major, minor, patch);
    return text;
}

/* Commits if all went well, and aborts if not. */
static int finish(MDB_txn *writer, int code) {
    if (code == MDB_SUCCESS) {
        return mdb_txn_commit(writer);
    }
    mdb_txn_abort(writer);
    return code;
}

static winnow_status close_db(engine_db *db) {
    mdb_env_close(db->env);
    free(db);
    return WINNOW_OK;
}

static winnow_status open_db(const char *dir, const engine_settings *settings, engine_db **result) {
    (void)settings;
    if (mkdir(dir, 0777) != 0 && errno != EEXIST) {
        return translate(errno);
    }
    engine_db *db = calloc(1, sizeof *db);
    if (db == NULL) {
        return translate(ENOMEM);
    }
    MDB_txn *writer = NULL;
    int code = mdb_env_create(&db->env);
    code = code != 0 ? code : mdb_env_set_mapsize(db->env, MAP_SIZE);
    code = code != 0 ? code : mdb_env_set_maxreaders(db->env, MAX_READERS);
    code = code != 0 ? code : mdb_env_open(db->env, dir, MDB_NOSYNC | MDB_NOTLS, 0666);
    code = code != 0 ? code : mdb_txn_begin(db->env, NULL, 0, &writer);
    code = code != 0 ? code : finish(writer, mdb_dbi_open(writer, NULL, 0, &db->tree));
    if (code != 0) {
        close_db(db);
        return translate(code);
    }
    *result = db;
    return WINNOW_OK;
}

static const char *describe(engine_db *db) {
    (void)db;
    return "MDB_NOSYNC MDB_NOTLS; no memtable, cache, compression, filter or checksum";
}

/* The others' tables are on the disk after a flush. */
static winnow_status flush(engine_db *db) {
    return translate(mdb_env_sync(db->env, 1));
}

static winnow_status settle(engine_db *db) {
    (void)db;
    return WINNOW_OK;
}

static winnow_status shape(engine_db *db, engine_shape *shape) {
    MDB_stat tree = {0};
    const int code = mdb_env_stat(db->env, &tree);
    const uint64_t bytes = (uint64_t)tree.ms_psize *
                           (tree.ms_branch_pages + tree.ms_leaf_pages + tree.ms_overflow_pages);
    *shape = (engine_shape){.runs = 1,
                            .tables = 1,
                            .table_bytes = bytes,
                            .keys = tree.ms_entries,
                            .level_count = 1,
                            .levels = {{.tables = 1, .table_bytes = bytes}}};
    return translate(code);
}

static void client_close(engine_client *client) {
    if (client != NULL) {
        mdb_cursor_close(client->cursor);
        mdb_txn_abort(client->reader);
        free(client);
    }
}

static winnow_status client_open(engine_db *db, engine_client **result) {
    engine_client *client = calloc(1, sizeof *client);
    if (client == NULL) {
        return translate(ENOMEM);
    }
    client->db = db;
    int code = mdb_txn_begin(db->env, NULL, MDB_RDONLY, &client->reader);
    code = code != 0 ? code : mdb_cursor_open(client->reader, db->tree, &client->cursor);
    if (code != 0) {
        client_close(client);
        return translate(code);
    }
    mdb_txn_reset(client->reader);
    *result = client;
    return WINNOW_OK;
}

static int begin_read(engine_client *client) {
    mdb_txn_reset(client->reader);
    return mdb_txn_renew(client->reader);
}

/* A reader left open would keep old pages from being used again. */
static int begin_write(engine_client *client, MDB_txn **writer) {
    mdb_txn_reset(client->reader);
    return mdb_txn_begin(client->db->env, NULL, 0, writer);
}

static winnow_status put_batch(engine_client *client, size_t count, const winnow_slice *keys,
                               const winnow_slice *values) {
    MDB_txn *writer = NULL;
    int code = begin_write(client, &writer);
    for (size_t i = 0; i < count && code == 0; i++) {
        MDB_val key = to_val(keys[i]);
        MDB_val value = to_val(values[i]);
        code = mdb_put(writer, client->db->tree, &key, &value, 0);
    }
    return translate(finish(writer, code));
}

static winnow_status put(engine_client *client, winnow_slice key, winnow_slice value, bool sync) {
    const winnow_status status = put_batch(client, 1, &key, &value);
    return status == WINNOW_OK && sync ? flush(client->db) : status;
}

static winnow_status remove_key(engine_client *client, winnow_slice key) {
    MDB_txn *writer = NULL;
    MDB_val sought = to_val(key);
    int code = begin_write(client, &writer);
    code = code != 0 ? code : finish(writer, mdb_del(writer, client->db->tree, &sought, NULL));
    return translate(code == MDB_NOTFOUND ? MDB_SUCCESS : code);
}

static winnow_status multi_get(engine_client *client, size_t count, const winnow_slice *keys,
                               winnow_slice *values, winnow_status *found) {
    winnow_status status = translate(begin_read(client));
    for (size_t i = 0; i < count && status == WINNOW_OK; i++) {
        MDB_val key = to_val(keys[i]);
        MDB_val value = {0};
        found[i] = translate(mdb_get(client->reader, client->db->tree, &key, &value));
        values[i] = to_slice(value);
        status = found[i] == WINNOW_NOT_FOUND ? WINNOW_OK : found[i];
    }
    return status;
}

static winnow_status get(engine_client *client, winnow_slice key, winnow_slice *value) {
    winnow_status found = WINNOW_NOT_FOUND;
    const winnow_status status = multi_get(client, 1, &key, value, &found);
    return status == WINNOW_OK ? found : status;
}

static winnow_status scan(engine_client *client, winnow_slice from, bool bulk,
                          engine_visitor *visit, void *context) {
    (void)bulk;
    MDB_val key = to_val(from);
    MDB_val value = {0};
    const MDB_cursor_op start = from.size > 0 ? MDB_SET_RANGE : MDB_FIRST;
    int code = begin_read(client);
    code = code != 0 ? code : mdb_cursor_renew(client->reader, client->cursor);
    code = code != 0 ? code : mdb_cursor_get(client->cursor, &key, &value, start);
    while (code == 0 && visit(context, to_slice(key), to_slice(value))) {
        code = mdb_cursor_get(client->cursor, &key, &value, MDB_NEXT);
    }
    return translate(code == MDB_NOTFOUND ? MDB_SUCCESS : code);
}

const engine *winnow_bench_engine(void) {
    static const engine table = {
        .name = "lmdb",
        .version = version,
        .error = error,
        .open = open_db,
        .close = close_db,
        .describe = describe,
        .flush = flush,
        .settle = settle,
        .shape = shape,
        .client_open = client_open,
        .client_close = client_close,
        .put = put,
        .remove = remove_key,
        .put_batch = put_batch,
        .get = get,
        .multi_get = multi_get,
        .scan = scan,
    };
    return &table;
}
