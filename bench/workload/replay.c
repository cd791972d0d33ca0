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

/* A scan's first entry, if that is the key from which it began, is checked as a get's answer is. */
typedef struct {
    winnow_slice from;
    const trace_step *step;
    void *room;
    uint32_t seen;
} scan_state;

static bool visit(void *context, winnow_slice key, winnow_slice value) {
    scan_state *scan = context;
    if (scan->seen++ == 0) {
        const bool found = key.size == scan->from.size &&
                           (key.size == 0 || memcmp(key.data, scan->from.data, key.size) == 0);
        check_answer(scan->from, scan->step->value, found, value, scan->room);
    }
    return scan->seen < scan->step->scan_length;
}

static void play_scan(worker *self, const trace_step *step, winnow_slice key, void *room) {
    scan_state scan = {key, step, room, 0};
    worker_start_timing(self);
    worker_require(self->api, self->api->scan(self->client, key, false, visit, &scan));
    worker_stop_timing(self);
    if (scan.seen == 0) {
        check_answer(key, step->value, false, key, room);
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
}

static void play(const void *plan, worker *self) {
    const trace *recorded = plan;
    void *room = must(malloc(recorded->largest_value + 1));
    trace_step step;
    winnow_slice key;
    for (size_t offset = 0; trace_next(recorded, &offset, &step, &key);) {
        for (uint32_t i = 0; step.key_hash % self->count == self->index && i < step.count; i++) {
            (step.operation == TRACE_SCAN ? play_scan : play_step)(self, &step, key, room);
            self->done.operations++;
        }
    }
    free(room);
}

static uint64_t live_bytes(const void *plan, const void *notes) {
    (void)notes;
    return ((const trace *)plan)->live_bytes;
}

static void describe_mix(const trace *recorded, json_t *result) {
    set_count(result, "rows", recorded->rows);
    set_count(result, "keys", recorded->keys);
    json_t *mix = add_object(result, "mix");
    set_count(mix, "gets", recorded->gets);
    set_count(mix, "puts", recorded->puts);
    set_count(mix, "deletes", recorded->deletes);
    set_count(mix, "scans", recorded->scans);
    set_count(mix, "distinct_keys", recorded->keys);
    set_real(mix, "mean_size",
             recorded->puts > 0 ? (double)recorded->put_bytes / (double)recorded->puts : 0);
}

static int replay(const invocation *call) {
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
    request_reader reader = requests_open(operand(call, 0), call, true);
    if (trace_read(&recorded, &reader, value_size, result_open_scratch(call, result))) {
        set_text(result, "trace", operand(call, 0));
        describe_mix(&recorded, result);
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
    .details =
        "FILE, or - for stdin, has op,key[,size] rows, where op is get, put, delete or\n"
        "scan; or one key a line, which means \"get, and put if absent\"; or the layout that\n"
        "--trace-format names. It is played on an empty database, and answers are checked.",
    .example = "replay requests.csv --engines winnow,rocksdb\n"
               "replay cluster52.csv --trace-format twitter\n"
               "replay keys.txt -o memtable_size=1MiB",
    .flags = {flags, contest_flags, input_flags, trace_flags, result_flags, dir_flags, json_flags,
              csv_flags, option_flags},
    .run = replay};
