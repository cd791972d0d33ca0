/* A multi-get takes all its keys through one run before the next. Their filter lines are fetched
 * together, and the keys that pass are sorted by block, so a shared block is read once. */
#include "memtable/batch.h"
#include "read/read.h"

#include <stdlib.h>

enum {
    KEYS_ON_THE_STACK = 128,
    FILTERS_AT_ONCE = 64
};

/* A key that has no answer yet. */
typedef struct {
    size_t index; /* in the caller's arrays; ANSWERED once it has one */
    uint64_t hash;
    const wn_table_ref *ref; /* the table to look in, in the run at hand */
    size_t block;
} pending_key;

#define ANSWERED SIZE_MAX

typedef struct {
    wn_reading reading;
    const winnow_slice *keys;
    winnow_buffer *values;
    winnow_status *found;
    pending_key *pending;
    size_t count;
    size_t passed;                  /* so many, at the front, have passed the run's filters */
    winnow_slice smallest, largest; /* no pending key lies outside these */
} multi_get;

static winnow_status answer(multi_get *self, pending_key *key, const wn_entry *entry) {
    winnow_buffer *value = self->values ? &self->values[key->index] : NULL;
    winnow_status status = self->found[key->index] = wn_answer(&self->reading, entry, value);
    key->index = ANSWERED;
    return status == WINNOW_NOT_FOUND ? WINNOW_OK : status;
}

/* Only the first `among` can have been answered. */
static void drop_answered(multi_get *self, size_t among) {
    while (among-- > 0) {
        if (self->pending[among].index == ANSWERED)
            self->pending[among] = self->pending[--self->count];
    }
}

static winnow_status search_memtables(multi_get *self, size_t count) {
    size_t pending = 0;
    for (size_t i = 0; i < count; i++) {
        winnow_status status = wn_check_key(self->keys[i]);
        if (status)
            return status;
        if (wn_reading_excludes(&self->reading, self->keys[i]))
            continue;
        const wn_order *order = self->reading.order;
        if (pending == 0 || wn_compare(order, self->keys[i], self->smallest) < 0)
            self->smallest = self->keys[i];
        if (pending == 0 || wn_compare(order, self->keys[i], self->largest) > 0)
            self->largest = self->keys[i];
        uint64_t hash = wn_hash_key(order, self->keys[i]);
        wn_prefetch_memtables(&self->reading, hash);
        self->pending[pending++] = (pending_key){.index = i, .hash = hash};
    }
    self->count = pending;
    for (size_t i = 0; i < pending; i++) {
        pending_key *key = &self->pending[i];
        wn_entry entry;
        if (!wn_find_in_memtables(&self->reading, self->keys[key->index], key->hash, &entry))
            continue;
        winnow_status status = answer(self, key, &entry);
        if (status)
            return status;
    }
    drop_answered(self, self->count);
    return WINNOW_OK;
}

/* Moves a key that its table's filter has let through to the front. */
static void pass(multi_get *self, size_t at, const wn_table_ref *ref) {
    pending_key key = self->pending[at];
    key.ref = ref;
    key.block = wn_fences_find(&ref->table->index, self->keys[key.index]);
    self->pending[at] = self->pending[self->passed];
    self->pending[self->passed++] = key;
}

/* Filters the keys [first, end), each by the table that it falls in. */
static void filter_apart(multi_get *self, const wn_run *run, size_t first, size_t end) {
    for (pending_key *key = self->pending + first; key < self->pending + end; key++) {
        key->ref = wn_run_find(run, self->keys[key->index]);
        if (key->ref)
            wn_prefetch_filter(key->ref, key->hash);
    }
    for (size_t at = first; at < end; at++) {
        const wn_table_ref *ref = self->pending[at].ref;
        if (ref && wn_filter_rejects(ref, self->pending[at].hash))
            wn_count_rejections(&self->reading, ref, 1);
        else if (ref)
            pass(self, at, ref);
    }
}

/* The same, for when they all fall in one table that has a filter. */
static void filter_together(multi_get *self, const wn_table_ref *ref, size_t first, size_t end) {
    uint64_t hashes[FILTERS_AT_ONCE];
    bool maybe[FILTERS_AT_ONCE];
    size_t count = end - first;
    for (size_t i = 0; i < count; i++)
        hashes[i] = self->pending[first + i].hash;
    size_t maybes = winnow_filter_contains_many(ref->filter->set, hashes, count, maybe);
    wn_count_rejections(&self->reading, ref, count - maybes);
    for (size_t i = 0; maybes > 0; i++) {
        if (maybe[i]) {
            pass(self, first + i, ref);
            maybes--;
        }
    }
}

static void filter_keys(multi_get *self, const wn_run *run) {
    const wn_table_ref *ref = wn_run_find(run, self->smallest);
    bool together = ref && ref == wn_run_find(run, self->largest) && wn_filter_set(ref->filter);
    self->passed = 0;
    for (size_t first = 0; first < self->count; first += FILTERS_AT_ONCE) {
        size_t end = wn_min(first + FILTERS_AT_ONCE, self->count);
        if (together)
            filter_together(self, ref, first, end);
        else
            filter_apart(self, run, first, end);
    }
}

static int by_block(const void *left, const void *right) {
    const pending_key *a = left;
    const pending_key *b = right;
    if (a->ref != b->ref)
        return a->ref < b->ref ? -1 : 1;
    return (a->block > b->block) - (a->block < b->block);
}

static winnow_status search_run(multi_get *self, const wn_run *run) {
    filter_keys(self, run);
    size_t passed = self->passed;
    qsort(self->pending, passed, sizeof *self->pending, by_block);
    for (pending_key *key = self->pending; key < self->pending + passed; key++) {
        const wn_entry *entry;
        wn_query query = wn_query_of(&self->reading, self->keys[key->index], key->hash);
        winnow_status status = WINNOW_OK;
        if (!wn_find_in_rows(&self->reading, key->ref, &query, &entry))
            status = wn_find_in_blocks(&self->reading, key->ref, key->block, &query, &entry);
        if (!status && entry)
            status = answer(self, key, entry);
        if (status)
            return status;
    }
    drop_answered(self, passed);
    return WINNOW_OK;
}

static winnow_status look_up_all(multi_get *self, size_t count) {
    pending_key few[KEYS_ON_THE_STACK];
    self->pending = count <= KEYS_ON_THE_STACK ? few : calloc(count, sizeof *few);
    if (!self->pending)
        return wn_no_memory();
    self->reading.tally.of[WN_LOOKUPS] = count;
    const wn_version *version = self->reading.state->version;
    winnow_status status = search_memtables(self, count);
    for (size_t r = 0; r < version->count && self->count > 0 && !status; r++)
        status = search_run(self, version->runs[r].run);
    if (self->pending != few)
        free(self->pending);
    self->pending = NULL;
    return status;
}

static void set_every_answer(const multi_get *self, size_t count, winnow_status status) {
    for (size_t i = 0; i < count; i++) {
        self->found[i] = status;
        if (self->values)
            self->values[i].size = 0;
    }
}

winnow_status wn_multi_get(wn_read_path *path, const winnow_read *read, size_t count,
                           const winnow_slice *keys, winnow_buffer *values, winnow_status *found) {
    if (count > 0 && (!keys || !found))
        return wn_null_argument();
    multi_get self = {.keys = keys, .values = values};
    self.found = found;
    set_every_answer(&self, count, WINNOW_NOT_FOUND);
    winnow_status status = wn_reading_begin(&self.reading, path, read);
    if (!status) {
        status = look_up_all(&self, count);
        wn_reading_end(&self.reading);
    }
    if (status)
        set_every_answer(&self, count, status);
    return status;
}
