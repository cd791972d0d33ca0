#include "memtable/batch.h"
#include "memtable/memtable.h"
#include "parts.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    WRITES = 20000
};

static const wn_order bytewise;
static test_key keys[WRITES]; /* keys[i] is written with sequence number i + 1 */

/* Writes keys[first, end) in one batch, and returns how many went in. */
static size_t put(wn_memtable *memtable, winnow_batch *batch, size_t first, size_t end) {
    wn_range_tombstones *ranges = NULL;
    uint64_t count = 0;
    winnow_status status = WINNOW_OK;
    winnow_batch_clear(batch);
    for (size_t i = first; i < end && !status; i++)
        status = winnow_batch_put(batch, slice_of(&keys[i]), wn_slice(&i, sizeof i));
    if (!status)
        status =
            wn_memtable_apply(memtable, &ranges, first + 1, wn_buffer_slice(&batch->bytes), &count);
    return status ? 0 : count;
}

/* Half of the batches are single writes. In the others, entries go down the tree together, and each
 * meets the splits of those before it. */
static size_t end_of_batch(size_t first, uint64_t *random) {
    uint64_t dice = test_random(random) % 100;
    return wn_min(first + (dice < 50 ? 1 : dice - 48), WRITES);
}

/* How many of the first `visible` writes a walk meets; 0 if it ever goes the wrong way. */
static size_t walk(wn_memtable *memtable, size_t visible, bool forward) {
    wn_iterator *cursor;
    if (wn_memtable_iterator_open(memtable, &cursor) != WINNOW_OK)
        return 0;
    const wn_iterator_ops *ops = cursor->ops;
    wn_entry last = {0};
    size_t met = 0;
    bool in_order = true;
    for ((forward ? ops->seek : ops->seek_before)(cursor, NULL); cursor->entry;
         (forward ? ops->next : ops->prev)(cursor)) {
        const wn_entry *entry = cursor->entry;
        in_order &= last.tag == 0 || (forward ? wn_entry_before(&bytewise, &last, entry)
                                              : wn_entry_before(&bytewise, entry, &last));
        met += wn_entry_sequence(entry) <= visible;
        last = *entry;
    }
    wn_iterator_close(cursor);
    return in_order ? met : 0;
}

static bool finds(wn_memtable *memtable, size_t i) {
    wn_entry entry;
    winnow_slice key = slice_of(&keys[i]);
    return wn_memtable_find(memtable, key, wn_hash(key), i + 1, &entry) &&
           wn_same_bytes(entry.value, wn_slice(&i, sizeof i));
}

static int descending(const void *left, const void *right) {
    return -compare_test_keys(left, right);
}

static void make_keys(size_t shared, int arrival) {
    uint64_t random = test_seed();
    for (size_t i = 0; i < WRITES; i++)
        keys[i] = awkward_key(&random, shared);
    if (arrival > 0)
        qsort(keys, WRITES, sizeof *keys, arrival == 1 ? compare_test_keys : descending);
}

START_TEST(keeps_every_version_in_order) {
    make_keys((size_t)_i / 3 * 11, _i % 3);
    wn_memtable *memtable;
    winnow_batch *batch = winnow_batch_new();
    ck_assert_int_eq(wn_memtable_new(&bytewise, WN_MIB, &memtable), WINNOW_OK);
    size_t right = 0;
    uint64_t random = test_seed();
    for (size_t first = 0, end; first < WRITES; first = end) {
        end = end_of_batch(first, &random);
        right += put(memtable, batch, first, end);
    }
    for (size_t i = 0; i < WRITES; i++)
        right += finds(memtable, i);
    ck_assert_uint_eq(right, (size_t)2 * WRITES);
    ck_assert_uint_eq(walk(memtable, WRITES, true), WRITES);
    ck_assert_uint_eq(walk(memtable, WRITES, false), WRITES);
    winnow_batch_free(batch);
    wn_memtable_release(memtable);
}
END_TEST

typedef struct {
    wn_memtable *memtable;
    atomic_size_t written;
    atomic_size_t rounds;
    size_t mistakes;
} race;

static void *read_meanwhile(void *argument) {
    race *shared = argument;
    uint64_t random = test_seed();
    for (size_t visible = 0; visible < WRITES; shared->rounds++) {
        visible = shared->written;
        if (shared->rounds % 256 == 0)
            shared->mistakes += walk(shared->memtable, visible, shared->rounds % 512) != visible;
        else if (visible > 0)
            shared->mistakes += !finds(shared->memtable, test_random(&random) % visible);
    }
    return NULL;
}

START_TEST(readers_see_all_earlier_writes_while_nodes_split) {
    make_keys(3, _i);
    race shared = {0};
    winnow_batch *batch = winnow_batch_new();
    ck_assert_int_eq(wn_memtable_new(&bytewise, WN_MIB, &shared.memtable), WINNOW_OK);
    pthread_t reader;
    ck_assert_int_eq(pthread_create(&reader, NULL, read_meanwhile, &shared), 0);
    size_t stored = 0;
    uint64_t random = test_seed();
    for (size_t first = 0, end; first < WRITES; first = end) {
        end = end_of_batch(first, &random);
        stored += put(shared.memtable, batch, first, end);
        shared.written = end;
        while (end < WRITES && shared.rounds < first / 4)
            sched_yield();
    }
    pthread_join(reader, NULL);
    ck_assert_uint_eq(stored, WRITES);
    ck_assert_uint_eq(shared.mistakes, 0);
    winnow_batch_free(batch);
    wn_memtable_release(shared.memtable);
}
END_TEST

TCase *memtable_tests(void) {
    TCase *tests = tcase_create("memtable");
    tcase_add_loop_test(tests, keeps_every_version_in_order, 0, 9);
    tcase_add_loop_test(tests, readers_see_all_earlier_writes_while_nodes_split, 0, 2);
    return tests;
}
