#include "memtable/batch.h"
#include "memtable/memtable.h"
#include "parts.h"

#include <stdlib.h>

enum {
    MOST_SOURCES = 9,
    ENTRIES = 200
};

static const wn_order bytewise;

/* Besides awkward keys, some whose first 16 bytes look like those of a source that has ended. */
static test_key any_key(uint64_t *random) {
    test_key key = awkward_key(random, test_random(random) % 3 * 10);
    if (test_random(random) % 4 == 0)
        memset(key.bytes, test_random(random) % 2 ? 0xff : 0, wn_min(key.size, 16));
    return key;
}

static void put(wn_memtable *memtable, const wn_entry *entry) {
    winnow_batch *batch = winnow_batch_new();
    wn_range_tombstones *none = NULL;
    uint64_t count;
    ck_assert_int_eq(winnow_batch_put(batch, entry->key, entry->value), WINNOW_OK);
    ck_assert_int_eq(wn_memtable_apply(memtable, &none, wn_entry_sequence(entry),
                                       wn_buffer_slice(&batch->bytes), &count),
                     WINNOW_OK);
    winnow_batch_free(batch);
}

static int compare_entries(const void *left, const void *right) {
    return wn_entry_before(&bytewise, left, right) ? -1 : wn_entry_before(&bytewise, right, left);
}

static void require_walk(wn_iterator *merge, const wn_entry *sorted, size_t count, bool forward) {
    const wn_iterator_ops *ops = merge->ops;
    ck_assert_int_eq((forward ? ops->seek : ops->seek_before)(merge, NULL), WINNOW_OK);
    for (size_t i = 0; i < count; i++) {
        ck_assert_ptr_nonnull(merge->entry);
        ck_assert_uint_eq(merge->entry->tag, sorted[forward ? i : count - 1 - i].tag);
        ck_assert_int_eq((forward ? ops->next : ops->prev)(merge), WINNOW_OK);
    }
    ck_assert_ptr_null(merge->entry);
}

START_TEST(a_merge_of_any_number_of_sources_gives_their_entries_in_order) {
    size_t sources = (size_t)_i;
    size_t count = sources > 0 ? ENTRIES : 0;
    uint64_t random = test_seed() + sources;
    wn_memtable *memtables[MOST_SOURCES];
    wn_iterator *merge;
    ck_assert_int_eq(wn_merge_open(&bytewise, sources, &merge), WINNOW_OK);
    for (size_t i = 0; i < sources; i++) {
        ck_assert_int_eq(wn_memtable_new(&bytewise, 0, &memtables[i]), WINNOW_OK);
        ck_assert_int_eq(wn_merge_add_memtable(merge, memtables[i]), WINNOW_OK);
    }
    static test_key keys[ENTRIES];
    static wn_entry entries[ENTRIES];
    for (size_t i = 0; i < count; i++) {
        keys[i] = any_key(&random);
        entries[i] = (wn_entry){.key = slice_of(&keys[i]), .tag = wn_tag(i + 1, WN_VALUE)};
        put(memtables[test_random(&random) % (1 + test_random(&random) % sources)], &entries[i]);
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    require_walk(merge, entries, count, true);
    require_walk(merge, entries, count, false);
    wn_iterator_close(merge);
    for (size_t i = 0; i < sources; i++)
        wn_memtable_release(memtables[i]);
}
END_TEST

TCase *merge_tests(void) {
    TCase *tests = tcase_create("merge");
    tcase_add_loop_test(tests, a_merge_of_any_number_of_sources_gives_their_entries_in_order, 0,
                        MOST_SOURCES + 1);
    return tests;
}
