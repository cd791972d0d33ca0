/* The directory a benchmark works in. It is always a new one, so removing it harms nothing, and
 * it goes when the process exits or is interrupted. A crash or SIGKILL leaves it. */
#ifndef WINNOW_BENCH_SUPPORT_SCRATCH_H
#define WINNOW_BENCH_SUPPORT_SCRATCH_H

#include <limits.h>
#include <stdio.h>

typedef struct {
    char text[PATH_MAX];
} scratch_path;

/* $TMPDIR, or /var/tmp, which unlike /tmp is seldom in memory. */
const char *scratch_default_parent(void);

/* Makes winnow-bench.XXXXXX in `parent`, and `parent` too if that is missing. Returns its path, or
 * NULL and sets errno. Call it once. A process forked later may use the directory, and does not
 * remove it when it ends. */
const char *scratch_open(const char *parent);

/* The path of `name` in the scratch directory. Creates nothing. */
scratch_path scratch_path_of(const char *name);

/* A file in the scratch directory that goes when it is closed and unmapped; or NULL, and errno. */
FILE *scratch_nameless_file(void);

/* Removes `name` from the scratch directory, with all that is in it. */
void scratch_remove(const char *name);

#endif
