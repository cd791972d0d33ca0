/* What a read costs does not follow the dead entries in its way. Each count is taken at one size
 * and at ten times that size. */
#include "behaviour/fixtures.h"

#include <stdlib.h>
#include <string.h>

static uint64_t entries_passed(winnow_db *db) {
    return test_count(db, "tombstones_passed") + test_count(db, "versions_passed");
}

static uint64_t number_at(const winnow_cursor *cursor) {
    char text[KEY_SIZE + 1] = "";
    memcpy(text, winnow_cursor_key(cursor).data, KEY_SIZE);
    return strtoull(text, NULL, 10);
}

/* The first key, or the last. */
static uint64_t key_at_end(winnow_db *db, const winnow_read *read, bool last) {
    winnow_cursor *cursor = NULL;
    REQUIRE_OK(winnow_cursor_open(db, read, &cursor));
    REQUIRE_OK(last ? winnow_cursor_last(cursor) : winnow_cursor_first(cursor));
    uint64_t number = number_at(cursor);
    winnow_cursor_close(cursor);
    return number;
}

/* `kind` says whether the head is the last key, and whether there are flushes. */
static uint64_t steps_per_pop(uint64_t pops, int kind) {
    bool last = kind % 2;
    winnow_db *db =
        test_open(test_scratch().text, kind / 2 ? INLINE "memtable_size=256KiB" : INLINE);
    for (uint64_t n = 0; n < pops + 500; n++) {
        REQUIRE_OK(winnow_put(db, KEY(last ? 1000000 - n : n), VALUE(n, 8), 0));
        if (n < 500)
            continue;
        uint64_t head = last ? 1000500 - n : n - 500;
        REQUIRE(key_at_end(db, NULL, last) == head, "the head is wrong");
        REQUIRE_OK(winnow_delete(db, KEY(head), 0));
    }
    uint64_t steps = entries_passed(db);
    REQUIRE_OK(winnow_close(db));
    return steps / pops;
}

START_TEST(a_queue_costs_the_same_however_long_it_has_run) {
    uint64_t small = steps_per_pop(2000, _i);
    ck_assert_uint_gt(small, 0);
    ck_assert_uint_lt(small, 50);
    ck_assert_uint_lt(steps_per_pop(20000, _i), 50);
}
END_TEST

/* The queue goes on, and its readers replace what is known of the dead keys with newer facts. */
START_TEST(an_old_snapshot_steps_over_dead_keys_only_once) {
    for (uint64_t dead = 2000; dead <= 20000; dead *= 10) {
        winnow_db *db = test_open(test_scratch().text, INLINE);
        put_range(db, 0, dead + 200, 8);
        for (uint64_t n = 0; n < dead; n++)
            REQUIRE_OK(winnow_delete(db, KEY(n), 0));
        if (_i)
            ck_assert_uint_eq(key_at_end(db, NULL, false), dead);
        winnow_snapshot *snapshot = NULL;
        REQUIRE_OK(winnow_snapshot_open(db, &snapshot));
        if (!_i)
            ck_assert_uint_eq(key_at_end(db, WINNOW_READ(.snapshot = snapshot), false), dead);
        uint64_t steps = entries_passed(db);
        for (uint64_t n = dead; n < dead + 100; n++) {
            REQUIRE_OK(winnow_delete(db, KEY(n), 0));
            ck_assert_uint_eq(key_at_end(db, NULL, false), n + 1);
            ck_assert_uint_eq(key_at_end(db, WINNOW_READ(.snapshot = snapshot), false), dead);
        }
        ck_assert_uint_lt((entries_passed(db) - steps) / 100, 100);
        winnow_snapshot_close(snapshot);
        REQUIRE_OK(winnow_close(db));
    }
}
END_TEST

/* One range delete hides them, or single ones do. For those, the first walk has to pay. */
START_TEST(a_seek_does_not_read_deleted_large_values) {
    static uint8_t large[100000];
    uint64_t random = 1;
    for (size_t i = 0; i < sizeof large; i++)
        large[i] = (uint8_t)test_random(&random);
    bool last = _i % 2;
    for (uint64_t values = 20; values <= 200; values *= 10) {
        winnow_db *db = test_open(test_scratch().text, INLINE "compaction=none cache_size=0");
        uint64_t kept = last ? 0 : values + 1;
        put_range(db, kept, kept + 1, 8);
        for (uint64_t n = 1; n <= values; n++)
            REQUIRE_OK(winnow_put(db, KEY(n), (winnow_slice){large, sizeof large}, 0));
        REQUIRE_OK(winnow_flush(db));
        if (_i / 2) {
            delete_numbers(db, 1, values + 1);
        } else {
            for (uint64_t n = 1; n <= values; n++)
                REQUIRE_OK(winnow_delete(db, KEY(n), 0));
            ck_assert_uint_eq(key_at_end(db, NULL, last), kept);
        }
        uint64_t reads = test_count(db, "cursor_file_reads");
        ck_assert_uint_eq(key_at_end(db, NULL, last), kept);
        ck_assert_uint_le(test_count(db, "cursor_file_reads") - reads, 5);
        REQUIRE_OK(winnow_close(db));
    }
}
END_TEST

START_TEST(an_old_snapshot_bisects_the_newer_large_versions_of_a_key) {
    static uint8_t large[200000];
    uint64_t random = 1;
    for (size_t i = 0; i < sizeof large; i++)
        large[i] = (uint8_t)test_random(&random);
    winnow_db *db = test_open(test_scratch().text, INLINE "compaction=none cache_size=0");
    winnow_snapshot *snapshots[16];
    put_range(db, 0, 3, 8);
    for (size_t i = 0; i < 16; i++) {
        REQUIRE_OK(winnow_snapshot_open(db, &snapshots[i]));
        REQUIRE_OK(winnow_put(db, KEY(1), (winnow_slice){large, sizeof large}, 0));
    }
    REQUIRE_OK(winnow_flush(db));
    ck_assert_uint_eq(count_entries(db, WINNOW_READ(.snapshot = snapshots[0])), 3);
    ck_assert_uint_le(test_count(db, "cursor_file_reads"), 8);
    for (size_t i = 0; i < 16; i++)
        winnow_snapshot_close(snapshots[i]);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* Three keys, whose middle one has many versions. Snapshots keep them all through a flush. */
START_TEST(reads_seek_past_the_versions_of_a_key) {
    for (uint64_t versions = 2000; versions <= 20000; versions *= 10) {
        winnow_db *db = test_open(test_scratch().text, INLINE "cache_size=0");
        winnow_snapshot **snapshots = calloc(versions, sizeof(winnow_snapshot *));
        put_range(db, 0, 3, 100);
        for (uint64_t i = 0; i < versions; i++) {
            REQUIRE_OK(winnow_put(db, KEY(1), VALUE(i, 100), 0));
            REQUIRE_OK(winnow_snapshot_open(db, &snapshots[i]));
        }
        if (_i)
            REQUIRE_OK(winnow_flush(db));
        for (uint64_t i = 0; i < versions; i += versions / 2 - 1) {
            const winnow_read *read = WINNOW_READ(.snapshot = snapshots[i]);
            uint64_t reads = test_count(db, "file_reads");
            require_value(db, read, KEY(1), VALUE(i, 100));
            ck_assert_uint_le(test_count(db, "file_reads") - reads, 13);

            uint64_t steps = entries_passed(db);
            reads = test_count(db, "cursor_file_reads");
            winnow_cursor *cursor = NULL;
            REQUIRE_OK(winnow_cursor_open(db, read, &cursor));
            for (int backward = 0; backward < 2; backward++) {
                winnow_status (*step)(winnow_cursor *) =
                    backward ? winnow_cursor_prev : winnow_cursor_next;
                REQUIRE_OK(backward ? winnow_cursor_last(cursor) : winnow_cursor_first(cursor));
                REQUIRE_OK(step(cursor));
                ck_assert(test_same_bytes(winnow_cursor_value(cursor), VALUE(i, 100)));
                REQUIRE_OK(step(cursor));
                ck_assert_uint_eq(number_at(cursor), backward ? 0 : 2);
            }
            winnow_cursor_close(cursor);
            ck_assert_uint_le(entries_passed(db) - steps, 40);
            ck_assert_uint_le(test_count(db, "cursor_file_reads") - reads, 45);
        }
        for (uint64_t i = 0; i < versions; i++)
            winnow_snapshot_close(snapshots[i]);
        free(snapshots);
        REQUIRE_OK(winnow_close(db));
    }
}
END_TEST

/* In the memtable, where newer writes lie all around the deleted ones, and in tables. */
START_TEST(a_seek_leaps_over_what_a_range_tombstone_hides) {
    for (uint64_t keys = 3000; keys <= 30000; keys *= 10) {
        winnow_db *db = test_open(test_scratch().text, INLINE "compaction=none table_size=64KiB");
        put_range(db, 0, keys, 8);
        if (_i)
            REQUIRE_OK(winnow_flush(db));
        delete_numbers(db, 0, keys / 3);
        delete_numbers(db, keys / 3 * 2, keys);
        put_range(db, keys / 3, keys / 3 * 2, 9);
        ck_assert_uint_eq(key_at_end(db, NULL, false), keys / 3);
        ck_assert_uint_eq(key_at_end(db, NULL, true), keys / 3 * 2 - 1);
        ck_assert_uint_le(entries_passed(db), 80);
        ck_assert_uint_le(test_count(db, "cursor_file_reads"), 4);
        REQUIRE_OK(winnow_close(db));
    }
}
END_TEST

/* ---- Against a model ---- */

enum {
    KEYS = 1500,
    SNAPSHOTS = 4
};

/* The size of each key's value; 0 for none. */
typedef struct {
    uint8_t sizes[KEYS];
    winnow_snapshot *snapshot;
} model;

/* Walks at random within random bounds, turning round now and then. */
static void require_walk(winnow_db *db, const model *expected, uint64_t *random) {
    bool bounded = test_random(random) % 3 == 0;
    int from = bounded ? (int)(test_random(random) % KEYS) : 0;
    int to = bounded ? from + (int)(test_random(random) % (uint64_t)(KEYS - from)) : KEYS;
    winnow_slice bounds[] = {KEY((uint64_t)from), KEY((uint64_t)to)};
    winnow_cursor *cursor = NULL;
    REQUIRE_OK(winnow_cursor_open(db,
                                  WINNOW_READ(.snapshot = expected->snapshot,
                                              .from = bounded ? &bounds[0] : NULL,
                                              .to = bounded ? &bounds[1] : NULL),
                                  &cursor));
    int direction = test_random(random) % 2 ? 1 : -1;
    int at = direction > 0 ? from : to - 1;
    winnow_status status = direction > 0 ? winnow_cursor_first(cursor) : winnow_cursor_last(cursor);
    for (int moves = 0; moves < 200; moves++) {
        while (at >= from && at < to && expected->sizes[at] == 0)
            at += direction;
        REQUIRE_STATUS(status, at >= from && at < to ? WINNOW_OK : WINNOW_NOT_FOUND);
        if (status)
            break;
        REQUIRE(number_at(cursor) == (uint64_t)at &&
                    winnow_cursor_value(cursor).size == expected->sizes[at],
                "key %d is wrong", at);
        direction *= test_random(random) % 30 == 0 ? -1 : 1;
        at += direction;
        status = direction > 0 ? winnow_cursor_next(cursor) : winnow_cursor_prev(cursor);
    }
    winnow_cursor_close(cursor);
}

static void write_a_stretch(winnow_db *db, model *now, uint64_t *random) {
    uint64_t kind = test_random(random) % 16;
    uint64_t first = test_random(random) % KEYS;
    uint64_t count = kind < 5 ? 1 : 1 + test_random(random) % 300;
    if (kind == 5) {
        count = count < KEYS - first ? count : KEYS - first;
        delete_numbers(db, first, first + count);
        memset(now->sizes + first, 0, count);
        return;
    }
    for (uint64_t i = 0; i < count; i++) {
        uint64_t key = kind == 6 ? first : (first + i) % KEYS;
        uint8_t size = kind < 9 ? (uint8_t)(test_random(random) % 100) : 0;
        REQUIRE_OK(size ? winnow_put(db, KEY(key), VALUE(key, size), 0)
                        : winnow_delete(db, KEY(key), 0));
        now->sizes[key] = size;
    }
}

/* Long stretches are deleted, read, and then written into again. */
START_TEST(leaps_hide_nothing_and_uncover_nothing) {
    static const char *const settings[] = {
        INLINE, INLINE "memtable_size=64KiB table_size=4KiB",
        "memtable_size=32KiB table_size=8KiB compaction=tiered size_ratio=6"};
    static model models[SNAPSHOTS + 1];
    uint64_t random = test_seed() + (uint64_t)_i;
    winnow_db *db = test_open(test_scratch().text, settings[_i]);
    for (int round = 0; round < 600; round++) {
        write_a_stretch(db, &models[0], &random);
        model *old = &models[1 + test_random(&random) % SNAPSHOTS];
        if (!old->snapshot || test_random(&random) % 10 == 0) {
            winnow_snapshot_close(old->snapshot);
            *old = models[0];
            REQUIRE_OK(winnow_snapshot_open(db, &old->snapshot));
        }
        require_walk(db, old, &random);
        require_walk(db, &models[0], &random);
        require_walk(db, &models[0], &random);
    }
    for (size_t i = 1; i <= SNAPSHOTS; i++)
        winnow_snapshot_close(models[i].snapshot);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *dead_entry_tests(void) {
    TCase *tests = tcase_create("dead entries");
    tcase_add_loop_test(tests, a_queue_costs_the_same_however_long_it_has_run, 0, 4);
    tcase_add_loop_test(tests, an_old_snapshot_steps_over_dead_keys_only_once, 0, 2);
    tcase_add_loop_test(tests, a_seek_does_not_read_deleted_large_values, 0, 4);
    tcase_add_test(tests, an_old_snapshot_bisects_the_newer_large_versions_of_a_key);
    tcase_add_loop_test(tests, reads_seek_past_the_versions_of_a_key, 0, 2);
    tcase_add_loop_test(tests, a_seek_leaps_over_what_a_range_tombstone_hides, 0, 2);
    tcase_add_loop_test(tests, leaps_hide_nothing_and_uncover_nothing, 0, 3);
    return tests;
}
