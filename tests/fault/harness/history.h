/* The model: every write that was tried, in order, and the question whether what a database shows
 * is some prefix of them. Each value carries the stamp of the put that wrote it. */
#ifndef WINNOW_TESTS_FAULT_HARNESS_HISTORY_H
#define WINNOW_TESTS_FAULT_HARNESS_HISTORY_H

#include <winnow/winnow.h>

#include <stdatomic.h>
#include <stdbool.h>

enum {
    KEY_COUNT = 200,
    MAX_EDITS = 8,
    MAX_VALUE_SIZE = 6000,
    MAX_WRITES = 4096
};

/* Stamps that no put has: the key is not there; or reading it failed. */
enum {
    ABSENT = 0,
    UNREAD = 1
};

typedef struct {
    char text[16];
} key_text;

/* Keys sort as their numbers do. */
key_text key_of(unsigned key);
/* Writes the stamp's value into `room`, which has MAX_VALUE_SIZE bytes. */
winnow_slice value_of(uint32_t stamp, uint8_t *room);

/* Some values expire, thousands of years from now. */
static inline uint64_t expiry_of(uint32_t stamp) {
    return stamp % 8 == 0 ? ((uint64_t)1 << 48) + stamp : WINNOW_NEVER;
}

/* Gives the keys in [from, to) a stamp: a put, or with ABSENT a delete or range delete. */
typedef struct {
    unsigned from, to;
    uint32_t stamp;
    bool expired; /* it deletes by a put whose time has passed */
} edit;

typedef struct {
    edit edits[MAX_EDITS];
    unsigned edit_count;
    bool failed; /* it may have taken effect, whole, or not at all */
} history_write;

/* The counts may be read from any thread. */
typedef struct {
    history_write writes[MAX_WRITES];
    atomic_size_t begun;        /* no later write can have left a trace */
    atomic_size_t acknowledged; /* so many must survive a kill */
    atomic_size_t synced;       /* so many must survive a power cut */
} history;

/* What a database shows: a stamp for each key. */
typedef struct {
    uint32_t stamps[KEY_COUNT];
} contents;

/* Whether the first `count` writes leave these contents. */
bool history_explains(const history *past, size_t count, const contents *found);

/* The longest prefix of `least` to `most` writes that does. Fails the test if there is none. */
size_t history_match(const history *past, size_t least, size_t most, const contents *found);

/* Forgets all but the first `count` writes, as a crash did. */
void history_rewind(history *past, size_t count);

#endif
