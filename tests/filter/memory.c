/* Fails each allocation in turn, and counts the bytes that a filter really takes. The linker
 * sends the library's calls to the wrappers here. */
#include "sets.h"

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void __real_free(void *pointer);

/* Volatile, because the compiler believes that an allocation touches no variable of ours. */
static volatile long until_failure = -1, live;
static volatile size_t aligned_bytes;

static bool refuses(void) {
    if (until_failure-- == 0) {
        return true;
    }
    live++;
    return false;
}

void *__wrap_malloc(size_t size) {
    return refuses() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return refuses() ? NULL : __real_calloc(count, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    aligned_bytes = size;
    return refuses() ? NULL : __real_aligned_alloc(alignment, size);
}

void __wrap_free(void *pointer) {
    live -= pointer != NULL;
    __real_free(pointer);
}

enum {
    KEYS = 4000
};

typedef struct {
    winnow_filter_spec spec;
    uint64_t *hashes;
    saved_filter file;
} job;

static winnow_filter_status build(const job *work, winnow_filter **filter) {
    return winnow_filter_build(&work->spec, work->hashes, KEYS, filter);
}

static winnow_filter_status build_map(const job *work, winnow_filter **filter) {
    static uint64_t ones[KEYS];
    for (size_t i = 0; i < KEYS; i++) {
        ones[i] = 1;
    }
    winnow_filter_spec spec = work->spec;
    spec.value_bits = 4;
    return winnow_filter_build_map(&spec, work->hashes, ones, KEYS, filter);
}

static winnow_filter_status load(const job *work, winnow_filter **filter) {
    return winnow_filter_load(work->file.bytes, work->file.size, filter);
}

/* Returns the filter of the first run in which nothing failed. */
static winnow_filter *fail_each(winnow_filter_status (*make)(const job *, winnow_filter **),
                                const job *work) {
    for (long nth = 0;; nth++) {
        winnow_filter *filter = NULL;
        long live_before = live;
        until_failure = nth;
        winnow_filter_status status = make(work, &filter);
        bool failed = until_failure < 0;
        long leaked = live - live_before;
        until_failure = -1;
        if (!failed) {
            ck_assert_int_gt(nth, 0);
            ck_assert_int_eq(status, WINNOW_FILTER_OK);
            expect_all(filter, work->hashes, KEYS);
            return filter;
        }
        ck_assert_int_eq(status, WINNOW_FILTER_NO_MEMORY);
        ck_assert_ptr_null(filter);
        ck_assert_int_eq(leaked, 0);
    }
}

/* The repeats make some kinds retry, and the small plan makes the scalable kind grow. */
START_TEST(builds_and_loads_survive_any_failure) {
    job work = {.spec = *WINNOW_FILTER_SPEC(.kind = _i, .keys = 1000, .bits_per_key = 40),
                .hashes = random_hashes(KEYS, 0)};
    for (size_t i = 0; i < 100; i++) {
        work.hashes[i] = 1;
    }
    winnow_filter *filter = fail_each(build, &work);
    work.file = saved(filter);
    winnow_filter_free(filter);
    winnow_filter_free(fail_each(load, &work));
    if (_i >= WINNOW_FILTER_SPECTRAL) {
        winnow_filter_free(fail_each(build_map, &work));
    }
    free(work.hashes);
    free(work.file.bytes);
}
END_TEST

START_TEST(a_filter_that_cannot_grow_keeps_its_keys) {
    uint64_t *hashes = random_hashes(KEYS, 0);
    winnow_filter *filter = empty(WINNOW_FILTER_SPEC(.kind = WINNOW_FILTER_SCALABLE, .rate = 1e-3));
    size_t count = 0;
    until_failure = 0;
    winnow_filter_status status = WINNOW_FILTER_OK;
    while (count < KEYS &&
           (status = winnow_filter_add(filter, hashes[count])) == WINNOW_FILTER_OK) {
        count++;
    }
    until_failure = -1;
    ck_assert_int_eq(status, WINNOW_FILTER_NO_MEMORY);
    add_each(filter, hashes + count, KEYS - count);
    expect_all(filter, hashes, KEYS);
    winnow_filter_free(filter);
    free(hashes);
}
END_TEST

START_TEST(the_reported_bytes_are_all_but_the_handle) {
    uint64_t *hashes = random_hashes(KEYS, 0);
    long live_before = live;
    winnow_filter *filter = NULL;
    winnow_filter_build(WINNOW_FILTER_SPEC(.kind = _i, .bits_per_key = 9.7), hashes, KEYS, &filter);
    long allocations = live - live_before;
    ck_assert_int_eq(allocations, 1);
    ck_assert_uint_le(
        aligned_bytes - winnow_filter_bytes(filter) - winnow_filter_unpacked_bytes(filter), 200);
    winnow_filter_free(filter);
    free(hashes);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_of_one_case("filter memory", &tests);
    tcase_add_loop_test(tests, builds_and_loads_survive_any_failure, 0, END_OF_KINDS);
    tcase_add_test(tests, a_filter_that_cannot_grow_keeps_its_keys);
    tcase_add_loop_test(tests, the_reported_bytes_are_all_but_the_handle, 0, END_OF_KINDS);
    return suite;
}
