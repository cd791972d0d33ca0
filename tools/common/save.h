/* Writing a file that a user has named. */
#ifndef WINNOW_TOOLS_COMMON_SAVE_H
#define WINNOW_TOOLS_COMMON_SAVE_H

#include <stdbool.h>
#include <stdio.h>

typedef bool contents_writer(FILE *stream, const void *contents);

/* The file takes its name only once it is whole and on the disk, with the permissions of one that
 * it replaces. On failure errno says why. */
bool save_file(const char *path, contents_writer *write_contents, const void *contents);

/* A device, a pipe or a link. It is written through, since a rename would put a file in its place.
 */
bool is_special_file(const char *path);

#endif
