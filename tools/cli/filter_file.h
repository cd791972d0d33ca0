/* Filters in files: winnow's saved form, a table's filter file, or another program's. */
#ifndef WINNOW_TOOLS_CLI_FILTER_FILE_H
#define WINNOW_TOOLS_CLI_FILTER_FILE_H

#include "filter_form.h"

#include <winnow/filter.h>

/* Reads stdin for "-". On failure it complains and returns NULL. */
winnow_filter *filter_file_read(const char *path, filter_form form);

/* Writes stdout for "-". A file is replaced whole or not at all. On failure it complains. */
bool filter_file_write(const winnow_filter *filter, const char *path, filter_form form);

/* The same for FORM_BIP158, which is made from the hashes. Sets *filter to what it wrote. */
bool bip158_file_write(const uint64_t *hashes, size_t count, const char *path,
                       winnow_filter **filter);

/* Whether both paths lead to one regular file, or to one directory. */
bool is_same_file(const char *path, const char *other);
bool is_same_directory(const char *path, const char *other);

#endif
