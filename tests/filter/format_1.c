/* Filters that release 0.1.0 saved, and programs that were compiled against it.
 *
 * That release made data/filters-1/, and the answers recorded here. KIND-N.filter holds the keys
 * "1" to "N". db/ has two tables with classic filters. */
#include "bits.h"
#include "sets.h"
#include "support/database.h"

#include <stdio.h>

enum {
    VERSION_AT = 8
};

/* Of the keys "100001" to "200000": how many passed, and their sum. */
static const struct {
    const char *kind;
    unsigned keys;
    uint64_t passed, sum;
} samples[] = {{"classic", 3, 62, 9262837},        {"classic", 300, 2308, 344721857},
               {"blocked", 300, 3656, 548488064},  {"split_block", 300, 3573, 536956011},
               {"cuckoo", 300, 6749, 1010172184},  {"quotient", 300, 16652, 2511113270},
               {"fuse", 300, 3152, 471701131},     {"ribbon", 300, 2391, 356340515},
               {"ribbon", 40, 2299, 346005231},    {"counting", 3, 328, 48903577},
               {"counting", 300, 1991, 297751980}, {"scalable", 4000, 27066, 4052928083}};

static uint64_t key(unsigned number) {
    char text[16];
    return winnow_filter_hash(text, (size_t)snprintf(text, sizeof text, "%u", number));
}

static void expect_keys(const winnow_filter *filter, unsigned first, unsigned last) {
    for (; first <= last; first++) {
        REQUIRE(winnow_filter_contains(filter, key(first)), "key %u is lost", first);
    }
}

static uint64_t saved_version(const winnow_filter *filter) {
    saved_filter file = saved(filter);
    uint64_t version = load_word(file.bytes + VERSION_AT);
    free(file.bytes);
    return version;
}

/* Saved again, it must be the same file. */
static winnow_filter *load_sample(const char *kind, unsigned keys) {
    static uint8_t bytes[8192];
    char path[512];
    snprintf(path, sizeof path, DATA_DIR "/filters-1/%s-%u.filter", kind, keys);
    FILE *file = fopen(path, "rb");
    ck_assert_ptr_nonnull(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    winnow_filter *filter = NULL;
    ck_assert_int_eq(winnow_filter_load(bytes, size, &filter), WINNOW_FILTER_OK);
    saved_filter again = saved(filter);
    ck_assert(again.size == size && memcmp(again.bytes, bytes, size) == 0);
    free(again.bytes);
    return filter;
}

START_TEST(a_saved_filter_gives_the_same_answers) {
    winnow_filter *filter = load_sample(samples[_i].kind, samples[_i].keys);
    expect_keys(filter, 1, samples[_i].keys);
    uint64_t passed = 0;
    uint64_t sum = 0;
    for (unsigned number = 100001; number <= 200000; number++) {
        bool maybe = winnow_filter_contains(filter, key(number));
        passed += maybe;
        sum += maybe ? number : 0;
    }
    ck_assert_uint_eq(passed, samples[_i].passed);
    ck_assert_uint_eq(sum, samples[_i].sum);
    winnow_filter_free(filter);
}
END_TEST

START_TEST(a_tables_filter_gives_the_same_answers) {
    winnow_db *db = test_open(DATA_DIR "/filters-1/db", "read_only=true");
    uint64_t before = test_count(db, "false_positives");
    char text[16];
    for (int i = 0; i < 5000; i++) {
        snprintf(text, sizeof text, "1300-%d", i);
        REQUIRE_STATUS(winnow_get(db, NULL, winnow_str(text), NULL), WINNOW_NOT_FOUND);
    }
    ck_assert_uint_eq(test_count(db, "false_positives") - before, 886);
    for (int number = 1000; number < 1600; number += 2) {
        snprintf(text, sizeof text, "%d", number);
        REQUIRE_OK(winnow_get(db, NULL, winnow_str(text), NULL));
    }
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* The release refuses any version but 1. It would pick other places in these kinds. */
START_TEST(only_filters_that_the_release_answers_rightly_are_version_1) {
    uint64_t *hashes = random_hashes(300, 0);
    for (size_t count = 3; count <= 300; count *= 100) {
        winnow_filter *filter =
            built(WINNOW_FILTER_SPEC(.kind = _i, .bits_per_key = 20), hashes, count);
        winnow_filter_kind kind = winnow_filter_kind_of(filter);
        ck_assert_uint_eq(saved_version(filter),
                          kind == WINNOW_FILTER_CLASSIC || kind >= WINNOW_FILTER_COUNTING ? 2 : 1);
        winnow_filter_free(filter);
    }
    free(hashes);
}
END_TEST

START_TEST(a_scalable_filter_is_version_1_until_it_grows) {
    winnow_filter *filter = load_sample("scalable", 4000);
    uint64_t bytes = winnow_filter_bytes(filter);
    unsigned number = 4000;
    while (winnow_filter_bytes(filter) == bytes) {
        REQUIRE(number % 500 != 0 || saved_version(filter) == 1, "version 2 at key %u", number);
        REQUIRE(winnow_filter_add(filter, key(++number)) == WINNOW_FILTER_OK, "no room");
    }
    ck_assert_uint_eq(saved_version(filter), 2);
    expect_keys(filter, 1, number);
    winnow_filter_free(filter);
}
END_TEST

/* In either direction, and then through saving, loading and removing. */
START_TEST(an_old_and_a_new_filter_make_a_union) {
    winnow_filter *old = load_sample(_i / 2 == 0 ? "classic" : "counting", 300);
    winnow_filter *new =
        empty(WINNOW_FILTER_SPEC(.kind = winnow_filter_kind_of(old),
                                 .bytes = winnow_filter_bytes(old), .k = winnow_filter_k(old)));
    for (unsigned number = 301; number <= 400; number++) {
        winnow_filter_add(new, key(number));
    }
    ck_assert_int_eq(_i % 2 == 0 ? winnow_filter_union(old, new) : winnow_filter_union(new, old),
                     WINNOW_FILTER_OK);
    saved_filter file = saved(_i % 2 == 0 ? old : new);
    winnow_filter *both = NULL;
    ck_assert_int_eq(winnow_filter_load(file.bytes, file.size, &both), WINNOW_FILTER_OK);
    ck_assert_uint_eq(saved_version(both), 2);
    expect_keys(both, 1, 400);
    ck_assert_double_eq_tol(measured_rate(both, 20000) / winnow_filter_rate(both), 1, 0.3);
    for (unsigned number = 1; number <= 50; number++) {
        winnow_filter_remove(both, key(number));
        winnow_filter_remove(both, key(401 - number));
    }
    expect_keys(both, 51, 350);
    ck_assert(_i / 2 == 0 ||
              winnow_filter_fill(both) < 0.9 * winnow_filter_fill(_i % 2 == 0 ? old : new));
    winnow_filter_free(old);
    winnow_filter_free(new);
    winnow_filter_free(both);
    free(file.bytes);
}
END_TEST

/* The release's spec ended before value_bits, and what follows it in memory may be anything. */
START_TEST(the_shorter_spec_of_the_release_works) {
    winnow_filter_spec spec = {offsetof(winnow_filter_spec, value_bits), _i, .bits_per_key = 10,
                               .value_bits = UINT64_MAX};
    uint64_t hash = key(1);
    winnow_filter *filter = built(&spec, &hash, 1);
    expect_keys(filter, 1, 1);
    winnow_filter_free(filter);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_of_one_case("filter format 1", &tests);
    tcase_add_loop_test(tests, a_saved_filter_gives_the_same_answers, 0, COUNT_OF(samples));
    tcase_add_test(tests, a_tables_filter_gives_the_same_answers);
    tcase_add_loop_test(tests, only_filters_that_the_release_answers_rightly_are_version_1, 0,
                        END_OF_KINDS);
    tcase_add_test(tests, a_scalable_filter_is_version_1_until_it_grows);
    tcase_add_loop_test(tests, an_old_and_a_new_filter_make_a_union, 0, 4);
    tcase_add_loop_test(tests, the_shorter_spec_of_the_release_works, 0, END_OF_KINDS);
    return suite;
}
