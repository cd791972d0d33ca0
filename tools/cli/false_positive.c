/* A key with a suffix sorts just after its stem, so it lies in the range of the stem's table and
 * reaches that table's filter. Gets are much quicker than explanations, so the search makes a batch
 * of gets, and explains them only if the count of false positives has moved. */
#include "false_positive.h"

#include "common/progress.h"
#include "database.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_TRIES = 4000000, /* about a second */
    BATCH = 1000,
    SUFFIX_ROOM = 16
};

/* A search with less chance of success than this is not begun. */
static const double LEAST_CHANCE = 0.01;

typedef struct {
    winnow_db *db;
    json_t *stems;
    argument *key; /* the latest candidate */
} search;

static winnow_slice candidate(const search *self, size_t number) {
    size_t stems = json_array_size(self->stems);
    winnow_slice stem = bytes_of(json_array_get(self->stems, number % stems));
    size_t size = WINNOW_MAX_KEY_SIZE - SUFFIX_ROOM;
    size = stem.size < size ? stem.size : size;
    memcpy(self->key->data, stem.data, size);
    self->key->size =
        size + (size_t)snprintf(self->key->data + size, SUFFIX_ROOM, "-%zu", number / stems + 1);
    return slice_of(*self->key);
}

static winnow_status count_false_positives(winnow_db *db, uint64_t *count) {
    winnow_report *stats = NULL;
    winnow_status status = winnow_stats(db, &stats);
    if (status == WINNOW_OK)
        *count = winnow_report_find(stats, 0, "false_positives")->integer;
    winnow_report_free(stats);
    return status;
}

static bool has_outcome(const winnow_report *report, size_t row, const char *outcome) {
    return strcmp(winnow_report_find(report, row, "outcome")->bytes.data, outcome) == 0;
}

/* WINNOW_OK if the key is a false positive, and WINNOW_NOT_FOUND if it is not. */
static winnow_status examine(winnow_db *db, winnow_slice key) {
    winnow_report *report = NULL;
    winnow_status status = winnow_explain(db, NULL, key, &report);
    if (status != WINNOW_OK)
        return status;
    bool passed = false;
    for (size_t row = 1; row < winnow_report_rows(report); row++)
        passed = passed || has_outcome(report, row, "false_positive");
    status = passed && has_outcome(report, 0, "absent") ? WINNOW_OK : WINNOW_NOT_FOUND;
    winnow_report_free(report);
    return status;
}

static winnow_status try_batch(const search *self, size_t first) {
    uint64_t before = 0;
    uint64_t after = 0;
    winnow_status status = count_false_positives(self->db, &before);
    for (size_t i = first; i < first + BATCH && status == WINNOW_OK; i++) {
        status = winnow_get(self->db, NULL, candidate(self, i), NULL);
        status = status == WINNOW_NOT_FOUND ? WINNOW_OK : status;
    }
    if (status == WINNOW_OK)
        status = count_false_positives(self->db, &after);
    if (status != WINNOW_OK)
        return status;
    status = WINNOW_NOT_FOUND;
    for (size_t i = first; after > before && i < first + BATCH && status == WINNOW_NOT_FOUND; i++)
        status = examine(self->db, candidate(self, i));
    return status;
}

static int try_all(const search *self) {
    winnow_status status = WINNOW_NOT_FOUND;
    for (size_t first = 0; first < MOST_TRIES && status == WINNOW_NOT_FOUND; first += BATCH) {
        progress_show("searching", first, MOST_TRIES);
        status = try_batch(self, first);
    }
    progress_clear();
    if (status != WINNOW_NOT_FOUND)
        return checked(status);
    complain("no filter let any of %d absent keys through; try a KEY inside a table's range, or "
             "fewer filter_bits",
             MOST_TRIES);
    return EXIT_NO;
}

/* Of the filtered tables among the rows: the sum of their rates, and their smallest keys. */
static double survey_tables(const json_t *tables, json_t *smallest) {
    double rates = 0;
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        const char *filter = json_string_value(json_object_get(table, "filter"));
        const char *outcome = json_string_value(json_object_get(table, "outcome"));
        if (!filter || strcmp(filter, "none") == 0 ||
            (outcome && strcmp(outcome, "out_of_range") == 0))
            continue;
        rates += json_number_value(json_object_get(table, "predicted_rate"));
        json_array_append(smallest, json_object_get(table, "smallest"));
    }
    return rates;
}

int find_false_positive(winnow_db *db, const winnow_slice *stem, argument *key) {
    key->data = must(malloc(WINNOW_MAX_KEY_SIZE));
    search self = {db, json_array(), key};
    if (stem)
        json_array_append_new(self.stems, json_stringn_nocheck(stem->data, stem->size));
    winnow_report *report = NULL;
    int status = checked(stem ? winnow_explain(db, NULL, candidate(&self, MOST_TRIES), &report)
                              : winnow_tables(db, &report));
    json_t *tables = report ? report_table(report, stem ? "step" : "table") : NULL;
    json_t *smallest = json_array();
    double rates = survey_tables(tables, smallest);
    if (!stem)
        json_array_extend(self.stems, smallest);

    if (status == EXIT_DONE && json_array_size(smallest) == 0) {
        complain("no table %shas a filter, so there is no false positive",
                 stem ? "whose range holds such keys " : "");
        status = EXIT_NO;
    } else if (status == EXIT_DONE && rates * MOST_TRIES < LEAST_CHANCE) {
        complain("false positives are too rare to find: the filters' rates add up to %.2g", rates);
        status = EXIT_NO;
    } else if (status == EXIT_DONE) {
        status = try_all(&self);
    }
    json_decref(smallest);
    json_decref(tables);
    json_decref(self.stems);
    winnow_report_free(report);
    return status;
}
