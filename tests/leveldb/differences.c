/* What libwinnow_leveldb does that no comparison with LevelDB can show. */
#include "orders.h"

#include "support/test.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <winnow/winnow.h>

enum {
    KEYS = 2000
};

static test_path dir;
static leveldb_options_t *options;
static leveldb_readoptions_t *reading;
static leveldb_writeoptions_t *writing;
static char *error;

static void set_up(void) {
    dir = test_scratch();
    options = leveldb_options_create();
    leveldb_options_set_create_if_missing(options, 1);
    reading = leveldb_readoptions_create();
    writing = leveldb_writeoptions_create();
}

static void tear_down(void) {
    ck_assert_pstr_eq(error, NULL);
    leveldb_options_destroy(options);
    leveldb_readoptions_destroy(reading);
    leveldb_writeoptions_destroy(writing);
}

static void expect_error(const char *start, const char *part) {
    ck_assert_ptr_nonnull(error);
    ck_assert_msg(strstr(error, start) == error && strstr(error, part), "%s", error);
    free(error);
    error = NULL;
}

static leveldb_t *open_database(void) {
    leveldb_t *db = leveldb_open(options, dir.text, &error);
    ck_assert_msg(db, "%s", error);
    return db;
}

static bool has(leveldb_t *db, const leveldb_readoptions_t *read, const char *key) {
    size_t size;
    char *value = leveldb_get(db, read, key, strlen(key), &size, &error);
    bool found = value != NULL;
    free(value);
    return found;
}

/* Stores the even keys in a table. */
static void store_keys(void) {
    leveldb_t *db = open_database();
    for (int i = 0; i < 2 * KEYS; i += 2) {
        char key[16];
        snprintf(key, sizeof key, "key%05d", i);
        leveldb_put(db, writing, key, strlen(key), "", 0, &error);
    }
    leveldb_compact_range(db, NULL, 0, NULL, 0);
    leveldb_close(db);
}

static void look_up_keys(const char *prefix) {
    leveldb_t *db = open_database();
    int wrong = 0;
    for (int i = 0; i < 2 * KEYS; i++) {
        char key[16];
        snprintf(key, sizeof key, "%s%05d", prefix, i);
        wrong += has(db, reading, key) != (i % 2 == 0);
    }
    ck_assert_int_eq(wrong, 0);
    leveldb_close(db);
}

/* A value of the closed database's statistics, through winnow's own API. */
static double statistic(const char *name) {
    winnow_options *looking = winnow_options_new();
    ck_assert_int_eq(winnow_options_set(looking, "read_only", "true"), WINNOW_OK);
    ck_assert_int_eq(winnow_options_set(looking, "ignore_comparator", "true"), WINNOW_OK);
    winnow_db *db;
    winnow_report *stats;
    ck_assert_int_eq(winnow_open(dir.text, looking, &db), WINNOW_OK);
    ck_assert_int_eq(winnow_stats(db, &stats), WINNOW_OK);
    double value = winnow_report_find(stats, 0, name)->real;
    winnow_report_free(stats);
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
    winnow_options_free(looking);
    return value;
}

/* Each of no comparator and a custom one, with no policy, LevelDB's Bloom and a custom policy. */
START_TEST(filters_are_on_wherever_they_are_safe) {
    leveldb_comparator_t *comparator = _i / 3 ? reverse_comparator() : NULL;
    leveldb_filterpolicy_t *policy = _i % 3 == 0   ? NULL
                                     : _i % 3 == 1 ? leveldb_filterpolicy_create_bloom(10)
                                                   : caseless_policy("salt");
    leveldb_options_set_comparator(options, comparator);
    leveldb_options_set_filter_policy(options, policy);
    store_keys();
    look_up_keys("key");
    if (comparator && !policy)
        ck_assert_double_eq(statistic("rejected"), 0);
    else
        ck_assert_double_gt(statistic("rejected"), 0.95 * KEYS);
    leveldb_comparator_destroy(comparator);
    leveldb_filterpolicy_destroy(policy);
}
END_TEST

START_TEST(bloom_policy_sets_the_bits_per_key) {
    leveldb_filterpolicy_t *policy = leveldb_filterpolicy_create_bloom(20);
    leveldb_options_set_filter_policy(options, policy);
    store_keys();
    ck_assert_double_eq_tol(statistic("filter_bits_per_key"), 20, 1);
    leveldb_filterpolicy_destroy(policy);
}
END_TEST

START_TEST(a_change_of_policy_hides_no_key) {
    leveldb_comparator_t *comparator = caseless_comparator();
    leveldb_filterpolicy_t *policies[] = {caseless_policy("one"), caseless_policy("two"), NULL};
    leveldb_options_set_comparator(options, comparator);
    for (size_t i = 0; i < 3; i++) {
        leveldb_options_set_filter_policy(options, policies[i]);
        if (i == 0)
            store_keys();
        look_up_keys("KEY");
        leveldb_filterpolicy_destroy(policies[i]);
    }
    leveldb_comparator_destroy(comparator);
}
END_TEST

static int compare_fixed(void *odd_sizes, const char *a, size_t alen, const char *b, size_t blen) {
    if (alen == 8 && blen == 8)
        return memcmp(a, b, 8);
    ++*(atomic_int *)odd_sizes;
    return (alen > blen) - (alen < blen);
}

static const char *name_fixed(void *state) {
    (void)state;
    return "fixed";
}

/* Comparators of integer keys read eight bytes without looking at the length. */
START_TEST(a_comparator_sees_no_shortened_or_made_up_key) {
    atomic_int odd_sizes = 0;
    leveldb_comparator_t *comparator =
        leveldb_comparator_create(&odd_sizes, NULL, compare_fixed, name_fixed);
    leveldb_options_set_comparator(options, comparator);
    leveldb_options_set_write_buffer_size(options, 0);
    store_keys();
    store_keys();
    leveldb_repair_db(options, dir.text, &error);
    look_up_keys("key");
    ck_assert_int_eq(odd_sizes, 0);
    leveldb_comparator_destroy(comparator);
}
END_TEST

START_TEST(compaction_includes_its_limit) {
    leveldb_t *db = open_database();
    leveldb_put(db, writing, "a", 1, "", 0, &error);
    leveldb_put(db, writing, "b", 1, "", 0, &error);
    leveldb_compact_range(db, NULL, 0, NULL, 0);
    leveldb_put(db, writing, "a", 1, "newer", 5, &error);
    leveldb_compact_range(db, "a", 1, "a", 1);
    leveldb_close(db);
    ck_assert_double_eq(statistic("entries"), 2);
}
END_TEST

START_TEST(close_takes_what_was_left_open) {
    leveldb_t *db = open_database();
    leveldb_put(db, writing, "a", 1, "1", 1, &error);
    leveldb_create_snapshot(db);
    leveldb_iterator_t *iterator = leveldb_create_iterator(db, reading);
    leveldb_iter_seek_to_first(iterator);
    ck_assert(leveldb_iter_valid(iterator));
    leveldb_close(db);
    ck_assert(!leveldb_iter_valid(iterator));
    leveldb_iter_destroy(iterator);

    db = open_database();
    ck_assert(has(db, reading, "a"));
    leveldb_close(db);
}
END_TEST

START_TEST(a_key_past_the_limit_fails_its_whole_batch) {
    static const char key[WINNOW_MAX_KEY_SIZE + 1];
    leveldb_t *db = open_database();
    leveldb_put(db, writing, key, sizeof key, "", 0, &error);
    expect_error("Invalid argument: ", "key");

    leveldb_writebatch_t *batch = leveldb_writebatch_create();
    leveldb_writebatch_put(batch, "a", 1, "", 0);
    leveldb_writebatch_put(batch, key, sizeof key, "", 0);
    leveldb_writebatch_put(batch, "b", 1, "", 0);
    leveldb_write(db, writing, batch, &error);
    expect_error("Invalid argument: ", "key");
    ck_assert(!has(db, reading, "a") && !has(db, reading, "b"));
    leveldb_writebatch_destroy(batch);
    leveldb_close(db);
}
END_TEST

START_TEST(leveldb_files_are_left_alone) {
    static const char *const files[] = {"CURRENT", "LOCK", "000003.log"};
    ck_assert_int_eq(mkdir(dir.text, 0777), 0);
    ck_assert_int_eq(chdir(dir.text), 0);
    for (size_t i = 0; i < 3; i++)
        ck_assert_int_eq(mknod(files[i], S_IFREG | 0666, 0), 0);

    ck_assert_ptr_null(leveldb_open(options, dir.text, &error));
    expect_error("Invalid argument: ", "winnow load");
    leveldb_repair_db(options, dir.text, &error);
    expect_error("Invalid argument: ", "winnow load");
    leveldb_destroy_db(options, dir.text, &error);
    expect_error("Invalid argument: ", "winnow load");

    for (size_t i = 0; i < 3; i++)
        ck_assert_int_eq(unlink(files[i]), 0);
    ck_assert_int_eq(rmdir(dir.text), 0);
}
END_TEST

START_TEST(damage_is_corruption) {
    store_keys();
    ck_assert_int_eq(chdir(dir.text), 0);
    ck_assert_int_eq(
        system("printf damage | dd of=$(ls *.table) seek=9 bs=1 conv=notrunc status=none"), 0);

    leveldb_t *db = open_database();
    ck_assert(!has(db, reading, "key00000"));
    expect_error("Corruption: ", ".table");
    leveldb_iterator_t *iterator = leveldb_create_iterator(db, reading);
    leveldb_iter_seek_to_first(iterator);
    ck_assert(!leveldb_iter_valid(iterator));
    leveldb_iter_seek_to_last(iterator);
    leveldb_iter_get_error(iterator, &error);
    expect_error("Corruption: ", ".table");
    leveldb_iter_destroy(iterator);
    leveldb_close(db);
}
END_TEST

/* Returns non-NULL if an iterator missed the key. */
static void *open_and_release(void *db) {
    bool missed = false;
    leveldb_readoptions_t *read = leveldb_readoptions_create();
    for (int i = 0; i < 500; i++) {
        const leveldb_snapshot_t *snapshot = leveldb_create_snapshot(db);
        leveldb_readoptions_set_snapshot(read, snapshot);
        leveldb_iterator_t *iterator = leveldb_create_iterator(db, read);
        leveldb_release_snapshot(db, snapshot);
        leveldb_iter_seek_to_first(iterator);
        missed |= !leveldb_iter_valid(iterator);
        leveldb_iter_destroy(iterator);
    }
    leveldb_readoptions_destroy(read);
    return missed ? db : NULL;
}

START_TEST(threads_share_a_database) {
    leveldb_t *db = open_database();
    leveldb_put(db, writing, "a", 1, "1", 1, &error);
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, open_and_release, db), 0);
    for (size_t i = 0; i < 4; i++) {
        void *missed;
        ck_assert_int_eq(pthread_join(threads[i], &missed), 0);
        ck_assert_ptr_null(missed);
    }
    leveldb_close(db);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("differences");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, filters_are_on_wherever_they_are_safe, 0, 6);
    tcase_add_test(tests, bloom_policy_sets_the_bits_per_key);
    tcase_add_test(tests, a_change_of_policy_hides_no_key);
    tcase_add_test(tests, a_comparator_sees_no_shortened_or_made_up_key);
    tcase_add_test(tests, compaction_includes_its_limit);
    tcase_add_test(tests, close_takes_what_was_left_open);
    tcase_add_test(tests, a_key_past_the_limit_fails_its_whole_batch);
    tcase_add_test(tests, leveldb_files_are_left_alone);
    tcase_add_test(tests, damage_is_corruption);
    tcase_add_test(tests, threads_share_a_database);
    Suite *suite = suite_create("leveldb");
    suite_add_tcase(suite, tests);
    return suite;
}
