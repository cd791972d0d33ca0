/* The operations of `winnow-bench run`, with their checks. */
#include "workload/operations.h"

#include <inttypes.h>
#include <stdlib.h>

/* A step of a scan may cost less than making a value. So each entry is checked by its stamp, and
 * only some byte for byte. The periods are prime, so that they keep no step with blocks. */
enum {
    FULL_CHECK_PERIOD = 31,
    STEP_TIMING_PERIOD = 1021
};

void workbench_init(workbench *bench, worker *self, const dataset *data, size_t capacity) {
    *bench = (workbench){.self = self,
                         .data = data,
                         .book = self->notes,
                         .key_room = must(calloc(capacity, data->key_size)),
                         .value_room = must(calloc(capacity, data->value_size)),
                         .keys = must(calloc(capacity, sizeof *bench->keys)),
                         .values = must(calloc(capacity, sizeof *bench->values)),
                         .found = must(calloc(capacity, sizeof *bench->found)),
                         .oldest = must(calloc(capacity, sizeof *bench->oldest))};
}

void workbench_deinit(workbench *bench) {
    free(bench->key_room);
    free(bench->value_room);
    free(bench->keys);
    free(bench->values);
    free(bench->found);
    free(bench->oldest);
}

static _Noreturn void wrong_answer(uint64_t number, const char *fault) {
    worker_fail("wrong answer: key %" PRIu64 " %s", number, fault);
}

static winnow_slice make_key(const workbench *bench, uint64_t number, size_t place) {
    return dataset_key(bench->data, number, bench->key_room + place * bench->data->key_size);
}

static winnow_slice make_value(const workbench *bench, uint64_t number, size_t place) {
    return dataset_value(bench->data, number, bench->data->generation,
                         bench->value_room + place * bench->data->value_size);
}

static void check_answer(const workbench *bench, uint64_t number, unsigned oldest, bool found,
                         winnow_slice value) {
    if (found == (number % KEYS_PER_SLOT == KEY_ABSENT)) {
        wrong_answer(number, found ? "was found, and never written" : "is missing");
    }
    const char *fault =
        found ? dataset_fault(bench->data, number, oldest, value, bench->value_room) : NULL;
    if (fault != NULL) {
        wrong_answer(number, fault);
    }
}

static void record_write(workbench *bench, uint64_t number) {
    if (bench->book != NULL) {
        ledger_record(bench->book, bench->data, number);
    }
}

void operate_put(workbench *bench, uint64_t number, bool sync) {
    const winnow_slice key = make_key(bench, number, 0);
    const winnow_slice value = make_value(bench, number, 0);
    worker_start_timing(bench->self);
    worker_put(bench->self, key, value, sync);
    worker_stop_timing(bench->self);
    record_write(bench, number);
    bench->self->done.operations++;
}

void operate_get(workbench *bench, uint64_t number) {
    const winnow_slice key = make_key(bench, number, 0);
    const unsigned oldest = ledger_oldest(bench->book, bench->data, number);
    winnow_slice value;
    worker_start_timing(bench->self);
    const bool found = worker_get(bench->self, key, &value);
    worker_stop_timing(bench->self);
    check_answer(bench, number, oldest, found, value);
    bench->self->done.operations++;
}

void operate_read_modify_write(workbench *bench, uint64_t number) {
    const winnow_slice key = make_key(bench, number, 0);
    const unsigned oldest = ledger_oldest(bench->book, bench->data, number);
    winnow_slice value;
    worker_start_timing(bench->self);
    const bool found = worker_get(bench->self, key, &value);
    check_answer(bench, number, oldest, found, value);
    worker_put(bench->self, key, make_value(bench, number, 0), false);
    worker_stop_timing(bench->self);
    record_write(bench, number);
    bench->self->done.operations++;
}

void operate_put_batch(workbench *bench, const uint64_t *numbers, size_t count) {
    worker *self = bench->self;
    for (size_t i = 0; i < count; i++) {
        bench->keys[i] = make_key(bench, numbers[i], i);
        bench->values[i] = make_value(bench, numbers[i], i);
    }
    worker_start_timing(self);
    worker_require(self->api,
                   self->api->put_batch(self->client, count, bench->keys, bench->values));
    worker_stop_timing(self);
    for (size_t i = 0; i < count; i++) {
        record_write(bench, numbers[i]);
    }
    self->done.operations += count;
    self->done.writes += count;
    self->done.user_bytes += count * (bench->data->key_size + bench->data->value_size);
}

void operate_multi_get(workbench *bench, const uint64_t *numbers, size_t count) {
    worker *self = bench->self;
    for (size_t i = 0; i < count; i++) {
        bench->keys[i] = make_key(bench, numbers[i], i);
        bench->oldest[i] = ledger_oldest(bench->book, bench->data, numbers[i]);
    }
    worker_start_timing(self);
    worker_require(self->api, self->api->multi_get(self->client, count, bench->keys, bench->values,
                                                   bench->found));
    worker_stop_timing(self);
    for (size_t i = 0; i < count; i++) {
        const bool found = bench->found[i] == WINNOW_OK;
        check_answer(bench, numbers[i], bench->oldest[i], found, bench->values[i]);
        self->done.found += found;
    }
    self->done.operations += count;
    self->done.gets += count;
}

/* ---- Cursors ---- */

typedef struct {
    workbench *bench;
    uint64_t next;    /* the least number that may come next */
    uint64_t end;     /* a loaded key's number: stop on reaching it */
    uint64_t limit;   /* or after this many entries */
    uint64_t entries; /* read so far */
    bool stopped;
} walk;

static uint64_t next_loaded(const walk *state) {
    return (state->next + KEYS_PER_SLOT - 1) / KEYS_PER_SLOT * KEYS_PER_SLOT;
}

/* A writer may run beside the cursor, so the ledger is trusted only about earlier generations. */
static void check_fully(const workbench *bench, uint64_t number, winnow_slice key,
                        winnow_slice value) {
    const winnow_slice expected = make_key(bench, number, 1);
    if (key.size != expected.size || memcmp(key.data, expected.data, key.size) != 0) {
        wrong_answer(number, "has its value under another key");
    }
    const unsigned oldest = ledger_oldest(bench->book, bench->data, number);
    check_answer(bench, number, oldest < bench->data->generation ? oldest : 1, true, value);
}

static bool visit_entry(void *context, winnow_slice key, winnow_slice value) {
    walk *state = context;
    const uint64_t loaded = next_loaded(state);
    const uint64_t number =
        value.size == state->bench->data->value_size ? stamp_of(value).number : UINT64_MAX;
    const bool inserted = number + KEYS_PER_SLOT == loaded + KEY_INSERTED && number >= state->next;
    if (number != loaded && !inserted) {
        wrong_answer(loaded, "did not come next in a scan");
    }
    if (number < state->end) {
        if (state->entries % FULL_CHECK_PERIOD == 0) {
            check_fully(state->bench, number, key, value);
        }
        state->entries++;
        state->next = number + 1;
    }
    state->stopped = number >= state->end || state->entries == state->limit;
    return !state->stopped;
}

static bool visit_and_time(void *context, winnow_slice key, winnow_slice value) {
    worker *self = ((walk *)context)->bench->self;
    worker_stop_timing(self);
    const bool more = visit_entry(context, key, value);
    worker_start_timing(self);
    return more;
}

static void walk_from(walk *state, winnow_slice from, bool bulk, engine_visitor *visit) {
    worker *self = state->bench->self;
    worker_require(self->api, self->api->scan(self->client, from, bulk, visit, state));
    if (!state->stopped && next_loaded(state) < state->end) {
        wrong_answer(next_loaded(state), "is missing from the end of a scan");
    }
}

void operate_seek(workbench *bench, uint64_t slot, uint64_t length) {
    walk state = {.bench = bench,
                  .next = key_number(slot, KEY_LOADED),
                  .end = key_number(bench->data->slots, KEY_LOADED),
                  .limit = length};
    const winnow_slice from = make_key(bench, state.next, 0);
    worker_start_timing(bench->self);
    walk_from(&state, from, false, visit_entry);
    worker_stop_timing(bench->self);
    bench->self->done.operations++;
}

void operate_scan(workbench *bench, uint64_t first, uint64_t last) {
    walk state = {.bench = bench,
                  .next = key_number(first, KEY_LOADED),
                  .end = key_number(last, KEY_LOADED),
                  .limit = UINT64_MAX};
    bench->self->timing_period = STEP_TIMING_PERIOD;
    bench->self->until_timed = 1; /* the first step is a seek */
    walk_from(&state, make_key(bench, state.next, 0), true, visit_and_time);
    bench->self->done.operations += state.entries;
}
