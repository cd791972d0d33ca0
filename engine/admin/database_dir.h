/* A database's directory as verify, repair and destroy see it: files, with no handle over them. */
#ifndef WINNOW_ADMIN_DATABASE_DIR_H
#define WINNOW_ADMIN_DATABASE_DIR_H

#include "options/options.h"
#include "version/files.h"

typedef struct {
    winnow_options options;
    wn_dir dir;
    wn_lock lock;
    wn_listing listing; /* as of the last wn_database_dir_list */
    wn_descriptor_pool files;
    wn_table_env tables;
    wn_manifest manifest; /* for the caller to read */
} wn_database_dir;

/* Takes no lock. Deinit the directory even after a failure. */
WN_MUST_USE winnow_status wn_database_dir_init(wn_database_dir *directory, const char *dir,
                                               const winnow_options *options);
void wn_database_dir_deinit(wn_database_dir *directory);

/* Lists the files, marked by the directory's manifest and identified. */
WN_MUST_USE winnow_status wn_database_dir_list(wn_database_dir *directory);

/* Shuts out writers and readers alike, and lists the files. WINNOW_INVALID if they only have
 * winnow's names by chance; WINNOW_NOT_FOUND, with no lock taken, if there are none. From now on an
 * unreadable sector reads as garbage. */
WN_MUST_USE winnow_status wn_database_dir_take_over(wn_database_dir *directory);

#endif
