/* Filters in files: winnow's saved form, or with `parquet` a bare split-block bitset. */
#ifndef WINNOW_TOOLS_FILTER_FILE_H
#define WINNOW_TOOLS_FILTER_FILE_H

#include <winnow/filter.h>

/* Reads stdin for "-". On failure it complains and returns NULL. */
winnow_filter *filter_file_read(const char *path, bool parquet);

/* Writes stdout for "-". A file is replaced whole or not at all. On failure it complains. */
bool filter_file_write(const winnow_filter *filter, const char *path, bool parquet);

/* Whether both paths lead to one regular file. */
bool is_same_file(const char *path, const char *other);

#endif
