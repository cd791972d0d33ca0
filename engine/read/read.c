#include "read/read.h"

#include "memtable/batch.h"
#include "os/thread.h"

void wn_read_path_deinit(wn_read_path *path) {
    wn_range_tombstones_release(path->dead.ranges);
    for (size_t stripe = 0; stripe < WN_STRIPES; stripe++) {
        for (size_t run = 0; run < WN_SPARE_ITERATORS; run++)
            wn_iterator_close(path->spare_iterators[stripe][run]);
    }
}

static winnow_status check_read(const wn_version_set *versions, const winnow_read *read) {
    winnow_status status = wn_check_sized("winnow_read", read, read->size, sizeof *read);
    if (status)
        return status;
    if (read->snapshot && read->snapshot->list != &versions->snapshots)
        return wn_fail(WINNOW_INVALID, "the snapshot is of another database handle");
    return wn_check_bounds((wn_bounds){read->from, read->to});
}

winnow_status wn_reading_begin(wn_reading *reading, wn_read_path *path, const winnow_read *read) {
    if (!path)
        return wn_fail(WINNOW_INVALID, "the database is NULL");
    wn_version_set *versions = path->versions;
    winnow_status status = wn_check_ordered(versions->tables);
    if (!status && read)
        status = check_read(versions, read);
    if (status)
        return status;
    reading->versions = versions;
    reading->order = versions->tables->order;
    reading->bounds = read ? (wn_bounds){read->from, read->to} : (wn_bounds){0};
    reading->tally = (wn_tally){0};
    reading->first_expiry = WINNOW_NEVER;
    reading->trace = NULL;
    /* The time comes first. Otherwise a key that is renewed just before it expires could be read
     * before the renewal, judged after the expiry, and seem absent. */
    uint64_t time = wn_version_set_time(versions);
    uint64_t sequence = atomic_load_explicit(&versions->sequence, memory_order_acquire);
    unsigned thread = wn_thread_number();
    reading->slot = wn_version_set_borrow(versions, thread, &reading->spare);
    /* A private stripe goes with the slot of the same number. */
    size_t slot =
        reading->slot == &reading->spare ? WN_SLOTS : (size_t)(reading->slot - versions->slots);
    reading->stripe = slot < WN_PRIVATE_STRIPES ? (unsigned)slot : wn_shared_stripe(thread);
    reading->state = reading->slot->state;
    if (time == 0)
        time = wn_version_set_time(versions); /* the first expiring key may have come meanwhile */
    reading->snapshot =
        read && read->snapshot ? read->snapshot->sees : wn_present(reading->state, sequence, time);
    return WINNOW_OK;
}

void wn_reading_end(wn_reading *reading) {
    wn_counters_add(&reading->versions->counters, reading->stripe, &reading->tally);
    wn_version_set_return(reading->versions, reading->slot, &reading->spare);
}

/* `found` is NULL if the table could not be read. */
static void count_step(wn_reading *reading, wn_step *step, const wn_found *found) {
    bool filtered = wn_filter_set(step->table->filter) != NULL;
    if (found && found->has_key)
        step->tally.of[filtered ? WN_TRUE_POSITIVES : WN_UNFILTERED_FOUND] = 1;
    else if (found)
        step->tally.of[filtered ? WN_FALSE_POSITIVES : WN_UNFILTERED_WASTED] = 1;
    step->entry = found ? found->entry : NULL;
    if (reading->trace) {
        reading->trace(reading, step);
    } else {
        wn_counters_add(&step->table->table->stats.counters, reading->stripe, &step->tally);
        wn_tally_add(&reading->tally, &step->tally);
    }
}

bool wn_find_in_rows(wn_reading *reading, const wn_table_ref *ref, const wn_query *query,
                     const wn_entry **entry) {
    wn_step step = {.table = ref};
    wn_found found;
    if (!wn_block_reader_find_row(&reading->slot->reader, ref->table, query, &step.tally, &found))
        return false;
    count_step(reading, &step, &found);
    *entry = step.entry;
    return true;
}

winnow_status wn_find_in_blocks(wn_reading *reading, const wn_table_ref *ref, size_t block,
                                const wn_query *query, const wn_entry **entry) {
    wn_step step = {.table = ref};
    wn_found found;
    winnow_status status =
        wn_block_reader_find(&reading->slot->reader, ref->table, block, query, &step.tally, &found);
    count_step(reading, &step, status ? NULL : &found);
    *entry = step.entry;
    return status;
}

winnow_status wn_answer(wn_reading *reading, const wn_entry *entry, winnow_buffer *value) {
    if (wn_resolve(&reading->snapshot, reading->order, entry) != WN_PRESENT)
        return WINNOW_NOT_FOUND;
    reading->first_expiry = wn_min(reading->first_expiry, wn_entry_expiry(entry));
    return value ? wn_buffer_assign(value, wn_entry_value(entry)) : WINNOW_OK;
}
