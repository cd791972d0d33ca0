/* Seeded lists of operations, each run under several random combinations of options: every answer
 * must be the model's. */
#include "model/trial.h"

#include <stdlib.h>

enum {
    LISTS = 8,
    COMBINATIONS = 2,
    STEPS = 6000
};

static const struct {
    const char *name;
    void (*run)(trial *);
    size_t weight;
} operations[] = {
    {"put", do_put, 700},
    {"delete", do_delete, 150},
    {"delete range", do_delete_range, 20},
    {"batch", do_batch, 100},
    {"fill", do_fill, 10},
    {"time passes", do_tick, 20},
    {"get", do_get, 400},
    {"multi-get", do_multi_get, 60},
    {"explain", do_explain, 20},
    {"open a cursor", do_cursor_open, 40},
    {"move a cursor", do_cursor_moves, 250},
    {"scan", do_scan, 50},
    {"snapshot", do_snapshot, 30},
    {"read-only handle", do_reader, 4},
    {"reopen", do_reopen, 3},
    {"checkpoint", do_checkpoint, 2},
    {"verify", do_verify, 2},
    {"flush", do_flush, 8},
    {"sync", do_sync, 2},
    {"settle", do_settle, 6},
    {"compact", do_compact, 4},
    {"refilter", do_refilter, 4},
};

enum {
    OPERATIONS = sizeof operations / sizeof *operations
};

/* Every list has a mix of its own, since one operation can hide another's faults: frequent
 * compaction keeps the tree flat, and frequent snapshots keep all data alive. */
static size_t pick_weights(size_t weights[OPERATIONS], uint64_t *random) {
    static const size_t scales[] = {1, 8, 8, 8, 24};
    size_t sum = 0;
    for (size_t i = 0; i < OPERATIONS; i++) {
        weights[i] = operations[i].weight * scales[pick(random, sizeof scales / sizeof *scales)];
        sum += weights[i];
    }
    return sum;
}

static void run_steps(trial *t) {
    size_t weights[OPERATIONS];
    size_t sum = pick_weights(weights, &t->random);
    for (t->step = 1; t->step <= STEPS; t->step++) {
        size_t chosen = 0;
        for (size_t ticket = pick(&t->random, sum); ticket >= weights[chosen]; chosen++)
            ticket -= weights[chosen];
        t->operation = operations[chosen].name;
        operations[chosen].run(t);
    }
}

static uint64_t run_trial(const winnow_comparator *order, uint64_t list, uint64_t combination) {
    trial *t = calloc(1, sizeof *t);
    REQUIRE(t, "out of memory");
    t->random = list;
    t->option_random = combination;
    t->model = model_new(order, one_in(&t->random, 4) ? 100 : MODEL_MAX_KEYS, &t->random);
    t->dir = test_scratch();
    t->operation = "open";
    trial_open(t);
    run_steps(t);

    t->operation = "last look";
    expect_whole_state(t, &t->writer);
    do_reopen(t);
    trial_close(t);
    do_verify(t);

    uint64_t answers = t->answers;
    test_remove_tree(t->dir.text);
    winnow_buffer_free(&t->value);
    model_free(t->model);
    free(t);
    return answers;
}

START_TEST(answers_are_the_models_under_any_options) {
    static const winnow_comparator *const orders[LISTS] = {
        [5] = &test_reversed, [6] = &test_folded, [7] = &test_folded_without_hash};
    uint64_t random = test_seed() * LISTS + (uint64_t)_i;
    uint64_t list = test_random(&random);
    uint64_t answers = run_trial(orders[_i], list, test_random(&random));
    for (int i = 1; i < COMBINATIONS; i++)
        ck_assert_uint_eq(run_trial(orders[_i], list, test_random(&random)), answers);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("model");
    TCase *lists = tcase_create("lists");
    tcase_add_loop_test(lists, answers_are_the_models_under_any_options, 0, LISTS);
    suite_add_tcase(suite, lists);
    return suite;
}
