/* A database that is built beside its place, and takes its name only once it is whole. */
#ifndef WINNOW_TOOLS_IMPORT_STAGING_H
#define WINNOW_TOOLS_IMPORT_STAGING_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

typedef struct {
    char target[PATH_MAX];
    char path[PATH_MAX + 32]; /* TARGET.unfinished-XXXXXX */
    const char *source;
    struct stat model; /* of the directory whose owner and rights the new one takes */
} staging;

/* `target` must be missing or an empty directory, outside `source`. The new directory has the owner
 * and rights of that empty one, or else of `source`, and its files are no more readable than
 * those of `source`. On failure it complains and returns false. */
bool staging_begin(staging *place, const char *target, const char *source);

/* Whether a signal has asked the command to stop since staging_begin. */
bool staging_interrupted(void);

/* Moves the closed database into place if `status` is EXIT_DONE, and else removes it. Returns the
 * exit status. */
int staging_end(const staging *place, int status);

#endif
