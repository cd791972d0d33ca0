/* Short ways for a test to use the public API: each fails the test unless its call succeeds. */
#ifndef WINNOW_TESTS_SUPPORT_DATABASE_H
#define WINNOW_TESTS_SUPPORT_DATABASE_H

#include "support/test.h"

#include <stdbool.h>
#include <winnow/winnow.h>

/* Unlike Check's assertions, these take no lock when they pass: they are cheap in loops, and do
 * not order threads behind the thread sanitizer's back. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : (void)ck_abort_msg(__VA_ARGS__))
#define REQUIRE_STATUS(call, expected)                                                             \
    test_require_status((call), (expected), #call, __FILE__, __LINE__)
#define REQUIRE_OK(call) REQUIRE_STATUS(call, WINNOW_OK)

void test_require_status(winnow_status status, winnow_status expected, const char *call,
                         const char *file, int line);

bool test_same_bytes(winnow_slice a, winnow_slice b);

static inline winnow_slice test_buffer_bytes(const winnow_buffer *buffer) {
    return (winnow_slice){buffer->data, buffer->size};
}

/* `settings` is a list such as "cache_size=0 filter=ribbon"; a later one wins. */
winnow_options *test_options(const char *settings);
winnow_status test_try_open(const char *dir, const char *settings, winnow_db **db);
winnow_db *test_open(const char *dir, const char *settings);
void test_refilter(winnow_db *db, const char *settings);

/* A value of a report, which must be there. */
const winnow_value *test_value(const winnow_report *report, size_t row, const char *name);

/* A value of the statistics' total row. */
uint64_t test_count(winnow_db *db, const char *name);
double test_real(winnow_db *db, const char *name);

/* Orders other than bytewise. The folded ones ignore ASCII case, so equal keys may differ. */
extern const winnow_comparator test_reversed, test_folded, test_folded_without_hash;

#endif
