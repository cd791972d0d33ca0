/* Putting a file into another directory too, under the same name. A copy is synced; the new name
 * is durable after that directory's next sync. */
#ifndef WINNOW_ADMIN_COPY_H
#define WINNOW_ADMIN_COPY_H

#include "os/file.h"

/* Copies the first `size` bytes. */
WN_MUST_USE winnow_status wn_copy_file(const wn_dir *from, const wn_dir *to, wn_name name,
                                       uint64_t size);

/* For a file that will not change: a hard link where possible, else a copy. */
WN_MUST_USE winnow_status wn_share_file(const wn_dir *from, const wn_dir *to, wn_name name);

#endif
