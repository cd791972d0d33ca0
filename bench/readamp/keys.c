/* Keys from a generator, a file or a database. */
#include "readamp/keys.h"

#include "common/progress.h"
#include "model/cycle.h"
#include "readamp/handle.h"
#include "support/random.h"
#include "support/result.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    HOLD_OUT_ONE_IN = 5,
    DATABASE_SAMPLE = 1000000,
    MAX_VALUE_SIZE = 1 << 20
};

const flag key_flags[] = {
    {"keys-from", "FILE", NULL, "Take the keys from a file, and hold a fifth out as absent"},
    {"key-size", "BYTES", "16", "Size of a generated key"},
    {"value-size", "BYTES", "100", "Size of a value, which compresses by half"},
    {0}};

int compare_keys(winnow_slice a, winnow_slice b) {
    const size_t shared = a.size < b.size ? a.size : b.size;
    const int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

/* ---- Generated keys: the even numbers are stored, and the odd ones between them absent ---- */

static winnow_slice generated_key(const key_set *keys, uint64_t number, key_room *room) {
    generate_key(&keys->generator, number, room->bytes);
    return (winnow_slice){room->bytes, keys->mean_key_size};
}

static void generate_keys(key_set *keys, const invocation *call, uint64_t default_count) {
    static const char *const sources[] = {"random keys", "decimal keys", "big-endian keys"};
    keys->format = (key_format)flag_choice(call, "key-format", KEY_FORMAT_NAMES);
    keys->source = sources[keys->format];
    keys->stored_count =
        flag_given(call, "keys") ? flag_count(call, "keys", 2, UINT32_MAX) : default_count;
    keys->absent_count = keys->stored_count - 1;
    keys->mean_key_size = flag_size(call, "key-size", 1, MAX_GENERATED_KEY_SIZE);
    keys->longest_key_size = keys->mean_key_size;
    const uint64_t numbers = keys->stored_count + keys->absent_count;
    const size_t least = least_key_size(keys->format, numbers);
    if (keys->mean_key_size < least)
        die("%" PRIu64 " %s need --key-size %zu or more", keys->stored_count, keys->source, least);
    keys->generator = key_generator_for(keys->format, keys->mean_key_size, numbers, keys->seed);
}

/* ---- Keys from a file ---- */

static int compare_slices(const void *a, const void *b) {
    return compare_keys(*(const winnow_slice *)a, *(const winnow_slice *)b);
}

/* Returns how many keys are left. */
static size_t sort_distinct(winnow_slice *keys, size_t count) {
    if (count == 0)
        return 0;
    qsort(keys, count, sizeof *keys, compare_slices);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (compare_keys(keys[i], keys[kept - 1]) != 0)
            keys[kept++] = keys[i];
    return kept;
}

/* The smallest and the largest key are always stored, so that the rest lie in the tree's range. */
static void hold_out_absent_keys(key_set *keys) {
    const uint64_t count = keys->stored_count;
    const uint64_t wanted = (count + HOLD_OUT_ONE_IN - 1) / HOLD_OUT_ONE_IN;
    random_source source = random_start(keys->seed, STREAM_HOLD_OUT);
    keys->absent = must(calloc(wanted, sizeof *keys->absent));
    keys->stored_count = 1;
    for (uint64_t i = 1; i < count; i++) {
        const uint64_t candidates = count - 1 - i;
        if (candidates > 0 && random_below(&source, candidates) < wanted - keys->absent_count)
            keys->absent[keys->absent_count++] = keys->stored[i];
        else
            keys->stored[keys->stored_count++] = keys->stored[i];
    }
}

static void measure_listed_keys(key_set *keys) {
    size_t total = 0;
    for (uint64_t i = 0; i < keys->stored_count; i++) {
        total += keys->stored[i].size;
        if (keys->stored[i].size > keys->longest_key_size)
            keys->longest_key_size = keys->stored[i].size;
    }
    if (keys->stored_count > 0)
        keys->mean_key_size = (total + keys->stored_count / 2) / keys->stored_count;
}

static void read_keys(key_set *keys, const invocation *call, bool hold_out) {
    static const char *const for_generated[] = {"keys", "key-format", "key-size", NULL};
    for (const char *const *name = for_generated; *name; name++)
        if (flag_given(call, *name))
            die("--%s is for generated keys, and cannot go with --keys-from", *name);
    keys->format = KEYS_LISTED;
    keys->source = flag_text(call, "keys-from");
    key_list list;
    if (!key_list_read(&list, keys->source, call))
        exit(EXIT_ERROR);
    keys->stored = list.keys;
    keys->bytes = list.bytes;
    keys->stored_count = sort_distinct(list.keys, list.count);
    if (keys->stored_count < 3)
        die("%s has %" PRIu64 " distinct keys, and at least 3 are needed", keys->source,
            keys->stored_count);
    if (hold_out)
        hold_out_absent_keys(keys);
    measure_listed_keys(keys);
}

void refuse_flags(const invocation *call, const flag *for_a_file, const char *needed) {
    for (; for_a_file->name; for_a_file++)
        if (flag_given(call, for_a_file->name))
            die("--%s says how to read a file, and needs %s", for_a_file->name, needed);
}

key_set key_set_from_flags(const invocation *call, uint64_t default_count, bool hold_out) {
    if (hold_out && !flag_given(call, "keys-from"))
        refuse_flags(call, input_flags, "--keys-from");
    key_set keys = {.seed = seed_of(call),
                    .value_size = flag_size(call, "value-size", 0, MAX_VALUE_SIZE)};
    if (flag_given(call, "keys-from"))
        read_keys(&keys, call, hold_out);
    else
        generate_keys(&keys, call, default_count);
    return keys;
}

/* ---- Keys from a database ---- */

/* Writes each sampled key to `bytes` with a zero byte after it, which makes its successor, and
 * notes the sizes alone: the stream's buffer moves as it grows. */
static void sample_keys(key_set *keys, winnow_db *db, FILE *bytes) {
    json_t *totals = handle_totals(db);
    const uint64_t entries = (uint64_t)number_in(totals, "keys");
    json_decref(totals);
    random_source source = random_start(keys->seed, STREAM_HOLD_OUT);
    size_t capacity = 0;
    winnow_cursor *cursor = NULL;
    winnow_status status = winnow_cursor_open(db, NULL, &cursor);
    if (status == WINNOW_OK)
        status = winnow_cursor_first(cursor);
    for (uint64_t seen = 0; status == WINNOW_OK; seen++, status = winnow_cursor_next(cursor)) {
        progress_show("sampling keys", seen, entries);
        if (random_below(&source, entries + 1) > DATABASE_SAMPLE)
            continue;
        if (keys->stored_count == capacity) {
            capacity = 2 * capacity + 1024;
            keys->stored = must(realloc(keys->stored, capacity * sizeof *keys->stored));
        }
        const winnow_slice key = winnow_cursor_key(cursor);
        keys->stored[keys->stored_count++] = (winnow_slice){NULL, key.size};
        if (key.size > 0)
            fwrite(key.data, 1, key.size, bytes);
        fputc('\0', bytes);
    }
    if (status != WINNOW_NOT_FOUND)
        die("%s", winnow_error());
    winnow_cursor_close(cursor);
}

key_set key_set_from_database(winnow_db *db, const char *name, uint64_t seed) {
    key_set keys = {.source = name, .format = KEYS_LISTED, .seed = seed};
    size_t size = 0;
    FILE *bytes = must(open_memstream(&keys.bytes, &size));
    sample_keys(&keys, db, bytes);
    if (ferror(bytes) || fclose(bytes) != 0)
        die("out of memory");

    keys.absent = must(calloc(keys.stored_count + 1, sizeof *keys.absent));
    const char *at = keys.bytes;
    for (uint64_t i = 0; i < keys.stored_count; i++) {
        const winnow_slice successor = {at, keys.stored[i].size + 1};
        keys.stored[i].data = at;
        at += successor.size;
        if (i + 1 < keys.stored_count && successor.size <= WINNOW_MAX_KEY_SIZE &&
            !handle_get(db, successor, NULL))
            keys.absent[keys.absent_count++] = successor;
    }
    if (keys.absent_count == 0)
        die("%s has too few keys to draw lookups from; give them with --lookups-from", name);
    measure_listed_keys(&keys);
    return keys;
}

/* ---- Using a set ---- */

void key_set_deinit(key_set *keys) {
    free(keys->stored);
    free(keys->absent);
    free(keys->bytes);
}

winnow_slice key_set_stored(const key_set *keys, uint64_t index, key_room *room) {
    return keys->format == KEYS_LISTED ? keys->stored[index] : generated_key(keys, 2 * index, room);
}

winnow_slice key_set_absent(const key_set *keys, uint64_t index, key_room *room) {
    return keys->format == KEYS_LISTED ? keys->absent[index]
                                       : generated_key(keys, 2 * index + 1, room);
}

uint64_t key_set_load_order(const key_set *keys, uint64_t position) {
    return random_permute(position, keys->stored_count, keys->seed);
}

winnow_slice key_set_value(const key_set *keys, winnow_slice key, void *room) {
    const unsigned char *bytes = key.data;
    uint64_t number = key.size;
    for (size_t i = 0; i < key.size; i++)
        number = number * 257 + bytes[i];
    generate_value(room, keys->value_size, number);
    return (winnow_slice){room, keys->value_size};
}

uint64_t key_set_memtable_bytes(const key_set *keys, uint64_t count) {
    return count * (keys->mean_key_size + keys->value_size + MEMTABLE_ENTRY_OVERHEAD);
}

void key_set_describe(const key_set *keys, json_t *workload) {
    set_text(workload, "source", keys->source);
    set_count(workload, "keys", keys->stored_count);
    set_count(workload, "key_bytes", keys->mean_key_size);
    set_count(workload, "value_bytes", keys->value_size);
}
