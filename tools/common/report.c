/* The engine's reports as results. */
#include "common/output.h"

#include <string.h>

json_t *report_row(const winnow_report *report, size_t row) {
    json_t *object = json_object();
    const winnow_value *value = NULL;
    for (size_t i = 0; (value = winnow_report_at(report, row, i)) != NULL; i++) {
        if (value->type == WINNOW_INTEGER)
            set_count(object, value->name, value->integer);
        else if (value->type == WINNOW_REAL)
            set_real(object, value->name, value->real);
        else
            set_bytes(object, value->name, value->bytes);
    }
    return object;
}

json_t *report_table(const winnow_report *report, const char *kind) {
    json_t *table = json_array();
    for (size_t row = 0; row < winnow_report_rows(report); row++)
        if (strcmp(winnow_report_kind(report, row), kind) == 0)
            json_array_append_new(table, report_row(report, row));
    return table;
}
