/* count: how many keys a range holds, by walking it or from the tables' indexes. */
#include "commands.h"
#include "common/progress.h"
#include "database.h"
#include "keys.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* An estimate is made of whole blocks, so it is poor for a few. Walking this much takes some
 * milliseconds. */
#define LEAST_BYTES_ESTIMATED ((uint64_t)1 << 20)

/* With `bytes`, it stops once it has passed LEAST_BYTES_ESTIMATED of tables, and says how many. */
static winnow_status walk(winnow_db *db, const key_range *range, uint64_t *keys, uint64_t *bytes) {
    winnow_cursor *cursor = NULL;
    winnow_status status =
        winnow_cursor_open(db, WINNOW_READ(.from = range->from, .to = range->to), &cursor);
    if (status == WINNOW_OK)
        status = winnow_cursor_first(cursor);
    for (*keys = 0; status == WINNOW_OK; status = winnow_cursor_next(cursor)) {
        if (bytes && *keys % 16 == 0) {
            winnow_slice key = winnow_cursor_key(cursor);
            status = winnow_approximate_size(db, range->from, &key, bytes);
            if (status || *bytes >= LEAST_BYTES_ESTIMATED)
                break;
        }
        if (++*keys % (1 << 16) == 0)
            progress_show("keys counted", *keys, 0);
    }
    winnow_cursor_close(cursor);
    return status;
}

static bool is_before(winnow_slice a, winnow_slice b) {
    size_t shared = a.size < b.size ? a.size : b.size;
    int sign = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return sign != 0 ? sign < 0 : a.size < b.size;
}

/* The tables that lie wholly in a range. */
typedef struct {
    double keys, tombstones, bytes;
} inner_tables;

static winnow_status sum_inner_tables(winnow_db *db, const key_range *range, inner_tables *sum) {
    winnow_report *tables = NULL;
    winnow_status status = winnow_tables(db, &tables);
    for (size_t row = 0; row < winnow_report_rows(tables); row++) {
        if ((range->from &&
             is_before(winnow_report_find(tables, row, "smallest")->bytes, *range->from)) ||
            (range->to &&
             !is_before(winnow_report_find(tables, row, "largest")->bytes, *range->to)))
            continue;
        sum->keys += winnow_report_find(tables, row, "keys")->real;
        sum->tombstones += winnow_report_find(tables, row, "tombstones")->real;
        sum->bytes += winnow_report_find(tables, row, "table_bytes")->real;
    }
    winnow_report_free(tables);
    return status;
}

/* Whole tables know their keys, and a tombstone is taken to hide one. The rest of the range's bytes
 * are taken to hold as many keys as its first ones do. It counts exactly if the range turns out to
 * be small, or if so many tombstones would make that a wild guess. */
static winnow_status estimate(winnow_db *db, const key_range *range, uint64_t bytes, uint64_t *keys,
                              bool *exact) {
    inner_tables inner = {0};
    uint64_t sampled = 0;
    winnow_status status = sum_inner_tables(db, range, &inner);
    if (status == WINNOW_OK)
        status = walk(db, range, keys, inner.tombstones > inner.keys / 10 ? NULL : &sampled);
    *exact = status != WINNOW_OK;
    if (status == WINNOW_OK)
        *keys = (uint64_t)llround(inner.keys - 2 * inner.tombstones +
                                  fmax((double)bytes - inner.bytes, 0) * (double)*keys /
                                      (double)sampled);
    return status;
}

static void print_count(const invocation *call, uint64_t keys, bool exact, uint64_t bytes) {
    progress_clear();
    if (flag_given(call, "json")) {
        json_t *result = json_pack("{sb}", "exact", exact);
        set_count(result, "keys", keys);
        set_count(result, "table_bytes", bytes);
        print_json(result);
        json_decref(result);
    } else if (flag_given(call, "estimate")) {
        printf("%s%" PRIu64 " keys, and about %s of tables\n", exact ? "" : "about ", keys,
               show_number((double)bytes, SHOW_SIZE).text);
    } else {
        printf("%" PRIu64 "\n", keys);
    }
}

static int run_count(const invocation *call) {
    key_range range;
    key_range_init(&range, call);
    winnow_db *db = open_database(call, ACCESS_READ);
    uint64_t keys = 0;
    uint64_t bytes = 0;
    int status =
        db ? checked(winnow_approximate_size(db, range.from, range.to, &bytes)) : EXIT_ERROR;
    bool exact = true;
    if (status == EXIT_DONE) {
        winnow_status counted = flag_given(call, "estimate")
                                    ? estimate(db, &range, bytes, &keys, &exact)
                                    : walk(db, &range, &keys, NULL);
        status = counted == WINNOW_NOT_FOUND ? EXIT_DONE : checked(counted);
    }
    status = close_database(db, status);
    if (status == EXIT_DONE)
        print_count(call, keys, exact, bytes);
    key_range_deinit(&range);
    return status;
}

static const flag count_flags[] = {
    {"estimate", NULL, NULL,
     "Answer from the tables' sizes and a sample, and give the range's bytes too"},
    {"hex", NULL, NULL, "Give the range in hexadecimal"},
    {0}};

const command count_command = {
    .name = "count",
    .operands = "DB",
    .summary = "Count the keys in a range",
    .details = "An exact count reads the range. An estimate may miss unflushed writes, and\n"
               "include overwritten, expired and range-deleted keys that await compaction. A\n"
               "range with under 1 MiB of tables, or with many tombstones, is counted exactly.",
    .example = "count fruit.db\ncount fruit.db --prefix a --estimate",
    .flags = {range_flags, count_flags, json_flags, option_flags},
    .options = READ_OPTIONS,
    .run = run_count};
