/* The names of a database's files. */
#ifndef WINNOW_OS_NAMES_H
#define WINNOW_OS_NAMES_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    WN_FILE_WAL,       /* NUMBER.log */
    WN_FILE_TABLE,     /* NUMBER.table */
    WN_FILE_FILTER,    /* NUMBER.filter, with its table's number */
    WN_FILE_RANGES,    /* NUMBER.ranges, which holds range tombstones */
    WN_FILE_MANIFEST,  /* MANIFEST */
    WN_FILE_LOCK,      /* LOCK */
    WN_FILE_CURRENT,   /* CURRENT, which makes LevelDB refuse the directory */
    WN_FILE_RESERVE,   /* winnow-reserve, which holds disk space for deletes */
    WN_FILE_STATS,     /* winnow-stats, in which a running writer publishes its counters */
    WN_FILE_DRAFT,     /* winnow-draft-NAME: any of those, while it is being written */
    WN_FILE_TEMPORARY, /* NAME.tmp: a draft that format 1 also allows */
    WN_FILE_SET_ASIDE, /* NAME.set-aside: what an open could not use, and did not dare to delete */
    WN_FILE_FOREIGN,   /* none of winnow's names */
} wn_file_type;

/* The highest file number, and the highest generation: far from any overflow. */
#define WN_MAX_FILE_NUMBER (UINT64_MAX >> 2)

typedef struct {
    char text[48];
} wn_name;

/* For the types up to WN_FILE_STATS. `number` is ignored for those that have none. */
wn_name wn_file_name(wn_file_type type, uint64_t number);

wn_name wn_draft_name(wn_name name);
wn_name wn_set_aside_name(wn_name name);

/* *number is 0 unless the type is one of the first four. */
wn_file_type wn_parse_file_name(const char *name, uint64_t *number);

#endif
