#include "fuzz/database.h"

#include "options/options.h"
#include "os/fs.h"
#include "support/test.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    KEYS = 40,
    MAX_FILES = 16,
    MAX_FILE_SIZE = 16 << 10
};

typedef struct {
    char name[256];
    size_t size;
    unsigned char bytes[MAX_FILE_SIZE];
} sample_file;

typedef struct {
    sample_file files[MAX_FILES];
    size_t count;
    const sample_file *fuzzed;
} sample;

static const struct {
    const char *compression, *filter, *filter_prefix;
    size_t value_size;
} recipes[] = {
    {"none", "blocked", "0", 3}, {"lz4", "ribbon", "2", 20}, {"lz4", "cuckoo", "0", 400}};

enum {
    SAMPLES = sizeof recipes / sizeof *recipes
};

static sample samples[SAMPLES];
static winnow_options *writing, *reading;

typedef struct {
    char text[16];
} key_room;

static winnow_slice key_in(key_room *room, size_t number) {
    snprintf(room->text, sizeof room->text, "k%02zu", number);
    return winnow_str(room->text);
}

static FILE *open_in(const char *dir, const char *name, const char *mode) {
    char path[sizeof(fuzz_path) + 256];
    snprintf(path, sizeof path, "%s/%s", dir, name);
    FILE *file = fopen(path, mode);
    FUZZ_REQUIRE(file);
    return file;
}

/* ---- Making the samples ---- */

static int skip_sync(wn_fs *fs, wn_handle handle) {
    (void)fs;
    (void)handle;
    return 0;
}

static void set(winnow_options *options, const char *name, const char *value) {
    FUZZ_REQUIRE(winnow_options_set(options, name, value) == WINNOW_OK);
}

winnow_options *fuzz_options_new(void) {
    static wn_fs unsynced;
    unsynced = *wn_posix_fs();
    unsynced.sync = skip_sync;
    winnow_options *options = winnow_options_new();
    FUZZ_REQUIRE(options);
    options->config.fs = &unsynced;
    set(options, "background_threads", "0");
    set(options, "cache_size", "64KiB");
    return options;
}

/* Puts, a delete and a range delete, over keys that the other rounds also write. */
static void write_round(winnow_db *db, size_t round, size_t value_size) {
    static const char filler[400] = "value";
    key_room rooms[2];
    for (size_t n = round; n < KEYS; n += 1 + round * 4)
        FUZZ_REQUIRE(!winnow_put(db, key_in(&rooms[0], n), (winnow_slice){filler, value_size}, 0));
    winnow_slice from = key_in(&rooms[0], round * 10 + 2);
    winnow_slice to = key_in(&rooms[1], round * 10 + 5);
    winnow_batch *batch = winnow_batch_new();
    FUZZ_REQUIRE(batch && !winnow_batch_delete(batch, to));
    FUZZ_REQUIRE(!winnow_batch_delete_range(batch, &from, &to));
    FUZZ_REQUIRE(!winnow_write(db, batch, 0));
    winnow_batch_free(batch);
}

static bool ends_with(const char *name, const char *suffix) {
    size_t size = strlen(name);
    return size >= strlen(suffix) && strcmp(name + size - strlen(suffix), suffix) == 0;
}

static void read_sample(sample *s, const char *dir, const char *suffix) {
    struct dirent **entries = NULL;
    int count = scandir(dir, &entries, NULL, alphasort);
    FUZZ_REQUIRE(count > 0 && count <= MAX_FILES);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.' && strcmp(entries[i]->d_name, "winnow-reserve") != 0) {
            sample_file *file = &s->files[s->count++];
            snprintf(file->name, sizeof file->name, "%s", entries[i]->d_name);
            FILE *stream = open_in(dir, file->name, "r");
            file->size = fread(file->bytes, 1, sizeof file->bytes, stream);
            FUZZ_REQUIRE(feof(stream));
            fclose(stream);
            if (!s->fuzzed && ends_with(file->name, suffix))
                s->fuzzed = file;
        }
        free(entries[i]);
    }
    free(entries);
    FUZZ_REQUIRE(s->fuzzed);
}

/* Two runs, range deletes, and a log that was never closed. */
static void make_sample(size_t index, const char *suffix) {
    fuzz_path dir = fuzz_scratch("sample");
    winnow_options *options = fuzz_options_new();
    set(options, "memtable_size", "64KiB");
    set(options, "compression", recipes[index].compression);
    set(options, "filter", recipes[index].filter);
    set(options, "range_filter_bits", "12");
    set(options, "filter_prefix", recipes[index].filter_prefix);
    winnow_db *db = NULL;
    FUZZ_REQUIRE(winnow_open(dir.text, options, &db) == WINNOW_OK);
    for (size_t round = 0; round < 3; round++) {
        write_round(db, round, recipes[index].value_size);
        FUZZ_REQUIRE(round == 2 || winnow_flush(db) == WINNOW_OK);
    }
    read_sample(&samples[index], dir.text, suffix);
    FUZZ_REQUIRE(winnow_close(db) == WINNOW_OK);
    winnow_options_free(options);
    test_remove_tree(dir.text);
}

/* ---- Using a damaged one ---- */

/* Damage may be reported or go unseen. It is never taken for a lack of memory or a bad call. */
static bool succeeded(winnow_status status) {
    FUZZ_REQUIRE(status == WINNOW_OK || status == WINNOW_NOT_FOUND || status == WINNOW_CORRUPT ||
                 status == WINNOW_UNSUPPORTED);
    return status == WINNOW_OK;
}

static void read_report(winnow_report **report) {
    for (size_t row = 0; *report && row < winnow_report_rows(*report); row++)
        for (size_t i = 0; winnow_report_at(*report, row, i); i++)
            fuzz_touch(winnow_report_at(*report, row, i)->bytes);
    winnow_report_free(*report);
    *report = NULL;
}

static void scan(winnow_db *db, const winnow_read *read) {
    winnow_cursor *cursor = NULL;
    if (!succeeded(winnow_cursor_open(db, read, &cursor)))
        return;
    for (int forward = 0; forward < 2; forward++) {
        winnow_status status = forward ? winnow_cursor_first(cursor) : winnow_cursor_last(cursor);
        while (succeeded(status)) {
            fuzz_touch(winnow_cursor_key(cursor));
            fuzz_touch(winnow_cursor_value(cursor));
            status = forward ? winnow_cursor_next(cursor) : winnow_cursor_prev(cursor);
        }
    }
    if (succeeded(winnow_cursor_seek(cursor, winnow_str("k17"))))
        succeeded(winnow_cursor_prev(cursor));
    winnow_cursor_close(cursor);
}

static void read_everything(winnow_db *db) {
    enum {
        ASKED = 8
    };
    key_room rooms[ASKED];
    winnow_slice keys[ASKED];
    winnow_status found[ASKED];
    winnow_buffer value = {0};
    for (size_t i = 0; i < ASKED; i++) {
        keys[i] = key_in(&rooms[i], i * KEYS / ASKED + i % 3);
        succeeded(winnow_get(db, NULL, keys[i], &value));
    }
    winnow_buffer_free(&value);
    succeeded(winnow_multi_get(db, NULL, ASKED, keys, NULL, found));
    scan(db, NULL);
    scan(db, WINNOW_READ(.from = &keys[2], .to = &keys[3]));

    uint64_t bytes = 0;
    succeeded(winnow_approximate_size(db, &keys[1], &keys[6], &bytes));
    winnow_report *report = NULL;
    succeeded(winnow_explain(db, NULL, keys[4], &report));
    read_report(&report);
    succeeded(winnow_explain_range(db, WINNOW_READ(.from = &keys[5]), &report));
    read_report(&report);
    succeeded(winnow_stats(db, &report));
    read_report(&report);
    succeeded(winnow_tables(db, &report));
    read_report(&report);
}

/* A manifest may come to name a comparator, which the open then lacks. */
static winnow_db *try_open(const char *dir, const winnow_options *options) {
    winnow_db *db = NULL;
    winnow_status status = winnow_open(dir, options, &db);
    if (status != WINNOW_INVALID)
        succeeded(status);
    return db;
}

static void only_read(const char *dir) {
    winnow_db *db = try_open(dir, reading);
    if (db)
        read_everything(db);
    succeeded(winnow_close(db));
}

static void write_and_compact(const char *dir) {
    winnow_db *db = try_open(dir, writing);
    if (!db)
        return;
    succeeded(winnow_put(db, winnow_str("k07"), winnow_str("new"), 0));
    succeeded(winnow_flush(db));
    succeeded(winnow_refilter(db, NULL, 0, NULL));
    succeeded(winnow_compact(db, NULL, NULL));
    scan(db, NULL);
    succeeded(winnow_close(db));
}

static void verify(const char *dir) {
    winnow_report *report = NULL;
    succeeded(winnow_verify(dir, writing, &report));
    read_report(&report);
}

static void repair(const char *dir) {
    winnow_report *report = NULL;
    winnow_status status = winnow_repair(dir, writing, &report);
    read_report(&report);
    if (status != WINNOW_INVALID && succeeded(status))
        only_read(dir);
}

static void (*const uses[])(const char *dir) = {only_read, write_and_compact, verify, repair};

enum {
    USES = sizeof uses / sizeof *uses
};

void fuzz_database_prepare(const char *suffix) {
    writing = fuzz_options_new();
    reading = fuzz_options_new();
    set(reading, "read_only", "true");
    for (size_t i = 0; i < SAMPLES; i++)
        make_sample(i, suffix);
    for (size_t choice = 0; choice < SAMPLES * USES; choice++) {
        static unsigned char seed[1 + MAX_FILE_SIZE];
        const sample_file *file = samples[choice % SAMPLES].fuzzed;
        seed[0] = (unsigned char)choice;
        memcpy(seed + 1, file->bytes, file->size);
        fuzz_add_seed((winnow_slice){seed, 1 + file->size});
    }
}

void fuzz_database(winnow_slice input) {
    if (input.size == 0)
        return;
    const unsigned char *bytes = input.data;
    const sample *s = &samples[bytes[0] % SAMPLES];
    fuzz_path dir = fuzz_scratch("db");
    FUZZ_REQUIRE(mkdir(dir.text, 0700) == 0);
    for (const sample_file *file = s->files; file < s->files + s->count; file++) {
        FILE *stream = open_in(dir.text, file->name, "w");
        if (file == s->fuzzed)
            fwrite(bytes + 1, 1, input.size - 1, stream);
        else
            fwrite(file->bytes, 1, file->size, stream);
        FUZZ_REQUIRE(fclose(stream) == 0);
    }
    uses[bytes[0] / SAMPLES % USES](dir.text);
    test_remove_tree(dir.text);
}
