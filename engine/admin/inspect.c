#include "admin/inspect.h"

#include "sstable/iterator.h"

winnow_status wn_order_checker_add(wn_order_checker *checker, const wn_order *order,
                                   const wn_entry *entry) {
    int sign =
        checker->count > 0 ? wn_compare(order, wn_buffer_slice(&checker->key), entry->key) : -1;
    checker->disorder |= sign > 0 || (sign == 0 && checker->tag <= entry->tag);
    checker->new_key = sign != 0;
    checker->tag = entry->tag;
    checker->count++;
    return wn_buffer_assign(&checker->key, entry->key);
}

static bool passes(const wn_filter *filter, const wn_order *order, winnow_slice key) {
    if (!wn_filter_set(filter))
        return true;
    size_t prefix = filter->recipe.prefix;
    return winnow_filter_contains(filter->set, wn_hash_key(order, key)) &&
           (prefix == 0 || key.size < prefix ||
            wn_filter_may_hold_prefix(filter, wn_slice(key.data, prefix)));
}

/* A range filter hides a key if it shows a gap there, either way. */
static winnow_status check_range_filter(const wn_filter *filter, const wn_table *table,
                                        winnow_slice key, wn_gap *gap, bool *hides_key) {
    winnow_status status = WINNOW_OK;
    for (int forward = 0; forward < 2 && wn_filter_ranges(filter) && !status; forward++) {
        status = wn_range_filter_find_gap(filter->ranges, table, &key, forward, gap);
        *hides_key |= gap->found;
    }
    return status;
}

#define UNLIKE_PROPERTIES "its entries disagree with its properties"

/* What is wrong with the entry that the iterator and the checker are on, or NULL. */
static const char *entry_fault(const wn_table_iterator *iterator, const wn_order_checker *checker) {
    const wn_table *table = iterator->table;
    const wn_table_meta *properties = &table->meta;
    uint64_t sequence = wn_entry_sequence(iterator->entry);
    if (sequence < properties->oldest_sequence || sequence > properties->newest_sequence ||
        (checker->count == 1 && !wn_same_bytes(iterator->entry->key, properties->smallest)))
        return UNLIKE_PROPERTIES;
    if (table->env->unordered)
        return NULL;
    if (checker->disorder)
        return "its keys are out of order";
    if (checker->new_key &&
        wn_fences_find(&table->index, iterator->entry->key) != iterator->reader.block)
        return "its index leads to the wrong block";
    return NULL;
}

winnow_status wn_inspect_table(wn_table *table, const wn_filter *filter, bool *hides_key) {
    const wn_order *order = table->env->order;
    wn_table_iterator iterator = {.scan = {.read_ahead = wn_read_ahead_for(1), .whole = true}};
    wn_order_checker checker = {0};
    wn_gap gap = {0};
    uint64_t tombstones = 0;
    size_t block = 0;
    size_t number = 0; /* of the entry, in that block */
    const char *fault = NULL;
    *hides_key = false;
    winnow_status status = wn_table_seek(&iterator, table, NULL);
    while (!status && !fault && iterator.entry) {
        status = wn_order_checker_add(&checker, order, iterator.entry);
        if (status)
            break;
        if (block != iterator.reader.block)
            number = 0;
        block = iterator.reader.block;
        fault = wn_block_checks_out(&iterator.reader.entries, number++)
                    ? entry_fault(&iterator, &checker)
                    : "a block's restarts disagree with its entries";
        tombstones += wn_entry_kind(iterator.entry) == WN_TOMBSTONE;
        *hides_key |= !passes(filter, order, iterator.entry->key);
        if (!fault)
            status = check_range_filter(filter, table, iterator.entry->key, &gap, hides_key);
        if (!status)
            status = wn_table_next(&iterator);
    }
    if (!status && !fault &&
        (checker.count != table->meta.entries || tombstones != table->meta.tombstones ||
         !wn_same_bytes(wn_buffer_slice(&checker.key), table->meta.largest)))
        fault = UNLIKE_PROPERTIES;
    winnow_buffer_free(&checker.key);
    winnow_buffer_free(&gap.room);
    wn_table_iterator_deinit(&iterator);
    return !status && fault ? wn_fail_damaged(table->env->dir, table->file.file.name, fault)
                            : status;
}

winnow_status wn_fail_hiding_filter(const wn_table *table) {
    return wn_fail_damaged(table->env->dir, wn_file_name(WN_FILE_FILTER, table->meta.number),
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
