/* The filter budget on made-up versions: tables with metadata and filters, and no files. */
#include "budget/probe_weights.h"
#include "budget/rebuilds.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>

#define REQUIRE_OK(call) ck_assert_int_eq(call, WINNOW_OK)

enum {
    KEY_SPACE = 1 << 24,
    ENTRY_BYTES = 40,
    MOST_TABLES = 2048
};

typedef struct {
    wn_table table;
    uint8_t smallest[4], largest[4];
    uint8_t offsets[sizeof(uint64_t)];
} fake_table;

static const wn_order bytewise;
static const wn_table_env env = {.order = &bytewise};
static fake_table *tables[MOST_TABLES]; /* in the order of their shares */
static size_t table_count;
static wn_version *version;
static wn_filter_policy policy;

static void set_up(void) {
    policy = (wn_filter_policy){{WINNOW_FILTER_BLOCKED, 10, 0}, WN_BY_SIZE, UINT64_MAX};
    REQUIRE_OK(wn_version_new(4, &version));
}

static void tear_down(void) {
    wn_version_release(version);
    for (; table_count > 0; table_count--) {
        wn_fences_deinit(&tables[table_count - 1]->table.index);
        free(tables[table_count - 1]);
    }
}

static winnow_slice key_at(uint8_t bytes[4], size_t place) {
    for (size_t i = 0; i < 4; i++)
        bytes[i] = (uint8_t)(place >> (24 - 8 * i));
    return wn_slice(bytes, 4);
}

/* An older run whose tables, of one block and no filter, divide the places [0, width). */
static void add_run(size_t count, uint64_t keys_each, size_t width) {
    static wn_table_ref refs[MOST_TABLES];
    for (size_t i = 0; i < count; i++) {
        fake_table *fake = tables[table_count++] = wn_alloc_lines(sizeof *fake);
        *fake = (fake_table){.table = {.env = &env, .offsets.bytes = fake->offsets, .refs = 1}};
        wn_table *table = refs[i].table = &fake->table;
        table->meta =
            (wn_table_meta){.number = table_count,
                            .size = keys_each * ENTRY_BYTES,
                            .keys = keys_each,
                            .smallest = key_at(fake->smallest, width * i / count),
                            .largest = key_at(fake->largest, width * (i + 1) / count - 1)};
        REQUIRE_OK(wn_fences_init(&table->index, &bytewise, &table->meta.largest, 1));
    }
    wn_run *run;
    REQUIRE_OK(wn_run_new(refs, count, &run));
    wn_version_append(version, run, (uint32_t)version->count);
}

/* Table 0 is the small run, and tables 1 to 10 are the large one. */
static void add_two_runs(void) {
    add_run(1, 5000, KEY_SPACE);
    add_run(10, 5000, KEY_SPACE);
}

static double share_of(size_t table) {
    wn_filter_recipe *shares;
    REQUIRE_OK(wn_budget_shares(&policy, version, &shares));
    double share = shares[table].bits_per_key;
    free(shares);
    return share;
}

static double average_share(void) {
    double bits = 0;
    for (size_t i = 0; i < table_count; i++)
        bits += share_of(i) * (double)tables[i]->table.meta.keys;
    return bits / (double)version->totals.keys;
}

static double rate_of(size_t table) {
    wn_filter_recipe recipe = {policy.average.kind, share_of(table), 0};
    return wn_filter_predict(&tables[table]->table, NULL, recipe).rate;
}

static void give_filter(wn_table *table, wn_filter_recipe recipe, wn_table_ref *ref) {
    wn_filter_builder builder = {.order = &bytewise, .recipe = recipe};
    winnow_status status = WINNOW_OK;
    for (uint64_t key = 0; key < table->meta.keys && !status; key++)
        status = wn_filter_builder_add(&builder, wn_slice(&key, sizeof key), 0);
    REQUIRE_OK(status);
    *ref = (wn_table_ref){table, NULL};
    REQUIRE_OK(wn_filter_builder_finish(&builder, table, &ref->filter));
    wn_filter_builder_deinit(&builder);
}

static void move_off_share(size_t table, double excess) {
    wn_table_ref ref;
    give_filter(&tables[table]->table,
                (wn_filter_recipe){policy.average.kind, share_of(table) + excess, 0}, &ref);
    REQUIRE_OK(wn_version_swap_filters(version, &ref, 1));
    wn_filter_release(ref.filter);
}

typedef struct {
    size_t batches, rebuilds;
} work;

/* Rebuilds batch after batch until none is due. The cap must hold after each, if it did before. */
static work settle(void) {
    static wn_table_ref built[MOST_TABLES];
    for (work done = {0};; done.batches++) {
        ck_assert_uint_le(done.rebuilds, 2 * table_count);
        wn_rebuild *due;
        size_t count;
        REQUIRE_OK(wn_pick_rebuilds(&policy, version, false, &due, &count));
        count = wn_rebuild_batch(version, due, count);
        for (size_t i = 0; i < count; i++)
            give_filter(due[i].table.table, due[i].recipe, &built[i]);
        free(due);
        if (count == 0)
            return done;
        uint64_t limit = wn_max(version->totals.filter_bytes, policy.cap);
        REQUIRE_OK(wn_version_swap_filters(version, built, count));
        ck_assert_uint_le(version->totals.filter_bytes, limit);
        for (size_t i = 0; i < count; i++)
            wn_filter_release(built[i].filter);
        done.rebuilds += count;
    }
}

static void require_next(size_t table, const char *reason, size_t due_in_all) {
    wn_rebuild *due;
    size_t count;
    REQUIRE_OK(wn_pick_rebuilds(&policy, version, false, &due, &count));
    ck_assert_uint_eq(count, due_in_all);
    ck_assert_ptr_eq(due[0].table.table, &tables[table]->table);
    ck_assert_str_eq(due[0].reason, reason);
    ck_assert_double_eq(due[0].recipe.bits_per_key, share_of(table));
    free(due);
}

/* ---- Shares ---- */

START_TEST(every_allocation_spends_the_budget_and_keeps_under_a_cap) {
    add_two_runs();
    policy.allocation = (wn_allocation)_i;
    tables[3]->table.stats.probe_weight = 1e5;
    ck_assert_double_eq_tol(average_share(), 10, 1e-6);
    policy.cap = version->totals.keys * 5 / 8;
    ck_assert_double_eq_tol(average_share(), 4.95, 0.05);
    policy.average.kind = WINNOW_FILTER_NONE;
    ck_assert_double_eq(average_share(), 0);
}
END_TEST

START_TEST(a_run_with_a_tenth_of_the_keys_gets_a_tenth_of_the_rate) {
    add_two_runs();
    policy.average.kind = WINNOW_FILTER_CLASSIC;
    ck_assert_double_eq_tol(rate_of(1) / rate_of(0), 10, 1);
    ck_assert_double_eq(share_of(1), share_of(10));
    policy.allocation = WN_UNIFORM;
    ck_assert_double_eq(share_of(0), 10);
}
END_TEST

START_TEST(a_small_run_that_few_lookups_reach_gets_few_extra_bits) {
    add_run(1, 5000, KEY_SPACE / 10);
    add_run(10, 5000, KEY_SPACE);
    ck_assert_double_eq_tol(wn_run_reach(version, version->runs[0].run), 2.0 / 11, 1e-9);
    ck_assert_double_lt(share_of(0), share_of(1) + 2);
}
END_TEST

START_TEST(a_flush_is_sized_for_the_version_that_it_will_be_in) {
    add_two_runs();
    double expected = share_of(0);
    tear_down();
    set_up();
    add_run(10, 5000, KEY_SPACE);
    wn_selection flush = {.totals.keys = 5000,
                          .smallest = tables[0]->table.meta.smallest,
                          .largest = tables[9]->table.meta.largest};
    wn_filter_recipe recipe;
    REQUIRE_OK(wn_budget_recipe_for(&policy, version, &flush, &recipe));
    ck_assert_double_eq_tol(recipe.bits_per_key, expected, 0.01);
}
END_TEST

/* If no table's rate is 1.5 times by_size's, no choice of lookups wastes 1.5 times the reads. */
START_TEST(by_reads_favours_probed_tables_and_starves_none) {
    static const winnow_filter_kind kinds[] = {WINNOW_FILTER_BLOCKED, WINNOW_FILTER_CLASSIC,
                                               WINNOW_FILTER_SPLIT_BLOCK, WINNOW_FILTER_RIBBON,
                                               WINNOW_FILTER_FUSE};
    add_run(1, 500000, KEY_SPACE);
    add_run(10, 500000, KEY_SPACE);
    policy.average.kind = kinds[_i];
    for (size_t hot = 1; hot < 10; hot++) {
        tables[hot]->table.stats.probe_weight = 1e6;
        for (size_t i = 0; i < table_count; i++) {
            policy.allocation = WN_BY_SIZE;
            double by_size = rate_of(i);
            policy.allocation = WN_BY_READS;
            ck_assert_double_le(rate_of(i) / by_size, i >= 1 && i <= hot ? 1 : 1.5);
        }
    }
}
END_TEST

START_TEST(probe_weights_decay_with_lookups) {
    add_two_runs();
    wn_table *table = &tables[1]->table;
    wn_counters_bump(&table->stats.counters, 0, WN_REJECTED, 10);
    wn_counters_bump(&table->stats.counters, 0, WN_TRUE_POSITIVES, 10);
    wn_probe_weights_update(version, 20);
    ck_assert_double_eq_tol(wn_probe_weight(table), 10, 0.2);
    wn_probe_weights_update(version, 200 * table_count);
    ck_assert_double_eq_tol(wn_probe_weight(table), 5, 0.1);
}
END_TEST

/* ---- Which filter next ---- */

START_TEST(missing_filters_come_first_and_then_the_furthest_off) {
    add_two_runs();
    require_next(0, "it had none", 11);
    ck_assert_uint_eq(settle().rebuilds, 11);
    move_off_share(2, 1.5);
    move_off_share(5, -2);
    move_off_share(7, 0.5);
    require_next(5, "its share has grown", 2);
    tables[5]->table.stats.unreadable = true;
    require_next(2, "its share has shrunk", 1);
    policy.average.prefix = 3;
    require_next(0, "the filter options have changed", 10);
}
END_TEST

START_TEST(small_errors_wait_until_the_total_is_off) {
    add_run(11, 30000, KEY_SPACE);
    settle();
    double sign = _i ? 1 : -1;
    move_off_share(4, sign * 0.9);
    ck_assert_uint_eq(settle().rebuilds, 0);
    move_off_share(5, sign * 0.6);
    move_off_share(6, sign * 0.6);
    require_next(4, _i ? "the filters are over the budget" : "the filters are under the budget", 1);
}
END_TEST

START_TEST(under_a_cap_filters_shrink_to_make_room_for_a_missing_one) {
    add_two_runs();
    policy.cap = version->totals.keys;
    for (size_t i = 1; i < table_count; i++)
        move_off_share(i, 0.9);
    settle();
    ck_assert_uint_le(version->totals.filter_bytes, policy.cap);
    ck_assert_ptr_nonnull(wn_filter_set(version->runs[0].run->tables[0].filter));
}
END_TEST

/* A batch takes time in proportion to the number of tables, so their number must not grow too. */
START_TEST(ten_times_the_tables_take_no_more_batches) {
    work done[2];
    for (size_t large = 0; large < 2; large++) {
        tear_down();
        set_up();
        policy.allocation = (wn_allocation)_i;
        add_run(large ? 2000 : 200, 100, KEY_SPACE);
        done[large] = settle();
        ck_assert_uint_eq(done[large].rebuilds, table_count);
    }
    ck_assert_uint_le(done[1].batches, done[0].batches + 1);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("filter budget");
    TCase *tests = tcase_create("budget");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, every_allocation_spends_the_budget_and_keeps_under_a_cap, 0, 3);
    tcase_add_test(tests, a_run_with_a_tenth_of_the_keys_gets_a_tenth_of_the_rate);
    tcase_add_test(tests, a_small_run_that_few_lookups_reach_gets_few_extra_bits);
    tcase_add_test(tests, a_flush_is_sized_for_the_version_that_it_will_be_in);
    tcase_add_loop_test(tests, by_reads_favours_probed_tables_and_starves_none, 0, 5);
    tcase_add_test(tests, probe_weights_decay_with_lookups);
    tcase_add_test(tests, missing_filters_come_first_and_then_the_furthest_off);
    tcase_add_loop_test(tests, small_errors_wait_until_the_total_is_off, 0, 2);
    tcase_add_test(tests, under_a_cap_filters_shrink_to_make_room_for_a_missing_one);
    tcase_add_loop_test(tests, ten_times_the_tables_take_no_more_batches, 0, 3);
    suite_add_tcase(suite, tests);
    return suite;
}
