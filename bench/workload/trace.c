/* Plays a trace on a model of the database, a hash table of its distinct keys, and keeps the steps.
 */
#include "workload/trace.h"

#include "support/scratch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 1024,
    RESIDENT_BYTES = 256 << 10 /* of the steps, for each thread that plays them */
};

/* A key is known by its hash, which at 127 bits no two keys share. */
typedef struct {
    XXH128_hash_t hash; /* high64 is 0 in an empty slot */
    trace_value value;
} model_key;

/* Open addressing, at most three quarters full. */
typedef struct {
    model_key *slots;
    size_t capacity, count;
} model;

/* The key's slot, or the empty one where it belongs. */
static model_key *slot_of(const model *keys, XXH128_hash_t hash) {
    size_t at = hash.low64 & (keys->capacity - 1);
    while (keys->slots[at].hash.high64 != 0 && !XXH128_isEqual(keys->slots[at].hash, hash))
        at = (at + 1) & (keys->capacity - 1);
    return &keys->slots[at];
}

static model_key *find_or_add(model *keys, winnow_slice key) {
    if (4 * keys->count >= 3 * keys->capacity) {
        const model old = *keys;
        keys->capacity = old.capacity > 0 ? 2 * old.capacity : FIRST_CAPACITY;
        keys->slots = must(calloc(keys->capacity, sizeof *keys->slots));
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i].hash.high64 != 0)
                *slot_of(keys, old.slots[i].hash) = old.slots[i];
        free(old.slots);
    }
    XXH128_hash_t hash = XXH3_128bits(key.data, key.size);
    hash.high64 |= 1;
    model_key *slot = slot_of(keys, hash);
    keys->count += slot->hash.high64 == 0 ? 1 : 0;
    slot->hash = hash;
    return slot;
}

static uint64_t bytes_held(winnow_slice key, trace_value value) {
    return value.writer != 0 ? key.size + value.size : 0;
}

static void add_step(trace *into, trace_request request, model_key *known, FILE *steps) {
    const trace_operation operation = request.operation;
    const bool puts = operation == TRACE_PUT || operation == TRACE_GET_AND_PUT;
    into->live_bytes -= bytes_held(request.key, known->value);
    if (operation == TRACE_DELETE)
        known->value = (trace_value){0};
    if (puts) {
        known->value =
            (trace_value){(uint32_t)(into->rows % UINT32_MAX) + 1, (uint32_t)request.size};
        into->largest_value =
            request.size > into->largest_value ? request.size : into->largest_value;
        into->puts += request.count;
        into->put_bytes += request.count * request.size;
    }
    into->live_bytes += bytes_held(request.key, known->value);
    into->gets += operation == TRACE_GET || operation == TRACE_GET_AND_PUT ? request.count : 0;
    into->deletes += operation == TRACE_DELETE ? request.count : 0;
    into->scans += operation == TRACE_SCAN ? request.count : 0;
    const trace_step step = {.operation = operation,
                             .value = known->value,
                             .count = (uint32_t)request.count,
                             .scan_length = operation == TRACE_SCAN ? (uint32_t)request.size : 0,
                             .key_hash = (uint32_t)(known->hash.high64 >> 32),
                             .key_size = (uint32_t)request.key.size};
    fwrite_unlocked(&step, sizeof step, 1, steps);
    fwrite_unlocked(request.key.data, 1, request.key.size, steps);
    into->size += sizeof step + request.key.size;
}

static void write_steps(trace *into, request_reader *reader, size_t value_size, FILE *steps) {
    model keys = {0};
    for (trace_request request; !ferror(steps) && requests_next(reader, &request); into->rows++) {
        model_key *known = find_or_add(&keys, request.key);
        request.size = request.size == NO_SIZE ? value_size : request.size;
        if (request.operation == TRACE_GET_AND_PUT) { /* only the first time can it be absent */
            if (known->value.writer == 0) {
                add_step(into, (trace_request){request.operation, request.key, request.size, 1},
                         known, steps);
                request.count--;
            }
            request.operation = TRACE_GET;
        }
        if (request.count > 0)
            add_step(into, request, known, steps);
    }
    into->keys = keys.count;
    free(keys.slots);
}

bool trace_read(trace *into, request_reader *reader, size_t value_size, const char *dir) {
    *into = (trace){0};
    FILE *steps = scratch_nameless_file();
    if (steps)
        write_steps(into, reader, value_size, steps);
    if (steps && into->rows == 0)
        input_refuse(reader->in, 0, "it holds no operation; %s",
                     reader->is_ycsb ? "YCSB prints them with -p basicdb.verbose=true"
                                     : "write op,key[,size] rows, or one key a line");
    /* Synced, so that no trial shares the disk with its write-back. */
    if (steps && !input_error(reader->in) && fflush(steps) == 0 && !ferror(steps) &&
        fdatasync(fileno(steps)) == 0) {
        const void *mapped = mmap(NULL, into->size, PROT_READ, MAP_SHARED, fileno(steps), 0);
        into->steps = mapped != MAP_FAILED ? mapped : NULL;
    }
    if (!into->steps)
        input_refuse(reader->in, 0, "cannot keep its steps in %s: %s", dir, strerror(errno));
    if (steps)
        fclose(steps);
    return input_finish(reader->in);
}

void trace_deinit(trace *recorded) {
    if (recorded->steps)
        munmap((void *)recorded->steps, recorded->size);
}

bool trace_next(const trace *recorded, size_t *offset, trace_step *step, winnow_slice *key) {
    if (*offset == recorded->size)
        return false;
    const size_t window = *offset / RESIDENT_BYTES;
    memcpy(step, recorded->steps + *offset, sizeof *step);
    *key = (winnow_slice){recorded->steps + *offset + sizeof *step, step->key_size};
    *offset += sizeof *step + step->key_size;
    /* Pages that stayed mapped would count as the engine's memory. */
    if (*offset / RESIDENT_BYTES > window && window > 0)
        madvise((void *)(recorded->steps + (window - 1) * RESIDENT_BYTES), RESIDENT_BYTES,
                MADV_DONTNEED);
    return true;
}
