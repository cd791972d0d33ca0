/* The operations that change the state. Each write goes to the batch, if there is one, or else
 * straight to the database. */
#include "model/trial.h"

static _Atomic uint64_t now = 1000;

uint64_t trial_clock(void) {
    return now;
}

static void expire(model_state *state) {
    for (size_t i = 0; i < MODEL_MAX_KEYS; i++) {
        if (state->expiries[i] <= now)
            state->values[i] = (winnow_slice){NULL, 0};
    }
}

/* Snapshots and cursors keep their time. Read-only handles do not. */
void do_tick(trial *t) {
    now += pick(&t->random, 30);
    expire(&t->writer.state);
    for (size_t i = 0; i < TRIAL_READERS; i++)
        expire(&t->readers[i].state);
}

/* In some stretches of time every put expires, so that whole tables do. */
static uint64_t pick_expiry(trial *t) {
    bool expires = one_in(&t->random, 6) || t->step / 1000 % 3 == 1;
    return expires ? now - 1 + pick(&t->random, 200) : WINNOW_NEVER;
}

static size_t pick_written_key(trial *t) {
    size_t count = t->model->count;
    if (one_in(&t->random, 500))
        t->hot = pick(&t->random, count);
    return one_in(&t->random, 4) ? (t->hot + pick(&t->random, 4)) % count : pick(&t->random, count);
}

static unsigned pick_flags(trial *t) {
    return one_in(&t->random, 200) ? WINNOW_SYNC : 0;
}

static void put(trial *t, winnow_batch *batch, size_t index) {
    model_key key;
    model_spell(t->model, index, &t->random, &key);
    winnow_slice value = model_pick_value(t->model, &t->random);
    uint64_t expiry = pick_expiry(t);
    t->writer.state.values[index] = expiry > now ? value : (winnow_slice){NULL, 0};
    t->writer.state.expiries[index] = expiry;
    if (value.size == 0)
        value.data = NULL;
    winnow_slice bytes = model_key_bytes(&key);
    if (batch)
        EXPECT_OK(t, winnow_batch_put_until(batch, bytes, value, expiry));
    else if (expiry == WINNOW_NEVER)
        EXPECT_OK(t, winnow_put(t->writer.db, bytes, value, pick_flags(t)));
    else
        EXPECT_OK(t, winnow_put_until(t->writer.db, bytes, value, expiry, pick_flags(t)));
}

static void delete_key(trial *t, winnow_batch *batch, size_t index) {
    model_key key;
    model_spell(t->model, index, &t->random, &key);
    t->writer.state.values[index] = (winnow_slice){NULL, 0};
    if (batch)
        EXPECT_OK(t, winnow_batch_delete(batch, model_key_bytes(&key)));
    else
        EXPECT_OK(t, winnow_delete(t->writer.db, model_key_bytes(&key), pick_flags(t)));
}

static void delete_range(trial *t, winnow_batch *batch) {
    model_range range;
    size_t width = one_in(&t->random, 15) ? t->model->count / 2 : t->model->count / 40;
    if (one_in(&t->random, 300))
        model_whole_range(t->model, &range);
    else
        model_pick_range(t->model, width, &t->random, &range);
    for (size_t i = range.first; i < range.end; i++)
        t->writer.state.values[i] = (winnow_slice){NULL, 0};

    winnow_slice bounds[2];
    const winnow_slice *from = model_bound(&range.from, &bounds[0]);
    const winnow_slice *to = model_bound(&range.to, &bounds[1]);
    if (batch)
        EXPECT_OK(t, winnow_batch_delete_range(batch, from, to));
    else
        EXPECT_OK(t, winnow_delete_range(t->writer.db, from, to, pick_flags(t)));
}

void do_put(trial *t) {
    put(t, NULL, pick_written_key(t));
}

void do_delete(trial *t) {
    delete_key(t, NULL, pick_written_key(t));
}

void do_delete_range(trial *t) {
    delete_range(t, NULL);
}

/* Expects a key to be as it was before the batch or, now and then, otherwise. Returns whether the
 * expectation holds. */
static bool expect(trial *t, winnow_batch *batch, const model_state *before) {
    size_t index = pick_written_key(t);
    model_key key;
    model_spell(t->model, index, &t->random, &key);
    winnow_slice actual = before->values[index];
    winnow_slice value = actual;
    if (one_in(&t->random, 8))
        value = one_in(&t->random, 3) ? (winnow_slice){NULL, 0}
                                      : model_pick_value(t->model, &t->random);
    else if (actual.size > 0 && one_in(&t->random, 20))
        value.size--;
    EXPECT_OK(t, winnow_batch_expect(batch, model_key_bytes(&key), value.data ? &value : NULL));
    return !value.data == !actual.data && test_same_bytes(value, actual);
}

void do_batch(trial *t) {
    winnow_batch *batch = winnow_batch_new();
    if (one_in(&t->random, 4)) {
        EXPECT_OK(t, winnow_batch_delete_range(batch, NULL, NULL));
        EXPECT_OK(t, winnow_batch_expect(batch, winnow_str(""), &(winnow_slice){"never", 5}));
        winnow_batch_clear(batch);
    }
    const model_state before = t->writer.state;
    bool conditional = one_in(&t->random, 2);
    bool holds = true;
    for (size_t left = pick(&t->random, one_in(&t->random, 20) ? 200 : 12); left > 0; left--) {
        if (conditional && one_in(&t->random, 2))
            holds &= expect(t, batch, &before);
        size_t kind = pick(&t->random, 100);
        if (kind < 75)
            put(t, batch, pick_written_key(t));
        else if (kind < 99)
            delete_key(t, batch, pick_written_key(t));
        else
            delete_range(t, batch);
    }
    winnow_status status = winnow_write(t->writer.db, batch, pick_flags(t));
    EXPECT(t, status == (holds ? WINNOW_OK : WINNOW_CONFLICT), "a batch gave '%s': %s",
           winnow_status_text(status), winnow_error());
    if (!holds)
        t->writer.state = before;
    winnow_batch_free(batch);
}

/* Neighbouring keys make narrow tables, which can be moved or dropped whole. */
void do_fill(trial *t) {
    size_t first = pick(&t->random, t->model->count);
    size_t end = first + pick(&t->random, t->model->count / 5);
    bool deleting = one_in(&t->random, 5);
    for (size_t i = first; i < end && i < t->model->count; i++)
        (deleting ? delete_key : put)(t, NULL, i);
}
