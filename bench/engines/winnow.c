/* winnow behind the engine interface, through its public header alone. */
#include "engines/engine.h"
#include "engines/thread_reads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct engine_db {
    winnow_db *db;
    char description[1024];
};

struct engine_client {
    winnow_db *db;
    winnow_batch *batch;
    winnow_snapshot *snapshot;
    winnow_buffer value;
    winnow_buffer *values;
    size_t value_count;
    bool scanned_in_bulk;
};

static _Thread_local bool out_of_memory;

static winnow_status no_memory(void) {
    out_of_memory = true;
    return WINNOW_NO_MEMORY;
}

static const char *error(void) {
    return out_of_memory ? "out of memory" : winnow_error();
}

static winnow_status open_db(const char *dir, const engine_settings *settings, engine_db **result) {
    engine_db *db = calloc(1, sizeof *db);
    const winnow_status status =
        db != NULL ? winnow_open(dir, settings->options, &db->db) : no_memory();
    if (status != WINNOW_OK) {
        free(db);
        return status;
    }
    *result = db;
    return WINNOW_OK;
}

static winnow_status close_db(engine_db *db) {
    const winnow_status status = winnow_close(db->db);
    free(db);
    return status;
}

static bool is_kind(const winnow_report *report, size_t row, const char *kind) {
    return strcmp(winnow_report_kind(report, row), kind) == 0;
}

static void list_options(const winnow_report *stats, size_t row, char *text, size_t size) {
    size_t used = 0;
    for (size_t i = 0; winnow_report_at(stats, row, i) != NULL && used < size; i++) {
        const winnow_value *option = winnow_report_at(stats, row, i);
        used += (size_t)snprintf(text + used, size - used, "%s%s=%s", i > 0 ? " " : "",
                                 option->name, (const char *)option->bytes.data);
    }
}

static const char *describe(engine_db *db) {
    winnow_report *stats = NULL;
    if (winnow_stats(db->db, &stats) != WINNOW_OK) {
        return winnow_error();
    }
    for (size_t row = 0; row < winnow_report_rows(stats); row++) {
        if (is_kind(stats, row, "options")) {
            list_options(stats, row, db->description, sizeof db->description);
        }
    }
    winnow_report_free(stats);
    return db->description;
}

static winnow_status flush(engine_db *db) {
    return winnow_flush(db->db);
}

static winnow_status settle(engine_db *db) {
    return winnow_settle(db->db);
}

static uint64_t integer(const winnow_report *report, size_t row, const char *name) {
    const winnow_value *value = winnow_report_find(report, row, name);
    return value != NULL ? value->integer : 0;
}

static winnow_status shape(engine_db *db, engine_shape *shape) {
    winnow_report *stats = NULL;
    const winnow_status status = winnow_stats(db->db, &stats);
    if (status != WINNOW_OK) {
        return status;
    }
    *shape = (engine_shape){.runs = integer(stats, 0, "runs"),
                            .tables = integer(stats, 0, "tables"),
                            .table_bytes = integer(stats, 0, "table_bytes"),
                            .keys = integer(stats, 0, "keys"),
                            .filter_bytes = integer(stats, 0, "filter_bytes")};
    for (size_t row = 0; row < winnow_report_rows(stats); row++) {
        if (is_kind(stats, row, "level") && integer(stats, row, "tables") > 0) {
            const uint64_t number = integer(stats, row, "level");
            const size_t level = number < ENGINE_MAX_LEVELS ? number : ENGINE_MAX_LEVELS - 1;
            shape->levels[level].tables += integer(stats, row, "tables");
            shape->levels[level].table_bytes += integer(stats, row, "table_bytes");
            shape->level_count = level < shape->level_count ? shape->level_count : level + 1;
        }
    }
    winnow_report_free(stats);
    return WINNOW_OK;
}

static void client_close(engine_client *client) {
    if (client == NULL) {
        return;
    }
    for (size_t i = 0; i < client->value_count; i++) {
        winnow_buffer_free(&client->values[i]);
    }
    free(client->values);
    winnow_buffer_free(&client->value);
    winnow_batch_free(client->batch);
    winnow_snapshot_close(client->snapshot);
    free(client);
}

static winnow_status client_open(engine_db *db, engine_client **result) {
    engine_client *client = malloc(sizeof *client);
    winnow_batch *batch = winnow_batch_new();
    if (client == NULL || batch == NULL) {
        free(client);
        winnow_batch_free(batch);
        return no_memory();
    }
    *client = (engine_client){.db = db->db, .batch = batch};
    *result = client;
    return WINNOW_OK;
}

static void reads(engine_client *client, engine_reads *reads) {
    *reads = (engine_reads){0};
    /* The reads of a multi-get or a long scan may be made elsewhere, and escape the count. */
    reads->uncounted =
        client->value_count > 0 || client->scanned_in_bulk || !thread_reads(&reads->file_reads);
}

static winnow_status put(engine_client *client, winnow_slice key, winnow_slice value, bool sync) {
    return winnow_put(client->db, key, value, sync ? WINNOW_SYNC : 0);
}

static winnow_status remove_key(engine_client *client, winnow_slice key) {
    return winnow_delete(client->db, key, 0);
}

static winnow_status remove_range(engine_client *client, winnow_slice from, winnow_slice to) {
    return winnow_delete_range(client->db, &from, &to, 0);
}

static winnow_status put_batch(engine_client *client, size_t count, const winnow_slice *keys,
                               const winnow_slice *values) {
    winnow_status status = WINNOW_OK;
    winnow_batch_clear(client->batch);
    for (size_t i = 0; i < count && status == WINNOW_OK; i++) {
        status = winnow_batch_put(client->batch, keys[i], values[i]);
    }
    return status == WINNOW_OK ? winnow_write(client->db, client->batch, 0) : status;
}

static winnow_status transact(engine_client *client, size_t count, const winnow_slice *keys,
                              engine_updater *update, void *context, bool sync) {
    winnow_status status = WINNOW_OK;
    winnow_batch_clear(client->batch);
    for (size_t i = 0; i < count && status == WINNOW_OK; i++) {
        status = winnow_get(client->db, NULL, keys[i], &client->value);
        const winnow_slice value = {client->value.data, client->value.size};
        const winnow_slice *old = status == WINNOW_OK ? &value : NULL;
        if (status == WINNOW_OK || status == WINNOW_NOT_FOUND) {
            status = winnow_batch_expect(client->batch, keys[i], old);
        }
        if (status == WINNOW_OK) {
            status = winnow_batch_put(client->batch, keys[i], update(context, i, old));
        }
    }
    return status == WINNOW_OK ? winnow_write(client->db, client->batch, sync ? WINNOW_SYNC : 0)
                               : status;
}

static winnow_status put_if_absent(engine_client *client, winnow_slice key, winnow_slice value) {
    winnow_batch_clear(client->batch);
    winnow_status status = winnow_batch_expect(client->batch, key, NULL);
    if (status == WINNOW_OK) {
        status = winnow_batch_put(client->batch, key, value);
    }
    return status == WINNOW_OK ? winnow_write(client->db, client->batch, 0) : status;
}

static winnow_status put_expiring(engine_client *client, winnow_slice key, winnow_slice value) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t until =
        ((uint64_t)now.tv_sec + ENGINE_TTL_SECONDS) * 1000 + (uint64_t)now.tv_nsec / 1000000 + 1;
    return winnow_put_until(client->db, key, value, until, 0);
}

static winnow_status hold_snapshot(engine_client *client) {
    return winnow_snapshot_open(client->db, &client->snapshot);
}

static winnow_status get(engine_client *client, winnow_slice key, winnow_slice *value) {
    const winnow_read *read =
        client->snapshot != NULL ? WINNOW_READ(.snapshot = client->snapshot) : NULL;
    const winnow_status status = winnow_get(client->db, read, key, &client->value);
    *value = (winnow_slice){client->value.data, client->value.size};
    return status;
}

static winnow_status multi_get(engine_client *client, size_t count, const winnow_slice *keys,
                               winnow_slice *values, winnow_status *found) {
    if (count > client->value_count) {
        winnow_buffer *grown = realloc(client->values, count * sizeof *grown);
        if (grown == NULL) {
            return no_memory();
        }
        memset(grown + client->value_count, 0, (count - client->value_count) * sizeof *grown);
        client->values = grown;
        client->value_count = count;
    }
    const winnow_status status =
        winnow_multi_get(client->db, NULL, count, keys, client->values, found);
    for (size_t i = 0; i < count; i++) {
        values[i] = (winnow_slice){client->values[i].data, client->values[i].size};
    }
    return status;
}

static winnow_status scan(engine_client *client, winnow_slice from, bool bulk,
                          engine_visitor *visit, void *context) {
    client->scanned_in_bulk |= bulk; /* a cursor notices by itself */
    winnow_cursor *cursor = NULL;
    winnow_status status = winnow_cursor_open(client->db, NULL, &cursor);
    if (status == WINNOW_OK) {
        status = winnow_cursor_seek(cursor, from);
    }
    while (status == WINNOW_OK &&
           visit(context, winnow_cursor_key(cursor), winnow_cursor_value(cursor))) {
        status = winnow_cursor_next(cursor);
    }
    winnow_cursor_close(cursor);
    return status == WINNOW_NOT_FOUND ? WINNOW_OK : status;
}

const engine engine_winnow = {
    .name = "winnow",
    .version = winnow_version,
    .error = error,
    .open = open_db,
    .close = close_db,
    .describe = describe,
    .flush = flush,
    .settle = settle,
    .shape = shape,
    .client_open = client_open,
    .client_close = client_close,
    .reads = reads,
    .put = put,
    .remove = remove_key,
    .remove_range = remove_range,
    .put_batch = put_batch,
    .transact = transact,
    .put_if_absent = put_if_absent,
    .put_expiring = put_expiring,
    .hold_snapshot = hold_snapshot,
    .get = get,
    .multi_get = multi_get,
    .scan = scan,
};
