/* The names of a database's files. */
#ifndef WINNOW_OS_NAMES_H
#define WINNOW_OS_NAMES_H

#include <stdint.h>

typedef enum {
    WN_FILE_LOG,            /* NUMBER.log */
    WN_FILE_TABLE,          /* NUMBER.table */
    WN_FILE_FILTER,         /* NUMBER.filter, with its table's number */
    WN_FILE_FILTER_DRAFT,   /* NUMBER.filter.tmp */
    WN_FILE_RANGES,         /* NUMBER.ranges */
    WN_FILE_MANIFEST,       /* MANIFEST */
    WN_FILE_MANIFEST_DRAFT, /* MANIFEST.tmp */
    WN_FILE_LOCK,           /* LOCK */
    WN_FILE_FOREIGN,        /* not winnow's */
} wn_file_type;

/* The highest file number, and the highest generation: far from any overflow. */
#define WN_MAX_FILE_NUMBER (UINT64_MAX >> 2)

typedef struct {
    char text[32];
} wn_name;

/* `number` is ignored for the types that have none. */
wn_name wn_file_name(wn_file_type type, uint64_t number);

/* The inverse. *number is 0 where there is none. */
wn_file_type wn_parse_file_name(const char *name, uint64_t *number);

#endif
