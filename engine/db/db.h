/* A database is its parts, wired together. Each part owns its state, and is handed only the others
 * that it needs. Only db/ and admin/ see this struct. */
#ifndef WINNOW_DB_DB_H
#define WINNOW_DB_DB_H

#include "read/read.h"
#include "write/commit.h"

/* The manifest and WAL contents read at open. */
typedef struct {
    wn_manifest manifest;
    wn_replay replay;
} wn_recovered;

/* How things stood when a flush began. */
typedef struct {
    uint64_t sequence; /* of the last write that it took in */
    size_t snapshots;
    wn_room room;
    uint64_t time;
} wn_flush_attempt;

/* A writer's hold on its statistics file. It belongs to the scheduler's tick. */
typedef struct {
    uint64_t inode;    /* of the file that it made; 0 for none */
    uint64_t activity; /* a digest of the counters in that file; 0 if it is not up to date */
} wn_publisher;

/* What a read-only handle learned of a running writer, when it opened. */
typedef struct {
    bool running;
    uint32_t pid;          /* 0 if unknown */
    uint64_t published_at; /* Unix time; 0 if it has published nothing */
    winnow_buffer figures; /* for wn_report_decode_row */
} wn_seen_writer;

struct winnow_db {
    wn_version_set versions;
    wn_config config;
    wn_dir dir;
    wn_lock lock;
    unsigned fork_depth; /* of the process that opened it */
    wn_descriptor_pool files;
    wn_table_env tables;
    wn_read_path reads;
    wn_recovered recovered;

    wn_wal wal;
    wn_budget budget;
    wn_compactor compactor;
    wn_scheduler scheduler;
    wn_commit commit;
    wn_metrics metrics;
    wn_publisher publisher;
    wn_seen_writer writer;

    /* For the holder of the flush slot. */
    wn_flush_attempt last_flush;
    wn_failure flush_failure; /* its outcome */
};

void wn_db_free(winnow_db *db);

/* WINNOW_INVALID in a forked child, which shares the parent's files and has none of its locks. */
WN_MUST_USE winnow_status wn_db_check_process(const winnow_db *db);

/* ---- recovery.c ---- */

/* Tells the logger of each WAL file that holds more than could be replayed. */
void wn_log_unread_tails(winnow_db *db);

/* For a writer that has loaded the database: sets aside what may hold lost writes, deletes what is
 * surely obsolete, and gets the WAL ready for writing. */
WN_MUST_USE winnow_status wn_take_over_files(winnow_db *db);

/* Flushes everything to new files, since after a failure the old ones cannot be believed. This is
 * the scheduler's `recover` job. */
WN_MUST_USE winnow_status wn_recover(void *context, bool short_of_space);

/* wn_flush, unless the last one failed and a cheap test shows that this one would too. */
WN_MUST_USE winnow_status wn_flush_unless_futile(winnow_db *db, bool everything);

/* ---- live_stats.c ---- */

/* The scheduler's `tick`: publishes the counters if they have moved, and sets the next tick. */
void wn_publish_stats(void *context);
void wn_start_publishing(winnow_db *db);
void wn_stop_publishing(winnow_db *db); /* after the scheduler has stopped */

/* For a reader that has read the manifest: brings its counters up to a running writer's. */
void wn_look_for_writer(winnow_db *db);

/* ---- stats.c ---- */

/* Encodes a row of what only this handle knows: its memory, its work and its background error. */
WN_MUST_USE winnow_status wn_encode_handle_stats(winnow_db *db, wn_encoder *out);

/* The report of winnow_refilter: the filters that `changes` would give, or those there are. */
WN_MUST_USE winnow_status wn_report_filters(winnow_db *db, const winnow_options *changes,
                                            bool dry_run, winnow_report **out);

#endif
