/* What the first bytes of a file say about its encoding. */
#ifndef WINNOW_TOOLS_COMMON_INPUT_ENCODING_H
#define WINNOW_TOOLS_COMMON_INPUT_ENCODING_H

#include <stddef.h>

typedef struct {
    const char *name;    /* for iconv; NULL when the bytes need no conversion */
    const char *refusal; /* if set, why the file cannot be read */
} encoding_guess;

encoding_guess guess_encoding(const unsigned char *bytes, size_t size);

#endif
