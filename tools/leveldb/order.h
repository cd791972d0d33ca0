/* A program's comparator and filter policy, which together say how keys sort and may be hashed. */
#ifndef WINNOW_TOOLS_LEVELDB_ORDER_H
#define WINNOW_TOOLS_LEVELDB_ORDER_H

#include <leveldb/c.h>
#include <winnow/winnow.h>

#define BYTEWISE_NAME "leveldb.BytewiseComparator"

/* Both are the program's, and either may be NULL. */
typedef struct {
    const leveldb_comparator_t *comparator;
    const leveldb_filterpolicy_t *policy;
} key_order;

const char *key_order_name(const key_order *order);

/* The bits per key that the program asked for, or -1 if it named none. */
int key_order_filter_bits(const key_order *order);

/* Sets the comparator in `options`, which then refers to `order`. */
winnow_status key_order_apply(key_order *order, winnow_options *options);

#endif
