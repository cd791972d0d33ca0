/* The keys and values of `winnow-bench run`, made so that any answer can be checked cheaply.
 *
 * A key is generated from a number. Slot i of the key space has three: 4i is loaded by every fill,
 * 4i + 1 is never written, and 4i + 2 may be inserted later. A value opens with a stamp that names
 * its key and the generation (the stage) that wrote it; the rest follows from the stamp. */
#ifndef WINNOW_BENCH_WORKLOAD_DATASET_H
#define WINNOW_BENCH_WORKLOAD_DATASET_H

#include "support/generate.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <winnow/winnow.h>

enum {
    KEY_LOADED = 0,
    KEY_ABSENT = 1,
    KEY_INSERTED = 2,
    KEYS_PER_SLOT = 4,
    MIN_VALUE_SIZE = 16, /* the stamp, in both halves */
    LEDGER_ENTRIES = 1 << 16
};

/* What has been written to one database. It follows at most LEDGER_ENTRIES evenly spaced keys, so
 * that it stays in the processor's cache. */
typedef struct {
    atomic_uint_fast64_t inserts;
    atomic_uchar generations[LEDGER_ENTRIES]; /* of the last write that returned */
} ledger;

typedef struct {
    uint64_t slots;
    size_t key_size, value_size;
    key_generator keys;
    unsigned generation;  /* from 1 to 255 */
    unsigned ledger_step; /* the ledger follows the numbers that are multiples of 2 to this power */
} dataset;

dataset dataset_of(uint64_t slots, key_format format, size_t key_size, size_t value_size,
                   uint64_t seed);

/* The shortest key that holds every number. */
size_t dataset_min_key_size(uint64_t slots, key_format format);

static inline uint64_t key_number(uint64_t slot, unsigned kind) {
    return slot * KEYS_PER_SLOT + kind;
}

/* Both write into `room`, and return it. */
winnow_slice dataset_key(const dataset *data, uint64_t number, void *room);
winnow_slice dataset_value(const dataset *data, uint64_t number, unsigned generation, void *room);

/* Multiplying by an odd number makes a stamp look random to a compressor, and can be undone. */
#define STAMP_FACTOR 0x9e3779b97f4a7c15U
#define STAMP_INVERSE 0xf1de83e19937733dU

typedef struct {
    uint64_t number;
    unsigned generation;
} stamp;

/* The value has at least MIN_VALUE_SIZE bytes. */
static inline stamp stamp_of(winnow_slice value) {
    uint64_t word;
    memcpy(&word, value.data, sizeof word);
    word *= STAMP_INVERSE;
    return (stamp){word >> 8, (unsigned)(word & 0xff)};
}

/* Call it once the write has returned. */
void ledger_record(ledger *book, const dataset *data, uint64_t number);

/* The oldest generation that a read may return, if it starts after this call. */
unsigned ledger_oldest(const ledger *book, const dataset *data, uint64_t number);

/* NULL if every byte is right, else what is wrong. Uses `room`, which holds a value. */
const char *dataset_fault(const dataset *data, uint64_t number, unsigned oldest, winnow_slice value,
                          void *room);

#endif
