/* A get looks in the memtables, then in each run from the newest, and stops at the first entry
 * that it may see. It skips a table whose key range or filter rules the key out. The key is hashed
 * once, for every filter. */
#include "memtable/batch.h"
#include "read/read.h"

/* So many runs have their filters fetched together, and their cache misses overlap. */
enum {
    RUNS_AT_ONCE = 16
};

/* The tables whose key range holds the key, at most one of each run. */
typedef struct {
    const wn_table_ref *tables[RUNS_AT_ONCE];
    size_t count;
    size_t next_run;
} candidates;

static void gather(const wn_version *version, winnow_slice key, uint64_t hash, candidates *found) {
    for (found->count = 0; found->count < RUNS_AT_ONCE && found->next_run < version->count;) {
        const wn_table_ref *ref = wn_run_find(version->runs[found->next_run++].run, key);
        if (ref) {
            wn_prefetch_filter(ref, hash);
            found->tables[found->count++] = ref;
        }
    }
}

winnow_status wn_look_up(wn_reading *reading, winnow_slice key, winnow_buffer *value) {
    if (wn_reading_excludes(reading, key))
        return WINNOW_NOT_FOUND;
    const wn_version *version = reading->state->version;
    uint64_t hash = wn_hash_key(reading->order, key);
    candidates tables;
    tables.next_run = 0;
    wn_prefetch_memtables(reading, hash);
    gather(version, key, hash, &tables);

    /* Most keys are in the oldest run, so its row can be fetched while the filters are. That would
     * only slow a series of absent keys. */
    wn_query query = wn_query_of(reading, key, hash);
    if (reading->slot->passed_filter && tables.count > 0)
        wn_prefetch_row(tables.tables[tables.count - 1]->table, &query);
    reading->slot->passed_filter = false;

    wn_entry unflushed;
    if (wn_find_in_memtables(reading, key, hash, &unflushed))
        return wn_answer(reading, &unflushed, value);

    for (; tables.count > 0; gather(version, key, hash, &tables)) {
        for (size_t i = 0; i < tables.count; i++) {
            const wn_table_ref *ref = tables.tables[i];
            if (wn_filter_rejects(ref, hash)) {
                wn_count_rejections(reading, ref, 1);
                continue;
            }
            const wn_entry *entry;
            reading->slot->passed_filter = true;
            winnow_status status = WINNOW_OK;
            if (!wn_find_in_rows(reading, ref, &query, &entry))
                status = wn_find_in_blocks(reading, ref, wn_fences_find(&ref->table->index, key),
                                           &query, &entry);
            if (status || entry)
                return status ? status : wn_answer(reading, entry, value);
        }
    }
    return WINNOW_NOT_FOUND;
}

winnow_status wn_get(wn_read_path *path, const winnow_read *read, winnow_slice key,
                     winnow_buffer *value) {
    if (value)
        value->size = 0;
    wn_reading reading;
    winnow_status status = wn_check_key(key);
    if (!status)
        status = wn_reading_begin(&reading, path, read);
    if (status)
        return status;
    reading.tally.of[WN_LOOKUPS] = 1;
    status = wn_look_up(&reading, key, value);
    wn_reading_end(&reading);
    return status;
}
