#include "db/lookup.h"

#include "os/thread.h"

static winnow_status check_read(const winnow_db *db, const winnow_read *read) {
    winnow_status status = wn_check_sized("winnow_read", read, read->size, sizeof *read);
    if (status)
        return status;
    if (read->snapshot && read->snapshot->list != &db->snapshots)
        return wn_fail(WINNOW_INVALID, "the snapshot is of another database handle");
    return wn_check_bounds((wn_bounds){read->from, read->to});
}

winnow_status wn_reading_begin(wn_reading *reading, winnow_db *db, const winnow_read *read) {
    if (!db)
        return wn_fail(WINNOW_INVALID, "the database is NULL");
    winnow_status status = wn_db_check_ordered(db);
    if (!status && read)
        status = check_read(db, read);
    if (status)
        return status;
    reading->db = db;
    reading->order = db->tables.order;
    reading->thread = wn_thread_number();
    reading->bounds = read ? (wn_bounds){read->from, read->to} : (wn_bounds){0};
    reading->tally = (wn_tally){0};
    uint64_t sequence = atomic_load_explicit(&db->views.sequence, memory_order_acquire);
    reading->slot = wn_views_borrow(&db->views, reading->thread, &reading->spare);
    reading->view = reading->slot->view;
    reading->moment =
        read && read->snapshot ? read->snapshot->moment : wn_present(reading->view, sequence);
    return WINNOW_OK;
}

void wn_reading_end(wn_reading *reading) {
    wn_counters_add(&reading->db->counters, reading->thread, &reading->tally);
    wn_views_return(&reading->db->views, reading->slot, &reading->spare);
}

winnow_status wn_read_table(const wn_reading *reading, const wn_table_ref *ref, size_t block,
                            winnow_slice key, wn_tally *probe, const wn_entry **entry) {
    wn_found found;
    *probe = (wn_tally){0};
    wn_query query = {key, reading->moment.sequence, wn_filter_set(ref->filter) != NULL};
    winnow_status status =
        wn_block_reader_find(&reading->slot->reader, ref->table, block, &query, probe, &found);
    *entry = found.entry;
    if (status)
        return status;
    if (query.filtered)
        probe->of[found.has_key ? WN_TRUE_POSITIVES : WN_FALSE_POSITIVES] = 1;
    else
        probe->of[found.has_key ? WN_UNFILTERED_FOUND : WN_UNFILTERED_WASTED] = 1;
    return WINNOW_OK;
}

winnow_status wn_find_in_table(wn_reading *reading, const wn_table_ref *ref, size_t block,
                               winnow_slice key, const wn_entry **entry) {
    wn_tally probe;
    winnow_status status = wn_read_table(reading, ref, block, key, &probe, entry);
    wn_counters_add(&ref->table->counters, reading->thread, &probe);
    wn_tally_add(&reading->tally, &probe);
    return status;
}

winnow_status wn_answer(const wn_reading *reading, const wn_entry *entry, winnow_buffer *value) {
    if (!wn_moment_shows(&reading->moment, reading->order, entry))
        return WINNOW_NOT_FOUND;
    return value ? wn_buffer_assign(value, entry->value) : WINNOW_OK;
}
