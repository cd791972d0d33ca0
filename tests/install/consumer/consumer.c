/* A user's program, valid as C and as C++.
 *
 *   consumer write DIR   makes a database for each kind of filter, of keys full of high bytes
 *   consumer read DIR    finds every key again, through the filters as they were stored
 *
 * Run by two different builds, it shows that they agree on key order, hashes and file formats. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <winnow/filter.h>
#include <winnow/winnow.h>

enum {
    KEYS = 3000,
    LONGEST_KEY = 24
};

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "consumer: failed to %s (last error: %s)\n", what, winnow_error());
        exit(EXIT_FAILURE);
    }
}

/* Keys of many lengths, in the order of their numbers. Even numbers are stored. */
static winnow_slice key_of(unsigned number, unsigned char bytes[LONGEST_KEY]) {
    bytes[0] = (unsigned char)(number / 32);
    bytes[1] = (unsigned char)(number % 32 * 8);
    for (unsigned i = 2; i < LONGEST_KEY; i++)
        bytes[i] = (unsigned char)(0x80 | (number * i));
    winnow_slice key = {bytes, 2 + number % (LONGEST_KEY - 1)};
    return key;
}

static int same(winnow_slice key, const void *data, size_t size) {
    return key.size == size && memcmp(key.data, data, size) == 0;
}

static winnow_db *open_with(const char *dir, const char *name, const char *value) {
    winnow_options *options = winnow_options_new();
    winnow_db *db = NULL;
    require(options && winnow_options_set(options, name, value) == WINNOW_OK, "set an option");
    require(winnow_open(dir, options, &db) == WINNOW_OK, "open");
    winnow_options_free(options);
    return db;
}

/* The last tenth of the keys stays in the log. */
static void write_database(const char *dir, const char *filter) {
    winnow_db *db = open_with(dir, "filter", filter);
    for (unsigned i = 0; i < KEYS; i++) {
        unsigned char bytes[LONGEST_KEY];
        winnow_slice key = key_of(2 * i, bytes);
        require(winnow_put(db, key, key, 0) == WINNOW_OK, "put");
        if (i == KEYS - KEYS / 10)
            require(winnow_flush(db) == WINNOW_OK, "flush");
    }
    require(winnow_close(db) == WINNOW_OK, "close");
}

static void get_every_key(winnow_db *db) {
    winnow_read read = WINNOW_READ_INIT;
    winnow_buffer value = {NULL, 0, 0};
    for (unsigned number = 0; number < 2 * KEYS; number++) {
        unsigned char bytes[LONGEST_KEY];
        winnow_slice key = key_of(number, bytes);
        winnow_status status = winnow_get(db, &read, key, &value);
        if (number % 2 == 0)
            require(status == WINNOW_OK && same(key, value.data, value.size), "find a stored key");
        else
            require(status == WINNOW_NOT_FOUND, "miss an absent key");
    }
    winnow_buffer_free(&value);
}

static void scan_every_key(winnow_db *db) {
    winnow_cursor *cursor = NULL;
    require(winnow_cursor_open(db, NULL, &cursor) == WINNOW_OK, "open a cursor");
    winnow_status status = winnow_cursor_first(cursor);
    for (unsigned i = 0; i < KEYS; i++, status = winnow_cursor_next(cursor)) {
        unsigned char bytes[LONGEST_KEY];
        winnow_slice key = winnow_cursor_key(cursor);
        require(status == WINNOW_OK && same(key_of(2 * i, bytes), key.data, key.size), "scan");
    }
    require(status == WINNOW_NOT_FOUND, "reach the end");
    winnow_cursor_close(cursor);
}

/* Read-only, so a filter file that this build distrusted is not rebuilt behind the test. */
static void read_database(const char *dir) {
    winnow_db *db = open_with(dir, "read_only", "true");
    get_every_key(db);
    scan_every_key(db);
    winnow_report *stats = NULL;
    require(winnow_stats(db, &stats) == WINNOW_OK, "get statistics");
    require(winnow_report_find(stats, 0, "rejected")->integer > KEYS / 2, "use the stored filter");
    winnow_report_free(stats);
    require(winnow_close(db) == WINNOW_OK, "close");
}

static void use_filter_library(void) {
    winnow_filter_spec spec = WINNOW_FILTER_SPEC_INIT;
    spec.kind = WINNOW_FILTER_BLOCKED;
    spec.bits_per_key = 10;
    uint64_t hash = winnow_filter_hash("wheat", 5);
    winnow_filter *filter = NULL;
    require(winnow_filter_build(&spec, &hash, 1, &filter) == WINNOW_FILTER_OK, "build a filter");
    require(winnow_filter_contains(filter, hash), "pass a key");
    require(!winnow_filter_contains(filter, winnow_filter_hash("chaff", 5)), "reject a key");
    winnow_filter_free(filter);
}

int main(int argc, char **argv) {
    require(argc == 3, "understand the arguments: write DIR, or read DIR");
    int writing = strcmp(argv[1], "write") == 0;
    if (writing)
        mkdir(argv[2], 0777);
    for (int kind = WINNOW_FILTER_CLASSIC; kind <= WINNOW_FILTER_RIBBON; kind++) {
        const char *filter = winnow_filter_kind_name((winnow_filter_kind)kind);
        char dir[4096];
        snprintf(dir, sizeof dir, "%s/%s", argv[2], filter);
        if (writing)
            write_database(dir, filter);
        else
            read_database(dir);
    }
    use_filter_library();
    return EXIT_SUCCESS;
}
