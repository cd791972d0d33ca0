/* The helpers of the filter tests. */
#include "sets.h"

Suite *suite_of_one_case(const char *name, TCase **tests) {
    Suite *suite = suite_create(name);
    *tests = tcase_create(name);
    suite_add_tcase(suite, *tests);
    return suite;
}

static uint64_t stream_start(uint64_t stream) {
    uint64_t state = test_seed() << 32 ^ stream;
    return test_random(&state);
}

uint64_t *random_hashes(size_t count, uint64_t stream) {
    uint64_t *hashes = calloc(count + 1, sizeof *hashes);
    ck_assert_ptr_nonnull(hashes);
    uint64_t state = stream_start(stream);
    for (size_t i = 0; i < count; i++) {
        hashes[i] = test_random(&state);
    }
    return hashes;
}

winnow_filter *built(const winnow_filter_spec *spec, const uint64_t *hashes, size_t count) {
    winnow_filter *filter = NULL;
    ck_assert_int_eq(winnow_filter_build(spec, hashes, count, &filter), WINNOW_FILTER_OK);
    return filter;
}

winnow_filter *empty(const winnow_filter_spec *spec) {
    winnow_filter *filter = NULL;
    ck_assert_int_eq(winnow_filter_new(spec, &filter), WINNOW_FILTER_OK);
    return filter;
}

winnow_filter_prediction predicted(const winnow_filter_spec *spec) {
    winnow_filter_prediction prediction = {0};
    if (winnow_filter_predict(spec, &prediction) != WINNOW_FILTER_OK) {
        ck_abort_msg("no prediction for %s", winnow_filter_kind_name(spec->kind));
    }
    return prediction;
}

void add_each(winnow_filter *filter, const uint64_t *hashes, size_t count) {
    size_t added = 0;
    while (added < count && winnow_filter_add(filter, hashes[added]) == WINNOW_FILTER_OK) {
        added++;
    }
    ck_assert_uint_eq(added, count);
}

void expect_all(const winnow_filter *filter, const uint64_t *hashes, size_t count) {
    size_t found = winnow_filter_contains_many(filter, hashes, count, NULL);
    ck_assert_msg(found == count, "%s lost %zu of %zu keys",
                  winnow_filter_kind_name(winnow_filter_kind_of(filter)), count - found, count);
}

double measured_rate(const winnow_filter *filter, size_t probes) {
    uint64_t state = stream_start(UINT32_MAX);
    size_t passed = 0;
    for (size_t i = 0; i < probes; i++) {
        passed += winnow_filter_contains(filter, test_random(&state));
    }
    return (double)passed / (double)probes;
}

saved_filter saved(const winnow_filter *filter) {
    saved_filter file = {.size = winnow_filter_saved_size(filter)};
    file.bytes = malloc(file.size);
    ck_assert_int_eq(winnow_filter_save(filter, file.bytes, file.size), WINNOW_FILTER_OK);
    return file;
}

bool same_bytes(const winnow_filter *one, const winnow_filter *other) {
    saved_filter first = saved(one);
    saved_filter second = saved(other);
    bool same = first.size == second.size && memcmp(first.bytes, second.bytes, first.size) == 0;
    free(first.bytes);
    free(second.bytes);
    return same;
}
