/* docs/workloads.md describes each workload, with these numbers. */
#include "workload/service.h"

#include <inttypes.h>

enum {
    ACCOUNTS = 1000,
    LARGEST_AMOUNT = 100,
    PUTS_PER_REPEAT = 10,
    MOST_TRIES = 100, /* RocksDB refuses even a new key if flushes overtake its transaction */
    PUTS_PER_GET = 10,
    RECENT_PUTS = 1000
};

static void require_feature(bool has_it, const char *feature) {
    if (!has_it) {
        worker_fail("this engine has no %s; leave it or the workload out", feature);
    }
}

/* `place` is 0 or 1, for two keys at once. */
static winnow_slice key_of(const workbench *bench, uint64_t slot, size_t place) {
    return dataset_key(bench->data, key_number(slot, KEY_LOADED),
                       bench->key_room + place * bench->data->key_size);
}

static winnow_slice value_of(const workbench *bench, uint64_t slot) {
    return dataset_value(bench->data, key_number(slot, KEY_LOADED), bench->data->generation,
                         bench->value_room);
}

static void count_writes(const workbench *bench, uint64_t keys) {
    bench->self->done.writes += keys;
    bench->self->done.user_bytes += keys * (bench->data->key_size + bench->data->value_size);
}

/* ---- Transfers ---- */

/* The start of an account's value. An absent account is all zeros. */
typedef struct {
    int64_t balance;
    uint64_t transfers;
} account;

_Static_assert(sizeof(account) <= MIN_VALUE_SIZE, "an account fits in any value");

static account account_in(const workbench *bench, const winnow_slice *value) {
    account found = {0};
    if (value != NULL && value->size != bench->data->value_size) {
        worker_fail("wrong answer: an account has a value of the wrong size");
    }
    if (value != NULL) {
        memcpy(&found, value->data, sizeof found);
    }
    return found;
}

typedef struct {
    const workbench *bench;
    uint64_t accounts[2];
    int64_t amount;
} transfer;

static winnow_slice move_money(void *context, size_t index, const winnow_slice *old) {
    const transfer *order = context;
    account now = account_in(order->bench, old);
    now.balance += index == 0 ? -order->amount : order->amount;
    now.transfers++;
    const winnow_slice value = value_of(order->bench, order->accounts[index]);
    memcpy(order->bench->value_room, &now, sizeof now);
    return value;
}

/* Returns the bytes that are live. */
static uint64_t audit(const workbench *bench, uint64_t accounts, uint64_t transfers) {
    worker *self = bench->self;
    account sum = {0};
    uint64_t bytes = 0;
    for (uint64_t slot = 0; slot < accounts; slot++) {
        winnow_slice value;
        const bool found = worker_get(self, key_of(bench, slot, 0), &value);
        const account one = account_in(bench, found ? &value : NULL);
        sum = (account){sum.balance + one.balance, sum.transfers + one.transfers};
        bytes += found ? bench->data->key_size + value.size : 0;
    }
    if (sum.balance != 0 || sum.transfers != 2 * transfers) {
        worker_fail("wrong answer: after %" PRIu64 " transfers the accounts show %" PRIu64
                    " halves of one, and a balance of %" PRId64,
                    transfers, sum.transfers, sum.balance);
    }
    return bytes;
}

static uint64_t run_transfers(workbench *bench, uint64_t count, bool sync) {
    /* A trial has a process to itself, so these start at 0. */
    static atomic_uint_fast64_t committed;
    static atomic_uint threads_done;
    worker *self = bench->self;
    require_feature(self->api->transact != NULL, "optimistic transactions");
    /* The number after the last slot has a key too, so there are always two. */
    const uint64_t accounts = bench->data->slots < ACCOUNTS ? bench->data->slots + 1 : ACCOUNTS;
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t from = random_below(&self->random, accounts);
        const uint64_t to = (from + 1 + random_below(&self->random, accounts - 1)) % accounts;
        transfer order = {
            bench, {from, to}, 1 + (int64_t)random_below(&self->random, LARGEST_AMOUNT)};
        const winnow_slice keys[] = {key_of(bench, from, 0), key_of(bench, to, 1)};
        winnow_status status = WINNOW_CONFLICT;
        worker_start_timing(self);
        while (status == WINNOW_CONFLICT) {
            status = self->api->transact(self->client, 2, keys, move_money, &order, sync);
        }
        worker_stop_timing(self);
        worker_require(self->api, status);
    }
    self->done.operations += count;
    count_writes(bench, 2 * count);
    atomic_fetch_add(&committed, count);
    const bool last = atomic_fetch_add(&threads_done, 1) + 1 == self->count;
    return last ? audit(bench, accounts, atomic_load(&committed)) : 0;
}

uint64_t service_transfers(workbench *bench, uint64_t first, uint64_t last) {
    return run_transfers(bench, last - first, false);
}

uint64_t service_synced_transfers(workbench *bench, uint64_t first, uint64_t last) {
    return run_transfers(bench, last - first, true);
}

/* ---- De-duplication and expiry. Each thread writes its own slots, in random order. ---- */

static uint64_t nth_slot(uint64_t index, uint64_t first, uint64_t last) {
    return first + random_permute(index, last - first, first);
}

uint64_t service_deduplication(workbench *bench, uint64_t first, uint64_t last) {
    worker *self = bench->self;
    require_feature(self->api->put_if_absent != NULL, "optimistic transactions");
    uint64_t written = 0;
    for (uint64_t i = 1; i <= last - first; i++) {
        const bool repeat = i % PUTS_PER_REPEAT == 0;
        const uint64_t slot =
            nth_slot(repeat ? random_below(&self->random, written) : written++, first, last);
        const winnow_slice key = key_of(bench, slot, 0);
        const winnow_slice value = value_of(bench, slot);
        winnow_status status;
        int tries_left = repeat ? 1 : MOST_TRIES;
        worker_start_timing(self);
        do {
            status = self->api->put_if_absent(self->client, key, value);
        } while (status == WINNOW_CONFLICT && --tries_left > 0);
        worker_stop_timing(self);
        worker_require(self->api, status == WINNOW_CONFLICT ? WINNOW_OK : status);
        if ((status == WINNOW_CONFLICT) != repeat) {
            worker_fail("wrong answer: key %" PRIu64 " %s", key_number(slot, KEY_LOADED),
                        repeat ? "was accepted twice" : "was refused, and never written");
        }
    }
    self->done.operations += last - first;
    count_writes(bench, written);
    return self->done.user_bytes;
}

/* Returns all the bytes that were put, so that the space left over is shown as a share of them. */
uint64_t service_expiry(workbench *bench, uint64_t first, uint64_t last) {
    worker *self = bench->self;
    require_feature(self->api->put_expiring != NULL, "expiry");
    uint64_t put_at[RECENT_PUTS];
    for (uint64_t i = 0; i < last - first; i++) {
        const uint64_t slot = nth_slot(i, first, last);
        const winnow_slice key = key_of(bench, slot, 0);
        winnow_slice value = value_of(bench, slot);
        put_at[i % RECENT_PUTS] = clock_ns();
        worker_start_timing(self);
        worker_require(self->api, self->api->put_expiring(self->client, key, value));
        worker_stop_timing(self);
        if (i % PUTS_PER_GET != 0) {
            continue;
        }
        const uint64_t earlier =
            i - random_below(&self->random, i < RECENT_PUTS ? i + 1 : RECENT_PUTS);
        const uint64_t wanted = nth_slot(earlier, first, last);
        const uint64_t number = key_number(wanted, KEY_LOADED);
        const char *fault = NULL;
        if (worker_get(self, key_of(bench, wanted, 0), &value)) {
            fault = dataset_fault(bench->data, number, bench->data->generation, value,
                                  bench->value_room);
        } else if (clock_seconds_since(put_at[earlier % RECENT_PUTS]) < ENGINE_TTL_SECONDS) {
            fault = "has expired early";
        }
        if (fault != NULL) {
            worker_fail("wrong answer: key %" PRIu64 " %s", number, fault);
        }
    }
    self->done.operations += last - first;
    count_writes(bench, last - first);
    return self->done.user_bytes;
}
