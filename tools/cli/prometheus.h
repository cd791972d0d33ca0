/* Results in Prometheus's text format, version 0.0.4. Every series has the label `database`. */
#ifndef WINNOW_TOOLS_CLI_PROMETHEUS_H
#define WINNOW_TOOLS_CLI_PROMETHEUS_H

#include "common/output.h"

typedef enum {
    GAUGE,
    COUNTER /* its name gets "_total" */
} metric_type;

/* Prints winnow_PREFIXNAME, if the row has such a number. */
void print_metric(const char *database, const char *prefix, const char *name, metric_type type,
                  const json_t *row);

/* Prints the gauge winnow_LABEL_NAME for each row, labelled with the row's value for `label`. */
void print_metric_by(const char *database, const char *label, const char *name,
                     const json_t *table);

#endif
