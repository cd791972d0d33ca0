/* Measured false-positive rates against each kind's model. */
#include "sets.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    KEYS = 20000,
    WORD_SIZE = 64
};

static uint64_t seed;

/* The hash of key number `index`. Those below KEYS are stored, and the rest are absent. */
typedef uint64_t key_source(uint64_t index);

static uint64_t random_key(uint64_t index) {
    uint64_t state = index;
    state = test_random(&state) ^ seed;
    uint64_t key = test_random(&state);
    return winnow_filter_hash(&key, sizeof key);
}

static uint64_t decimal_key(uint64_t index) {
    char key[24];
    int size = snprintf(key, sizeof key, "%" PRIu64, seed % 1000 * KEYS + index);
    return winnow_filter_hash(key, (size_t)size);
}

static uint64_t big_endian_key(uint64_t index) {
    uint64_t key = __builtin_bswap64(seed * KEYS + index);
    return winnow_filter_hash(&key, sizeof key);
}

static char words[KEYS][WORD_SIZE];
static size_t word_count;

static void read_words(void) {
    FILE *file = fopen(WORDS_FILE, "r");
    ck_assert_ptr_nonnull(file);
    for (; word_count < KEYS && fgets(words[word_count], WORD_SIZE, file) != NULL; word_count++) {
        words[word_count][strcspn(words[word_count], "\r\n")] = '\0';
    }
    fclose(file);
    ck_assert_uint_ge(word_count, 1000);
}

/* Single words and, once those run out, pairs of them. */
static uint64_t word_key(uint64_t index) {
    char key[2 * WORD_SIZE];
    uint64_t round = index / word_count;
    int size = snprintf(key, sizeof key, "%s%s%s", words[index % word_count], round > 0 ? " " : "",
                        round > 0 ? words[round - 1] : "");
    return winnow_filter_hash(key, (size_t)size);
}

static key_source *const sources[] = {random_key, decimal_key, big_endian_key, word_key};

/* Probes until so many false positives are expected. It must come within 10% or 4 standard
 * errors; with 1,600 expected, those are the same. */
static void expect_model_rate(const winnow_filter *filter, key_source *source, double expected) {
    double rate = winnow_filter_rate(filter);
    uint64_t probes = (uint64_t)ceil(expected / rate);
    double passed = 0;
    for (uint64_t i = 0; i < probes; i++) {
        passed += winnow_filter_contains(filter, source(KEYS + i));
    }
    ck_assert_msg(fabs(passed - expected) <= fmax(0.1 * expected, 4 * sqrt(expected)),
                  "%s of %" PRIu64 " bytes: measured %g, predicted %g",
                  winnow_filter_kind_name(winnow_filter_kind_of(filter)),
                  winnow_filter_bytes(filter), passed / (double)probes, rate);
}

static winnow_filter *built_from(key_source *source, winnow_filter_kind kind, double bits) {
    static uint64_t hashes[KEYS];
    for (uint64_t i = 0; i < KEYS; i++) {
        hashes[i] = source(i);
    }
    winnow_filter *filter =
        built(WINNOW_FILTER_SPEC(.kind = kind, .bits_per_key = bits), hashes, KEYS);
    expect_all(filter, hashes, KEYS);
    return filter;
}

START_TEST(rates_follow_the_model_on_all_sorts_of_keys) {
    static const double bits[] = {4, 5.5, 8, 10, 12.5, 16};
    read_words();
    for (int source = 0; source < COUNT_OF(sources); source++) {
        for (int i = 0; i < COUNT_OF(bits); i++) {
            winnow_filter *filter = built_from(sources[source], _i, bits[i]);
            double expected = fmax(100, fmin(10000, 200000 * winnow_filter_rate(filter)));
            expect_model_rate(filter, sources[source], expected);
            winnow_filter_free(filter);
        }
    }
}
END_TEST

/* Where the upper levels of a tree are, and where poorly chosen places within a block show. */
START_TEST(blocked_follows_the_model_at_many_bits) {
    winnow_filter *filter = built_from(random_key, WINNOW_FILTER_BLOCKED, 26);
    ck_assert_double_eq_tol(measured_rate(filter, 20000000) / winnow_filter_rate(filter), 1, 0.25);
    winnow_filter_free(filter);
}
END_TEST

START_TEST(wide_fingerprints_pass_nothing) {
    winnow_filter *filter = built_from(random_key, _i, 48);
    ck_assert_double_lt(winnow_filter_rate(filter), 1e-11);
    ck_assert_double_eq(measured_rate(filter, 1000000), 0);
    winnow_filter_free(filter);
}
END_TEST

/* A table of a few keys is one block, whose load is known and not Poisson. */
START_TEST(one_block_follows_the_model) {
    enum {
        FILTERS = 400,
        FEW = 45
    };
    uint64_t *hashes = random_hashes(FILTERS * FEW, 0);
    const winnow_filter_spec *spec =
        WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_BLOCKED, .keys = FEW, .bytes = 64);
    double sum = 0;
    for (size_t i = 0; i < FILTERS; i++) {
        winnow_filter *filter = built(spec, hashes + i * FEW, FEW);
        sum += measured_rate(filter, 5000);
        winnow_filter_free(filter);
    }
    ck_assert_double_eq_tol(sum / FILTERS / predicted(spec).rate, 1, 0.1);
    free(hashes);
}
END_TEST

Suite *test_suite(void) {
    seed = test_seed();
    TCase *tests = NULL;
    Suite *suite = suite_of_one_case("filter rates", &tests);
    tcase_add_loop_test(tests, rates_follow_the_model_on_all_sorts_of_keys, FIRST_KIND,
                        END_OF_KINDS);
    tcase_add_test(tests, blocked_follows_the_model_at_many_bits);
    tcase_add_loop_test(tests, wide_fingerprints_pass_nothing, WINNOW_FILTER_CUCKOO,
                        END_OF_TABLE_KINDS);
    tcase_add_test(tests, one_block_follows_the_model);
    return suite;
}
