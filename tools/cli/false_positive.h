/* The search for an absent key that one of a database's filters lets through. */
#ifndef WINNOW_TOOLS_CLI_FALSE_POSITIVE_H
#define WINNOW_TOOLS_CLI_FALSE_POSITIVE_H

#include "keys.h"

/* Tries STEM-1, STEM-2 and so on. With a NULL `stem`, the smallest keys of the tables take turns.
 * Returns EXIT_DONE and sets *key, or else says why not and returns EXIT_NO or EXIT_ERROR. Its gets
 * move the counters, so the handle should be read-only. The caller frees key->data in any case. */
int find_false_positive(winnow_db *db, const winnow_slice *stem, argument *key);

#endif
