/* An open database, and the snapshots and iterators that it has handed out.
 *
 * LevelDB lets a program close a database without releasing them, and winnow does not. So the
 * database lists them, and leveldb_close closes what is left. */
#ifndef WINNOW_TOOLS_LEVELDB_HANDLE_H
#define WINNOW_TOOLS_LEVELDB_HANDLE_H

#include "order.h"

#include <leveldb/c.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <winnow/winnow.h>

struct leveldb_snapshot_t {
    winnow_snapshot *snapshot;
    LIST_ENTRY(leveldb_snapshot_t) link;
};

struct leveldb_iterator_t {
    leveldb_t *db; /* NULL, like the cursor, if it did not open or the database closed */
    winnow_cursor *cursor;
    bool valid;
    char *error; /* the first failure, which LevelDB keeps for the iterator's life */
    LIST_ENTRY(leveldb_iterator_t) link;
};

struct leveldb_t {
    winnow_db *db;
    key_order order;
    pthread_mutex_t lock; /* guards the two lists */
    LIST_HEAD(, leveldb_snapshot_t) snapshots;
    LIST_HEAD(, leveldb_iterator_t) iterators;
};

/* Returns false, with an error, if the options name a snapshot that could not be taken. */
bool translate_read(const leveldb_readoptions_t *options, winnow_read *read, char **errptr);

/* Closes the cursor. What remains can only be destroyed. */
void iterator_detach(leveldb_iterator_t *iterator);

#endif
