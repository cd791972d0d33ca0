/* LevelDB's write batch. Unlike winnow's it can be read back and takes writes of any size, so it
 * keeps its own list, and becomes a winnow_batch when it is written.
 *
 * The list is bytes: for each write a `header`, the key, then the value. */
#include "error.h"
#include "handle.h"
#include "settings.h"

#include <stdlib.h>
#include <string.h>

#define DELETED SIZE_MAX

typedef struct {
    size_t key_size;
    size_t value_size; /* or DELETED */
} header;

struct leveldb_writebatch_t {
    char *bytes;
    size_t size, capacity;
    bool incomplete; /* a write was lost for lack of memory, so none may be committed */
};

leveldb_writebatch_t *leveldb_writebatch_create(void) {
    return calloc(1, sizeof(leveldb_writebatch_t));
}

void leveldb_writebatch_destroy(leveldb_writebatch_t *batch) {
    if (batch)
        free(batch->bytes);
    free(batch);
}

void leveldb_writebatch_clear(leveldb_writebatch_t *batch) {
    batch->size = 0;
    batch->incomplete = false;
}

static bool reserve(leveldb_writebatch_t *batch, size_t more) {
    if (more <= batch->capacity - batch->size)
        return true;
    size_t capacity = 2 * batch->size + more;
    char *bytes = realloc(batch->bytes, capacity);
    if (!bytes) {
        batch->incomplete = true;
        return false;
    }
    batch->bytes = bytes;
    batch->capacity = capacity;
    return true;
}

static void append(leveldb_writebatch_t *batch, const void *bytes, size_t size) {
    if (size > 0)
        memcpy(batch->bytes + batch->size, bytes, size);
    batch->size += size;
}

static size_t value_bytes(header write) {
    return write.value_size == DELETED ? 0 : write.value_size;
}

static void add(leveldb_writebatch_t *batch, header write, const char *key, const char *value) {
    if (!reserve(batch, sizeof write + write.key_size + value_bytes(write)))
        return;
    append(batch, &write, sizeof write);
    append(batch, key, write.key_size);
    append(batch, value, value_bytes(write));
}

void leveldb_writebatch_put(leveldb_writebatch_t *batch, const char *key, size_t klen,
                            const char *val, size_t vlen) {
    add(batch, (header){klen, vlen}, key, val);
}

void leveldb_writebatch_delete(leveldb_writebatch_t *batch, const char *key, size_t klen) {
    add(batch, (header){klen, DELETED}, key, NULL);
}

void leveldb_writebatch_append(leveldb_writebatch_t *destination,
                               const leveldb_writebatch_t *source) {
    if (source->incomplete)
        destination->incomplete = true;
    if (reserve(destination, source->size))
        append(destination, source->bytes, source->size);
}

void leveldb_writebatch_iterate(const leveldb_writebatch_t *batch, void *state,
                                void (*put)(void *, const char *k, size_t klen, const char *v,
                                            size_t vlen),
                                void (*deleted)(void *, const char *k, size_t klen)) {
    for (size_t at = 0; at < batch->size;) {
        header write;
        memcpy(&write, batch->bytes + at, sizeof write);
        const char *key = batch->bytes + at + sizeof write;
        if (write.value_size == DELETED)
            deleted(state, key, write.key_size);
        else
            put(state, key, write.key_size, key + write.key_size, write.value_size);
        at += sizeof write + write.key_size + value_bytes(write);
    }
}

/* A winnow_batch being filled, and its first error. */
typedef struct {
    winnow_batch *batch;
    winnow_status status;
} translation;

static void translate_put(void *state, const char *key, size_t klen, const char *val, size_t vlen) {
    translation *out = state;
    if (out->status == WINNOW_OK)
        out->status =
            winnow_batch_put(out->batch, (winnow_slice){key, klen}, (winnow_slice){val, vlen});
}

static void translate_delete(void *state, const char *key, size_t klen) {
    translation *out = state;
    if (out->status == WINNOW_OK)
        out->status = winnow_batch_delete(out->batch, (winnow_slice){key, klen});
}

void leveldb_write(leveldb_t *db, const leveldb_writeoptions_t *options,
                   leveldb_writebatch_t *batch, char **errptr) {
    translation out = {.batch = batch->incomplete ? NULL : winnow_batch_new()};
    if (!out.batch) {
        save_error(errptr, OUT_OF_MEMORY);
        return;
    }
    leveldb_writebatch_iterate(batch, &out, translate_put, translate_delete);
    /* An empty synced batch is how LevelDB's users sync their earlier writes. */
    if (batch->size == 0 && (options->flags & WINNOW_SYNC))
        out.status = winnow_sync(db->db);
    else if (out.status == WINNOW_OK)
        out.status = winnow_write(db->db, out.batch, options->flags);
    save_status(errptr, out.status);
    winnow_batch_free(out.batch);
}
