/* Options as text, one name=value a line. Whatever is accepted must give a database that works,
 * and that prints each option in a form that is accepted again. */
#include "fuzz/fuzz.h"

#include "fuzz/database.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *text_of(const winnow_report *report, size_t row, const char *name) {
    return winnow_report_find(report, row, name)->bytes.data;
}

void fuzz_prepare(void) {
    winnow_report *described = NULL;
    FUZZ_REQUIRE(winnow_options_describe(&described) == WINNOW_OK);
    for (size_t row = 0; row < winnow_report_rows(described); row++) {
        char seed[200];
        snprintf(seed, sizeof seed, "%s=%s\n", text_of(described, row, "name"),
                 text_of(described, row, "default"));
        fuzz_add_seed(winnow_str(seed));
    }
    winnow_report_free(described);
    fuzz_add_seed(winnow_str("filter=ribbon\nfilter_bits=7.25\nfilter_allocation=by_reads\n"));
    fuzz_add_seed(winnow_str("compaction=tiered\ntable_size=4KiB\nfilter_memory=1GiB\nio=direct"));
    fuzz_add_seed(winnow_str("cache_size=18446744073709551615\nmax_open_files=4294967296\n"));
}

static bool set_all(winnow_options *options, char *text) {
    bool accepted = true;
    char *rest = NULL;
    for (char *name = strtok_r(text, "\n", &rest); name; name = strtok_r(NULL, "\n", &rest)) {
        char *value = name + strcspn(name, "=");
        if (*value)
            *value++ = '\0';
        winnow_status status = winnow_options_set(options, name, value);
        FUZZ_REQUIRE(status == WINNOW_OK || (status == WINNOW_INVALID && *winnow_error()));
        accepted = accepted && status == WINNOW_OK;
    }
    return accepted;
}

static void require_printed_options_parse(winnow_db *db, winnow_options *options) {
    winnow_report *stats = NULL;
    FUZZ_REQUIRE(winnow_stats(db, &stats) == WINNOW_OK);
    size_t row = 0;
    while (strcmp(winnow_report_kind(stats, row), "options") != 0)
        row++;
    for (size_t i = 0; winnow_report_at(stats, row, i); i++) {
        const winnow_value *option = winnow_report_at(stats, row, i);
        FUZZ_REQUIRE(winnow_options_set(options, option->name, option->bytes.data) == WINNOW_OK);
    }
    winnow_report_free(stats);
}

static void use(winnow_options *options) {
    fuzz_path dir = fuzz_scratch("db");
    winnow_db *db = NULL;
    winnow_status status = winnow_open(dir.text, options, &db);
    FUZZ_REQUIRE(status != WINNOW_NO_MEMORY && status != WINNOW_CORRUPT);
    if (status == WINNOW_OK) {
        FUZZ_REQUIRE(winnow_put(db, winnow_str("key"), winnow_str("value"), 0) == WINNOW_OK);
        FUZZ_REQUIRE(winnow_compact(db, NULL, NULL) == WINNOW_OK);
        require_printed_options_parse(db, options);
        FUZZ_REQUIRE(winnow_close(db) == WINNOW_OK);

        /* What the manifest stored of them must be read back too. */
        winnow_options *unset = fuzz_options_new();
        FUZZ_REQUIRE(winnow_open(dir.text, unset, &db) == WINNOW_OK);
        FUZZ_REQUIRE(winnow_get(db, NULL, winnow_str("key"), NULL) == WINNOW_OK);
        FUZZ_REQUIRE(winnow_close(db) == WINNOW_OK);
        winnow_options_free(unset);
    }
    test_remove_tree(dir.text);
}

void fuzz_one(winnow_slice bytes) {
    char *text = strndup(bytes.data, bytes.size);
    FUZZ_REQUIRE(text);
    winnow_options *options = fuzz_options_new();
    if (set_all(options, text))
        use(options);
    winnow_options_free(options);
    free(text);
}
