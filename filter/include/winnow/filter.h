/* libwinnow_filter: sets of 64-bit hashes that answer "no" or "maybe", in a few bits per key.
 *
 * Answers.   A hash that was put in always gets "maybe". Any other gets "maybe" at the filter's
 *            false-positive rate, provided that all 64 bits of the hashes look random.
 * Ownership. Arguments are borrowed for the length of the call. A call that makes a filter sets
 *            *filter to NULL when it fails.
 * Threads.   Any number of threads may make calls that take a const filter. A call that changes
 *            a filter needs it to itself, except after winnow_filter_share.
 * Errors.    The library never prints, exits or aborts.
 *
 * docs/filters.md has the maths and the choice of a kind, and docs/format.md the saved form. */
#ifndef WINNOW_FILTER_H
#define WINNOW_FILTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define WINNOW_FILTER_API __attribute__((visibility("default")))
#else
#define WINNOW_FILTER_API
#endif

/* ---- Basics ---- */

typedef enum {
    WINNOW_FILTER_OK = 0,
    WINNOW_FILTER_INVALID = 1,     /* a bad argument */
    WINNOW_FILTER_NO_MEMORY = 2,   /* an allocation failed */
    WINNOW_FILTER_UNSUPPORTED = 3, /* this kind cannot do that */
    WINNOW_FILTER_FULL = 4,        /* no room for the hash; the filter is as it was */
    WINNOW_FILTER_NOT_FOUND = 5,   /* the hash to remove is not there */
    WINNOW_FILTER_CORRUPT = 6,     /* the bytes are not a saved filter, or are damaged */
    WINNOW_FILTER_NEWER = 7        /* the bytes were saved in a newer format */
} winnow_filter_status;

/* A few words for an error message. Never NULL. */
WINNOW_FILTER_API const char *winnow_filter_status_text(winnow_filter_status status);

/* The kinds up to WINNOW_FILTER_RIBBON are the table kinds, which the engine can use. */
typedef enum {
    WINNOW_FILTER_NONE = 0,        /* takes no memory and always says maybe */
    WINNOW_FILTER_CLASSIC = 1,     /* Bloom: k bits anywhere */
    WINNOW_FILTER_BLOCKED = 2,     /* Bloom: k bits in one cache line */
    WINNOW_FILTER_SPLIT_BLOCK = 3, /* Bloom: Parquet's layout */
    WINNOW_FILTER_CUCKOO = 4,      /* can remove */
    WINNOW_FILTER_QUOTIENT = 5,    /* can remove */
    WINNOW_FILTER_FUSE = 6,        /* built once */
    WINNOW_FILTER_RIBBON = 7,      /* built once; the fewest bits for a rate */
    WINNOW_FILTER_COUNTING = 8,    /* Bloom: 4-bit counters, so it can remove */
    WINNOW_FILTER_SCALABLE = 9,    /* Bloom: grows, and holds its rate */
    WINNOW_FILTER_GOLOMB = 10,     /* built once; a Golomb-coded set, for sending */
    WINNOW_FILTER_COMPRESSED = 11, /* built once; a sparse Bloom filter, coded for sending */
    WINNOW_FILTER_D_LEFT = 12,     /* can remove, in less than half the bits of counting */
    WINNOW_FILTER_SPECTRAL = 13,   /* Bloom: tells how often a hash was added; can remove */
    WINNOW_FILTER_BLOOMIER = 14    /* built once; gives a small value for each hash */
} winnow_filter_kind;

/* Such as "split_block". NULL past the last kind, so a loop from 0 lists them all. */
WINNOW_FILTER_API const char *winnow_filter_kind_name(winnow_filter_kind kind);

/* WINNOW_FILTER_INVALID if no kind has this name. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_kind_named(const char *name,
                                                                winnow_filter_kind *kind);

/* The hash that the engine gives its filters: XXH3, 64 bits, no seed. */
WINNOW_FILTER_API uint64_t winnow_filter_hash(const void *key, size_t size);

/* ---- Sizing ---- */

/* Limits. A counting or spectral filter may have that many counters a key, in place of bits. */
#define WINNOW_FILTER_MAX_BITS 64.0
#define WINNOW_FILTER_MAX_K 64U
#define WINNOW_FILTER_MAX_VALUE_BITS 32U
#define WINNOW_FILTER_MAX_KEYS ((uint64_t)1 << 36)
#define WINNOW_FILTER_MAX_BYTES ((uint64_t)1 << 41)

/* The filter that is wanted. In C pass WINNOW_FILTER_SPEC(.kind = k, .bits_per_key = 10); in C or
 * C++, a local set to WINNOW_FILTER_SPEC_INIT. Set one of bits_per_key, bytes and rate: with none,
 * the filter is of kind none. Bits and bytes are rounded down to whole blocks of the kind, which
 * are at most 64 bytes, but never down to nothing. */
typedef struct {
    size_t size; /* set by the macros; fields are only ever appended */
    winnow_filter_kind kind;
    unsigned k;          /* for classic, blocked, counting, compressed, spectral; 0: the best */
    uint64_t keys;       /* how many keys to size for; scalable: to begin with, at least 1,024 */
    double bits_per_key; /* fractions count */
    uint64_t bytes;
    double rate; /* the least memory that gives this false-positive rate, between 0 and 1 */
    /* Bloomier: the bits of a value. Spectral: of a counter, rounded up to 4, 8, 16 or 32, and 16
     * if this is 0. They are part of bits_per_key. */
    uint64_t value_bits;
} winnow_filter_spec;

#define WINNOW_FILTER_SPEC_INIT                                                                    \
    { sizeof(winnow_filter_spec), WINNOW_FILTER_NONE, 0, 0, 0, 0, 0, 0 }
#define WINNOW_FILTER_SPEC(...)                                                                    \
    (&(const winnow_filter_spec){.size = sizeof(winnow_filter_spec), __VA_ARGS__})

/* What winnow_filter_kind_of, _k, _bytes and _rate would say. This struct will not grow. */
typedef struct {
    winnow_filter_kind kind;
    unsigned k;
    uint64_t bytes;
    double rate; /* scalable: the rate that it stays under however far it grows */
} winnow_filter_prediction;

/* Describes the filter that winnow_filter_build would make of spec->keys hashes. The bytes are
 * exact. Allocates nothing, and takes microseconds, or a few milliseconds to reach a low rate. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_predict(const winnow_filter_spec *spec,
                                                             winnow_filter_prediction *prediction);

/* ---- Making and probing ---- */

typedef struct winnow_filter winnow_filter;

/* Makes a filter of these hashes, sized for spec->keys or, if that is 0, for `count`. Hashes may
 * repeat, but one that does may be removed only once. The same input gives the same bytes. Given
 * a valid spec it fails only for lack of memory: where the kind cannot hold these hashes in this
 * size (too few keys or bits), the result is a classic filter. So it is where that has a lower rate
 * than a fuse or ribbon filter. A bloomier spec whose values do not fit in its size is
 * WINNOW_FILTER_INVALID. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_build(const winnow_filter_spec *spec,
                                                           const uint64_t *hashes, size_t count,
                                                           winnow_filter **filter);

/* Makes an empty filter to add to, of exactly this kind: WINNOW_FILTER_UNSUPPORTED for a kind
 * that is built once, and WINNOW_FILTER_INVALID if the size is too small for the kind. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_new(const winnow_filter_spec *spec,
                                                         winnow_filter **filter);

/* Accepts NULL. */
WINNOW_FILTER_API void winnow_filter_free(winnow_filter *filter);

/* False: the hash is not in the set. True: it may be. */
WINNOW_FILTER_API bool winnow_filter_contains(const winnow_filter *filter, uint64_t hash);

/* Starts to fetch the memory that a probe for this hash will read. */
WINNOW_FILTER_API void winnow_filter_prefetch(const winnow_filter *filter, uint64_t hash);

/* Probes many hashes, overlapping their cache misses, and returns how many may be in the set.
 * `answers` receives one answer a hash, or is NULL. */
WINNOW_FILTER_API size_t winnow_filter_contains_many(const winnow_filter *filter,
                                                     const uint64_t *hashes, size_t count,
                                                     bool *answers);

/* ---- A number for each hash ---- */

/* Like winnow_filter_build, for bloomier and spectral. Bloomier stores values[i] for hashes[i]:
 * WINNOW_FILTER_INVALID if a value needs more than value_bits, or a hash has two values. Spectral
 * counts hashes[i] as added values[i] times. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_build_map(const winnow_filter_spec *spec,
                                                               const uint64_t *hashes,
                                                               const uint64_t *values, size_t count,
                                                               winnow_filter **filter);

/* For bloomier and spectral. Where winnow_filter_contains says no, the result is
 * WINNOW_FILTER_NOT_FOUND and *value is 0. Bloomier gives the stored value, or any value for a
 * false positive. Spectral gives how often the hash was added: never too low, and too high at the
 * filter's rate. If all of the hash's counters are full, it gives UINT64_MAX. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_get(const winnow_filter *filter, uint64_t hash,
                                                         uint64_t *value);

/* The bits of a bloomier filter's values or a spectral filter's counters. 0 for other kinds. */
WINNOW_FILTER_API unsigned winnow_filter_value_bits(const winnow_filter *filter);

/* ---- Sets that change ---- */

/* For all kinds but those built once. Past its size a Bloom filter's rate rises, a scalable one
 * grows, and cuckoo, quotient and d_left soon return WINNOW_FILTER_FULL, as they do for many copies
 * of one hash. A failure loses no earlier hash. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_add(winnow_filter *filter, uint64_t hash);

/* For cuckoo, quotient, counting, d_left and spectral: undoes one add. Removing a hash that was
 * never added may remove another that looks the same. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_remove(winnow_filter *filter, uint64_t hash);

/* For the kinds marked "Bloom:": from now on any number of threads may add and probe at once,
 * without locks, at some cost in speed. Other calls must still wait until the adds have returned.
 */
WINNOW_FILTER_API winnow_filter_status winnow_filter_share(winnow_filter *filter);

/* For the same kinds but scalable: adds all that is in `other`, which must have the same kind,
 * bytes, k and value bits. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_union(winnow_filter *filter,
                                                           const winnow_filter *other);

/* ---- Looking at a filter ---- */

/* The kind actually built. */
WINNOW_FILTER_API winnow_filter_kind winnow_filter_kind_of(const winnow_filter *filter);

/* How many places a hash picks: a Bloom filter's bits, a cuckoo filter's 2 buckets, and so on. */
WINNOW_FILTER_API unsigned winnow_filter_k(const winnow_filter *filter);

/* The size of its data. With winnow_filter_unpacked_bytes, this is all of its memory, but for a
 * handle and alignment of at most 200 bytes. */
WINNOW_FILTER_API uint64_t winnow_filter_bytes(const winnow_filter *filter);

/* Memory that is derived from the data for quick probes, and is never saved: a golomb filter's
 * index, or a compressed filter's array of bits. 0 for other kinds. */
WINNOW_FILTER_API uint64_t winnow_filter_unpacked_bytes(const winnow_filter *filter);

/* Hashes put in, less those removed. Repeats may count. A union of bits estimates it. Spectral
 * counts distinct hashes: exactly in a build, and by estimate in later changes. */
WINNOW_FILTER_API uint64_t winnow_filter_keys(const winnow_filter *filter);

/* The false-positive rate that the kind's model gives for this filter with that many keys: the
 * mean over all sets of keys. It costs nothing until the filter is changed, and then microseconds.
 */
WINNOW_FILTER_API double winnow_filter_rate(const winnow_filter *filter);

/* The share of bits, counters or slots in use. Reads the whole of a Bloom filter. */
WINNOW_FILTER_API double winnow_filter_fill(const winnow_filter *filter);

/* Distinct keys, judged from a Bloom filter's fill. Other kinds give winnow_filter_keys. */
WINNOW_FILTER_API double winnow_filter_estimate_keys(const winnow_filter *filter);

/* The bits that a probe for one hash tests. It says maybe if all are set. This struct will not
 * grow. */
typedef struct {
    uint64_t block, blocks; /* the block that the hash picks, from 0; classic: both are 0 */
    unsigned k;
    uint64_t bits[WINNOW_FILTER_MAX_K]; /* k places in the block, or classic: in the whole filter */
    /* A copy of the block, in which bit i is bit i % 8 of byte i / 8. Classic: for each of the k
     * places in turn, the aligned 8 bytes that hold it. */
    uint8_t map[8 * WINNOW_FILTER_MAX_K];
    size_t map_bytes;
} winnow_filter_trace;

/* For classic, blocked and split_block. WINNOW_FILTER_UNSUPPORTED for other kinds, and for a union
 * of classic filters of two saved versions, whose probe tests two sets of bits. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_explain(const winnow_filter *filter,
                                                             uint64_t hash,
                                                             winnow_filter_trace *trace);

/* ---- Saving and loading ---- */

WINNOW_FILTER_API size_t winnow_filter_saved_size(const winnow_filter *filter);

/* Writes winnow_filter_saved_size bytes, which are checksummed and the same on every machine.
 * WINNOW_FILTER_INVALID if `capacity` is less. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_save(const winnow_filter *filter, void *bytes,
                                                          size_t capacity);

/* Copies a filter out of exactly the bytes that were saved. Any bytes are safe to pass. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_load(const void *bytes, size_t size,
                                                          winnow_filter **filter);

/* The bare bitset of a split_block filter, winnow_filter_bytes long and valid as long as the
 * filter; NULL for other kinds. If the hashes are XXH64 with seed 0, it is what Parquet stores. */
WINNOW_FILTER_API const void *winnow_filter_bitset(const winnow_filter *filter);

/* Copies such a bitset, a multiple of 32 bytes, into a split_block filter. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_load_bitset(const void *bitset, size_t size,
                                                                 winnow_filter **filter);

/* The Golomb-coded set of Bitcoin's BIP 158, with P = 19 and M = 784931. It has no checksum. The
 * BIP's hashes are SipHash-2-4 of the distinct items, keyed with the start of the block's hash.
 * `bytes` must have room for WINNOW_FILTER_BIP158_CAPACITY(count), and *size is how many it got. */
#define WINNOW_FILTER_BIP158_CAPACITY(count) (3 * (size_t)(count) + 16)
WINNOW_FILTER_API winnow_filter_status winnow_filter_encode_bip158(const uint64_t *hashes,
                                                                   size_t count, void *bytes,
                                                                   size_t capacity, size_t *size);

/* Copies such a set into a golomb filter. Any bytes are safe to pass. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_load_bip158(const void *bytes, size_t size,
                                                                 winnow_filter **filter);

/* ---- Sharing one budget ---- */

/* Filters that get the same bits per key, such as a run's. This struct will not grow. */
typedef struct {
    double keys;         /* in all of the group's filters */
    double filters;      /* how many they are split over: some kinds do worse when small */
    double probes;       /* for absent keys, in any unit; may be 0 */
    double bits_per_key; /* the answer, from 0 (no filter) to WINNOW_FILTER_MAX_BITS */
} winnow_filter_group;

/* Splits `total_bits` between groups of filters of one table kind, so that the sum of probes
 * times false-positive rate is least. It spends them all, unless every group has the most it can:
 * groups without probes share what the others cannot take. The answers move smoothly with the
 * inputs. Allocates nothing. WINNOW_FILTER_INVALID for a number that is negative or not finite. */
WINNOW_FILTER_API winnow_filter_status winnow_filter_solve(winnow_filter_kind kind,
                                                           double total_bits,
                                                           winnow_filter_group *groups,
                                                           size_t count);

#ifdef __cplusplus
}
#endif

#endif
