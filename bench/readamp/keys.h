/* The keys of an experiment: those that are stored, and absent ones that lie between them, so
 * that no range check can reject a lookup that a filter should be answering. */
#ifndef WINNOW_BENCH_READAMP_KEYS_H
#define WINNOW_BENCH_READAMP_KEYS_H

#include "common/input.h"
#include "support/generate.h"

#include <jansson.h>

extern const flag key_flags[]; /* --keys-from, --key-size, --value-size */

/* The streams of one seed. */
enum {
    STREAM_HOLD_OUT,
    STREAM_POPULARITY,
    STREAM_LOOKUPS /* and upward */
};

enum {
    MAX_GENERATED_KEY_SIZE = 1024
};

/* Both kinds of key are numbered in key order. */
typedef struct {
    const char *source; /* for people */
    key_format format;
    key_generator generator; /* unless the keys are listed */
    uint64_t seed;
    uint64_t stored_count, absent_count;
    size_t mean_key_size, longest_key_size, value_size;
    winnow_slice *stored, *absent; /* of KEYS_LISTED, pointing into `bytes` */
    char *bytes;
} key_set;

/* Room for a generated key. */
typedef struct {
    char bytes[MAX_GENERATED_KEY_SIZE];
} key_room;

/* From key_flags, --key-format and --keys, which is `default_count` if not given. With `hold_out`,
 * a fifth of a file's keys become the absent ones. Dies on bad input. */
key_set key_set_from_flags(const invocation *call, uint64_t default_count, bool hold_out);

/* Dies if any of these flags is given, since the file that they are for was not. */
void refuse_flags(const invocation *call, const flag *for_a_file, const char *needed);

/* A sample of a database's keys. Each one's successor, if it is not stored, is an absent key. */
key_set key_set_from_database(winnow_db *db, const char *name, uint64_t seed);

void key_set_deinit(key_set *keys);

winnow_slice key_set_stored(const key_set *keys, uint64_t index, key_room *room);
winnow_slice key_set_absent(const key_set *keys, uint64_t index, key_room *room);

/* Which stored key is written at `position` of the load. */
uint64_t key_set_load_order(const key_set *keys, uint64_t position);

/* Writes the key's value, keys->value_size bytes long, to `room`. */
winnow_slice key_set_value(const key_set *keys, winnow_slice key, void *room);

/* About what a memtable needs to hold `count` of the keys. */
uint64_t key_set_memtable_bytes(const key_set *keys, uint64_t count);

/* Adds source, keys, key_bytes and value_bytes. */
void key_set_describe(const key_set *keys, json_t *workload);

/* Bytewise, as the engine orders keys. */
int compare_keys(winnow_slice a, winnow_slice b);

#endif
