/* Comparators and filter policies of the kinds that LevelDB's users write. */
#ifndef WINNOW_TESTS_LEVELDB_ORDERS_H
#define WINNOW_TESTS_LEVELDB_ORDERS_H

#include <leveldb/c.h>

/* How many of these have had their destructor called. */
extern int orders_destroyed;

leveldb_comparator_t *reverse_comparator(void);

/* Calls different bytes equal. */
leveldb_comparator_t *caseless_comparator(void);

/* A filter that lists a hash of each key in lower case. Each salt makes a different policy. */
leveldb_filterpolicy_t *caseless_policy(const char *salt);

#endif
