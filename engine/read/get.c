/* A get looks in the memtables, then in each run from the newest, and stops at the first entry
 * that it may see. It skips a table whose key range or filter rules the key out. The key is hashed
 * once, for every filter. */
#include "memtable/batch.h"
#include "read/read.h"

/* So many filters, and cached rows, are fetched together, and their cache misses overlap. */
enum {
    RUNS_AT_ONCE = 16,
    ROWS_AT_ONCE = 4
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

static size_t locate_block(const wn_table *table, winnow_slice key) {
    size_t block = wn_fences_find(&table->index, key);
    wn_prefetch_block(table, block);
    return block;
}

/* Looks for the key's row, and then in its block. If the last get needed a block, this one probably
 * will too, so it searches the index while the row is being fetched. */
static winnow_status find_in_table(wn_reading *reading, const wn_table_ref *ref,
                                   const wn_query *query, bool expect_block,
                                   const wn_entry **entry) {
    size_t block = 0;
    if (expect_block) {
        wn_prefetch_row(ref->table, query);
        block = locate_block(ref->table, query->key);
    }
    reading->slot->last_get = WN_REACHED_ROW;
    if (wn_find_in_rows(reading, ref, query, entry))
        return WINNOW_OK;
    reading->slot->last_get = WN_REACHED_BLOCK;
    if (!expect_block)
        block = locate_block(ref->table, query->key);
    return wn_find_in_blocks(reading, ref, block, query, entry);
}

winnow_status wn_look_up(wn_reading *reading, winnow_slice key, winnow_buffer *value) {
    if (wn_reading_excludes(reading, key))
        return WINNOW_NOT_FOUND;
    const wn_version *version = reading->state->version;
    wn_query query = wn_query_of(reading, key, wn_hash_key(reading->order, key));

    /* Start to fetch what the search will need. Most keys are in the oldest runs, but fetching
     * their rows would only slow a series of absent keys. */
    wn_prefetch_memtables(reading, query.hash);
    candidates tables;
    tables.next_run = 0;
    gather(version, key, query.hash, &tables);
    wn_get_depth last_get = reading->slot->last_get;
    reading->slot->last_get = WN_REACHED_NO_TABLE;
    size_t rows = last_get == WN_REACHED_NO_TABLE ? 0 : wn_min(tables.count, ROWS_AT_ONCE);
    for (size_t i = 1; i <= rows; i++)
        wn_prefetch_row(tables.tables[tables.count - i]->table, &query);

    wn_entry unflushed;
    if (wn_find_in_memtables(reading, key, query.hash, &unflushed))
        return wn_answer(reading, &unflushed, value);

    for (; tables.count > 0; gather(version, key, query.hash, &tables)) {
        for (size_t i = 0; i < tables.count; i++) {
            const wn_table_ref *ref = tables.tables[i];
            if (wn_filter_rejects(ref, query.hash)) {
                wn_count_rejections(reading, ref, 1);
                continue;
            }
            const wn_entry *entry;
            winnow_status status =
                find_in_table(reading, ref, &query, last_get == WN_REACHED_BLOCK, &entry);
            if (status || entry)
                return status ? status : wn_answer(reading, entry, value);
        }
    }
    return WINNOW_NOT_FOUND;
}

WN_ONE_FRAME winnow_status wn_get(wn_read_path *path, const winnow_read *read, winnow_slice key,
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
