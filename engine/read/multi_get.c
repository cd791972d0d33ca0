/* A multi-get works in rounds. In each, it takes every key through the filters, run by run, as far
 * as the first table that may hold it. Then it reads those tables' blocks together, each once. Only
 * a false positive needs another round. */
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
    size_t next_run;         /* the earlier ones do not hold it */
    const wn_table_ref *ref; /* the table to look in */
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
    size_t passed;                  /* so many, at the front, have passed a filter in this round */
    winnow_slice smallest, largest; /* no pending key lies outside these */
    winnow_buffer frames;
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

static wn_query query_for(const multi_get *self, const pending_key *key) {
    return wn_query_of(&self->reading, self->keys[key->index], key->hash);
}

/* Moves a key that its table's filter has let through to the front. */
static void pass(multi_get *self, size_t at, size_t run, const wn_table_ref *ref) {
    pending_key key = self->pending[at];
    key.ref = ref;
    key.next_run = run + 1;
    wn_query query = query_for(self, &key);
    wn_prefetch_row(ref->table, &query);
    self->pending[at] = self->pending[self->passed];
    self->pending[self->passed++] = key;
}

/* Filters the keys [first, end), each by the table that it falls in. */
static void filter_apart(multi_get *self, size_t run, size_t first, size_t end) {
    const wn_run *tables = self->reading.state->version->runs[run].run;
    for (pending_key *key = self->pending + first; key < self->pending + end; key++) {
        key->ref = run >= key->next_run ? wn_run_find(tables, self->keys[key->index]) : NULL;
        if (key->ref)
            wn_prefetch_filter(key->ref, key->hash);
    }
    for (size_t at = first; at < end; at++) {
        const wn_table_ref *ref = self->pending[at].ref;
        if (ref && wn_filter_rejects(ref, self->pending[at].hash))
            wn_count_rejections(&self->reading, ref, 1);
        else if (ref)
            pass(self, at, run, ref);
    }
}

/* The same, for when they all fall in one table that has a filter. */
static void filter_together(multi_get *self, size_t run, const wn_table_ref *ref, size_t first,
                            size_t end) {
    uint64_t hashes[FILTERS_AT_ONCE];
    bool maybe[FILTERS_AT_ONCE];
    size_t count = end - first;
    for (size_t i = 0; i < count; i++)
        hashes[i] = self->pending[first + i].hash;
    size_t maybes = winnow_filter_contains_many(ref->filter->set, hashes, count, maybe);
    wn_count_rejections(&self->reading, ref, count - maybes);
    for (size_t i = 0; maybes > 0; i++) {
        if (maybe[i]) {
            pass(self, first + i, run, ref);
            maybes--;
        }
    }
}

/* Leaves only the keys that have passed a filter. The others are in no run. */
static void filter_keys(multi_get *self, bool first_round) {
    const wn_version *version = self->reading.state->version;
    self->passed = 0;
    for (size_t run = 0; run < version->count && self->passed < self->count; run++) {
        const wn_run *tables = version->runs[run].run;
        const wn_table_ref *ref = first_round ? wn_run_find(tables, self->smallest) : NULL;
        bool together =
            ref && ref == wn_run_find(tables, self->largest) && wn_filter_set(ref->filter);
        for (size_t first = self->passed; first < self->count; first += FILTERS_AT_ONCE) {
            size_t end = wn_min(first + FILTERS_AT_ONCE, self->count);
            if (together)
                filter_together(self, run, ref, first, end);
            else
                filter_apart(self, run, first, end);
        }
    }
    self->count = self->passed;
}

/* Leaves at the front, as `passed`, the keys that no cached row has settled. */
static winnow_status search_rows(multi_get *self) {
    self->passed = 0;
    for (size_t at = 0; at < self->count; at++) {
        pending_key key = self->pending[at];
        wn_query query = query_for(self, &key);
        const wn_entry *entry;
        if (wn_find_in_rows(&self->reading, key.ref, &query, &entry)) {
            winnow_status status = entry ? answer(self, &self->pending[at], entry) : WINNOW_OK;
            if (status)
                return status;
            continue;
        }
        key.block = wn_fences_find(&key.ref->table->index, query.key);
        wn_prefetch_block(key.ref->table, key.block);
        self->pending[at] = self->pending[self->passed];
        self->pending[self->passed++] = key;
    }
    return WINNOW_OK;
}

static int by_block(const void *left, const void *right) {
    const pending_key *a = left;
    const pending_key *b = right;
    if (a->ref != b->ref)
        return a->ref->table->meta.number < b->ref->table->meta.number ? -1 : 1;
    return (a->block > b->block) - (a->block < b->block);
}

/* Searches for the keys from *next on, as far as one set of reads goes, and moves *next there. */
static winnow_status search_blocks(multi_get *self, pending_key **next) {
    wn_block_reader *reader = &self->reading.slot->reader;
    wn_extent frames[WN_MOST_READS_TOGETHER];
    const pending_key *first_to_need[WN_MOST_READS_TOGETHER];
    size_t count = 0;
    pending_key *first = *next;
    pending_key *end = first;
    for (; end < self->pending + self->passed; end++) {
        wn_table *table = end->ref->table;
        if ((end > first && by_block(end - 1, end) == 0) ||
            !wn_block_reader_lacks(reader, table, end->block))
            continue;
        if (count == WN_MOST_READS_TOGETHER)
            break;
        first_to_need[count] = end;
        frames[count++] = (wn_extent){&table->file,
                                      wn_block_offset(table, end->block),
                                      {NULL, wn_blocks_size(table, end->block, end->block + 1)}};
    }
    *next = end;
    if (count > 1)
        wn_pooled_files_read(frames, count, &self->frames);

    winnow_status status = WINNOW_OK;
    size_t used = 0;
    for (pending_key *key = first; key < end && !status; key++) {
        wn_query query = query_for(self, key);
        if (used < count && key == first_to_need[used])
            query.frame = frames[used++].bytes;
        const wn_entry *entry;
        status = wn_find_in_blocks(&self->reading, key->ref, key->block, &query, &entry);
        if (!status && entry)
            status = answer(self, key, entry);
    }
    if (count > 1)
        wn_block_reader_drop(reader); /* its block may lie in the frames */
    return status;
}

static winnow_status search_tables(multi_get *self) {
    winnow_status status = WINNOW_OK;
    for (bool first_round = true; self->count > 0 && !status; first_round = false) {
        filter_keys(self, first_round);
        status = search_rows(self);
        qsort(self->pending, self->passed, sizeof *self->pending, by_block);
        for (pending_key *next = self->pending; next < self->pending + self->passed && !status;)
            status = search_blocks(self, &next);
        drop_answered(self, self->count);
    }
    winnow_buffer_free(&self->frames);
    return status;
}

static winnow_status look_up_all(multi_get *self, size_t count) {
    pending_key few[KEYS_ON_THE_STACK];
    self->pending = count <= KEYS_ON_THE_STACK ? few : calloc(count, sizeof *few);
    if (!self->pending)
        return wn_no_memory();
    self->reading.tally.of[WN_LOOKUPS] = count;
    winnow_status status = search_memtables(self, count);
    if (!status)
        status = search_tables(self);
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
