/* Reads a trace, and plays it on a model of the database: a hash table of its distinct keys. */
#include "workload/trace.h"

#include "common/parse.h"
#include "common/progress.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 1024,
    PROGRESS_PERIOD = 1 << 16,
    QUOTED_BYTES = 40
};

typedef struct {
    trace *into;
    const char *path;
    size_t value_size;
    size_t step_capacity, key_capacity, byte_capacity, bytes_used;
    uint32_t *buckets; /* a key's index plus 1, or 0; at most half are in use */
    size_t bucket_count;
} reader;

static const struct {
    const char *name;
    trace_operation operation;
} spellings[] = {{"get", TRACE_GET},      {"read", TRACE_GET},   {"put", TRACE_PUT},
                 {"set", TRACE_PUT},      {"write", TRACE_PUT},  {"insert", TRACE_PUT},
                 {"update", TRACE_PUT},   {"del", TRACE_DELETE}, {"delete", TRACE_DELETE},
                 {"remove", TRACE_DELETE}};

static void *with_room(void *array, size_t *capacity, size_t needed, size_t item_size) {
    if (array != NULL && needed <= *capacity) {
        return array;
    }
    *capacity = 2 * needed + FIRST_CAPACITY;
    return must(reallocarray(array, *capacity, item_size));
}

static bool same_bytes(winnow_slice a, winnow_slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* The key's bucket, or the empty one where it belongs. */
static uint32_t *bucket_of(const reader *state, winnow_slice key) {
    size_t at = XXH3_64bits(key.data, key.size) % state->bucket_count;
    while (state->buckets[at] != 0 &&
           !same_bytes(trace_key_at(state->into, state->buckets[at] - 1), key)) {
        at = (at + 1) % state->bucket_count;
    }
    return &state->buckets[at];
}

static void grow_buckets(reader *state) {
    free(state->buckets);
    state->bucket_count = 2 * state->bucket_count + FIRST_CAPACITY;
    state->buckets = must(calloc(state->bucket_count, sizeof *state->buckets));
    for (uint32_t i = 0; i < state->into->key_count; i++) {
        *bucket_of(state, trace_key_at(state->into, i)) = i + 1;
    }
}

static uint32_t index_of(reader *state, winnow_slice key) {
    trace *into = state->into;
    if (2 * into->key_count >= state->bucket_count) {
        grow_buckets(state);
    }
    uint32_t *bucket = bucket_of(state, key);
    if (*bucket == 0) {
        into->keys =
            with_room(into->keys, &state->key_capacity, into->key_count + 1, sizeof *into->keys);
        into->key_bytes =
            with_room(into->key_bytes, &state->byte_capacity, state->bytes_used + key.size, 1);
        if (key.size > 0) {
            memcpy(into->key_bytes + state->bytes_used, key.data, key.size);
        }
        into->keys[into->key_count++] = (trace_key){.offset = state->bytes_used, .size = key.size};
        state->bytes_used += key.size;
        *bucket = (uint32_t)into->key_count;
    }
    return *bucket - 1;
}

typedef struct {
    char text[QUOTED_BYTES + 1];
} word;

/* A cell without the spaces around it. One too long to mean anything is cut, and ends in "...". */
static word word_of(winnow_slice cell) {
    const unsigned char *bytes = cell.data;
    while (cell.size > 0 && isspace(bytes[cell.size - 1])) {
        cell.size--;
    }
    for (; cell.size > 0 && isspace(*bytes); cell.size--) {
        bytes++;
    }
    word result = {""};
    for (size_t i = 0; i < cell.size && i < QUOTED_BYTES; i++) {
        const bool cut = cell.size > QUOTED_BYTES && i >= QUOTED_BYTES - 3;
        result.text[i] = cut ? '.' : (char)(bytes[i] != 0 ? bytes[i] : '?');
    }
    return result;
}

static bool read_operation(const reader *state, const input_record *row, trace_operation *result) {
    const word typed = word_of(row->operation);
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        if (strcasecmp(typed.text, spellings[i].name) == 0) {
            *result = spellings[i].operation;
            return true;
        }
    }
    complain("%s, line %" PRIu64 ": '%s' is no operation; use get, put or delete, or give "
             "--skip N to pass over a title, or --format keys if each line is one key",
             state->path, row->line, typed.text);
    return false;
}

static bool read_size(const reader *state, const input_record *row, uint64_t *size) {
    word typed = word_of(row->value);
    char *point = strchr(typed.text, '.');
    if (point != NULL && point != typed.text && strcmp(point, ".0") == 0) {
        *point = '\0'; /* as a data frame writes a column of numbers that has gaps */
    }
    *size = state->value_size;
    if (typed.text[0] == '\0' || (parse_size(typed.text, size) && *size <= WINNOW_MAX_VALUE_SIZE)) {
        return true;
    }
    complain("%s, line %" PRIu64 ": '%s' is no size; write a whole number of bytes, such as 1024, "
             "up to 256MiB",
             state->path, row->line, typed.text);
    return false;
}

static bool within_limits(const reader *state, const input_record *row) {
    const char *excess = row->key.size > WINNOW_MAX_KEY_SIZE         ? "a key may have 64 KiB"
                         : state->into->step_count == UINT32_MAX - 1 ? "a trace may have 2^32 rows"
                                                                     : NULL;
    if (excess != NULL) {
        complain("%s, line %" PRIu64 ": %s at most", state->path, row->line, excess);
    }
    return excess == NULL;
}

static bool add_step(reader *state, const input_record *row) {
    trace *into = state->into;
    trace_step step = {.operation = TRACE_GET_AND_PUT};
    uint64_t size = state->value_size;
    if (!within_limits(state, row) ||
        (row->operation.size > 0 && !read_operation(state, row, &step.operation)) ||
        (step.operation == TRACE_PUT && !read_size(state, row, &size))) {
        return false;
    }
    step.key = index_of(state, row->key);
    trace_value *current = &into->keys[step.key].value;
    if (step.operation == TRACE_GET_AND_PUT && current->writer != 0) {
        step.operation = TRACE_GET;
    }
    if (step.operation == TRACE_DELETE) {
        *current = (trace_value){0};
    } else if (step.operation != TRACE_GET) {
        *current = (trace_value){(uint32_t)into->step_count + 1, (uint32_t)size};
        into->largest_value = size > into->largest_value ? size : into->largest_value;
    }
    step.value = *current;
    into->steps =
        with_room(into->steps, &state->step_capacity, into->step_count + 1, sizeof *into->steps);
    into->steps[into->step_count++] = step;
    return true;
}

bool trace_read(trace *into, const char *path, const input_settings *settings, size_t value_size) {
    *into = (trace){0};
    reader state = {.into = into, .path = path, .value_size = value_size};
    input *in = must(input_open(path, settings));
    bool good = true;
    for (input_record row; good && input_next(in, &row);) {
        good = add_step(&state, &row);
        if (into->step_count % PROGRESS_PERIOD == 0) {
            progress_show("reading the trace", input_offset(in), input_size(in));
        }
    }
    if (good && input_error(in) != NULL) {
        complain("%s", input_error(in));
        good = false;
    } else if (good && into->step_count == 0) {
        complain("%s holds no operation; write op,key[,size] rows, or one key a line", path);
        good = false;
    }
    input_close(in);
    free(state.buckets);
    return good;
}

void trace_deinit(trace *recorded) {
    free(recorded->steps);
    free(recorded->keys);
    free(recorded->key_bytes);
}
