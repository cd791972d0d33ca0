/* `winnow filter build` and `export`: filters of a file's keys, and of a database's. */
#include "common/progress.h"
#include "database.h"
#include "filter_commands.h"
#include "filter_file.h"
#include "filter_spec.h"
#include "filter_values.h"
#include "keys.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- Collecting hashes ---- */

static void append_hash(key_table *table, size_t *capacity, uint64_t hash) {
    if (table->count == *capacity) {
        *capacity = *capacity * 2 + 1024;
        table->hashes = must(realloc(table->hashes, *capacity * sizeof *table->hashes));
    }
    table->hashes[table->count++] = hash;
}

static int compare_hashes(const void *a, const void *b) {
    const uint64_t *left = a;
    const uint64_t *right = b;
    return *left < *right ? -1 : *left > *right;
}

/* A repeated key must not make the filter larger. */
static void keep_distinct(key_table *table) {
    if (table->count == 0) {
        return;
    }
    qsort(table->hashes, table->count, sizeof *table->hashes, compare_hashes);
    size_t last = 0;
    for (size_t i = 1; i < table->count; i++) {
        last += table->hashes[i] != table->hashes[last] ? 1U : 0U;
        table->hashes[last] = table->hashes[i];
    }
    table->count = last + 1;
}

static bool read_hashes(const invocation *call, const char *path, key_table *table) {
    hashed_input keys = hashed_input_open(call, path, INPUT_KEYS);
    size_t capacity = 0;
    input_record record;
    for (uint64_t hash = 0; hashed_input_next(&keys, &record, &hash);) {
        append_hash(table, &capacity, hash);
    }
    keep_distinct(table);
    return hashed_input_close(&keys);
}

static int scan_hashes(winnow_db *db, const key_range *range, key_table *table) {
    winnow_cursor *cursor = NULL;
    winnow_status status =
        winnow_cursor_open(db, WINNOW_READ(.from = range->from, .to = range->to), &cursor);
    if (status != WINNOW_OK) {
        return checked(status);
    }
    size_t capacity = 0;
    for (status = winnow_cursor_first(cursor); status == WINNOW_OK;
         status = winnow_cursor_next(cursor)) {
        winnow_slice key = winnow_cursor_key(cursor);
        append_hash(table, &capacity, winnow_filter_hash(key.data, key.size));
        if (table->count % (1 << 16) == 0) {
            progress_show("keys read", table->count, 0);
        }
    }
    int result = status == WINNOW_NOT_FOUND ? EXIT_DONE : checked(status);
    winnow_cursor_close(cursor);
    return result;
}

/* ---- Writing the filter ---- */

static void require_place_for_bytes(const char *out) {
    if (strcmp(out, "-") == 0 && isatty(STDOUT_FILENO)) {
        die("a filter is not text; give a file, or pipe it");
    }
}

/* Arrow, and the readers built on it, take only bitsets whose size is a power of two. */
static void round_up_for_parquet(winnow_filter_spec *spec) {
    winnow_filter_prediction asked;
    if (spec->bytes > 0 || winnow_filter_predict(spec, &asked) != WINNOW_FILTER_OK) {
        return;
    }
    *spec = *WINNOW_FILTER_SPEC(.kind = spec->kind, .keys = spec->keys, .bytes = 1);
    while (spec->bytes < asked.bytes) {
        spec->bytes *= 2;
    }
}

/* Sets *filter, which the caller frees, once there is one. */
static bool build_and_write(winnow_filter_spec spec, const key_table *table, filter_form form,
                            const char *out, winnow_filter **filter) {
    if (form == FORM_BIP158) {
        return bip158_file_write(table->hashes, table->count, out, filter);
    }
    spec.keys = table->count;
    if (form == FORM_PARQUET) {
        round_up_for_parquet(&spec);
    }
    winnow_filter_status status =
        table->values != NULL
            ? winnow_filter_build_map(&spec, table->hashes, table->values, table->count, filter)
            : winnow_filter_build(&spec, table->hashes, table->count, filter);
    if (status != WINNOW_FILTER_OK) {
        complain_of_spec(&spec, status);
        return false;
    }
    return filter_file_write(*filter, out, form);
}

static int make_filter(const invocation *call, const winnow_filter_spec *spec,
                       const key_table *table) {
    const char *out = operand(call, 1);
    winnow_filter *filter = NULL;
    bool written = build_and_write(*spec, table, filter_form_of(call), out, &filter);
    if (written) {
        mention_fallback(spec, winnow_filter_kind_of(filter));
    }
    if (written && strcmp(out, "-") != 0) {
        print_filter(call, filter);
    }
    winnow_filter_free(filter);
    return written ? EXIT_DONE : EXIT_ERROR;
}

/* ---- build ---- */

static int run_build(const invocation *call) {
    winnow_filter_spec spec = filter_spec_of(call);
    const char *keys = operand(call, 0);
    const char *out = operand(call, 1);
    if (is_same_file(keys, out)) {
        return complain("%s holds the keys; give another file for the filter", out);
    }
    require_place_for_bytes(out);
    key_table table = {0};
    bool read = kind_has_values(spec.kind) ? read_values(call, keys, &spec, &table)
                                           : read_hashes(call, keys, &table);
    int status = read ? make_filter(call, &spec, &table) : EXIT_ERROR;
    free(table.hashes);
    free(table.values);
    return status;
}

static const flag value_flags[] = {
    {"value", "COLUMN", NULL, "The column of bloomier's values or spectral's counts, as for --key"},
    {0}};

const command filter_build_command = {
    .name = "filter build",
    .operands = "KEYS OUT",
    .summary = "Build a filter of the keys in a file, one a line",
    .details = "A key that repeats counts once. KEYS may be - for stdin, and OUT - for stdout.\n"
               "A spectral filter counts the repeats, or takes a count from beside each key.\n"
               "A bloomier filter needs a whole number beside each key.",
    .example = "filter build words.txt words.filter --kind ribbon --rate 0.01\n"
               "filter build visits.txt visits.filter --kind spectral\n"
               "filter build shards.csv shards.map --kind bloomier --key user --value shard\n"
               "filter build words.txt words.bitset --parquet --bytes 1024",
    .flags = {spec_flags, value_bits_flags, value_flags, form_flags, input_flags, json_flags},
    .run = run_build};

/* ---- export ---- */

/* A link is followed, since a write would follow it too. */
static bool lies_in(const char *path, const char *directory) {
    char *resolved = realpath(path, NULL);
    char *copy = resolved != NULL ? resolved : must(strdup(path));
    bool inside = is_same_directory(dirname(copy), directory);
    free(copy);
    return inside;
}

static int run_export(const invocation *call) {
    winnow_filter_spec spec = filter_spec_of(call);
    const char *out = operand(call, 1);
    if (kind_has_values(spec.kind)) {
        return complain(
            "a %s filter holds a number for each key, and export has only keys; try --kind ribbon",
            winnow_filter_kind_name(spec.kind));
    }
    if (strcmp(out, "-") != 0 && lies_in(out, operand(call, 0))) {
        return complain("%s is inside the database; give a file outside it", out);
    }
    require_place_for_bytes(out);
    key_range range;
    key_range_init(&range, call);
    key_table table = {0};
    winnow_db *db = open_database(call, ACCESS_READ);
    int status = db != NULL ? close_database(db, scan_hashes(db, &range, &table)) : EXIT_ERROR;
    if (status == EXIT_DONE) {
        status = make_filter(call, &spec, &table);
    }
    free(table.hashes);
    key_range_deinit(&range);
    return status;
}

static const flag export_flags[] = {{"hex", NULL, NULL, "Give the range in hexadecimal"}, {0}};

const command filter_export_command = {
    .name = "filter export",
    .operands = "DB OUT",
    .summary = "Build a filter of a database's live keys, or of a range of them",
    .details = "`filter query` can then ask it without the database. It holds the keys as of one\n"
               "moment, and works beside a writer. Later keys, and keys outside the range, are\n"
               "not in it. OUT may be - for stdout.",
    .example = "filter export fruit.db fruit.filter --kind ribbon --rate 0.001\n"
               "filter export fruit.db early.filter --to m --kind golomb",
    .flags = {spec_flags, range_flags, export_flags, json_flags, option_flags},
    .options = READ_OPTIONS,
    .run = run_export};
