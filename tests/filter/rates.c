/* Measured false-positive rates against each kind's model. */
#include "sets.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    KEYS = 20000,
    WORD_SIZE = 64
};

static uint64_t seed;

/* The hash of key number `index`. */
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

static winnow_filter *built_from(key_source *source, uint64_t first, winnow_filter_kind kind,
                                 double bits) {
    static uint64_t hashes[KEYS];
    for (uint64_t i = 0; i < KEYS; i++) {
        hashes[i] = source(first + i);
    }
    winnow_filter *filter =
        built(WINNOW_FILTER_SPEC(.kind = kind, .bits_per_key = bits), hashes, KEYS);
    expect_all(filter, hashes, KEYS);
    return filter;
}

typedef struct {
    double passed, expected;
} trial;

/* Builds a filter of the keys from `first` on, and probes it with those that follow until at least
 * 100 false positives are expected. */
static trial try_filter(key_source *source, uint64_t first, winnow_filter_kind kind, double bits) {
    winnow_filter *filter = built_from(source, first, kind, bits);
    double rate = winnow_filter_rate(filter);
    trial result = {.expected = fmax(100, fmin(10000, 200000 * rate))};
    uint64_t probes = (uint64_t)ceil(result.expected / rate);
    for (uint64_t i = 0; i < probes; i++) {
        result.passed += winnow_filter_contains(filter, source(first + KEYS + i));
    }
    winnow_filter_free(filter);
    return result;
}

/* The rate must come within 10% or 4 standard errors. The model is the mean over filters, though,
 * and one of only a thousand blocks strays 4% from it by the luck of its keys. So a filter that
 * misses is followed by 16 others, which together must come within 10%. */
static void expect_model_rate(key_source *source, winnow_filter_kind kind, double bits) {
    trial one = try_filter(source, 0, kind, bits);
    if (fabs(one.passed - one.expected) <= fmax(0.1 * one.expected, 4 * sqrt(one.expected))) {
        return;
    }
    trial all = {0};
    for (uint64_t i = 1; i <= 16; i++) {
        trial next = try_filter(source, i * 20000000, kind, bits);
        all.passed += next.passed;
        all.expected += next.expected;
    }
    ck_assert_msg(fabs(all.passed - all.expected) <= 0.1 * all.expected,
                  "%s at %g bits: %g false positives, predicted %g", winnow_filter_kind_name(kind),
                  bits, all.passed, all.expected);
}

START_TEST(rates_follow_the_model_on_all_sorts_of_keys) {
    static const double bits[] = {4, 5.5, 8, 10, 12.5, 16};
    read_words();
    for (int source = 0; source < COUNT_OF(sources); source++) {
        /* The lowest rates take millions of probes, so the kinds after scalable stop at 10 bits. */
        for (int i = 0; i < COUNT_OF(bits) && (_i <= WINNOW_FILTER_SCALABLE || bits[i] <= 10);
             i++) {
            expect_model_rate(sources[source], _i, bits[i]);
        }
    }
}
END_TEST

/* Where the upper levels of a tree are, and where poorly chosen places within a block show. Ten
 * filters share the probes, since the few fullest blocks of one decide its rate. */
START_TEST(blocked_follows_the_model_at_many_bits) {
    double ratio = 0;
    for (uint64_t i = 0; i < 10; i++) {
        winnow_filter *filter = built_from(random_key, i * KEYS, WINNOW_FILTER_BLOCKED, 26);
        ratio += measured_rate(filter, 2000000) / winnow_filter_rate(filter) / 10;
        winnow_filter_free(filter);
    }
    ck_assert_double_eq_tol(ratio, 1, 0.25);
}
END_TEST

START_TEST(wide_fingerprints_pass_nothing) {
    winnow_filter *filter = built_from(random_key, 0, _i, 48);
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
