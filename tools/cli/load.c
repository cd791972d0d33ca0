/* load. A file is read twice, first to check it and then to store it; a pipe can be read once. A
 * LevelDB database is read once, into a directory that is thrown away if anything fails. */
#include "commands.h"
#include "common/input.h"
#include "common/parse.h"
#include "common/progress.h"
#include "database.h"
#include "import/leveldb.h"
#include "import/staging.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    LARGEST_BATCH = 256 << 10,
    RECENT_KEYS = 1 << 18,
    ROW_OVERHEAD = 32 /* about what a row takes in a memtable, beside its bytes */
};

typedef struct loader {
    bool (*next)(struct loader *load); /* reads `record` from `in` or from `old` */
    input *in;
    leveldb_source *old;
    input_record record; /* the next to store, if has_record */
    bool has_record;
    const char *error; /* why the reading stopped short */
    uint64_t rows_read, rows_stored;
    uint64_t *recent;     /* RECENT_KEYS hashes, each at its own remainder */
    uint64_t repeat_line; /* the first that was seen to repeat a key, or 0 */
} loader;

/* ---- Storing ---- */

static bool read_next(loader *load, const char *stage) {
    load->has_record = load->next(load);
    if (load->has_record && ++load->rows_read % 1024 == 0) {
        uint64_t size = load->in ? input_size(load->in) : 0;
        progress_show(stage, size > 0 ? input_offset(load->in) : load->rows_read, size);
    }
    return load->has_record;
}

/* A batch goes into one memtable, so it must be small beside one for that to keep its size. */
static uint64_t batch_size_for(const json_t *stats) {
    const json_t *option = json_object_get(json_object_get(stats, "options"), "memtable_size");
    uint64_t memtable_size = 0;
    if (!json_is_string(option) || !parse_size(json_string_value(option), &memtable_size))
        return LARGEST_BATCH;
    return memtable_size / 16 < LARGEST_BATCH ? memtable_size / 16 : LARGEST_BATCH;
}

/* Stores every row up to the end of the input, or up to its first fault. */
static winnow_status store_rows(loader *load, winnow_db *db, uint64_t batch_size) {
    winnow_batch *batch = must(winnow_batch_new());
    winnow_status status = WINNOW_OK;
    while (status == WINNOW_OK && load->has_record) {
        uint64_t bytes = 0;
        winnow_batch_clear(batch);
        do {
            status = winnow_batch_put_until(batch, load->record.key, load->record.value,
                                            load->record.expiry);
            bytes += load->record.key.size + load->record.value.size + ROW_OVERHEAD;
        } while (status == WINNOW_OK && read_next(load, "loading") && bytes < batch_size);
        if (status == WINNOW_OK)
            status = winnow_write(db, batch, 0);
        if (status == WINNOW_OK)
            load->rows_stored = load->rows_read - (load->has_record ? 1 : 0);
    }
    winnow_batch_free(batch);
    return status;
}

static int load_into(loader *load, winnow_db *db) {
    json_t *stats = read_stats(db);
    if (!stats)
        return EXIT_ERROR;
    winnow_status status = store_rows(load, db, batch_size_for(stats));
    json_decref(stats);
    bool is_kept = load->in || !load->error; /* a failed import is not */
    if (status == WINNOW_OK && is_kept)
        status = winnow_flush(db);
    if (status == WINNOW_OK && is_kept)
        status = winnow_settle(db);
    const char *error = status == WINNOW_OK ? load->error : winnow_error();
    if (!error)
        return EXIT_DONE;
    uint64_t stored = load->in ? load->rows_stored : 0;
    return complain("%s (%" PRIu64 " %s stored)", error, stored,
                    stored == 1 ? "row was" : "rows were");
}

static void print_counts(const invocation *call, const loader *load) {
    progress_clear();
    if (!flag_given(call, "json")) {
        printf("%" PRIu64 " %s read, %" PRIu64 " stored\n", load->rows_read,
               load->rows_read == 1 ? "row" : "rows", load->rows_stored);
        return;
    }
    json_t *result = json_object();
    set_count(result, "rows_read", load->rows_read);
    set_count(result, "rows_stored", load->rows_stored);
    print_json(result);
    json_decref(result);
}

/* ---- From a file ---- */

/* Repeats suggest that the wrong column is the key. In fixed memory, only those that lie within
 * some hundred thousand rows of each other are seen. */
static void watch_for_repeats(loader *load) {
    uint64_t hash = XXH3_64bits(load->record.key.data, load->record.key.size);
    if (load->repeat_line == 0 && load->recent[hash % RECENT_KEYS] == hash)
        load->repeat_line = load->record.line;
    load->recent[hash % RECENT_KEYS] = hash;
}

static bool next_in_file(loader *load) {
    bool found = input_next(load->in, &load->record);
    load->error = input_error(load->in);
    if (found && load->recent)
        watch_for_repeats(load);
    return found;
}

/* Reads as much as can be read without opening the database, and ends on the first record. */
static int check_input(loader *load) {
    if (input_can_rewind(load->in)) {
        while (read_next(load, "checking"))
            continue;
        if (!input_error(load->in) && !input_rewind(load->in))
            return complain("the file cannot be read a second time; nothing was stored");
        load->rows_read = 0;
    }
    load->recent = must(calloc(RECENT_KEYS, sizeof *load->recent));
    if (!read_next(load, "loading") && input_error(load->in))
        return complain("%s (0 rows were stored)", input_error(load->in));
    return EXIT_DONE;
}

static int load_file(const invocation *call) {
    char current[PATH_MAX];
    snprintf(current, sizeof current, "%s/CURRENT", operand(call, 1));
    if (access(current, F_OK) == 0)
        return complain("%s is a directory; if it is LevelDB's, give --format leveldb",
                        operand(call, 1));
    input_settings settings = input_settings_of(call, INPUT_PAIRS);
    loader load = {.next = next_in_file, .in = input_open(operand(call, 1), &settings)};
    int status = check_input(&load);
    if (status == EXIT_DONE) {
        winnow_db *db = open_database(call, ACCESS_CREATE);
        status = db ? close_database(db, load_into(&load, db)) : EXIT_ERROR;
    }
    if (status == EXIT_DONE) {
        input_print_notes(load.in);
        if (load.repeat_line > 0)
            complain("note: line %" PRIu64 " repeats a key; a repeated key keeps its last value",
                     load.repeat_line);
        print_counts(call, &load);
    }
    input_close(load.in);
    free(load.recent);
    return status;
}

/* ---- From LevelDB ---- */

#ifdef WINNOW_WITH_LEVELDB
static bool next_in_leveldb(loader *load) {
    bool found = leveldb_source_next(load->old, &load->record.key, &load->record.value);
    load->error = staging_interrupted() ? "interrupted" : leveldb_source_error(load->old);
    return found && !load->error;
}

static int import_leveldb(const invocation *call) {
    winnow_options *options = options_for(call, ACCESS_CREATE, NULL);
    loader load = {.next = next_in_leveldb,
                   .old = leveldb_source_open(operand(call, 1)),
                   .record.expiry = WINNOW_NEVER};
    staging place;
    int status = EXIT_ERROR;
    if (!read_next(&load, "importing") && load.error) {
        complain("%s (0 rows were stored)", load.error);
    } else if (staging_begin(&place, operand(call, 0), operand(call, 1))) {
        winnow_db *db = NULL;
        if (checked(winnow_open(place.path, options, &db)) == EXIT_DONE)
            status = close_database(db, load_into(&load, db));
        status = staging_end(&place, status);
    }
    if (status == EXIT_DONE && leveldb_source_note(load.old))
        complain("note: %s", leveldb_source_note(load.old));
    if (status == EXIT_DONE)
        print_counts(call, &load);
    leveldb_source_close(load.old);
    winnow_options_free(options);
    return status;
}
#else
static int import_leveldb(const invocation *call) {
    (void)call;
    return complain("this winnow was built without LevelDB; install it and a C++ compiler "
                    "(Debian: libleveldb-dev g++), and build again");
}
#endif

static int run_load(const invocation *call) {
    if (strcmp(flag_text(call, "format"), "leveldb") != 0)
        return load_file(call);
    for (const flag *each = input_flags; each->name; each++)
        if (flag_given(call, each->name) && strcmp(each->name, "format") != 0)
            die("--%s is for text files, and cannot go with --format leveldb", each->name);
    if (flag_given(call, "value"))
        die("--value is for text files, and cannot go with --format leveldb");
    return import_leveldb(call);
}

static const flag load_flags[] = {
    {"value", "COLUMN", NULL, "The column or field of the values, as for --key; 0 for none"}, {0}};

const command load_command = {
    .name = "load",
    .operands = "DB FILE",
    .summary = "Store the rows of a TSV, CSV or JSON Lines file, key list or dump",
    .details =
        "FILE is - for standard input. Creates the database if it is missing, and ends\n"
        "with a flush. A file is checked before the first write, so a bad one changes\n"
        "nothing. Cells are stored as they are. A repeated key keeps its last value.\n\n"
        "With --format leveldb, FILE is a LevelDB directory, which is left as it is. DB must\n"
        "be new, and appears only once all of it has been read and checked.",
    .example = "load fruit.db fruit.tsv\nload people.db export.csv --key email --value name\n"
               "load new.db old-leveldb --format leveldb",
    .flags = {input_flags, load_flags, json_flags, option_flags},
    .options = CREATE_OPTIONS,
    .run = run_load};
