#include "support/database.h"

#include <stdlib.h>
#include <string.h>

void test_require_status(winnow_status status, winnow_status expected, const char *call,
                         const char *file, int line) {
    REQUIRE(status == expected, "%s:%d: %s gave status %d, not %d; last error: %s", file, line,
            call, status, expected, winnow_error());
}

bool test_same_bytes(winnow_slice a, winnow_slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

winnow_options *test_options(const char *settings) {
    winnow_options *options = winnow_options_new();
    char *copy = strdup(settings);
    REQUIRE(options && copy, "out of memory");
    char *rest = NULL;
    for (char *name = strtok_r(copy, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(name, '=');
        REQUIRE(equals, "'%s' has no value", name);
        *equals = '\0';
        REQUIRE_OK(winnow_options_set(options, name, equals + 1));
    }
    free(copy);
    return options;
}

winnow_status test_try_open(const char *dir, const char *settings, winnow_db **db) {
    winnow_options *options = test_options(settings);
    winnow_status status = winnow_open(dir, options, db);
    winnow_options_free(options);
    return status;
}

winnow_db *test_open(const char *dir, const char *settings) {
    winnow_db *db = NULL;
    winnow_status status = test_try_open(dir, settings, &db);
    REQUIRE(status == WINNOW_OK, "open with '%s': %s", settings, winnow_error());
    return db;
}

void test_refilter(winnow_db *db, const char *settings) {
    winnow_options *options = test_options(settings);
    REQUIRE(winnow_refilter(db, options, 0, NULL) == WINNOW_OK, "refilter with '%s': %s", settings,
            winnow_error());
    winnow_options_free(options);
}

const winnow_value *test_value(const winnow_report *report, size_t row, const char *name) {
    const winnow_value *value = winnow_report_find(report, row, name);
    REQUIRE(value, "row %zu of the report has no '%s'", row, name);
    return value;
}

static winnow_value total(winnow_db *db, const char *name) {
    winnow_report *stats = NULL;
    REQUIRE_OK(winnow_stats(db, &stats));
    const winnow_value *value = test_value(stats, 0, name);
    winnow_value number = {.type = value->type, .integer = value->integer, .real = value->real};
    winnow_report_free(stats);
    return number;
}

uint64_t test_count(winnow_db *db, const char *name) {
    winnow_value value = total(db, name);
    REQUIRE(value.type == WINNOW_INTEGER, "'%s' is not an integer", name);
    return value.integer;
}

double test_real(winnow_db *db, const char *name) {
    return total(db, name).real;
}

/* ---- Comparators ---- */

static int compare_reversed(void *context, winnow_slice a, winnow_slice b) {
    (void)context;
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(b.data, a.data, shared) : 0;
    return order ? order : (b.size > a.size) - (b.size < a.size);
}

static int folded_at(winnow_slice key, size_t index) {
    int byte = ((const unsigned char *)key.data)[index];
    return byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
}

static int compare_folded(void *context, winnow_slice a, winnow_slice b) {
    (void)context;
    for (size_t i = 0; i < a.size && i < b.size; i++)
        if (folded_at(a, i) != folded_at(b, i))
            return folded_at(a, i) - folded_at(b, i);
    return (a.size > b.size) - (a.size < b.size);
}

/* A plain polynomial, as a user might write: the engine must not count on well-mixed bits. */
static uint64_t hash_folded(void *context, winnow_slice key) {
    (void)context;
    uint64_t hash = key.size;
    for (size_t i = 0; i < key.size; i++)
        hash = hash * 131 + (uint64_t)folded_at(key, i);
    return hash;
}

const winnow_comparator test_reversed = {.size = sizeof(winnow_comparator),
                                         .name = "reversed",
                                         .compare = compare_reversed,
                                         .equal_keys_have_equal_bytes = 1};

const winnow_comparator test_folded = {.size = sizeof(winnow_comparator),
                                       .name = "folded",
                                       .compare = compare_folded,
                                       .hash = hash_folded};

const winnow_comparator test_folded_without_hash = {
    .size = sizeof(winnow_comparator), .name = "folded", .compare = compare_folded};
