/* All background work runs on the caller's thread, so the logger sees every filter that is built.
 */
#include "bloomier/load.h"

#include "common/progress.h"
#include "readamp/handle.h"
#include "support/result.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LEAST_MEMTABLE_SIZE = 4 << 10
};

typedef struct {
    winnow_db *db;       /* NULL while it opens and closes */
    json_t *filters_met; /* each table's latest filter_bytes, by the table's number */
    double filter_keys;  /* put into filters, for new tables and in rebuilds */
} filter_watch;

static void count_new_filters(void *context, winnow_event event, const char *message) {
    (void)message;
    filter_watch *watch = context;
    if (!watch->db || event > WINNOW_EVENT_REFILTER)
        return;
    json_t *tables = handle_tables(watch->db);
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        json_t *bytes = json_object_get(table, "filter_bytes");
        char name[32];
        snprintf(name, sizeof name, "%.0f", number_in(table, "table"));
        if (!json_equal(bytes, json_object_get(watch->filters_met, name)))
            watch->filter_keys += number_in(table, "keys");
        json_object_set(watch->filters_met, name, bytes);
    }
    json_decref(tables);
}

static winnow_db *create(const invocation *call, const char *dir, uint64_t flush_bytes,
                         filter_watch *watch) {
    /* With room to spare, so that the engine does not flush of its own accord. */
    const uint64_t size = flush_bytes + flush_bytes / 4 + LEAST_MEMTABLE_SIZE;
    winnow_options *options = must(winnow_options_new());
    set_option(options, "background_threads", "0");
    set_count_option(options, "memtable_size", size);
    set_count_option(options, "table_size", size);
    apply_options(call, options);
    require(winnow_options_set_logger(options, count_new_filters, watch));
    return handle_open(dir, options);
}

void load_tree(const invocation *call, const char *dir, const key_set *keys, uint64_t flushes,
               json_t *upkeep) {
    filter_watch watch = {.filters_met = must(json_object())};
    winnow_db *db =
        create(call, dir, key_set_memtable_bytes(keys, keys->stored_count / flushes), &watch);
    watch.db = db;
    void *value = must(malloc(keys->value_size + 1));
    double map_keys = 0;
    double map_bytes_read = 0;
    json_t *totals = NULL;
    for (uint64_t flush = 1, written = 0; flush <= flushes; flush++) {
        progress_show("loading", written, keys->stored_count);
        for (; written < keys->stored_count * flush / flushes; written++) {
            key_room room;
            const winnow_slice key = key_set_stored(keys, key_set_load_order(keys, written), &room);
            require(winnow_put(db, key, key_set_value(keys, key, value), 0));
        }
        require(winnow_flush(db));
        /* Only at the end: settling forces filter rebuilds that a busy engine would put off. */
        if (flush == flushes)
            require(winnow_settle(db));
        /* A map cannot take a new key or a new value, and does not know its keys. So it is built
         * again from every table, at the least once for a flush and the compactions after it. */
        json_decref(totals);
        totals = handle_totals(db);
        map_keys += (double)written;
        map_bytes_read += number_in(totals, "table_bytes");
    }
    watch.db = NULL;
    require(winnow_close(db));

    set_count(upkeep, "flushes", flushes);
    set_real(upkeep, "filter_builds_per_key", watch.filter_keys / (double)keys->stored_count);
    set_real(upkeep, "map_builds_per_key", map_keys / (double)keys->stored_count);
    set_count(upkeep, "filter_bytes_read", (uint64_t)number_in(totals, "refilter_bytes_read"));
    set_count(upkeep, "map_bytes_read", (uint64_t)map_bytes_read);
    copy_fields(upkeep, totals, NAMES("compaction_bytes_read"));
    json_decref(totals);
    json_decref(watch.filters_met);
    free(value);
}
