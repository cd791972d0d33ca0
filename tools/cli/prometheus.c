#include "prometheus.h"

#include "common/escape.h"

#include <stdlib.h>

typedef struct {
    char text[128];
} metric_name;

static void print_heading(metric_name metric, const char *name, metric_type type) {
    printf("# HELP %s The value %s of winnow stats.\n", metric.text, name);
    printf("# TYPE %s %s\n", metric.text, type == COUNTER ? "counter" : "gauge");
}

/* A path may hold any bytes. A label is UTF-8, in which quotes and backslashes are escaped. */
static void open_labels(metric_name metric, const char *database) {
    printf("%s{database=\"", metric.text);
    char *printable = escaped(winnow_str(database), SIZE_MAX);
    for (const char *at = printable; *at; at++) {
        if (*at == '"' || *at == '\\')
            putchar('\\');
        putchar(*at);
    }
    free(printable);
    putchar('"');
}

static void close_labels(const json_t *value) {
    if (json_is_integer(value))
        printf("} %" JSON_INTEGER_FORMAT "\n", json_integer_value(value));
    else
        printf("} %.12g\n", json_real_value(value));
}

void print_metric(const char *database, const char *prefix, const char *name, metric_type type,
                  const json_t *row) {
    const json_t *value = json_object_get(row, name);
    if (!json_is_number(value))
        return;
    metric_name metric;
    snprintf(metric.text, sizeof metric.text, "winnow_%s%s%s", prefix, name,
             type == COUNTER ? "_total" : "");
    print_heading(metric, name, type);
    open_labels(metric, database);
    close_labels(value);
}

void print_metric_by(const char *database, const char *label, const char *name,
                     const json_t *table) {
    metric_name metric;
    snprintf(metric.text, sizeof metric.text, "winnow_%s_%s", label, name);
    size_t printed = 0;
    for (size_t i = 0; i < json_array_size(table); i++) {
        const json_t *row = json_array_get(table, i);
        if (!json_is_number(json_object_get(row, name)))
            continue;
        if (printed++ == 0)
            print_heading(metric, name, GAUGE);
        open_labels(metric, database);
        printf(",%s=\"%" JSON_INTEGER_FORMAT "\"", label,
               json_integer_value(json_object_get(row, label)));
        close_labels(json_object_get(row, name));
    }
}
