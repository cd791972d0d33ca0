/* docs/workloads.md describes each pattern, with these numbers. */
#include "workload/patterns.h"

#include <inttypes.h>

enum {
    QUEUE_LENGTH = 100,
    COUNTERS = 100,
    PUTS_PER_COUNTER_SCAN = 100,
    SCAN_ENTRIES = 3,
    EXPIRIES = 100,
    PUTS_PER_LARGE_VALUE = 100,
    LARGE_VALUE_SIZE = 256 << 10,
    PUTS_PER_SNAPSHOT_GET = 10,
    HISTORY = 10 /* a time series and a snapshot see this many times the live data written */
};

static uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static uint64_t bytes_of(const workbench *bench, uint64_t keys) {
    return keys * (bench->data->key_size + bench->data->value_size);
}

/* `place` is 0 or 1, for two keys at once. */
static winnow_slice key_of(const workbench *bench, uint64_t slot, size_t place) {
    return dataset_key(bench->data, key_number(slot, KEY_LOADED),
                       bench->key_room + place * bench->data->key_size);
}

static void put(workbench *bench, uint64_t slot) {
    operate_put(bench, key_number(slot, KEY_LOADED), false);
}

static void check(const workbench *bench, uint64_t slot, bool found, winnow_slice value) {
    const uint64_t number = key_number(slot, KEY_LOADED);
    const unsigned generation = bench->data->generation;
    const char *fault =
        found ? dataset_fault(bench->data, number, generation, value, bench->value_room)
              : "is missing";
    if (fault == NULL && stamp_of(value).generation != generation) {
        fault = "has a value newer than the snapshot";
    }
    if (fault != NULL) {
        worker_fail("wrong answer: key %" PRIu64 " %s", number, fault);
    }
}

typedef struct {
    const workbench *bench;
    uint64_t next, end;
} expected_slots;

static bool check_next(void *context, winnow_slice key, winnow_slice value) {
    (void)key; /* the value names it */
    expected_slots *slots = context;
    check(slots->bench, slots->next++, true, value);
    return slots->next < slots->end;
}

/* A new cursor seeks to `from`, and must find the slots [first, end). */
static void scan(workbench *bench, uint64_t from, uint64_t first, uint64_t end) {
    worker *self = bench->self;
    expected_slots slots = {bench, first, end};
    worker_require(self->api, self->api->scan(self->client, key_of(bench, from, 0), false,
                                              check_next, &slots));
    if (slots.next < end) {
        check(bench, slots.next, false, (winnow_slice){0});
    }
}

/* Every engine is charged with the same writes, however it deletes. */
static void expire(workbench *bench, uint64_t first, uint64_t end) {
    worker *self = bench->self;
    if (self->api->remove_range == NULL) {
        for (uint64_t slot = first; slot < end; slot++) {
            worker_remove(self, key_of(bench, slot, 0));
        }
        return;
    }
    worker_require(self->api, self->api->remove_range(self->client, key_of(bench, first, 0),
                                                      key_of(bench, end, 1)));
    self->done.writes += end - first;
    self->done.user_bytes += (end - first) * bench->data->key_size;
}

uint64_t pattern_queue(workbench *bench, uint64_t first, uint64_t last) {
    uint64_t head = first;
    for (uint64_t tail = first; tail < last; tail++) {
        put(bench, tail);
        if (tail - head == QUEUE_LENGTH) {
            scan(bench, first, head, head + 1);
            worker_remove(bench->self, key_of(bench, head++, 0));
        }
    }
    return bytes_of(bench, last - head);
}

uint64_t pattern_counters(workbench *bench, uint64_t first, uint64_t last) {
    random_source *random = &bench->self->random;
    for (uint64_t i = 0; i < last - first; i++) {
        put(bench, first + (i < COUNTERS ? i : random_below(random, COUNTERS)));
        if (i >= COUNTERS && i % PUTS_PER_COUNTER_SCAN == 0) {
            const uint64_t from = first + random_below(random, COUNTERS - SCAN_ENTRIES + 1);
            scan(bench, from, from, from + SCAN_ENTRIES);
        }
    }
    return bytes_of(bench, smaller(last - first, COUNTERS));
}

uint64_t pattern_time_series(workbench *bench, uint64_t first, uint64_t last) {
    const uint64_t kept = (last - first) / HISTORY + SCAN_ENTRIES;
    const uint64_t step = (last - first) / EXPIRIES + 1;
    uint64_t oldest = first;
    for (uint64_t now = first; now < last; now++) {
        put(bench, now);
        if (now + 1 - oldest == kept + step) {
            expire(bench, oldest, oldest + step);
            oldest += step;
            scan(bench, first, oldest, oldest + SCAN_ENTRIES);
        }
    }
    return bytes_of(bench, last - oldest);
}

/* Groups of neighbouring keys are written in random order, and each opens with a large value. */
uint64_t pattern_mixed_sizes(workbench *bench, uint64_t first, uint64_t last) {
    dataset large_data = *bench->data;
    large_data.value_size = LARGE_VALUE_SIZE;
    workbench large;
    workbench_init(&large, bench->self, &large_data, 1);
    large.book = NULL;
    const uint64_t size = PUTS_PER_LARGE_VALUE;
    const uint64_t groups = (last - first + size - 1) / size;
    for (uint64_t i = 0; i < groups; i++) {
        const uint64_t start = first + size * random_permute(i, groups, first);
        for (uint64_t slot = start; slot < smaller(start + size, last); slot++) {
            put(slot == start ? &large : bench, slot);
        }
        const uint64_t earlier = random_below(&bench->self->random, i + 1);
        const uint64_t from = first + size * random_permute(earlier, groups, first) + 1;
        if (from < last) {
            scan(bench, from, from, smaller(from + size - 1, last));
        }
    }
    workbench_deinit(&large);
    return bench->self->done.user_bytes;
}

uint64_t pattern_snapshot(workbench *bench, uint64_t first, uint64_t last) {
    worker *self = bench->self;
    if (self->api->hold_snapshot == NULL) {
        worker_fail("this engine cannot hold a snapshot here; leave it or the workload out");
    }
    const uint64_t keys = (last - first + HISTORY - 1) / HISTORY;
    if (keys == 0) {
        return 0;
    }
    for (uint64_t i = 0; i < keys; i++) {
        put(bench, first + i);
    }
    worker_require(self->api, self->api->hold_snapshot(self->client));
    dataset newer_data = *bench->data;
    newer_data.generation++;
    workbench newer = *bench;
    newer.data = &newer_data;
    for (uint64_t i = keys; i < last - first; i++) {
        put(&newer, first + random_below(&self->random, keys));
        if (i % PUTS_PER_SNAPSHOT_GET == 0) {
            const uint64_t slot = first + random_below(&self->random, keys);
            winnow_slice value;
            const bool found = worker_get(self, key_of(bench, slot, 0), &value);
            check(bench, slot, found, value);
        }
    }
    return bytes_of(bench, keys);
}
