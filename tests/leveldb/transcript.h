/* A program that uses LevelDB's C API in the current directory and prints all that it sees. */
#ifndef WINNOW_TESTS_LEVELDB_TRANSCRIPT_H
#define WINNOW_TESTS_LEVELDB_TRANSCRIPT_H

#include <leveldb/c.h>

/* Default options, there for the whole run. */
extern leveldb_readoptions_t *reading;
extern leveldb_writeoptions_t *writing;

/* Prints the error or "ok", then frees and clears it. */
void show_error(const char *what, char **error);

void show_get(leveldb_t *db, const leveldb_readoptions_t *options, const char *key, size_t size);
void show_position(const char *move, const leveldb_iterator_t *iterator);
void show_all(leveldb_t *db);
void show_batch(const leveldb_writebatch_t *batch);

/* Shows the outcome. Returns NULL if that is an error. */
leveldb_t *try_open(const leveldb_options_t *options, const char *name);

/* Ends the program on an error. */
leveldb_t *must_open(const leveldb_options_t *options, const char *name);

/* Options with create_if_missing. */
leveldb_options_t *creating(void);

void play_random(uint64_t seed);
void play_set_pieces(void);
void play_abandon(void);
void play_resume(void);

#endif
