#include "write/expectations.h"

#include "memtable/batch.h"

/* Whether the key's state matches. `found` and `value` are a lookup's answer. */
static winnow_status judge(const wn_write *expected, size_t number, winnow_status found,
                           const winnow_buffer *value) {
    if (found != WINNOW_OK && found != WINNOW_NOT_FOUND)
        return found;
    const char *wrong = NULL;
    if (expected->kind == WN_TOMBSTONE)
        wrong = found == WINNOW_OK ? "is present" : NULL;
    else if (found == WINNOW_NOT_FOUND)
        wrong = "is absent";
    else if (!wn_same_bytes(expected->value, wn_buffer_slice(value)))
        wrong = "has another value";
    return wrong ? wn_fail(WINNOW_CONFLICT, "expectation %zu of the batch failed: its key %s",
                           number, wrong)
                 : WINNOW_OK;
}

/* A key that should be absent needs no copy of its value. */
static winnow_buffer *room_for(const wn_write *expected, winnow_buffer *value) {
    return expected->kind == WN_TOMBSTONE ? NULL : value;
}

winnow_status wn_expectations_check(wn_read_path *reads, const winnow_batch *batch,
                                    wn_checked *checked) {
    wn_reading reading;
    winnow_status status = wn_reading_begin(&reading, reads, NULL);
    if (status)
        return status;
    winnow_buffer value = {0};
    wn_decoder list = wn_decoder_over(wn_buffer_slice(&batch->expectations));
    wn_write expected;
    for (size_t number = 1; !status && wn_batch_next(&list, &expected); number++) {
        reading.tally.of[WN_LOOKUPS]++;
        winnow_status found = wn_look_up(&reading, expected.key, room_for(&expected, &value));
        status = judge(&expected, number, found, &value);
    }
    *checked = (wn_checked){reading.snapshot.sequence, reading.first_expiry};
    winnow_buffer_free(&value);
    wn_reading_end(&reading);
    return status;
}

/* Returns false if no write after `checked` touched the key. Otherwise answers as a get does. */
static bool look_up_if_written(wn_reading *reading, uint64_t checked, winnow_slice key,
                               winnow_buffer *value, winnow_status *found) {
    wn_entry entry;
    if (wn_find_in_memtables(reading, key, wn_hash_key(reading->order, key), &entry) &&
        wn_entry_sequence(&entry) > checked) {
        *found = wn_answer(reading, &entry, value);
        return true;
    }
    *found = WINNOW_NOT_FOUND;
    return wn_read_snapshot_cover(&reading->snapshot, reading->order, key) > checked;
}

winnow_status wn_expectations_recheck(wn_read_path *reads, const winnow_batch *batch,
                                      wn_checked checked, bool *overtaken) {
    *overtaken = checked.first_expiry != WINNOW_NEVER &&
                 checked.first_expiry <= wn_version_set_time(reads->versions);
    if (*overtaken || atomic_load(&reads->versions->sequence) == checked.sequence)
        return WINNOW_OK;
    wn_reading reading;
    winnow_status status = wn_reading_begin(&reading, reads, NULL);
    if (status)
        return status;
    *overtaken = reading.state->version->sequence > checked.sequence;
    winnow_buffer value = {0};
    wn_decoder list = wn_decoder_over(wn_buffer_slice(&batch->expectations));
    wn_write expected;
    for (size_t number = 1; !status && !*overtaken && wn_batch_next(&list, &expected); number++) {
        winnow_status found;
        if (look_up_if_written(&reading, checked.sequence, expected.key,
                               room_for(&expected, &value), &found))
            status = judge(&expected, number, found, &value);
    }
    winnow_buffer_free(&value);
    wn_reading_end(&reading);
    return status;
}
