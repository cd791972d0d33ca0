/* The transcript program's entry point, and how it prints what it sees. */
#include "transcript.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

leveldb_readoptions_t *reading;
leveldb_writeoptions_t *writing;

/* The length, the first bytes, and a checksum of them all. */
static void show_bytes(const char *bytes, size_t size) {
    if (!bytes) {
        printf(" NULL:%zu", size);
        return;
    }
    printf(" %zu:", size);
    unsigned sum = 0;
    for (size_t i = 0; i < size; i++) {
        sum = sum * 31 + (unsigned char)bytes[i];
        if (i < 12)
            printf("%02x", (unsigned char)bytes[i]);
    }
    printf(":%x", sum);
}

void show_error(const char *what, char **error) {
    printf("%s: %s\n", what, *error ? *error : "ok");
    free(*error);
    *error = NULL;
}

void show_get(leveldb_t *db, const leveldb_readoptions_t *options, const char *key, size_t size) {
    char *error = NULL;
    size_t value_size = 12345;
    char *value = leveldb_get(db, options, key, size, &value_size, &error);
    printf("get");
    show_bytes(key, size);
    show_bytes(value, value_size);
    show_error("", &error);
    free(value);
}

void show_position(const char *move, const leveldb_iterator_t *iterator) {
    printf("%s %d", move, leveldb_iter_valid(iterator));
    if (leveldb_iter_valid(iterator)) {
        size_t size;
        const char *bytes = leveldb_iter_key(iterator, &size);
        show_bytes(bytes, size);
        bytes = leveldb_iter_value(iterator, &size);
        show_bytes(bytes, size);
    }
    char *error = NULL;
    leveldb_iter_get_error(iterator, &error);
    show_error("", &error);
}

void show_all(leveldb_t *db) {
    leveldb_iterator_t *iterator = leveldb_create_iterator(db, reading);
    for (leveldb_iter_seek_to_first(iterator); leveldb_iter_valid(iterator);
         leveldb_iter_next(iterator))
        show_position("entry", iterator);
    show_position("end", iterator);
    leveldb_iter_destroy(iterator);
}

static void show_put(void *count, const char *key, size_t klen, const char *value, size_t vlen) {
    printf(" %d put", ++*(int *)count);
    show_bytes(key, klen);
    show_bytes(value, vlen);
}

static void show_delete(void *count, const char *key, size_t klen) {
    printf(" %d delete", ++*(int *)count);
    show_bytes(key, klen);
}

void show_batch(const leveldb_writebatch_t *batch) {
    int count = 0;
    printf("batch");
    leveldb_writebatch_iterate(batch, &count, show_put, show_delete);
    printf("\n");
}

leveldb_t *try_open(const leveldb_options_t *options, const char *name) {
    char *error = NULL;
    leveldb_t *db = leveldb_open(options, name, &error);
    show_error(db ? "opened" : "not opened", &error);
    return db;
}

leveldb_t *must_open(const leveldb_options_t *options, const char *name) {
    char *error = NULL;
    leveldb_t *db = leveldb_open(options, name, &error);
    if (!db) {
        fprintf(stderr, "%s\n", error);
        exit(EXIT_FAILURE);
    }
    return db;
}

leveldb_options_t *creating(void) {
    leveldb_options_t *options = leveldb_options_create();
    leveldb_options_set_create_if_missing(options, 1);
    return options;
}

int main(int argc, char **argv) {
    reading = leveldb_readoptions_create();
    writing = leveldb_writeoptions_create();
    if (argc == 3 && strcmp(argv[1], "random") == 0)
        play_random(strtoull(argv[2], NULL, 10));
    else if (argc == 2 && strcmp(argv[1], "set-pieces") == 0)
        play_set_pieces();
    else if (argc == 2 && strcmp(argv[1], "abandon") == 0)
        play_abandon();
    else if (argc == 2 && strcmp(argv[1], "resume") == 0)
        play_resume();
    else
        return EXIT_FAILURE;
    leveldb_readoptions_destroy(reading);
    leveldb_writeoptions_destroy(writing);
    return EXIT_SUCCESS;
}
