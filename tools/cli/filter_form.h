/* The form of a filter file, which also decides how keys are hashed. */
#ifndef WINNOW_TOOLS_CLI_FILTER_FORM_H
#define WINNOW_TOOLS_CLI_FILTER_FORM_H

#include "common/input.h"

typedef enum {
    FORM_SAVED,   /* winnow's own, with XXH3 */
    FORM_PARQUET, /* a bare split-block bitset, with XXH64 */
    FORM_BIP158   /* a bare Golomb-coded set, with SipHash-2-4 */
} filter_form;

extern const flag form_flags[]; /* --parquet, --bip158, --hex */

/* Dies if two forms are asked for. */
filter_form filter_form_of(const invocation *call);

/* Reads a file's keys as hashes. */
typedef struct {
    input *in;
    const char *path;
    filter_form form;
    uint64_t sip_key[2];
    bool hex;
    bool failed; /* and complained */
} hashed_input;

/* From form_flags and input_flags. Dies on a bad flag. */
hashed_input hashed_input_open(const invocation *call, const char *path, input_shape shape);

/* False at the end, and on failure. */
bool hashed_input_next(hashed_input *keys, input_record *record, uint64_t *hash);

/* Complains of a cell, as "FILE, line N: 'CELL' PROBLEM", and ends the input. Returns false. */
bool hashed_input_refuse(hashed_input *keys, uint64_t line, winnow_slice cell, const char *problem);

/* Prints the input's notes or its error. True if it was read without a fault. */
bool hashed_input_close(hashed_input *keys);

#endif
