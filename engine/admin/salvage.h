/* Getting what is readable out of one WAL or table, into new tables, for repair.c. Nothing here
 * changes an old file: what was damaged, and which keys that touches, is only noted. Damage is
 * never a failure. A file that is not known to be `ours` becomes so if anything in it is sound, and
 * is otherwise left alone. */
#ifndef WINNOW_ADMIN_SALVAGE_H
#define WINNOW_ADMIN_SALVAGE_H

#include "admin/database_dir.h"
#include "compaction/rewrite.h"

typedef struct {
    wn_listed_file file;
    char why[WN_MESSAGE_SIZE];
} wn_damaged_file;

typedef struct {
    wn_database_dir directory;
    _Atomic uint64_t next_file_number;
    uint64_t sequence;                     /* the newest that was met */
    wn_range_tombstones *range_tombstones; /* every range delete that was met, as a single layer */
    winnow_buffer damaged;                 /* of wn_damaged_file */
    winnow_report *findings;
    uint64_t ranges_at_risk;
} wn_salvage;

/* WINNOW_INVALID unless the options have the comparator of this name. */
WN_MUST_USE winnow_status wn_salvage_check_comparator(const wn_salvage *salvage,
                                                      winnow_slice stored);

/* Notes a file to be set aside, if it exists. */
WN_MUST_USE winnow_status wn_salvage_note_damage(wn_salvage *salvage, wn_file_type type,
                                                 uint64_t number, const char *why);

/* Notes that [from, to] is in doubt. NULL is unbounded. */
void wn_salvage_note_risk(wn_salvage *salvage, const winnow_slice *from, const winnow_slice *to,
                          const char *consequence, const char *why);

/* Writes the newest entry of each key as a run, or gives NULL. Tombstones are kept unless the
 * entries are `all` that there are. */
WN_MUST_USE winnow_status wn_salvage_rewrite(wn_salvage *salvage, wn_iterator *entries, bool all,
                                             wn_run **run);

/* Gives the table itself if it is sound, a new one with its sound blocks, or NULL. `listed` is NULL
 * when there is no manifest to go by. */
WN_MUST_USE winnow_status wn_salvage_table(wn_salvage *salvage, uint64_t number,
                                           const wn_manifest_table *listed, wn_table **table);

/* Gives a run, or NULL, with the WAL's sound batches, even those that follow a gap. */
WN_MUST_USE winnow_status wn_salvage_wal(wn_salvage *salvage, uint64_t number, wn_run **run);

#endif
