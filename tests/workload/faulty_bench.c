/* `run` and `replay`, with winnow given the fault that the variable FAULT names. This file's
 * engine_load takes the place of the library's, and answers to every name. */
#include "engines/engine.h"
#include "support/result.h"
#include "workload/commands.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    VICTIM = 37, /* the put or scan entry that goes wrong */
    DELAY_MICROSECONDS = 200000,
    HOARD_BYTES = 64 << 20
};

static bool fault_is(const char *name) {
    const char *fault = getenv("FAULT");
    return fault != NULL && strcmp(fault, name) == 0;
}

/* The linker sends the benchmark's read calls here. A silent kernel shows zeros in /proc/self/io.
 */
ssize_t real_read(int file, void *bytes, size_t size) __asm__("__real_read");
ssize_t wrapped_read(int file, void *bytes, size_t size) __asm__("__wrap_read");

ssize_t wrapped_read(int file, void *bytes, size_t size) {
    static const char zeros[] = "rchar: 0\nwchar: 0\nsyscr: 0\nsyscw: 0\n";
    const ssize_t got = real_read(file, bytes, size);
    if (got < (ssize_t)sizeof zeros || memcmp(bytes, zeros, strlen("rchar:")) != 0 ||
        !fault_is("silent_kernel")) {
        return got;
    }
    memcpy(bytes, zeros, sizeof zeros);
    return sizeof zeros;
}

static bool database_is_new;
static bool flushed;
static void *volatile hoard;

static winnow_status open_db(const char *dir, const engine_settings *settings, engine_db **db) {
    database_is_new = access(dir, F_OK) != 0;
    return engine_winnow.open(dir, settings, db);
}

static winnow_status flush(engine_db *db) {
    flushed = true;
    return engine_winnow.flush(db);
}

static winnow_status settle(engine_db *db) {
    if (fault_is("slow_settle") && flushed) {
        flushed = false;
        usleep(DELAY_MICROSECONDS);
    }
    return engine_winnow.settle(db);
}

static winnow_status put(engine_client *client, winnow_slice key, winnow_slice value, bool sync) {
    static unsigned count;
    const bool victim = ++count == VICTIM;
    if ((victim && fault_is("lose_put")) || (!database_is_new && fault_is("lose_updates")) ||
        (!sync && fault_is("demand_sync") && raise(SIGKILL) == 0)) {
        return WINNOW_OK;
    }
    if (victim && fault_is("slow_put")) {
        usleep(DELAY_MICROSECONDS);
    } else if (victim && fault_is("hoard")) {
        hoard = memset(must(malloc(HOARD_BYTES)), 1, HOARD_BYTES);
    } else if (victim && fault_is("refuse_put")) {
        key.size = WINNOW_MAX_KEY_SIZE + 1;
    }
    return engine_winnow.put(client, key, value, sync);
}

static winnow_status remove_key(engine_client *client, winnow_slice key) {
    return fault_is("lose_deletes") ? WINNOW_OK : engine_winnow.remove(client, key);
}

static winnow_status transact(engine_client *client, size_t count, const winnow_slice *keys,
                              engine_updater *update, void *context, bool sync) {
    static unsigned transactions;
    count -= fault_is("tear_transaction") && ++transactions == VICTIM;
    return engine_winnow.transact(client, count, keys, update, context, sync);
}

static winnow_status put_if_absent(engine_client *client, winnow_slice key, winnow_slice value) {
    return fault_is("ignore_presence") ? engine_winnow.put(client, key, value, false)
                                       : engine_winnow.put_if_absent(client, key, value);
}

static winnow_status spoil(winnow_status status, winnow_slice *value) {
    if (status == WINNOW_OK && fault_is("change_value")) {
        ((char *)value->data)[value->size - 1] ^= 1;
    } else if (status == WINNOW_OK && fault_is("cut_value")) {
        value->size--;
    }
    return status == WINNOW_NOT_FOUND && fault_is("find_absent") ? WINNOW_OK : status;
}

static winnow_status get(engine_client *client, winnow_slice key, winnow_slice *value) {
    return spoil(engine_winnow.get(client, key, value), value);
}

static winnow_status multi_get(engine_client *client, size_t count, const winnow_slice *keys,
                               winnow_slice *values, winnow_status *found) {
    const winnow_status status = engine_winnow.multi_get(client, count, keys, values, found);
    found[count - 1] = spoil(found[count - 1], &values[count - 1]);
    return status;
}

typedef struct {
    engine_visitor *visit;
    void *context;
} relay;

static bool relay_entry(void *context, winnow_slice key, winnow_slice value) {
    static unsigned count;
    const relay *to = context;
    if (++count == VICTIM) {
        if (fault_is("skip_entry") || fault_is("end_scan")) {
            return fault_is("skip_entry");
        }
        if (fault_is("repeat_entry") && !to->visit(to->context, key, value)) {
            return false;
        }
    }
    return to->visit(to->context, fault_is("change_key") ? winnow_str("other") : key, value);
}

static winnow_status scan(engine_client *client, winnow_slice from, bool bulk,
                          engine_visitor *visit, void *context) {
    relay to = {visit, context};
    return engine_winnow.scan(client, from, bulk, relay_entry, &to);
}

const engine *engine_load(const char *name, char *why, size_t why_size) {
    (void)name, (void)why, (void)why_size;
    static engine faulty;
    faulty = engine_winnow;
    faulty.open = open_db;
    faulty.flush = flush;
    faulty.settle = settle;
    faulty.put = put;
    faulty.remove = remove_key;
    faulty.transact = transact;
    faulty.put_if_absent = put_if_absent;
    faulty.get = get;
    faulty.multi_get = multi_get;
    faulty.scan = scan;
    return &faulty;
}

int main(int argc, char **argv) {
    static const command *const commands[] = {&run_command, &replay_command, NULL};
    result_note_command(argc, argv);
    return run_program("faulty-bench", "Misbehave", commands, argc, argv);
}
