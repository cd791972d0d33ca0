/* The operations that ask, and compare the answer with the model's. */
#include "model/trial.h"

#include <string.h>

static void expect_answer(trial *t, size_t index, winnow_status status, winnow_slice value,
                          winnow_slice expected) {
    EXPECT(t, status == (expected.data ? WINNOW_OK : WINNOW_NOT_FOUND),
           "at key %zu the status is %d, but the model has %s; last error: %s", index, status,
           expected.data ? "a value" : "none", winnow_error());
    EXPECT(t, test_same_bytes(value, expected),
           "at key %zu the value (%zu bytes) is not the model's (%zu bytes)", index, value.size,
           expected.size);
    t->answers = t->answers * 1000003 + value.size * 2 + (uint64_t)status;
}

trial_source *pick_source(trial *t) {
    size_t choice = pick(&t->random, 10);
    trial_source *source = &t->writer;
    if (choice < TRIAL_SNAPSHOTS)
        source = &t->snapshots[choice];
    else if (choice < TRIAL_SNAPSHOTS + TRIAL_READERS)
        source = &t->readers[choice - TRIAL_SNAPSHOTS];
    return source->db ? source : &t->writer;
}

/* A source and a range, as the API takes them. `read` points into the struct. */
typedef struct {
    const trial_source *source;
    model_range range;
    winnow_slice bounds[2];
    winnow_read read;
} question;

static void question_init(question *q, trial *t, const trial_source *source, bool bounded) {
    q->source = source;
    if (bounded)
        model_pick_range(t->model, t->model->count / 4, &t->random, &q->range);
    else
        model_whole_range(t->model, &q->range);
    q->read = *WINNOW_READ(.snapshot = source->snapshot,
                           .from = model_bound(&q->range.from, &q->bounds[0]),
                           .to = model_bound(&q->range.to, &q->bounds[1]));
}

static void pick_question(question *q, trial *t, size_t odds_of_bounds) {
    const trial_source *source = pick_source(t);
    question_init(q, t, source, one_in(&t->random, odds_of_bounds));
}

static winnow_slice expected_value(const trial *t, const question *q, winnow_slice key) {
    size_t index = model_seek(t->model, key);
    if (index < q->range.first || index >= q->range.end)
        return (winnow_slice){NULL, 0};
    return model_get(t->model, &q->source->state, key);
}

/* ---- Lookups ---- */

static size_t pick_asked_key(trial *t, const question *q, model_key *key) {
    /* From just before the range to just after it. */
    size_t count = t->model->count;
    size_t index = q->range.first + pick(&t->random, q->range.end - q->range.first + 2);
    index = (one_in(&t->random, 8) ? t->hot + 1 : index + count - 1) % count;
    model_near(t->model, index, &t->random, key);
    return index;
}

static void expect_get(trial *t, const question *q, size_t index, winnow_slice key) {
    winnow_status status = winnow_get(q->source->db, &q->read, key, &t->value);
    expect_answer(t, index, status, test_buffer_bytes(&t->value), expected_value(t, q, key));
}

void do_get(trial *t) {
    question q;
    pick_question(&q, t, 8);
    for (int i = 0; i < 4; i++) {
        model_key key;
        size_t index = pick_asked_key(t, &q, &key);
        expect_get(t, &q, index, model_key_bytes(&key));
    }
}

void do_multi_get(trial *t) {
    enum {
        MOST = 150
    };
    static model_key keys[MOST];
    winnow_slice slices[MOST];
    winnow_buffer values[MOST] = {{0}};
    winnow_status found[MOST];
    question q;
    pick_question(&q, t, 4);
    size_t count = pick(&t->random, one_in(&t->random, 8) ? MOST : 10);
    for (size_t i = 0; i < count; i++) {
        pick_asked_key(t, &q, &keys[i]);
        slices[i] = model_key_bytes(&keys[i]);
    }
    bool with_values = !one_in(&t->random, 5);
    EXPECT_OK(t, winnow_multi_get(q.source->db, &q.read, count, slices, with_values ? values : NULL,
                                  found));
    for (size_t i = 0; i < count; i++) {
        winnow_slice expected = expected_value(t, &q, slices[i]);
        expect_answer(t, model_seek(t->model, slices[i]), found[i],
                      with_values ? test_buffer_bytes(&values[i]) : expected, expected);
        winnow_buffer_free(&values[i]);
    }
}

void do_explain(trial *t) {
    question q;
    pick_question(&q, t, 8);
    model_key key;
    size_t index = pick_asked_key(t, &q, &key);
    winnow_slice expected = expected_value(t, &q, model_key_bytes(&key));

    winnow_report *report = NULL;
    EXPECT_OK(t, winnow_explain(q.source->db, &q.read, model_key_bytes(&key), &report));
    const char *outcome = test_value(report, 0, "outcome")->bytes.data;
    EXPECT(t, (strcmp(outcome, "found") == 0) == (expected.data != NULL),
           "key %zu is explained as %s", index, outcome);
    if (expected.data)
        EXPECT(t, test_value(report, 0, "value_bytes")->integer == expected.size,
               "key %zu is explained with another value", index);
    winnow_report_free(report);
}

/* ---- Cursors ---- */

typedef enum {
    FIRST,
    LAST,
    NEXT,
    PREV
} move;

static void open_cursor(trial *t, trial_cursor *c, question *q) {
    c->db = q->source->db;
    c->state = q->source->state;
    c->first = q->range.first;
    c->end = c->index = q->range.end;
    EXPECT_OK(t, winnow_cursor_open(c->db, &q->read, &c->cursor));
    /* The cursor must have copied its bounds. */
    memset(&q->range, 0x55, sizeof q->range);
    memset(q->bounds, 0, sizeof q->bounds);
}

static size_t first_from(const trial_cursor *c, size_t index) {
    while (index < c->end && (index < c->first || !c->state.values[index].data))
        index++;
    return index < c->end ? index : c->end;
}

static size_t last_before(const trial_cursor *c, size_t index) {
    while (index-- > c->first)
        if (c->state.values[index].data)
            return index;
    return c->end;
}

static void expect_position(trial *t, const trial_cursor *c, winnow_status status) {
    bool on_entry = c->index < c->end;
    winnow_slice key = winnow_cursor_key(c->cursor);
    if (on_entry && status == WINNOW_OK)
        EXPECT(t, model_compare(t->model, key, t->model->keys[c->index]) == 0,
               "a cursor over [%zu, %zu) is at key %zu, not %zu", c->first, c->end,
               model_seek(t->model, key), c->index);
    expect_answer(t, c->index, status, winnow_cursor_value(c->cursor),
                  on_entry ? c->state.values[c->index] : (winnow_slice){NULL, 0});
    EXPECT(t,
           winnow_cursor_expiry(c->cursor) ==
               (on_entry ? c->state.expiries[c->index] : WINNOW_NEVER),
           "key %zu has another expiry than the model's", c->index);
    EXPECT(t, on_entry || key.size == 0, "a cursor on no entry has a key of %zu bytes", key.size);
}

static void move_cursor(trial *t, trial_cursor *c, move how) {
    static winnow_status (*const calls[])(winnow_cursor *) = {
        winnow_cursor_first, winnow_cursor_last, winnow_cursor_next, winnow_cursor_prev};
    if (how == FIRST)
        c->index = first_from(c, c->first);
    else if (how == LAST)
        c->index = last_before(c, c->end);
    else if (c->index < c->end)
        c->index = how == NEXT ? first_from(c, c->index + 1) : last_before(c, c->index);
    expect_position(t, c, calls[how](c->cursor));
}

static void seek_cursor(trial *t, trial_cursor *c) {
    size_t count = t->model->count;
    size_t inside = (c->first + pick(&t->random, c->end - c->first + 1)) % count;
    model_key key;
    model_near(t->model, one_in(&t->random, 6) ? pick(&t->random, count) : inside, &t->random,
               &key);
    c->index = first_from(c, model_seek(t->model, model_key_bytes(&key)));
    expect_position(t, c, winnow_cursor_seek(c->cursor, model_key_bytes(&key)));
}

/* Seeking to the cursor's own key passes it bytes that the move invalidates. */
static void seek_own_key(trial *t, trial_cursor *c) {
    if (c->index < c->end)
        expect_position(t, c, winnow_cursor_seek(c->cursor, winnow_cursor_key(c->cursor)));
}

void do_cursor_open(trial *t) {
    trial_cursor *c = &t->cursors[pick(&t->random, TRIAL_CURSORS)];
    winnow_cursor_close(c->cursor);
    question q;
    pick_question(&q, t, 2);
    open_cursor(t, c, &q);
}

void do_cursor_moves(trial *t) {
    trial_cursor *c = &t->cursors[pick(&t->random, TRIAL_CURSORS)];
    if (!c->cursor)
        return;
    /* What it showed before the writes in between must still be there. */
    expect_position(t, c, c->index < c->end ? WINNOW_OK : WINNOW_NOT_FOUND);
    move step = one_in(&t->random, 2) ? NEXT : PREV;
    for (size_t left = 1 + pick(&t->random, 25); left > 0; left--) {
        size_t kind = pick(&t->random, c->index < c->end ? 40 : 8);
        if (kind < 2)
            move_cursor(t, c, kind == 0 ? FIRST : LAST);
        else if (kind < 5)
            seek_cursor(t, c);
        else if (kind == 5)
            seek_own_key(t, c);
        else
            move_cursor(t, c, step);
        if (one_in(&t->random, 4))
            step = step == NEXT ? PREV : NEXT;
    }
}

static void scan(trial *t, const trial_source *source, bool bounded, bool forward) {
    static trial_cursor c;
    question q;
    question_init(&q, t, source, bounded);
    open_cursor(t, &c, &q);
    move_cursor(t, &c, forward ? FIRST : LAST);
    while (c.index < c.end)
        move_cursor(t, &c, forward ? NEXT : PREV);
    winnow_cursor_close(c.cursor);
}

void do_scan(trial *t) {
    const trial_source *source = pick_source(t);
    scan(t, source, true, one_in(&t->random, 2));
}

void close_cursors_of(trial *t, const winnow_db *db) {
    for (trial_cursor *c = t->cursors; c < t->cursors + TRIAL_CURSORS; c++) {
        if (c->db == db) {
            winnow_cursor_close(c->cursor);
            c->cursor = NULL;
        }
    }
}

void expect_whole_state(trial *t, const trial_source *source) {
    scan(t, source, false, one_in(&t->random, 2));
    question q;
    question_init(&q, t, source, false);
    for (size_t i = pick(&t->random, 3); i < t->model->count; i += 3) {
        model_key key;
        model_spell(t->model, i, &t->random, &key);
        expect_get(t, &q, i, model_key_bytes(&key));
    }
}
