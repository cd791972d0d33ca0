/* After a flush has failed, each refused write asks for another. A flush costs as much as the
 * memtables hold, so cheap tests come first, and it runs only if its obstacle may be gone. */
#include "db/db.h"
#include "os/thread.h"

#include <errno.h>

/* A file system's account of its room may be stale, so it holds a flush back no longer than this.
 * A full memtable takes a tenth of a second, so futile flushes then cost about 1% of a core. */
#define LONGEST_TRUST (10 * WN_SECOND)

/* The limit that gives this errno value, in bytes; UINT64_MAX if there is no asking for it. */
static uint64_t limit_behind(int cause, wn_room room) {
    if (cause == EFBIG)
        return room.largest_file;
    return cause == ENOSPC ? room.free_bytes : UINT64_MAX;
}

static bool still_lacks_room(winnow_db *db, const wn_flush_attempt *now) {
    const wn_flush_attempt *last = &db->last_flush;
    uint64_t limit = limit_behind(db->flush_failure.cause, last->room);
    /* Tables take less than twice their WAL's bytes, so a higher limit was not the obstacle. */
    bool to_blame = limit / 2 < wn_wal_bytes(&db->wal);
    /* A delete, or a snapshot's end, can leave less to write. */
    bool as_much_to_write = now->sequence == last->sequence && now->snapshots >= last->snapshots;
    return to_blame && as_much_to_write &&
           limit_behind(db->flush_failure.cause, now->room) <= limit &&
           now->time - last->time < LONGEST_TRUST;
}

/* Writes and syncs one sector of a table's draft, which closing removes. */
static winnow_status probe_disk(winnow_db *db) {
    static const uint8_t sector[WN_SECTOR_SIZE];
    wn_file file = {0};
    uint64_t number = wn_dir_take_number(&db->dir, WN_FILE_TABLE, &db->versions.next_file_number);
    winnow_status status = wn_file_create(&file, &db->dir, wn_file_name(WN_FILE_TABLE, number));
    if (!status)
        status = wn_file_write(&file, 0, wn_slice(sector, sizeof sector));
    if (!status)
        status = wn_file_sync(&file);
    wn_file_close(&file);
    return status;
}

static winnow_status find_obstacle(winnow_db *db, const wn_flush_attempt *now) {
    if (still_lacks_room(db, now))
        return wn_failure_raise(&db->flush_failure);
    /* Where the probe finds no space, a flush may yet: it can draw on the reserve. */
    winnow_status status = probe_disk(db);
    return wn_is_out_of_space(status) ? WINNOW_OK : status;
}

winnow_status wn_flush_unless_futile(winnow_db *db, bool everything) {
    wn_read_state *state = wn_version_set_state(&db->versions);
    wn_flush_attempt now = {.sequence = everything ? atomic_load(&db->versions.sequence)
                                                   : state->immutable_sequence,
                            .snapshots = wn_snapshots_count(&db->versions.snapshots),
                            .room = db->dir.fs->room(db->dir.fs, db->dir.handle),
                            .time = wn_now()};
    wn_read_state_release(state);
    winnow_status status = db->flush_failure.status ? find_obstacle(db, &now) : WINNOW_OK;
    if (status)
        return status;
    db->last_flush = now;
    status = wn_flush(&db->compactor, everything);
    wn_failure_keep(&db->flush_failure, status);
    return status;
}
