/* Saving and loading: round trips, bytes that never change, damage, and hostile files. */
#include "bits.h"
#include "kind.h"
#include "sets.h"

#include <inttypes.h>

enum {
    KEYS = 300,
    WORD = 8,
    VERSION_AT = 8,
    KIND_AT = 16,
    PARTS_AT = 56,
    DATA_AT = 88 /* in version 2; version 1 has a shorter header */
};

/* The same under any test seed. A scalable filter gets enough for three stages. */
static uint64_t sample_hashes[4000];

static size_t sample_size(winnow_filter_kind kind) {
    return kind == WINNOW_FILTER_SCALABLE ? 4000 : KEYS;
}

/* So few keys now get a classic filter, but files of this shape exist. */
static winnow_filter *small_fuse(double bits) {
    const filter_kind *kind = &winnow_kind_fuse;
    filter_shape shape = {.bytes = (uint64_t)(bits * KEYS / 64) * WORD};
    ck_assert(kind->plan(&shape, KEYS) && kind->accept(&shape));
    winnow_filter *filter = winnow_handle_new(kind, &shape);
    ck_assert_int_eq(kind->build(filter, sample_hashes, KEYS), WINNOW_FILTER_OK);
    winnow_handle_note_rate(filter);
    return filter;
}

static winnow_filter *sample(winnow_filter_kind kind) {
    uint64_t state = 0;
    for (int i = 0; i < COUNT_OF(sample_hashes); i++) {
        sample_hashes[i] = test_random(&state);
    }
    double bits = kind == WINNOW_FILTER_SCALABLE ? 4 : 20.5;
    if (kind == WINNOW_FILTER_FUSE) {
        return small_fuse(bits);
    }
    uint64_t value_bits = kind >= WINNOW_FILTER_SPECTRAL ? 4 : 0;
    winnow_filter *filter =
        built(WINNOW_FILTER_SPEC(.kind = kind, .keys = KEYS, .bits_per_key = bits,
                                 .value_bits = value_bits),
              sample_hashes, sample_size(kind));
    ck_assert_int_eq(winnow_filter_kind_of(filter), kind);
    return filter;
}

static saved_filter saved_sample(winnow_filter_kind kind) {
    winnow_filter *filter = sample(kind);
    saved_filter file = saved(filter);
    winnow_filter_free(filter);
    return file;
}

static void reseal(saved_filter file) {
    store_word(file.bytes + file.size - WORD, winnow_filter_hash(file.bytes, file.size - WORD));
}

/* Whatever loads must be safe to use in every way. */
static winnow_filter_status load_and_use(saved_filter file) {
    winnow_filter *filter = NULL;
    winnow_filter_status status = winnow_filter_load(file.bytes, file.size, &filter);
    if (status == WINNOW_FILTER_OK) {
        winnow_filter_contains_many(filter, sample_hashes, KEYS, NULL);
        for (size_t i = 0; i < 20; i++) {
            winnow_filter_get(filter, sample_hashes[i], &(uint64_t){0});
            winnow_filter_add(filter, ~sample_hashes[i]);
            winnow_filter_remove(filter, sample_hashes[i]);
        }
        double rate = winnow_filter_rate(filter);
        double fill = winnow_filter_fill(filter);
        if (!(rate >= 0 && rate <= 1 && fill >= 0 && fill <= 1) ||
            winnow_filter_bytes(filter) > 4 * file.size ||
            winnow_filter_unpacked_bytes(filter) > 16 * file.size) {
            ck_abort_msg("rate %g, fill %g, %" PRIu64 " bytes", rate, fill,
                         winnow_filter_bytes(filter));
        }
    }
    winnow_filter_free(filter);
    return status;
}

START_TEST(a_loaded_filter_is_the_saved_one) {
    winnow_filter *filter = sample(_i);
    saved_filter file = saved(filter);
    ck_assert_int_eq(winnow_filter_save(filter, file.bytes, file.size - 1), WINNOW_FILTER_INVALID);
    uint8_t *unaligned = malloc(file.size + 1);
    memcpy(unaligned + 1, file.bytes, file.size);
    winnow_filter *loaded = NULL;
    ck_assert_int_eq(winnow_filter_load(unaligned + 1, file.size, &loaded), WINNOW_FILTER_OK);
    free(unaligned);
    expect_all(loaded, sample_hashes, sample_size(_i));
    ck_assert_double_eq(winnow_filter_rate(loaded), winnow_filter_rate(filter));
    ck_assert_double_eq(measured_rate(loaded, 10000), measured_rate(filter, 10000));
    for (uint64_t i = 0; i < 5000; i++) {
        winnow_filter_add(filter, mix(i));
        winnow_filter_add(loaded, mix(i));
    }
    ck_assert(same_bytes(filter, loaded));
    winnow_filter_free(filter);
    winnow_filter_free(loaded);
    free(file.bytes);
}
END_TEST

/* If one of these changes, files that exist may give false negatives: raise the format version. */
START_TEST(every_machine_and_release_saves_the_same_bytes) {
    static const uint64_t checksums[END_OF_KINDS] = {
        0x6fb2f7020b695bddU, 0xf9157f6dbd63f253U, 0xc3d2332353e75a76U, 0x2776c58f7be95ef5U,
        0x610b75971b3b272aU, 0x00fcb361944b9770U, 0x09988afc663a329dU, 0x89f812795f710f67U,
        0x1f00fe82699bea9eU, 0x5a70b58eed792ae1U, 0x23c88c90c61287d4U, 0x7a3af591423f5704U,
        0x5f85dc6ddf330902U, 0xb104e4acc43b9379U, 0xf73e457c3fce05dbU};
    saved_filter file = saved_sample(_i);
    uint64_t checksum = load_word(file.bytes + file.size - WORD);
    ck_assert_msg(checksum == checksums[_i], "%s: 0x%016" PRIx64, winnow_filter_kind_name(_i),
                  checksum);
    ck_assert_uint_eq(winnow_filter_hash("", 0), 0x2d06800538d394c2U);
    free(file.bytes);
}
END_TEST

START_TEST(any_damage_is_noticed) {
    saved_filter file = saved_sample(_i);
    size_t missed = 0;
    for (size_t at = 0; at < file.size; at++) {
        file.bytes[at] ^= 1U << (at % 8);
        bool is_version = at / 2 == VERSION_AT / 2 && load_word(file.bytes + VERSION_AT) > 2;
        missed += load_and_use(file) != (is_version ? WINNOW_FILTER_NEWER : WINNOW_FILTER_CORRUPT);
        file.bytes[at] ^= 1U << (at % 8);
        missed += load_and_use((saved_filter){file.bytes, at}) != WINNOW_FILTER_CORRUPT;
    }
    ck_assert_uint_eq(missed, 0);
    free(file.bytes);
}
END_TEST

START_TEST(a_newer_version_or_kind_is_told_from_damage) {
    saved_filter file = saved_sample(WINNOW_FILTER_BLOCKED);
    store_word(file.bytes + VERSION_AT, 3);
    ck_assert_int_eq(load_and_use(file), WINNOW_FILTER_NEWER);
    store_word(file.bytes + VERSION_AT, 1);
    store_word(file.bytes + KIND_AT, END_OF_KINDS);
    ck_assert_int_eq(load_and_use(file), WINNOW_FILTER_CORRUPT);
    reseal(file);
    ck_assert_int_eq(load_and_use(file), WINNOW_FILTER_NEWER);
    free(file.bytes);
}
END_TEST

START_TEST(a_large_stage_for_few_keys_is_refused) {
    saved_filter file = saved_sample(WINNOW_FILTER_SCALABLE);
    store_word(file.bytes + PARTS_AT, 1);
    reseal(file);
    ck_assert_int_eq(load_and_use(file), WINNOW_FILTER_CORRUPT);
    free(file.bytes);
}
END_TEST

static uint64_t hostile_value(uint64_t original, uint64_t *state) {
    uint64_t choice = test_random(state);
    uint64_t values[] = {choice >> 8 & 15,
                         original + (choice >> 8 & 255) - 128,
                         original ^ (uint64_t)1 << (choice >> 8 & 63),
                         original / 2,
                         original * 2,
                         test_random(state) >> (choice >> 8 & 63)};
    return values[choice % COUNT_OF(values)];
}

/* These have a right checksum. The sanitizers judge what happens to those that load. */
START_TEST(hostile_files_are_refused_or_harmless) {
    saved_filter file = saved_sample(_i);
    saved_filter copy = {malloc(file.size), file.size};
    uint64_t state = test_seed();
    size_t outcomes[WINNOW_FILTER_NEWER + 1] = {0};
    for (int round = 0; round < 1500; round++) {
        memcpy(copy.bytes, file.bytes, file.size);
        for (int change = 0; change <= round % 3; change++) {
            size_t end =
                test_random(&state) % 2 == 0 && file.size > DATA_AT ? DATA_AT : file.size - WORD;
            uint8_t *at =
                copy.bytes + KIND_AT + test_random(&state) % (end - KIND_AT) / WORD * WORD;
            store_word(at, hostile_value(load_word(at), &state));
        }
        reseal(copy);
        outcomes[load_and_use(copy)]++;
    }
    ck_assert_uint_gt(outcomes[WINNOW_FILTER_OK], 0);
    ck_assert_uint_gt(outcomes[WINNOW_FILTER_CORRUPT], 0);
    ck_assert_uint_eq(outcomes[WINNOW_FILTER_NO_MEMORY], 0);
    free(file.bytes);
    free(copy.bytes);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_of_one_case("filter format", &tests);
    tcase_add_loop_test(tests, a_loaded_filter_is_the_saved_one, 0, END_OF_KINDS);
    tcase_add_loop_test(tests, every_machine_and_release_saves_the_same_bytes, 0, END_OF_KINDS);
    tcase_add_loop_test(tests, any_damage_is_noticed, 0, END_OF_KINDS);
    tcase_add_test(tests, a_newer_version_or_kind_is_told_from_damage);
    tcase_add_test(tests, a_large_stage_for_few_keys_is_refused);
    tcase_add_loop_test(tests, hostile_files_are_refused_or_harmless, 0, END_OF_KINDS);
    return suite;
}
