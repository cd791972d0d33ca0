/* Every flag and option behind a readamp result, as one flat row. Sweeps make columns of it, and
 * reports compare it to find how separate results differ. */
#ifndef WINNOW_BENCH_READAMP_SETTINGS_H
#define WINNOW_BENCH_READAMP_SETTINGS_H

#include "readamp/plan.h"

/* A new object, with the same names in the same order for any plan. A setting that has no value is
 * null. Settings that each row of the result shows for itself are left out. */
json_t *settings_of(const plan *made, const command *declaring);

typedef struct {
    char text[64];
} setting_name;

/* The name of a flag's or an option's value in the settings, or in the result's rows. */
setting_name setting_name_of(const char *name);

/* Whether a flag says what to measure, rather than how to print it. */
bool is_setting(const flag *declared);

/* A new number if the text is one, or a size; else a string, or null for NULL. */
json_t *setting_value(const char *text);

#endif
