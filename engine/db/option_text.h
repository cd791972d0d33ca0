/* An option's value as people write it, the same in every locale. */
#ifndef WINNOW_DB_OPTION_TEXT_H
#define WINNOW_DB_OPTION_TEXT_H

#include "base/bytes.h"

typedef enum {
    WN_CHOICE,        /* the value is an index into `choices` */
    WN_WHOLE,         /* digits */
    WN_WHOLE_OR_AUTO, /* digits, or "auto" for UINT64_MAX */
    WN_SIZE,          /* bytes, or a number of KiB, MiB or GiB */
    WN_DECIMAL,       /* the value is in millionths */
} wn_option_type;

enum {
    WN_MILLION = 1000000
};

typedef struct {
    wn_option_type type;
    uint64_t least, most;
    const char *const *choices; /* ends with NULL */
} wn_option_range;

typedef struct {
    char text[128];
} wn_option_text;

bool wn_option_parse(const wn_option_range *range, winnow_slice text, uint64_t *value);
wn_option_text wn_option_format(const wn_option_range *range, uint64_t value);

/* What would be right, in words. */
wn_option_text wn_option_describe(const wn_option_range *range);

#endif
