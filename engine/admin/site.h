/* A database's directory as verify, repair and destroy see it: files, with no handle over them. */
#ifndef WINNOW_ADMIN_SITE_H
#define WINNOW_ADMIN_SITE_H

#include "db/options.h"
#include "tree/manifest.h"

typedef struct {
    winnow_options options;
    wn_dir dir;
    wn_file lock;
    wn_listing listing; /* as of the last wn_site_list */
    wn_file_pool files;
    wn_table_env tables;
    wn_manifest manifest; /* for the caller to read */
} wn_site;

/* Takes no lock. Deinit the site even after a failure. */
WN_MUST_USE winnow_status wn_site_init(wn_site *site, const char *dir,
                                       const winnow_options *options);
void wn_site_deinit(wn_site *site);

WN_MUST_USE winnow_status wn_site_list(wn_site *site);

/* Shuts out writers and readers alike, and lists the files. WINNOW_INVALID if they only have
 * winnow's names by chance; WINNOW_NOT_FOUND, with no lock taken, if there are none. */
WN_MUST_USE winnow_status wn_site_take_over(wn_site *site);

/* A missing file is no error. */
WN_MUST_USE winnow_status wn_site_remove(const wn_site *site, wn_file_type type, uint64_t number);

/* WINNOW_INVALID unless the options have the comparator of this name. */
WN_MUST_USE winnow_status wn_site_check_comparator(const wn_site *site, winnow_slice stored);

/* Whether the manifest names the log, table or ranges file of this number. */
bool wn_manifest_names(const wn_manifest *manifest, uint64_t number);

/* Adds `findings`, rows of text and keys, to `report`, whose totals were known only last. Frees
 * `findings`, and then is as wn_report_finish, but `out` may be NULL. */
WN_MUST_USE winnow_status wn_report_conclude(winnow_report *report, winnow_report *findings,
                                             winnow_report **out);

#endif
