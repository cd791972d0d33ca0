/* The compaction pickers, on versions that are only metadata. */
#include "compaction/picker.h"
#include "parts.h"
#include "support/database.h"

#include <stdio.h>
#include <stdlib.h>

static const wn_order bytewise;
static const wn_table_env env = {.order = &bytewise};
static const wn_config leveled = {
    .memtable_size = 100, .table_size = 100, .size_ratio = 10, .level0_trigger = 2};
static const wn_config tiered = {
    .compaction = WN_TIERED, .memtable_size = 100, .table_size = 100, .size_ratio = 3};

/* "ac200" is a table of 200 bytes and entries, from key "a" to key "c". With "ac200/50", fifty of
 * them are tombstones. */
static wn_table *table_of(const char **text, uint64_t number) {
    wn_table *table = wn_alloc_lines(sizeof *table);
    char *end;
    uint64_t size = strtoull(*text + 2, &end, 10);
    table->meta = (wn_table_meta){.number = number,
                                  .size = size,
                                  .entries = size,
                                  .keys = size,
                                  .tombstones = *end == '/' ? strtoull(end + 1, &end, 10) : 0,
                                  .oldest_sequence = 1,
                                  .newest_sequence = 10,
                                  .smallest = {*text, 1},
                                  .largest = {*text + 1, 1}};
    table->env = &env;
    REQUIRE_OK(wn_integers_init(&table->offsets, 2, 0)); /* it is one block */
    REQUIRE_OK(wn_fences_init(&table->index, &bytewise, &table->meta.largest, 1));
    table->refs = 1;
    table->file.descriptor.readers = -1;
    *text = end + (*end == ' ');
    return table;
}

/* Runs, newest first, each as its level and its tables: "0:az100 1:am500 nz500". */
static wn_version *version_of(const char *text) {
    wn_version *version = NULL;
    REQUIRE_OK(wn_version_new(16, &version));
    for (uint64_t number = 1; *text;) {
        uint32_t level = (uint32_t)(*text - '0');
        wn_table_ref *tables = calloc(16, sizeof *tables);
        size_t count = 0;
        for (text += 2; *text >= 'a';)
            tables[count++].table = table_of(&text, number++);
        wn_run *run = NULL;
        REQUIRE_OK(wn_run_new(tables, count, &run));
        wn_version_append(version, run, level);
        wn_table_refs_free(tables, count);
    }
    return version;
}

/* A plan is described by its action, the key ranges that it takes, and where they go. */
static void require_plan(const wn_plan *plan, const char *expected) {
    static const char *const actions[] = {[WN_PLAN_NOTHING] = "nothing",
                                          [WN_PLAN_MERGE] = "merge",
                                          [WN_PLAN_MOVE] = "move",
                                          [WN_PLAN_DROP] = "drop"};
    char text[200];
    int length = sprintf(text, "%s", actions[plan->action]);
    for (size_t r = 0; plan->action && r < plan->inputs.run_count; r++) {
        const wn_run *run = plan->version->runs[plan->inputs.first_run + r].run;
        for (size_t i = plan->inputs.spans[r].begin; i < plan->inputs.spans[r].end; i++)
            length += sprintf(text + length, " %.2s",
                              (const char *)run->tables[i].table->meta.smallest.data);
    }
    if (plan->action)
        sprintf(text + length, " to %u", plan->level);
    ck_assert_str_eq(text, expected);
}

static void require_pick(const wn_config *config, wn_version *version, uint64_t snapshot,
                         const char *expected) {
    wn_plan plan;
    REQUIRE_OK(wn_plan_init(&plan, version));
    REQUIRE_OK(wn_pick(config, (wn_snapshot_list){&snapshot, snapshot > 0}, false, &plan));
    require_plan(&plan, expected);
    wn_plan_deinit(&plan);
    wn_version_release(version);
}

static const struct {
    const wn_config *config;
    const char *version, *plan;
} cases[] = {
    {&leveled, "0:az100 1:az500", "nothing"},
    {&leveled, "0:bd100 0:ce100 1:aa200 bf200 gz200", "merge bd ce bf to 1"},
    {&leveled, "0:ab100 0:cd100 1:xz500", "move ab cd to 1"},
    /* The last level is ten times a memtable, so the tree gains a level above it. */
    {&leveled, "0:az100 0:az100 1:az1000", "merge az az to 1"},
    /* Level 1 is over its target of 300, and "ns" has little beneath it. */
    {&leveled, "1:am200 ns200 2:am2500 ns200 tz300", "merge ns ns to 2"},
    /* With much beneath each table, the top level waits to go along with level 0, at 450. */
    {&leveled, "1:am200 nz250 2:am1500 nz1500", "nothing"},
    {&leveled, "0:az100 0:az100 1:am200 nz249 2:am1500 nz1500", "merge az az am nz to 1"},
    {&leveled, "0:bc100 0:bc100 1:am200 nz250 2:am1500 nz1500", "merge bc bc am nz am nz to 2"},
    /* A level in the middle never waits. */
    {&leveled, "1:az100 2:am600 nz600 3:am5500 nz4500", "merge nz nz to 3"},
    {&tiered, "0:az100 0:az100 1:az300", "nothing"},
    {&tiered, "0:az100 0:bz100 0:cz100 1:dz300", "merge az bz cz to 1"},
    {&tiered, "0:az300 0:bz300 1:cz100", "merge az bz cz to 1"},
    /* A quarter of a table is tombstones; but not if too much lies beneath each. */
    {&leveled, "1:am100/25 2:am600 nz900", "merge am am to 2"},
    {&leveled, "1:am100/24 2:am600 nz900", "nothing"},
    {&leveled, "1:am100/25 2:am1500", "nothing"},
};

START_TEST(a_version_gives_its_plan) {
    require_pick(cases[_i].config, version_of(cases[_i].version), 0, cases[_i].plan);
}
END_TEST

START_TEST(tombstones_wait_for_a_snapshot_that_is_older) {
    require_pick(&leveled, version_of("1:am100/50"), 9, "nothing");
    require_pick(&leveled, version_of("1:am100/50"), 10, "merge am to 1");
}
END_TEST

static const struct {
    uint64_t within, beneath, snapshot;
    const char *plan;
} dead_bytes[] = {
    {0, 200, 0, "merge am am to 2"}, {0, 199, 0, "nothing"}, {0, 200, 9, "nothing"},
    {25, 0, 0, "merge am to 1"},     {24, 0, 0, "nothing"},
};

START_TEST(a_merge_must_free_a_quarter_of_its_bytes) {
    wn_version *version = version_of("1:am100 2:am700 nz900");
    version->runs[0].run->tables[0].table->stats.estimate = (wn_estimate){
        .dead_within = dead_bytes[_i].within, .dead_in_older_runs = dead_bytes[_i].beneath};
    require_pick(&leveled, version, dead_bytes[_i].snapshot, dead_bytes[_i].plan);
}
END_TEST

START_TEST(steps_over_tombstones_pay_for_their_compaction) {
    wn_version *version = version_of("1:am100/5 2:am600 nz900");
    version->runs[0].run->tables[0].table->stats.dead_steps = _i ? 700 : 699;
    require_pick(&leveled, version, 0, _i ? "merge am am to 2" : "nothing");
}
END_TEST

START_TEST(optional_work_avoids_an_unreadable_table) {
    wn_version *version = version_of("1:am100/50 nz100/50");
    version->runs[0].run->tables[0].table->stats.unreadable = true;
    require_pick(&leveled, version, 0, "merge nz to 1");
}
END_TEST

START_TEST(a_range_takes_all_that_its_tables_touch_further_down) {
    wn_version *version = version_of("0:cg100 1:ab100 fk100 2:aa100 jm100 nz100");
    winnow_slice from = winnow_str("c");
    winnow_slice to = winnow_str("d");
    wn_plan plan;
    REQUIRE_OK(wn_plan_init(&plan, version));
    wn_pick_range((wn_span){0, version->count}, (wn_bounds){&from, &to}, NULL, &plan);
    require_plan(&plan, "merge cg fk jm to 2");
    wn_plan_deinit(&plan);
    wn_version_release(version);
}
END_TEST

static const struct {
    const char *version, *from, *slice;
} slices[] = {
    {"0:az10 1:af100 gl100 mr100 sz100", NULL, "merge az af gl to 1"},
    {"0:az10 1:af100 gl100 mr100 sz100", "m", "merge az mr sz to 1"},
    /* Any cut would leave too much of "az" to write again. */
    {"0:az300 1:af100 gl100 mr100 sz100", NULL, "merge az af gl mr sz to 1"},
    /* Too little would be left. */
    {"1:af100 gl100 mr10", NULL, "merge af gl mr to 1"},
};

START_TEST(a_slice_ends_where_the_cut_is_cheap) {
    wn_version *version = version_of(slices[_i].version);
    wn_plan plan;
    REQUIRE_OK(wn_plan_init(&plan, version));
    wn_pick_range((wn_span){0, version->count}, (wn_bounds){0}, NULL, &plan);
    if (slices[_i].from)
        wn_plan_cut_before(&plan, winnow_str(slices[_i].from));
    REQUIRE_OK(wn_plan_cut_after(&plan, 200, 4));
    require_plan(&plan, slices[_i].slice);
    wn_plan_deinit(&plan);
    wn_version_release(version);
}
END_TEST

static const struct {
    const wn_config *config;
    const char *version;
    size_t free_runs;
    const char *plan;
} beside_a_long_merge[] = {
    {&leveled, "0:az100 0:bz100 1:cz100 2:dz900 3:ez9000", 3, "merge az bz cz to 1"},
    {&leveled, "0:az100 0:bz100 1:cz100 2:dz900", 2, "nothing"},
    {&leveled, "0:az100 0:bz100 0:cz100 0:dz100 1:ez500", 3, "merge az bz cz to 0"},
    {&tiered, "0:az100 0:bz100 0:cz100 1:dz300 1:ez300 1:fz300 1:gz300", 3, "merge az bz cz to 1"},
    {&tiered, "0:az100 0:bz100 0:cz100 0:dz100 1:ez300", 3, "merge az bz cz to 0"},
};

START_TEST(work_for_writers_keeps_out_of_a_long_merge) {
    wn_version *version = version_of(beside_a_long_merge[_i].version);
    wn_plan plan;
    REQUIRE_OK(wn_plan_init(&plan, version));
    REQUIRE_OK(
        wn_pick_above(beside_a_long_merge[_i].config, beside_a_long_merge[_i].free_runs, &plan));
    require_plan(&plan, beside_a_long_merge[_i].plan);
    wn_plan_deinit(&plan);
    wn_version_release(version);
}
END_TEST

TCase *picker_tests(void) {
    TCase *tests = tcase_create("pickers");
    tcase_add_loop_test(tests, a_version_gives_its_plan, 0, sizeof cases / sizeof *cases);
    tcase_add_test(tests, tombstones_wait_for_a_snapshot_that_is_older);
    tcase_add_loop_test(tests, a_merge_must_free_a_quarter_of_its_bytes, 0,
                        sizeof dead_bytes / sizeof *dead_bytes);
    tcase_add_loop_test(tests, steps_over_tombstones_pay_for_their_compaction, 0, 2);
    tcase_add_test(tests, optional_work_avoids_an_unreadable_table);
    tcase_add_test(tests, a_range_takes_all_that_its_tables_touch_further_down);
    tcase_add_loop_test(tests, a_slice_ends_where_the_cut_is_cheap, 0,
                        sizeof slices / sizeof *slices);
    tcase_add_loop_test(tests, work_for_writers_keeps_out_of_a_long_merge, 0,
                        sizeof beside_a_long_merge / sizeof *beside_a_long_merge);
    return tests;
}
