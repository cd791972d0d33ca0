/* Corners in which other engines have given wrong answers. */
#include "behaviour/fixtures.h"
#include "behaviour/watched_fs.h"

#include <errno.h>
#include <stdlib.h>

START_TEST(the_newest_version_wins_when_one_key_could_fill_many_tables) {
    enum {
        VERSIONS = 60
    };
    winnow_db *db = test_open(test_scratch().text, INLINE "memtable_size=8KiB table_size=4KiB");
    winnow_snapshot *snapshots[VERSIONS];
    for (uint64_t version = 0; version < VERSIONS; version++) {
        for (uint64_t n = 10; n < 13; n++)
            REQUIRE_OK(winnow_put(db, KEY(n), VALUE(version, 500), 0));
        REQUIRE_OK(winnow_snapshot_open(db, &snapshots[version]));
        if (version % 7 == 0)
            compact_numbers(db, 10 + version % 3, 11 + version % 3);
    }
    for (uint64_t version = 0; version < VERSIONS; version++) {
        for (uint64_t n = 10; n < 13; n++) {
            require_value(db, NULL, KEY(n), VALUE(VERSIONS - 1, 500));
            require_value(db, WINNOW_READ(.snapshot = snapshots[version]), KEY(n),
                          VALUE(version, 500));
        }
        winnow_snapshot_close(snapshots[version]);
        if (version % 7 == 0)
            compact_numbers(db, 10 + version % 3, 11 + version % 3);
    }
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    ck_assert_uint_eq(test_count(db, "entries"), 3);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(a_key_deleted_above_its_deep_copy_stays_deleted) {
    static const char *const styles[] = {
        INLINE "memtable_size=16KiB table_size=4KiB size_ratio=2",
        INLINE "memtable_size=16KiB table_size=4KiB size_ratio=2 compaction=tiered"};
    winnow_db *db = test_open(test_scratch().text, styles[_i]);
    put_range(db, 0, 4000, 40);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    for (uint64_t n = 1; n < 4000; n += 20) {
        if (n % 40 == 1)
            REQUIRE_OK(winnow_delete(db, KEY(n), 0));
        else
            delete_numbers(db, n, n + 1);
    }
    for (uint64_t part = 0; part < 10; part++) {
        put_scattered(db, part * 200, part * 200 + 200, 2000, 40);
        if (part % 2)
            compact_numbers(db, part * 400, part * 400 + 30);
        for (uint64_t n = 1; n < 4000; n += 20)
            require_absent(db, NULL, KEY(n));
        ck_assert_uint_eq(count_entries(db, NULL), 3800);
    }
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(a_filter_does_not_hide_a_range_delete) {
    winnow_db *db = test_open(test_scratch().text, INLINE "compaction=none");
    put_range(db, 1, 4, 8);
    REQUIRE_OK(winnow_flush(db));
    delete_numbers(db, 1, 3);
    put_range(db, 3, 5, 8);
    for (int flushed = 0; flushed < 2; flushed++) {
        require_absent(db, NULL, KEY(2));
        require_range(db, NULL, 3, 5, 8);
        REQUIRE_OK(winnow_flush(db));
    }
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(keys_that_are_equal_in_other_bytes_are_never_filtered_out) {
    winnow_options *options = test_options(INLINE "filter_prefix=2");
    REQUIRE_OK(
        winnow_options_set_comparator(options, _i ? &test_folded : &test_folded_without_hash));
    winnow_db *db = NULL;
    REQUIRE_OK(winnow_open(test_scratch().text, options, &db));
    for (int i = 0; i < 26 * 26; i++) {
        const char lower[] = {(char)('a' + i / 26), (char)('a' + i % 26), '\0'};
        REQUIRE_OK(winnow_put(db, winnow_str(lower), KEY(i), 0));
    }
    REQUIRE_OK(winnow_flush(db));
    for (int i = 0; i < 26 * 26; i++) {
        const char upper[] = {(char)('A' + i / 26), (char)('A' + i % 26), '\0'};
        require_value(db, NULL, winnow_str(upper), KEY(i));
    }
    ck_assert_uint_eq(test_count(db, _i ? "true_positives" : "unfiltered_found"), 26 * 26);
    winnow_options_free(options);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(the_empty_key_is_a_key_like_any_other) {
    const winnow_slice empty = {NULL, 0};
    const winnow_slice next = {"", 1};
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, INLINE);
    REQUIRE_OK(winnow_put(db, empty, empty, 0));
    REQUIRE_OK(winnow_put(db, next, next, 0));
    REQUIRE_OK(winnow_delete_range(db, NULL, &empty, 0));
    REQUIRE_OK(winnow_delete_range(db, &empty, &empty, 0));
    REQUIRE_STATUS(winnow_delete_range(db, &next, &empty, 0), WINNOW_INVALID);
    for (int pass = 0; pass < 3; pass++) {
        require_value(db, NULL, empty, empty);
        ck_assert_uint_eq(count_entries(db, WINNOW_READ(.to = &empty)), 0);
        ck_assert_uint_eq(count_entries(db, WINNOW_READ(.to = &next)), 1);
        ck_assert_uint_eq(count_entries(db, WINNOW_READ(.from = &empty)), 2);
        ck_assert_uint_eq(count_entries(db, WINNOW_READ(.from = &next, .to = &empty)), 0);
        REQUIRE_OK(winnow_close(db));
        db = test_open(dir.text, INLINE);
        REQUIRE_OK(winnow_compact(db, &empty, pass ? NULL : &empty));
    }
    REQUIRE_OK(winnow_delete_range(db, &empty, &next, 0));
    REQUIRE_OK(winnow_compact(db, &empty, &next));
    require_absent(db, NULL, empty);
    require_value(db, NULL, next, next);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* Zeros, but for a mark in each of the last places where a slice may end. */
static unsigned char *new_bytes(size_t limit) {
    unsigned char *bytes = calloc(limit + 1, 1);
    REQUIRE(bytes, "out of memory");
    bytes[limit - 2] = 1;
    bytes[limit - 1] = 2;
    return bytes;
}

START_TEST(keys_round_trip_up_to_their_limit) {
    unsigned char *bytes = new_bytes(WINNOW_MAX_KEY_SIZE);
    winnow_slice below = {bytes, WINNOW_MAX_KEY_SIZE - 1};
    winnow_slice at = {bytes, WINNOW_MAX_KEY_SIZE};
    winnow_slice past = {bytes, WINNOW_MAX_KEY_SIZE + 1};
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, INLINE "table_size=4KiB");
    REQUIRE_OK(winnow_put(db, below, at, 0));
    REQUIRE_OK(winnow_delete_range(db, &below, &at, 0));
    REQUIRE_OK(winnow_put(db, at, below, 0));
    REQUIRE_OK(winnow_put(db, below, at, 0));
    REQUIRE_STATUS(winnow_put(db, past, at, 0), WINNOW_INVALID);
    require_error_mentions("64 KiB");
    REQUIRE_STATUS(winnow_delete(db, past, 0), WINNOW_INVALID);
    REQUIRE_STATUS(winnow_delete_range(db, NULL, &past, 0), WINNOW_INVALID);
    for (int pass = 0; pass < 3; pass++) {
        require_value(db, NULL, below, at);
        require_value(db, NULL, at, below);
        ck_assert_uint_eq(count_entries(db, NULL), 2);
        if (pass == 1)
            REQUIRE_OK(winnow_compact(db, NULL, NULL));
        REQUIRE_OK(winnow_close(db));
        db = test_open(dir.text, INLINE);
    }
    REQUIRE_OK(winnow_close(db));
    free(bytes);
}
END_TEST

/* One comes back from the log, the other from a table. */
START_TEST(values_round_trip_up_to_their_limit) {
    unsigned char *bytes = new_bytes(WINNOW_MAX_VALUE_SIZE);
    winnow_slice value = {bytes, WINNOW_MAX_VALUE_SIZE - (size_t)_i};
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, _i ? INLINE "memtable_size=1GiB" : INLINE);
    REQUIRE_STATUS(winnow_put(db, KEY(1), (winnow_slice){bytes, WINNOW_MAX_VALUE_SIZE + 1}, 0),
                   WINNOW_INVALID);
    require_error_mentions("256 MiB");
    REQUIRE_OK(winnow_put(db, KEY(1), value, 0));
    if (_i == 0)
        REQUIRE_OK(winnow_flush(db));
    REQUIRE_OK(winnow_close(db));
    db = test_open(dir.text, "read_only=true");
    require_value(db, NULL, KEY(1), value);
    REQUIRE_OK(winnow_close(db));
    test_remove_tree(dir.text);
    free(bytes);
}
END_TEST

START_TEST(a_batch_is_refused_at_its_limit_and_not_before) {
    unsigned char *bytes = new_bytes(WINNOW_MAX_VALUE_SIZE);
    winnow_slice largest = {bytes, WINNOW_MAX_VALUE_SIZE};
    winnow_batch *batch = winnow_batch_new();
    for (uint64_t n = 0; n < 3; n++)
        REQUIRE_OK(winnow_batch_put(batch, KEY(n), largest));
    REQUIRE_STATUS(winnow_batch_put(batch, KEY(3), largest), WINNOW_INVALID);
    require_error_mentions("1 GiB");
    REQUIRE_OK(winnow_batch_put(batch, KEY(3), (winnow_slice){bytes, largest.size - 256}));
    ck_assert_uint_le(WINNOW_MAX_BATCH_SIZE - winnow_batch_size(batch), 256);
    winnow_batch_free(batch);
    free(bytes);
}
END_TEST

START_TEST(a_refused_call_changes_nothing) {
    winnow_db *db = test_open(test_scratch().text, INLINE);
    winnow_slice low = KEY(1);
    winnow_slice high = KEY(2);
    winnow_batch *batch = winnow_batch_new();
    REQUIRE_OK(winnow_batch_put(batch, low, VALUE(1, 8)));
    REQUIRE_STATUS(winnow_batch_put(batch, (winnow_slice){"", WINNOW_MAX_KEY_SIZE + 1}, low),
                   WINNOW_INVALID);
    REQUIRE_STATUS(winnow_write(db, batch, WINNOW_DRY_RUN), WINNOW_INVALID);
    REQUIRE_STATUS(winnow_put(db, high, high, 4), WINNOW_INVALID);
    REQUIRE_STATUS(winnow_refilter(db, NULL, WINNOW_SYNC, NULL), WINNOW_INVALID);
    ck_assert_uint_eq(count_entries(db, NULL), 0);
    REQUIRE_OK(winnow_write(db, batch, 0));

    /* A batch knows no order, so only the write can see that a range runs backwards. */
    REQUIRE_OK(winnow_batch_delete(batch, low));
    REQUIRE_OK(winnow_batch_delete_range(batch, &high, &low));
    REQUIRE_STATUS(winnow_write(db, batch, 0), WINNOW_INVALID);
    require_range(db, NULL, 1, 2, 8);
    ck_assert_uint_eq(winnow_batch_count(batch), 3);
    winnow_batch_clear(batch);
    ck_assert_uint_eq(winnow_batch_count(batch) + winnow_batch_size(batch), 0);
    winnow_batch_free(batch);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(every_status_has_a_text_of_its_own) {
    for (int status = WINNOW_OK; status <= WINNOW_CONFLICT + 1; status++) {
        for (int other = WINNOW_OK; other < status; other++)
            ck_assert_str_ne(winnow_status_text(status), winnow_status_text(other));
    }
    ck_assert_str_eq(winnow_status_text(WINNOW_CONFLICT), "conflict");
    ck_assert_str_eq(winnow_status_text((winnow_status)-1), "unknown status");
}
END_TEST

static int fail_syncs(void *failing, watched_call call) {
    return call == CALL_SYNC && *(bool *)failing ? EIO : 0;
}

START_TEST(health_shows_a_background_failure_until_a_write_recovers) {
    watched_fs fs;
    bool failing = false;
    winnow_db *db = open_watched(&fs, test_scratch().text, INLINE, fail_syncs, &failing);
    put_range(db, 0, 10, 8);
    REQUIRE_OK(winnow_health(db));
    failing = true;
    REQUIRE_STATUS(winnow_flush(db), WINNOW_IO);
    failing = false;
    for (int i = 0; i < 2; i++) {
        REQUIRE_STATUS(winnow_health(NULL), WINNOW_INVALID);
        REQUIRE_STATUS(winnow_health(db), WINNOW_IO);
        require_error_mentions("Input/output error");
    }
    put_range(db, 10, 11, 8);
    REQUIRE_OK(winnow_health(db));
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *edge_tests(void) {
    TCase *tests = tcase_create("edges");
    tcase_add_test(tests, the_newest_version_wins_when_one_key_could_fill_many_tables);
    tcase_add_loop_test(tests, a_key_deleted_above_its_deep_copy_stays_deleted, 0, 2);
    tcase_add_test(tests, a_filter_does_not_hide_a_range_delete);
    tcase_add_loop_test(tests, keys_that_are_equal_in_other_bytes_are_never_filtered_out, 0, 2);
    tcase_add_test(tests, the_empty_key_is_a_key_like_any_other);
    tcase_add_test(tests, keys_round_trip_up_to_their_limit);
    tcase_add_loop_test(tests, values_round_trip_up_to_their_limit, 0, 2);
    tcase_add_test(tests, a_batch_is_refused_at_its_limit_and_not_before);
    tcase_add_test(tests, a_refused_call_changes_nothing);
    tcase_add_test(tests, every_status_has_a_text_of_its_own);
    tcase_add_test(tests, health_shows_a_background_failure_until_a_write_recovers);
    return tests;
}
