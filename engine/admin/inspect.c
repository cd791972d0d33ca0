#include "admin/inspect.h"

#include "table/cursor.h"

winnow_status wn_trail_follow(wn_trail *trail, const wn_order *order, const wn_entry *entry) {
    int sign = trail->count > 0 ? wn_compare(order, wn_buffer_slice(&trail->key), entry->key) : -1;
    trail->disorder |= sign > 0 || (sign == 0 && trail->tag <= entry->tag);
    trail->new_key = sign != 0;
    trail->tag = entry->tag;
    trail->count++;
    return wn_buffer_assign(&trail->key, entry->key);
}

static bool passes(const wn_filter *filter, const wn_order *order, winnow_slice key) {
    if (!wn_filter_set(filter))
        return true;
    size_t prefix = filter->recipe.prefix;
    return winnow_filter_contains(filter->set, wn_hash_key(order, key)) &&
           (prefix == 0 || key.size < prefix ||
            wn_filter_may_hold_prefix(filter, wn_slice(key.data, prefix)));
}

#define UNLIKE_PROPERTIES "its entries disagree with its properties"

/* What is wrong with the entry that the cursor and the trail are on, or NULL. */
static const char *entry_fault(const wn_table_cursor *cursor, const wn_trail *trail) {
    const wn_table *table = cursor->table;
    const wn_properties *properties = &table->properties;
    uint64_t sequence = wn_entry_sequence(cursor->entry);
    if (sequence < properties->oldest_sequence || sequence > properties->newest_sequence ||
        (trail->count == 1 && !wn_same_bytes(cursor->entry->key, properties->smallest)))
        return UNLIKE_PROPERTIES;
    if (table->env->unordered)
        return NULL;
    if (trail->disorder)
        return "its keys are out of order";
    if (trail->new_key && wn_fences_find(&table->index, cursor->entry->key) != cursor->reader.block)
        return "its index leads to the wrong block";
    return NULL;
}

winnow_status wn_inspect_table(wn_table *table, const wn_filter *filter, bool *hides_key) {
    const wn_order *order = table->env->order;
    wn_table_cursor cursor = {.scan = {.read_ahead = wn_read_ahead_for(1), .whole = true}};
    wn_trail trail = {0};
    uint64_t tombstones = 0;
    size_t block = 0;
    size_t number = 0; /* of the entry, in that block */
    const char *fault = NULL;
    *hides_key = false;
    winnow_status status = wn_table_seek(&cursor, table, NULL);
    while (!status && !fault && cursor.entry) {
        status = wn_trail_follow(&trail, order, cursor.entry);
        if (status)
            break;
        if (block != cursor.reader.block)
            number = 0;
        block = cursor.reader.block;
        fault = wn_block_checks_out(&cursor.reader.entries, number++)
                    ? entry_fault(&cursor, &trail)
                    : "a block's restarts disagree with its entries";
        tombstones += wn_entry_kind(cursor.entry) == WN_TOMBSTONE;
        *hides_key |= !passes(filter, order, cursor.entry->key);
        status = wn_table_next(&cursor);
    }
    if (!status && !fault &&
        (trail.count != table->properties.entries || tombstones != table->properties.tombstones ||
         !wn_same_bytes(wn_buffer_slice(&trail.key), table->properties.largest)))
        fault = UNLIKE_PROPERTIES;
    winnow_buffer_free(&trail.key);
    wn_table_cursor_deinit(&cursor);
    return !status && fault ? wn_fail_damaged(table->env->dir, table->file.file.name, fault)
                            : status;
}

winnow_status wn_fail_hiding_filter(const wn_table *table) {
    return wn_fail_damaged(table->env->dir, wn_file_name(WN_FILE_FILTER, table->number),
                           "it hides a key of its table");
}

winnow_status wn_inspect_runs(const wn_table_env *env, const wn_manifest *manifest) {
    for (size_t i = 1; i < manifest->table_count && !env->unordered; i++) {
        const wn_manifest_table *table = &manifest->tables[i];
        if (!table->starts_run && wn_compare(env->order, table[-1].largest, table->smallest) >= 0)
            return wn_fail_damaged(env->dir, wn_file_name(WN_FILE_MANIFEST, 0),
                                   "the tables of one run overlap");
    }
    return WINNOW_OK;
}
