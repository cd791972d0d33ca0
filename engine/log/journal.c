#include "log/journal.h"

void wn_journal_init(wn_journal *journal) {
    pthread_mutex_init(&journal->lock, NULL);
    pthread_cond_init(&journal->sync_ended, NULL);
}

void wn_journal_deinit(wn_journal *journal) {
    wn_journal_reset(journal, NULL, NULL, 0);
    pthread_cond_destroy(&journal->sync_ended);
    pthread_mutex_destroy(&journal->lock);
}

static void note_synced(wn_journal *journal, uint64_t sequence) {
    atomic_store(&journal->synced, wn_max(atomic_load(&journal->synced), sequence));
}

void wn_journal_reset(wn_journal *journal, wn_log *current, wn_log *spare, uint64_t sequence) {
    pthread_mutex_lock(&journal->lock);
    wn_log *old[] = {journal->sealed, journal->current, journal->spare};
    journal->sealed = NULL;
    journal->current = wn_log_retain(current);
    journal->spare = wn_log_retain(spare);
    journal->broken.status = WINNOW_OK;
    atomic_store(&journal->written, sequence);
    note_synced(journal, sequence);
    pthread_mutex_unlock(&journal->lock);
    for (size_t i = 0; i < sizeof old / sizeof(wn_log *); i++)
        wn_log_release(old[i]);
}

void wn_journal_rotate(wn_journal *journal) {
    pthread_mutex_lock(&journal->lock);
    journal->sealed = journal->current;
    journal->sealed_sequence = atomic_load(&journal->written);
    journal->current = journal->spare;
    journal->spare = NULL;
    pthread_mutex_unlock(&journal->lock);
}

void wn_journal_flushed(wn_journal *journal, wn_log *spare) {
    pthread_mutex_lock(&journal->lock);
    wn_log *old = journal->sealed;
    journal->sealed = NULL;
    journal->spare = wn_log_retain(spare);
    note_synced(journal, journal->sealed_sequence);
    pthread_mutex_unlock(&journal->lock);
    wn_log_release(old);
}

winnow_status wn_journal_check(wn_journal *journal) {
    winnow_status status = WINNOW_OK;
    pthread_mutex_lock(&journal->lock);
    wn_log *logs[] = {wn_log_retain(journal->sealed), wn_log_retain(journal->current),
                      wn_log_retain(journal->spare)};
    pthread_mutex_unlock(&journal->lock);
    for (size_t i = 0; i < sizeof logs / sizeof(wn_log *); i++) {
        if (logs[i] && !status) {
            status = wn_log_check_in_place(logs[i]);
            if (status && !wn_journal_holds(journal, logs[i]->number))
                status = WINNOW_OK; /* a flush has ended meanwhile, and deleted it */
        }
        wn_log_release(logs[i]);
    }
    return status;
}

bool wn_journal_holds(wn_journal *journal, uint64_t number) {
    pthread_mutex_lock(&journal->lock);
    const wn_log *logs[] = {journal->sealed, journal->current, journal->spare};
    bool held = false;
    for (size_t i = 0; i < sizeof logs / sizeof(wn_log *); i++)
        held |= logs[i] && logs[i]->number == number;
    pthread_mutex_unlock(&journal->lock);
    return held;
}

/* Syncs what is not yet on the disk, older log first. Called, and returns, with the lock. */
static winnow_status lead_sync(wn_journal *journal) {
    uint64_t sequence = atomic_load(&journal->written);
    bool sealed_is_synced = atomic_load(&journal->synced) >= journal->sealed_sequence;
    wn_log *older = wn_log_retain(sealed_is_synced ? NULL : journal->sealed);
    wn_log *newer = wn_log_retain(journal->current);
    journal->syncing = true;
    pthread_mutex_unlock(&journal->lock);

    winnow_status status = older ? wn_file_sync(&older->file) : WINNOW_OK;
    if (!status)
        status = wn_file_sync(&newer->file);
    if (!status)
        status = wn_journal_check(journal);
    wn_log_release(older);
    wn_log_release(newer);
    atomic_fetch_add(&journal->syncs, 1);

    pthread_mutex_lock(&journal->lock);
    journal->syncing = false;
    if (status)
        wn_failure_keep(&journal->broken, status);
    else
        note_synced(journal, sequence);
    pthread_cond_broadcast(&journal->sync_ended);
    return status;
}

/* With `always`, syncs at least once even if no write needs it. */
static winnow_status sync_up_to(wn_journal *journal, uint64_t sequence, bool always) {
    winnow_status status = WINNOW_OK;
    pthread_mutex_lock(&journal->lock);
    while (!status && (always || atomic_load(&journal->synced) < sequence)) {
        if (journal->broken.status) {
            status = wn_failure_raise(&journal->broken);
        } else if (journal->syncing) {
            pthread_cond_wait(&journal->sync_ended, &journal->lock);
        } else {
            status = lead_sync(journal);
            always = false;
        }
    }
    pthread_mutex_unlock(&journal->lock);
    return status;
}

winnow_status wn_journal_sync(wn_journal *journal, uint64_t sequence) {
    return sync_up_to(journal, sequence, false);
}

winnow_status wn_journal_trim(wn_journal *journal) {
    winnow_status status = wn_log_trim(journal->current);
    return status ? status : sync_up_to(journal, 0, true);
}

winnow_status wn_journal_append(wn_journal *journal, uint64_t sequence, winnow_slice batch,
                                bool *intact) {
    wn_record record = {sequence, atomic_load(&journal->synced), batch};
    winnow_status status = wn_log_append(journal->current, &record);
    *intact = !status;
    if (!status)
        return WINNOW_OK;
    wn_failure failure;
    wn_failure_keep(&failure, status);
    *intact = wn_journal_trim(journal) == WINNOW_OK;
    return wn_failure_raise(&failure);
}

uint64_t wn_journal_bytes(wn_journal *journal) {
    pthread_mutex_lock(&journal->lock);
    const wn_log *logs[] = {journal->sealed, journal->current, journal->spare};
    uint64_t bytes = 0;
    for (size_t i = 0; i < sizeof logs / sizeof(wn_log *); i++)
        bytes += logs[i] ? atomic_load(&logs[i]->size) : 0;
    pthread_mutex_unlock(&journal->lock);
    return bytes;
}
