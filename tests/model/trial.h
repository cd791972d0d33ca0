/* A trial runs one list of operations on a database and on the model, and compares every answer.
 * The operations and the options come from separate random sequences, so the same list can be run
 * under any options. */
#ifndef WINNOW_TESTS_MODEL_TRIAL_H
#define WINNOW_TESTS_MODEL_TRIAL_H

#include "model/model.h"

/* A way to read one state: the writer's newest, a snapshot, or a read-only handle. */
typedef struct {
    winnow_db *db; /* NULL while the slot is free */
    winnow_snapshot *snapshot;
    model_state state;
} trial_source;

typedef struct {
    winnow_cursor *cursor; /* NULL while the slot is free */
    winnow_db *db;
    model_state state;
    size_t first, end; /* its bounds */
    size_t index;      /* where it is; `end` on no entry */
} trial_cursor;

enum {
    TRIAL_SNAPSHOTS = 4,
    TRIAL_READERS = 2,
    TRIAL_CURSORS = 4
};

typedef struct {
    char text[400];
} trial_settings;

typedef struct {
    uint64_t random, option_random;
    model *model;
    size_t hot; /* writes crowd around this key, to give it many versions */
    test_path dir;
    trial_source writer, snapshots[TRIAL_SNAPSHOTS], readers[TRIAL_READERS];
    trial_cursor cursors[TRIAL_CURSORS];
    winnow_buffer value;

    size_t step;
    const char *operation;
    trial_settings settings; /* of the writer's last open */
    uint64_t answers;        /* a digest of all that the database has answered */
} trial;

/* Fails the test, saying how far the trial had come. */
#define EXPECT(t, condition, format, ...)                                                          \
    REQUIRE(condition, "step %zu (%s) under '%s': " format, (t)->step, (t)->operation,             \
            (t)->settings.text, __VA_ARGS__)
#define EXPECT_OK(t, call) EXPECT(t, (call) == WINNOW_OK, "%s: %s", #call, winnow_error())

/* settings.c: each option is left out now and then, so that defaults and stored values count. */
trial_settings pick_open_settings(uint64_t *random, bool read_only);
trial_settings pick_filter_settings(uint64_t *random);

/* writes.c */
void do_put(trial *t);
void do_delete(trial *t);
void do_delete_range(trial *t);
void do_batch(trial *t);
void do_fill(trial *t);
void do_tick(trial *t);
uint64_t trial_clock(void);

/* reads.c */
trial_source *pick_source(trial *t);
void do_get(trial *t);
void do_multi_get(trial *t);
void do_explain(trial *t);
void do_cursor_open(trial *t);
void do_cursor_moves(trial *t);
void do_scan(trial *t);
void close_cursors_of(trial *t, const winnow_db *db);
void expect_whole_state(trial *t, const trial_source *source);

/* handles.c */
void trial_open(trial *t);
void trial_close(trial *t);
void do_snapshot(trial *t);
void do_reader(trial *t);
void do_reopen(trial *t);
void do_checkpoint(trial *t);
void do_verify(trial *t);
void do_flush(trial *t);
void do_sync(trial *t);
void do_settle(trial *t);
void do_compact(trial *t);
void do_refilter(trial *t);

#endif
