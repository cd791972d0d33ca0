/* LevelDB's iterator: a cursor that keeps its status, to be asked for later. */
#include "error.h"
#include "handle.h"

#include <stdlib.h>

/* Stands in when not even the iterator can be allocated. Without a cursor it is never written. */
static leveldb_iterator_t failed_iterator = {.error = OUT_OF_MEMORY};

leveldb_iterator_t *leveldb_create_iterator(leveldb_t *db, const leveldb_readoptions_t *options) {
    leveldb_iterator_t *iterator = calloc(1, sizeof *iterator);
    if (!iterator)
        return &failed_iterator;

    winnow_read read;
    if (!translate_read(options, &read, &iterator->error))
        return iterator;
    winnow_cursor *cursor;
    winnow_status status = winnow_cursor_open(db->db, &read, &cursor);
    if (status != WINNOW_OK) {
        save_status(&iterator->error, status);
        return iterator;
    }

    iterator->db = db;
    iterator->cursor = cursor;
    pthread_mutex_lock(&db->lock);
    LIST_INSERT_HEAD(&db->iterators, iterator, link);
    pthread_mutex_unlock(&db->lock);
    return iterator;
}

void iterator_detach(leveldb_iterator_t *iterator) {
    pthread_mutex_lock(&iterator->db->lock);
    LIST_REMOVE(iterator, link);
    pthread_mutex_unlock(&iterator->db->lock);
    winnow_cursor_close(iterator->cursor);
    iterator->db = NULL;
    iterator->cursor = NULL;
    iterator->valid = false;
}

void leveldb_iter_destroy(leveldb_iterator_t *iterator) {
    if (!iterator || iterator == &failed_iterator)
        return;
    if (iterator->db)
        iterator_detach(iterator);
    free(iterator->error);
    free(iterator);
}

static void moved(leveldb_iterator_t *iterator, winnow_status status) {
    iterator->valid = status == WINNOW_OK;
    if (!iterator->valid && !iterator->error)
        save_status(&iterator->error, status);
}

void leveldb_iter_seek_to_first(leveldb_iterator_t *iterator) {
    if (iterator->cursor)
        moved(iterator, winnow_cursor_first(iterator->cursor));
}

void leveldb_iter_seek_to_last(leveldb_iterator_t *iterator) {
    if (iterator->cursor)
        moved(iterator, winnow_cursor_last(iterator->cursor));
}

void leveldb_iter_seek(leveldb_iterator_t *iterator, const char *k, size_t klen) {
    if (iterator->cursor)
        moved(iterator, winnow_cursor_seek(iterator->cursor, (winnow_slice){k, klen}));
}

void leveldb_iter_next(leveldb_iterator_t *iterator) {
    if (iterator->valid)
        moved(iterator, winnow_cursor_next(iterator->cursor));
}

void leveldb_iter_prev(leveldb_iterator_t *iterator) {
    if (iterator->valid)
        moved(iterator, winnow_cursor_prev(iterator->cursor));
}

uint8_t leveldb_iter_valid(const leveldb_iterator_t *iterator) {
    return iterator->valid;
}

/* Never NULL, which bindings take for "no entry". */
static const char *look(const leveldb_iterator_t *iterator,
                        winnow_slice (*part)(const winnow_cursor *), size_t *size) {
    winnow_slice bytes = iterator->valid ? part(iterator->cursor) : (winnow_slice){0};
    *size = bytes.size;
    return bytes.data ? bytes.data : "";
}

const char *leveldb_iter_key(const leveldb_iterator_t *iterator, size_t *klen) {
    return look(iterator, winnow_cursor_key, klen);
}

const char *leveldb_iter_value(const leveldb_iterator_t *iterator, size_t *vlen) {
    return look(iterator, winnow_cursor_value, vlen);
}

void leveldb_iter_get_error(const leveldb_iterator_t *iterator, char **errptr) {
    if (iterator->error)
        save_error(errptr, "%s", iterator->error);
}
