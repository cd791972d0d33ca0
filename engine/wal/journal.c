#include "wal/journal.h"

void wn_wal_init(wn_wal *wal) {
    pthread_mutex_init(&wal->lock, NULL);
    pthread_cond_init(&wal->sync_ended, NULL);
}

void wn_wal_deinit(wn_wal *wal) {
    wn_wal_reset(wal, NULL, NULL, 0);
    pthread_cond_destroy(&wal->sync_ended);
    pthread_mutex_destroy(&wal->lock);
}

static void note_synced(wn_wal *wal, uint64_t sequence) {
    atomic_store(&wal->synced, wn_max(atomic_load(&wal->synced), sequence));
}

void wn_wal_reset(wn_wal *wal, wn_wal_file *current, wn_wal_file *spare, uint64_t sequence) {
    pthread_mutex_lock(&wal->lock);
    wn_wal_file *old[] = {wal->previous, wal->current, wal->spare};
    wal->previous = NULL;
    wal->current = wn_wal_file_retain(current);
    wal->spare = wn_wal_file_retain(spare);
    wal->broken.status = WINNOW_OK;
    atomic_store(&wal->written, sequence);
    note_synced(wal, sequence);
    pthread_mutex_unlock(&wal->lock);
    for (size_t i = 0; i < sizeof old / sizeof(wn_wal_file *); i++)
        wn_wal_file_release(old[i]);
}

void wn_wal_rotate(wn_wal *wal) {
    pthread_mutex_lock(&wal->lock);
    wal->previous = wal->current;
    wal->previous_sequence = atomic_load(&wal->written);
    wal->current = wal->spare;
    wal->spare = NULL;
    pthread_mutex_unlock(&wal->lock);
}

void wn_wal_flushed(wn_wal *wal, wn_wal_file *spare) {
    pthread_mutex_lock(&wal->lock);
    wn_wal_file *old = wal->previous;
    wal->previous = NULL;
    wal->spare = wn_wal_file_retain(spare);
    note_synced(wal, wal->previous_sequence);
    pthread_mutex_unlock(&wal->lock);
    wn_wal_file_release(old);
}

winnow_status wn_wal_check(wn_wal *wal) {
    winnow_status status = WINNOW_OK;
    pthread_mutex_lock(&wal->lock);
    wn_wal_file *logs[] = {wn_wal_file_retain(wal->previous), wn_wal_file_retain(wal->current),
                           wn_wal_file_retain(wal->spare)};
    pthread_mutex_unlock(&wal->lock);
    for (size_t i = 0; i < sizeof logs / sizeof(wn_wal_file *); i++) {
        if (logs[i] && !status) {
            status = wn_wal_file_check_in_place(logs[i]);
            if (status && !wn_wal_holds(wal, logs[i]->number))
                status = WINNOW_OK; /* a flush has ended meanwhile, and deleted it */
        }
        wn_wal_file_release(logs[i]);
    }
    return status;
}

bool wn_wal_holds(wn_wal *wal, uint64_t number) {
    pthread_mutex_lock(&wal->lock);
    const wn_wal_file *logs[] = {wal->previous, wal->current, wal->spare};
    bool held = false;
    for (size_t i = 0; i < sizeof logs / sizeof(wn_wal_file *); i++)
        held |= logs[i] && logs[i]->number == number;
    pthread_mutex_unlock(&wal->lock);
    return held;
}

/* Syncs what is not yet on the disk, older WAL first. Called, and returns, with the lock. */
static winnow_status lead_sync(wn_wal *wal) {
    uint64_t sequence = atomic_load(&wal->written);
    bool previous_is_synced = atomic_load(&wal->synced) >= wal->previous_sequence;
    wn_wal_file *older = wn_wal_file_retain(previous_is_synced ? NULL : wal->previous);
    wn_wal_file *newer = wn_wal_file_retain(wal->current);
    wal->syncing = true;
    pthread_mutex_unlock(&wal->lock);

    winnow_status status = older ? wn_file_sync(&older->file) : WINNOW_OK;
    if (!status)
        status = wn_file_sync(&newer->file);
    if (!status)
        status = wn_wal_check(wal);
    wn_wal_file_release(older);
    wn_wal_file_release(newer);
    atomic_fetch_add(&wal->syncs, 1);

    pthread_mutex_lock(&wal->lock);
    wal->syncing = false;
    if (status)
        wn_failure_keep(&wal->broken, status);
    else
        note_synced(wal, sequence);
    pthread_cond_broadcast(&wal->sync_ended);
    return status;
}

/* With `always`, syncs at least once even if no write needs it. */
static winnow_status sync_up_to(wn_wal *wal, uint64_t sequence, bool always) {
    winnow_status status = WINNOW_OK;
    pthread_mutex_lock(&wal->lock);
    while (!status && (always || atomic_load(&wal->synced) < sequence)) {
        if (wal->broken.status) {
            status = wn_failure_raise(&wal->broken);
        } else if (wal->syncing) {
            pthread_cond_wait(&wal->sync_ended, &wal->lock);
        } else {
            status = lead_sync(wal);
            always = false;
        }
    }
    pthread_mutex_unlock(&wal->lock);
    return status;
}

winnow_status wn_wal_sync(wn_wal *wal, uint64_t sequence) {
    return sync_up_to(wal, sequence, false);
}

winnow_status wn_wal_trim(wn_wal *wal) {
    winnow_status status = wn_wal_file_trim(wal->current);
    return status ? status : sync_up_to(wal, 0, true);
}

winnow_status wn_wal_append(wn_wal *wal, uint64_t sequence, winnow_slice batch, bool *intact) {
    wn_record record = {sequence, atomic_load(&wal->synced), batch};
    winnow_status status = wn_wal_file_append(wal->current, &record);
    *intact = !status;
    if (!status)
        return WINNOW_OK;
    wn_failure failure;
    wn_failure_keep(&failure, status);
    *intact = wn_wal_trim(wal) == WINNOW_OK;
    return wn_failure_raise(&failure);
}

uint64_t wn_wal_bytes(wn_wal *wal) {
    pthread_mutex_lock(&wal->lock);
    const wn_wal_file *logs[] = {wal->previous, wal->current, wal->spare};
    uint64_t bytes = 0;
    for (size_t i = 0; i < sizeof logs / sizeof(wn_wal_file *); i++)
        bytes += logs[i] ? atomic_load(&logs[i]->size) : 0;
    pthread_mutex_unlock(&wal->lock);
    return bytes;
}
