/* `winnow-bench replay`: one stage that plays a trace on an empty database. */
#include "common/escape.h"
#include "support/generate.h"
#include "support/result.h"
#include "workload/commands.h"
#include "workload/contest.h"
#include "workload/trace.h"

#include <stdlib.h>
#include <string.h>

enum {
    SHOWN_KEY_BYTES = 60
};

static const flag flags[] = {
    {"value-size", "SIZE", "100", "Bytes in a value where the trace gives no size"},
    {"threads", "N", "1", "Threads; each key's operations stay on one, in order"},
    {0}};

static winnow_slice make_value(trace_value value, void *room) {
    generate_value(room, value.size, value.writer);
    return (winnow_slice){room, value.size};
}

static void check_answer(winnow_slice key, trace_value expected, bool found, winnow_slice value,
                         void *room) {
    const char *fault = NULL;
    if (found != (expected.writer != 0)) {
        fault = found ? "was found, and should be absent" : "is missing";
    } else if (found && (value.size != expected.size ||
                         (value.size > 0 &&
                          memcmp(value.data, make_value(expected, room).data, value.size) != 0))) {
        fault = "has a wrong value";
    }
    if (fault != NULL) {
        worker_fail("wrong answer: key %s %s", escaped(key, SHOWN_KEY_BYTES), fault);
    }
}

static void play_step(worker *self, const trace_step *step, winnow_slice key, void *room) {
    const bool gets = step->operation == TRACE_GET || step->operation == TRACE_GET_AND_PUT;
    const bool puts = step->operation == TRACE_PUT || step->operation == TRACE_GET_AND_PUT;
    const winnow_slice written = puts ? make_value(step->value, room) : (winnow_slice){0};
    winnow_slice answer = {0};
    worker_start_timing(self);
    const bool found = gets && worker_get(self, key, &answer);
    if (puts) {
        worker_put(self, key, written, false);
    } else if (!gets) {
        worker_remove(self, key);
    }
    worker_stop_timing(self);
    if (gets) {
        check_answer(key, puts ? (trace_value){0} : step->value, found, answer, room);
    }
    self->done.operations++;
}

static void play(const void *plan, worker *self) {
    const trace *recorded = plan;
    void *room = must(malloc(recorded->largest_value + 1));
    for (size_t i = 0; i < recorded->step_count; i++) {
        const trace_step *step = &recorded->steps[i];
        if (step->key % self->count == self->index) {
            play_step(self, step, trace_key_at(recorded, step->key), room);
        }
    }
    free(room);
}

static uint64_t live_bytes(const void *plan, const void *notes) {
    (void)notes;
    const trace *recorded = plan;
    uint64_t bytes = 0;
    for (size_t i = 0; i < recorded->key_count; i++) {
        const trace_key *key = &recorded->keys[i];
        bytes += key->value.writer != 0 ? key->size + key->value.size : 0;
    }
    return bytes;
}

static int replay(const invocation *call) {
    const input_settings settings = input_settings_of(call, INPUT_TRACE);
    const size_t value_size = flag_size(call, "value-size", 0, WINNOW_MAX_VALUE_SIZE);
    trace recorded;
    const stage work = {.label = "replay",
                        .database = "main",
                        .fresh = true,
                        .threads = (unsigned)flag_count(call, "threads", 1, MAX_THREADS),
                        .timing_period = 1,
                        .plan = &recorded,
                        .work = play,
                        .live_bytes = live_bytes};
    contest match;
    contest_init(&match, call);
    json_t *result = result_begin(call, "replay");

    int status = EXIT_ERROR;
    if (trace_read(&recorded, operand(call, 0), &settings, value_size)) {
        set_text(result, "trace", operand(call, 0));
        set_count(result, "rows", recorded.step_count);
        set_count(result, "keys", recorded.key_count);
        status = contest_finish(&match, call, result, &work, 1, 0);
    } else {
        json_decref(result);
    }
    trace_deinit(&recorded);
    contest_deinit(&match);
    return status;
}

const command replay_command = {
    .name = "replay",
    .operands = "FILE",
    .summary = "Time a recorded trace on winnow and its peers",
    .details = "FILE, or - for stdin, has op,key[,size] rows, where op is get, put or delete; or\n"
               "one key a line, which means \"get, and put if absent\". The trace is played on an\n"
               "empty database, and every answer is checked.",
    .example = "replay requests.csv --engines winnow,rocksdb\n"
               "replay keys.txt -o memtable_size=1MiB",
    .flags = {flags, contest_flags, input_flags, result_flags, dir_flags, json_flags, csv_flags,
              option_flags},
    .run = replay};
