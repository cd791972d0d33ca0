/* Calls on an open database: single reads and writes, snapshots, sizes and compaction. */
#include "handle.h"

#include "error.h"
#include "settings.h"

#include <stdlib.h>
#include <string.h>

/* leveldb_create_snapshot cannot report a failure, and NULL would quietly read the newest state.
 * It returns this instead, and each read through it fails. */
static const leveldb_snapshot_t failed_snapshot;

const leveldb_snapshot_t *leveldb_create_snapshot(leveldb_t *db) {
    leveldb_snapshot_t *snapshot = malloc(sizeof *snapshot);
    if (!snapshot || winnow_snapshot_open(db->db, &snapshot->snapshot) != WINNOW_OK) {
        free(snapshot);
        return &failed_snapshot;
    }
    pthread_mutex_lock(&db->lock);
    LIST_INSERT_HEAD(&db->snapshots, snapshot, link);
    pthread_mutex_unlock(&db->lock);
    return snapshot;
}

void leveldb_release_snapshot(leveldb_t *db, const leveldb_snapshot_t *snapshot) {
    if (!snapshot || snapshot == &failed_snapshot)
        return;
    leveldb_snapshot_t *owned = (leveldb_snapshot_t *)snapshot;
    pthread_mutex_lock(&db->lock);
    LIST_REMOVE(owned, link);
    pthread_mutex_unlock(&db->lock);
    winnow_snapshot_close(owned->snapshot);
    free(owned);
}

bool translate_read(const leveldb_readoptions_t *options, winnow_read *read, char **errptr) {
    if (options->snapshot == &failed_snapshot) {
        save_error(errptr, OUT_OF_MEMORY " when the snapshot was taken");
        return false;
    }
    *read = *WINNOW_READ(.snapshot = options->snapshot ? options->snapshot->snapshot : NULL);
    return true;
}

/* A copy that the program releases with free. Even an empty one is not NULL, which means absent. */
static char *copy_of(winnow_slice bytes) {
    char *copy = malloc(bytes.size > 0 ? bytes.size : 1);
    if (copy && bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    return copy;
}

char *leveldb_get(leveldb_t *db, const leveldb_readoptions_t *options, const char *key,
                  size_t keylen, size_t *vallen, char **errptr) {
    *vallen = 0;
    winnow_read read;
    if (!translate_read(options, &read, errptr))
        return NULL;

    char *copy = NULL;
    winnow_buffer value = {0};
    winnow_status status = winnow_get(db->db, &read, (winnow_slice){key, keylen}, &value);
    save_status(errptr, status);
    if (status == WINNOW_OK) {
        copy = copy_of((winnow_slice){value.data, value.size});
        if (copy)
            *vallen = value.size;
        else
            save_error(errptr, OUT_OF_MEMORY);
    }
    winnow_buffer_free(&value);
    return copy;
}

void leveldb_put(leveldb_t *db, const leveldb_writeoptions_t *options, const char *key,
                 size_t keylen, const char *val, size_t vallen, char **errptr) {
    save_status(errptr, winnow_put(db->db, (winnow_slice){key, keylen}, (winnow_slice){val, vallen},
                                   options->flags));
}

void leveldb_delete(leveldb_t *db, const leveldb_writeoptions_t *options, const char *key,
                    size_t keylen, char **errptr) {
    save_status(errptr, winnow_delete(db->db, (winnow_slice){key, keylen}, options->flags));
}

void leveldb_approximate_sizes(leveldb_t *db, int num_ranges, const char *const *range_start_key,
                               const size_t *range_start_key_len,
                               const char *const *range_limit_key,
                               const size_t *range_limit_key_len, uint64_t *sizes) {
    for (int i = 0; i < num_ranges; i++) {
        winnow_slice from = {range_start_key[i], range_start_key_len[i]};
        winnow_slice to = {range_limit_key[i], range_limit_key_len[i]};
        if (winnow_approximate_size(db->db, &from, &to, &sizes[i]) != WINNOW_OK)
            sizes[i] = 0;
    }
}

/* A copy of some nearby key that sorts after `key` in the database's order, or NULL. */
static char *key_after(winnow_db *db, winnow_slice key, size_t *size) {
    winnow_cursor *cursor;
    if (winnow_cursor_open(db, NULL, &cursor) != WINNOW_OK)
        return NULL;
    char *after = NULL;
    if (winnow_cursor_seek(cursor, key) == WINNOW_OK && winnow_cursor_next(cursor) == WINNOW_OK) {
        *size = winnow_cursor_key(cursor).size;
        after = copy_of(winnow_cursor_key(cursor));
    }
    winnow_cursor_close(cursor);
    return after;
}

void leveldb_compact_range(leveldb_t *db, const char *start_key, size_t start_key_len,
                           const char *limit_key, size_t limit_key_len) {
    /* LevelDB's range includes its limit, and winnow's does not. */
    size_t size = 0;
    char *after =
        limit_key ? key_after(db->db, (winnow_slice){limit_key, limit_key_len}, &size) : NULL;
    winnow_slice from = {start_key, start_key_len};
    winnow_slice to = {after, size};
    /* The call has no way to report an error. One that lasts meets the next write. */
    (void)winnow_compact(db->db, start_key ? &from : NULL, after ? &to : NULL);
    free(after);
}
