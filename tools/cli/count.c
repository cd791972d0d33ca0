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

static int count_exactly(winnow_db *db, const key_range *range, uint64_t *keys) {
    winnow_cursor *cursor = NULL;
    winnow_status moved =
        winnow_cursor_open(db, WINNOW_READ(.from = range->from, .to = range->to), &cursor);
    if (moved == WINNOW_OK)
        moved = winnow_cursor_first(cursor);
    for (*keys = 0; moved == WINNOW_OK; moved = winnow_cursor_next(cursor)) {
        if (++*keys % (1 << 16) == 0)
            progress_show("keys counted", *keys, 0);
    }
    int status = moved == WINNOW_NOT_FOUND ? EXIT_DONE : checked(moved);
    winnow_cursor_close(cursor);
    return status;
}

static bool is_before(winnow_slice a, winnow_slice b) {
    size_t shared = a.size < b.size ? a.size : b.size;
    int sign = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return sign != 0 ? sign < 0 : a.size < b.size;
}

/* How much of a table lies in the range, judged by the bytes that lie between its ends. */
static winnow_status share_of_table(winnow_db *db, const key_range *range, winnow_slice smallest,
                                    winnow_slice largest, double *share) {
    bool cut_below = range->from && is_before(smallest, *range->from);
    bool cut_above = range->to && !is_before(largest, *range->to);
    bool outside = (cut_below && is_before(largest, *range->from)) ||
                   (cut_above && !is_before(smallest, *range->to));
    *share = outside ? 0 : 1;
    if (outside || (!cut_below && !cut_above))
        return WINNOW_OK;
    uint64_t whole = 0;
    uint64_t part = 0;
    winnow_status status = winnow_approximate_size(db, &smallest, &largest, &whole);
    if (status == WINNOW_OK)
        status = winnow_approximate_size(db, cut_below ? range->from : &smallest,
                                         cut_above ? range->to : &largest, &part);
    *share = whole > 0 ? (double)part / (double)whole : 0.5;
    return status;
}

/* A tombstone is no key, and is taken to hide one in an older table. */
static int estimate(winnow_db *db, const key_range *range, uint64_t *keys) {
    winnow_report *tables = NULL;
    winnow_status status = winnow_tables(db, &tables);
    double sum = 0;
    for (size_t row = 0; row < winnow_report_rows(tables) && status == WINNOW_OK; row++) {
        double share;
        status = share_of_table(db, range, winnow_report_find(tables, row, "smallest")->bytes,
                                winnow_report_find(tables, row, "largest")->bytes, &share);
        sum += share * (winnow_report_find(tables, row, "keys")->real -
                        2 * winnow_report_find(tables, row, "tombstones")->real);
    }
    winnow_report_free(tables);
    *keys = sum > 0 ? (uint64_t)llround(sum) : 0;
    return checked(status);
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
    bool exact = !flag_given(call, "estimate") || bytes < LEAST_BYTES_ESTIMATED;
    if (status == EXIT_DONE)
        status = (exact ? count_exactly : estimate)(db, &range, &keys);
    status = close_database(db, status);
    if (status == EXIT_DONE)
        print_count(call, keys, exact, bytes);
    key_range_deinit(&range);
    return status;
}

static const flag count_flags[] = {
    {"estimate", NULL, NULL, "Answer from the tables' indexes, and give the range's bytes too"},
    {"hex", NULL, NULL, "Give the range in hexadecimal"},
    {0}};

const command count_command = {
    .name = "count",
    .operands = "DB",
    .summary = "Count the keys in a range",
    .details = "An exact count reads the range. An estimate leaves out unflushed writes, and\n"
               "includes overwritten, expired and range-deleted keys that await compaction. A\n"
               "range with under 1 MiB of tables is always counted exactly.",
    .example = "count fruit.db\ncount fruit.db --prefix a --estimate",
    .flags = {range_flags, count_flags, json_flags, option_flags},
    .options = READ_OPTIONS,
    .run = run_count};
