/* Range filters: never a false negative, whatever the keys; and the reads that they save. */
#include "admin/inspect.h"
#include "db/db.h"
#include "engine/parts.h"
#include "support/database.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define QUIET "background_threads=0 compaction=none cache_size=0 "

/* ---- Keys, in families that each strain another part of the filter ---- */

typedef enum {
    RANDOM_BYTES,
    DECIMAL,
    AWKWARD,
    AWKWARD_AFTER_PREFIX,
    ONLY_ZEROS_AND_ONES, /* 0x00 and 0xff */
    CLUSTERS,            /* that differ only past the eight bytes that the filter sees */
    ALL_SCALES,          /* numbers of every magnitude, so that prefixes keep shortening */
    RARE_BYTES,          /* that the model has not seen, and has no room for */
    FAMILIES
} family;

static test_key key_of(family kind, uint64_t *random) {
    test_key key = {.size = 16};
    uint64_t number = test_random(random);
    switch (kind) {
    case RANDOM_BYTES:
        wn_store64(wn_store64(key.bytes, number), test_random(random));
        break;
    case DECIMAL:
        snprintf((char *)key.bytes, sizeof key.bytes, "%016llu",
                 (unsigned long long)(number % 1000000000000U));
        break;
    case AWKWARD:
    case AWKWARD_AFTER_PREFIX:
        return awkward_key(random, kind == AWKWARD ? 0 : 21);
    case ONLY_ZEROS_AND_ONES:
        key.size = test_random(random) % 24;
        for (size_t i = 0; i < key.size; i++)
            key.bytes[i] = number >> i & 1 ? 0xff : 0;
        break;
    case CLUSTERS:
        key.bytes[0] = (uint8_t)(number % 251);
        key.bytes[15] = (uint8_t)(number >> 32);
        break;
    case ALL_SCALES:
        wn_store64(key.bytes + test_random(random) % 9,
                   __builtin_bswap64(number >> test_random(random) % 64));
        break;
    default:
        for (size_t i = 0; i < key.size; i++)
            key.bytes[i] =
                (uint8_t)(number % 200 == 0 ? test_random(random) : 'a' + (number >> 2 * i & 1));
    }
    return key;
}

/* A key that is one small change away. */
static test_key neighbour_of(test_key key, uint64_t *random) {
    uint64_t choice = test_random(random);
    if (choice % 4 == 0 || key.size == 0)
        key.bytes[key.size++] = choice & 4 ? 0xff : 0;
    else if (choice % 4 == 1)
        key.size = test_random(random) % key.size;
    else
        key.bytes[test_random(random) % key.size] += choice & 4 ? 1 : 0xff;
    return key;
}

/* ---- One table's filter, against the sorted list of its keys ---- */

enum {
    KEYS = 3000
};

static test_key keys[KEYS];
static size_t key_count;
static winnow_db *db;
static wn_version *version;
static wn_table_ref ref;

/* Its values are empty, usual or a block long, and some keys have versions that fill blocks. */
static void make_table(family kind, const char *bits, uint64_t *random) {
    static const char filler[5000];
    char settings[128];
    snprintf(settings, sizeof settings, QUIET "range_filter_bits=%s", bits);
    db = test_open(test_scratch().text, settings);
    winnow_snapshot *snapshots[16];
    size_t snapshot_count = 0;
    for (key_count = 0; key_count < KEYS; key_count++) {
        keys[key_count] = key_of(kind, random);
        winnow_slice key = slice_of(&keys[key_count]);
        size_t size = key_count % 97 == 0                             ? sizeof filler
                      : key.size > 0 && keys[key_count].bytes[0] < 64 ? 0
                                                                      : 100;
        REQUIRE_OK(winnow_put(db, key, wn_slice(filler, size), 0));
    }
    for (; snapshot_count < 16; snapshot_count++) {
        REQUIRE_OK(winnow_snapshot_open(db, &snapshots[snapshot_count]));
        REQUIRE_OK(winnow_put(db, slice_of(&keys[snapshot_count % 2]), wn_slice(filler, 3000), 0));
        REQUIRE_OK(winnow_delete(db, slice_of(&keys[2 + snapshot_count]), 0));
    }
    REQUIRE_OK(winnow_flush(db));
    while (snapshot_count > 0)
        winnow_snapshot_close(snapshots[--snapshot_count]);
    qsort(keys, key_count, sizeof *keys, compare_test_keys);
    version = wn_version_set_version(&db->versions);
    ref = version->runs[0].run->tables[0];
    ck_assert_ptr_nonnull(wn_filter_ranges(ref.filter));
}

static void drop_table(void) {
    wn_version_release(version);
    REQUIRE_OK(winnow_close(db));
}

static size_t keys_before(winnow_slice key) {
    size_t low = 0;
    for (size_t high = key_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (wn_compare_bytes(slice_of(&keys[middle]), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns in how many of the two directions there is a gap. */
static size_t require_empty_gaps(const wn_range_filter *filter, const winnow_slice *key,
                                 wn_gap *gap) {
    size_t found = 0;
    for (int forward = 0; forward < 2; forward++) {
        REQUIRE_OK(wn_range_filter_find_gap(filter, ref.table, key, forward, gap));
        size_t before = key ? keys_before(*key) : forward ? 0 : key_count;
        REQUIRE(!gap->found || keys_before(gap->end) == before, "a gap holds a key");
        found += gap->found;
    }
    return found;
}

static winnow_buffer encoded(const wn_range_filter *filter) {
    wn_encoder out = {0};
    wn_range_filter_encode(filter, &out);
    REQUIRE_OK(out.status);
    return out.bytes;
}

START_TEST(no_gap_holds_a_key) {
    static const char *const sizes[] = {"3.7", "11.3", "32"}; /* the first has no byte model */
    uint64_t random = test_seed() * 100 + (uint64_t)_i;
    family kind = (family)(_i % FAMILIES);
    make_table(kind, sizes[_i / FAMILIES], &random);
    ck_assert_double_le(8.0 * (double)wn_range_filter_bytes(ref.filter->ranges),
                        strtod(sizes[_i / FAMILIES], NULL) * (double)(KEYS + 32));
    wn_gap gap = {0};
    size_t gaps = require_empty_gaps(ref.filter->ranges, NULL, &gap);
    for (size_t i = 0; i < key_count; i++) {
        test_key others[] = {key_of(kind, &random), neighbour_of(keys[i], &random),
                             key_of((family)(i % FAMILIES), &random)};
        winnow_slice key = slice_of(&keys[i]);
        REQUIRE(require_empty_gaps(ref.filter->ranges, &key, &gap) == 0, "a key is in a gap");
        for (size_t other = 0; other < 3; other++) {
            key = slice_of(&others[other]);
            gaps += require_empty_gaps(ref.filter->ranges, &key, &gap);
        }
    }
    ck_assert_uint_gt(gaps, KEYS / 4);

    /* A filter that was read back, or rebuilt from the table, is the very same. */
    wn_filter *loaded = NULL;
    wn_filter *rebuilt = NULL;
    REQUIRE_OK(wn_filter_load(ref.table, &loaded));
    REQUIRE_OK(wn_filter_rebuild(ref.table, ref.filter->recipe, &rebuilt));
    winnow_buffer bytes[] = {encoded(ref.filter->ranges), encoded(loaded->ranges),
                             encoded(rebuilt->ranges)};
    for (size_t i = 3; i-- > 0;) {
        ck_assert(wn_same_bytes(wn_buffer_slice(&bytes[0]), wn_buffer_slice(&bytes[i])));
        winnow_buffer_free(&bytes[i]);
    }
    wn_filter_release(loaded);
    wn_filter_release(rebuilt);
    winnow_buffer_free(&gap.room);
    drop_table();
}
END_TEST

/* Bytes that a checksum would have stopped. The fuzzer goes further, but on smaller tables. */
START_TEST(a_forged_filter_is_refused_or_safe_to_search_and_verify_sees_hidden_keys) {
    uint64_t random = test_seed();
    make_table(DECIMAL, "12", &random);
    winnow_buffer bytes = encoded(ref.filter->ranges);
    wn_gap gap = {0};
    size_t refused = 0;
    size_t hiding = 0;
    for (size_t round = 0; round < 60; round++) {
        uint8_t *byte =
            (uint8_t *)bytes.data + (round < 30 ? round : test_random(&random) % bytes.size);
        uint8_t flips = (uint8_t)(test_random(&random) | 1);
        *byte ^= flips;
        wn_decoder in = wn_decoder_over(wn_buffer_slice(&bytes));
        wn_filter forged = {0};
        REQUIRE_OK(wn_range_filter_decode(ref.table, &in, &forged.ranges));
        bool hides_key = false;
        if (!in.failed && forged.ranges)
            REQUIRE_OK(wn_inspect_table(ref.table, &forged, &hides_key));
        for (size_t i = 0; i < key_count && !in.failed && forged.ranges && !hides_key; i++) {
            test_key other = neighbour_of(keys[i], &random);
            require_empty_gaps(forged.ranges, &(winnow_slice){other.bytes, other.size}, &gap);
        }
        refused += in.failed;
        hiding += hides_key;
        wn_range_filter_free(forged.ranges);
        *byte ^= flips;
    }
    ck_assert(refused > 0 && hiding > 0);
    winnow_buffer_free(&bytes);
    winnow_buffer_free(&gap.room);
    drop_table();
}
END_TEST

/* ---- Whole databases ---- */

enum {
    LARGE_RUN = 20000,
    SMALL_RUN = 700,
    SEEKS = 500
};

static void add_runs(family kind) {
    static const char value[100];
    uint64_t random = test_seed();
    for (size_t i = 1; i <= LARGE_RUN + 3 * SMALL_RUN; i++) {
        test_key key = key_of(kind, &random);
        REQUIRE_OK(winnow_put(db, slice_of(&key), wn_slice(value, sizeof value), 0));
        if (i >= LARGE_RUN && (i - LARGE_RUN) % SMALL_RUN == 0)
            REQUIRE_OK(winnow_flush(db));
    }
    REQUIRE_OK(winnow_settle(db));
}

typedef enum {
    SEEK,
    EMPTY_RANGE
} question;

/* Half of the cursors go backward. An empty range is all keys that start with an absent one. */
static double reads_per(question asked, family kind) {
    uint64_t random = ~test_seed();
    uint64_t before = test_count(db, "cursor_file_reads");
    for (size_t i = 0; i < SEEKS; i++) {
        test_key start = key_of(kind, &random);
        test_key end = start;
        end.bytes[end.size++] = 0xff;
        winnow_slice from = slice_of(&start);
        winnow_slice to = slice_of(&end);
        winnow_cursor *cursor = NULL;
        REQUIRE_OK(
            winnow_cursor_open(db,
                               WINNOW_READ(.from = asked == EMPTY_RANGE || i % 2 ? &from : NULL,
                                           .to = asked == EMPTY_RANGE || i % 2 == 0 ? &to : NULL),
                               &cursor));
        winnow_status status = i % 2 ? winnow_cursor_first(cursor) : winnow_cursor_last(cursor);
        REQUIRE(status == WINNOW_NOT_FOUND || (asked == SEEK && !status), "%s", winnow_error());
        winnow_cursor_close(cursor);
    }
    return (double)(test_count(db, "cursor_file_reads") - before) / SEEKS;
}

START_TEST(seeks_and_empty_ranges_read_only_the_runs_that_matter) {
    family kind = (family)_i;
    db = test_open(test_scratch().text, QUIET);
    add_runs(kind);
    uint64_t table_bytes = test_count(db, "flush_bytes_written");
    ck_assert_double_eq_tol(test_real(db, "range_filter_bits_per_key"), 1, 0.1);
    ck_assert_double_lt(reads_per(SEEK, kind), kind == DECIMAL ? 1.6 : 1.25);
    test_refilter(db, "range_filter_bits=12");
    ck_assert_double_eq_tol(test_real(db, "range_filter_bits_per_key"), 12, 0.1);
    uint64_t skips = test_count(db, "range_skips");
    ck_assert_double_lt(reads_per(EMPTY_RANGE, kind), 0.03);
    ck_assert_double_gt((double)(test_count(db, "range_skips") - skips), 3.9 * SEEKS);
    ck_assert_double_lt(reads_per(SEEK, kind), 1.1);
    test_refilter(db, "range_filter_bits=0");
    ck_assert_uint_eq(test_count(db, "range_filter_bytes"), 0);
    ck_assert_double_gt(reads_per(SEEK, kind), 3.9);
    ck_assert_double_gt(reads_per(EMPTY_RANGE, kind), 3.9);
    ck_assert_uint_eq(test_count(db, "flush_bytes_written") +
                          test_count(db, "compaction_bytes_written"),
                      table_bytes);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static uint64_t reopen(const char *dir, const char *settings) {
    REQUIRE_OK(winnow_close(db));
    db = test_open(dir, settings);
    if (!strstr(settings, "read_only"))
        REQUIRE_OK(winnow_settle(db));
    return test_count(db, "range_filter_bytes");
}

START_TEST(range_filters_are_kept_rebuilt_and_capped_with_or_without_point_filters) {
    test_path dir = test_scratch();
    db = test_open(dir.text,
                   _i ? QUIET "range_filter_bits=8 filter=none" : QUIET "range_filter_bits=8");
    add_runs(RANDOM_BYTES);
    test_refilter(db, "");
    uint64_t bytes = test_count(db, "range_filter_bytes");
    uint64_t point_bytes = test_count(db, "filter_bytes");
    ck_assert_uint_eq(reopen(dir.text, QUIET), bytes);
    ck_assert_uint_eq(test_count(db, "refilters"), 0);
    ck_assert_uint_eq(reopen(dir.text, "read_only=true range_filter_bits=0"), 0);
    ck_assert_uint_eq(test_count(db, "filter_bytes"), point_bytes);

    version = wn_version_set_version(&db->versions);
    char path[sizeof dir.text + 64];
    for (size_t r = 0; r < 2; r++) {
        snprintf(
            path, sizeof path, "%s/%s", dir.text,
            wn_file_name(WN_FILE_FILTER, version->runs[r].run->tables[0].table->meta.number).text);
        ck_assert_int_eq(r ? truncate(path, 200) : unlink(path), 0);
    }
    wn_version_release(version);
    ck_assert_uint_lt(reopen(dir.text, "read_only=true"), bytes);
    ck_assert_uint_eq(reopen(dir.text, QUIET), bytes);
    ck_assert_uint_eq(test_count(db, "refilters"), 2);

    /* Point filters keep their bytes under a cap, and range filters get the rest. */
    char settings[128];
    snprintf(settings, sizeof settings, QUIET "filter_memory=%llu",
             (unsigned long long)(point_bytes + bytes / 2));
    uint64_t left = reopen(dir.text, settings);
    ck_assert_uint_le(left + test_count(db, "filter_bytes"), point_bytes + bytes / 2);
    ck_assert_uint_gt(left, bytes / 8);
    ck_assert_uint_ge(test_count(db, "filter_bytes"), point_bytes * 98 / 100);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(a_custom_comparator_turns_them_off) {
    winnow_options *options = test_options(QUIET "range_filter_bits=10");
    REQUIRE_OK(winnow_options_set_comparator(options, &test_reversed));
    REQUIRE_OK(winnow_open(test_scratch().text, options, &db));
    winnow_options_free(options);
    add_runs(RANDOM_BYTES);
    test_refilter(db, "range_filter_bits=20");
    ck_assert_uint_eq(test_count(db, "range_filter_bytes"), 0);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *range_filter_tests(void) {
    TCase *tests = tcase_create("range filters");
    tcase_add_loop_test(tests, no_gap_holds_a_key, 0, 3 * FAMILIES);
    tcase_add_test(tests, a_forged_filter_is_refused_or_safe_to_search_and_verify_sees_hidden_keys);
    tcase_add_loop_test(tests, seeks_and_empty_ranges_read_only_the_runs_that_matter, RANDOM_BYTES,
                        DECIMAL + 1);
    tcase_add_loop_test(
        tests, range_filters_are_kept_rebuilt_and_capped_with_or_without_point_filters, 0, 2);
    tcase_add_test(tests, a_custom_comparator_turns_them_off);
    return tests;
}
