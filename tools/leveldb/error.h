/* Errors as LevelDB gives them: a string from malloc, "Kind: detail", which replaces and frees
 * whatever *errptr held. Success leaves *errptr alone. */
#ifndef WINNOW_TOOLS_LEVELDB_ERROR_H
#define WINNOW_TOOLS_LEVELDB_ERROR_H

#include <winnow/winnow.h>

#define OUT_OF_MEMORY "IO error: out of memory"

__attribute__((format(printf, 2, 3))) void save_error(char **errptr, const char *format, ...);

/* Saves winnow_error() under LevelDB's name for the status, if that is a failure. */
void save_status(char **errptr, winnow_status status);

#endif
