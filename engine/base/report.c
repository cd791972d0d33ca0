#include "base/report.h"

#include "base/arena.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const char *kind;
    size_t first, count; /* in `values` */
} report_row;

struct winnow_report {
    winnow_buffer rows;   /* of report_row */
    winnow_buffer values; /* of winnow_value */
    wn_arena strings;
    winnow_status status;
};

static report_row *row_at(const winnow_report *report, size_t row) {
    return row < winnow_report_rows(report) ? (report_row *)report->rows.data + row : NULL;
}

winnow_report *wn_report_new(void) {
    return calloc(1, sizeof(winnow_report));
}

void wn_report_row(winnow_report *report, const char *kind) {
    if (!report || report->status)
        return;
    report_row row = {kind, report->values.size / sizeof(winnow_value), 0};
    report->status = wn_buffer_append(&report->rows, &row, sizeof row);
}

static void add(winnow_report *report, winnow_value value) {
    if (!report || report->status)
        return;
    report->status = wn_buffer_append(&report->values, &value, sizeof value);
    report_row *row = row_at(report, winnow_report_rows(report) - 1);
    if (row)
        row->count++;
}

void wn_report_integer(winnow_report *report, const char *name, uint64_t value) {
    add(report, (winnow_value){
                    .name = name, .type = WINNOW_INTEGER, .integer = value, .real = (double)value});
}

void wn_report_real(winnow_report *report, const char *name, double value) {
    if (isfinite(value))
        add(report, (winnow_value){.name = name, .type = WINNOW_REAL, .real = value});
}

void wn_report_ratio(winnow_report *report, const char *name, double part, uint64_t whole) {
    if (whole > 0)
        wn_report_real(report, name, part / (double)whole);
}

/* With a NUL after it. NULL if the builder has failed. */
static const char *keep(winnow_report *report, winnow_slice bytes) {
    if (!report || report->status)
        return NULL;
    char *copy = wn_arena_alloc(&report->strings, bytes.size + 1);
    if (!copy) {
        report->status = WINNOW_NO_MEMORY;
        return NULL;
    }
    wn_copy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

static void add_string(winnow_report *report, const char *name, winnow_type type,
                       winnow_slice bytes) {
    add(report,
        (winnow_value){.name = name, .type = type, .bytes = {keep(report, bytes), bytes.size}});
}

void wn_report_text(winnow_report *report, const char *name, const char *text) {
    add_string(report, name, WINNOW_TEXT, winnow_str(text));
}

void wn_report_bytes(winnow_report *report, const char *name, winnow_slice bytes) {
    add_string(report, name, WINNOW_BYTES, bytes);
}

void wn_report_encode_row(const winnow_report *report, size_t row, wn_encoder *encoder) {
    size_t count = row_at(report, row)->count;
    wn_encode_varint(encoder, count);
    for (size_t i = 0; i < count; i++) {
        const winnow_value *value = winnow_report_at(report, row, i);
        wn_encode_string(encoder, winnow_str(value->name));
        wn_encode_varint(encoder, value->type);
        if (value->type == WINNOW_INTEGER)
            wn_encode_varint(encoder, value->integer);
        else if (value->type == WINNOW_REAL)
            wn_encode_real(encoder, value->real);
        else
            wn_encode_string(encoder, value->bytes);
    }
}

static bool is_name(winnow_slice name) {
    for (size_t i = 0; i < name.size; i++) {
        uint8_t letter = wn_bytes(name)[i];
        if (letter != '_' && (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9'))
            return false;
    }
    return name.size > 0;
}

void wn_report_decode_row(winnow_report *report, wn_decoder *decoder) {
    enum {
        LONGEST_NAME = 64
    };
    for (size_t left = wn_decode_count(decoder, 1); left > 0 && !decoder->failed; left--) {
        winnow_slice spelling = wn_decode_string(decoder, LONGEST_NAME);
        uint64_t type = wn_decode_varint(decoder);
        wn_decoder_require(decoder, is_name(spelling) && type <= WINNOW_BYTES);
        const char *name = keep(report, spelling);
        if (type == WINNOW_INTEGER)
            wn_report_integer(report, name, wn_decode_varint(decoder));
        else if (type == WINNOW_REAL)
            wn_report_real(report, name, wn_decode_real(decoder));
        else
            add_string(report, name, (winnow_type)type,
                       wn_decode_string(decoder, WINNOW_MAX_KEY_SIZE));
    }
}

void wn_report_move_to_front(winnow_report *report) {
    if (!report || report->status)
        return;
    report_row *rows = report->rows.data;
    size_t earlier = winnow_report_rows(report) - 1;
    report_row latest = rows[earlier];
    memmove(rows + 1, rows, earlier * sizeof *rows);
    rows[0] = latest;
}

winnow_status wn_report_finish(winnow_report *report, winnow_report **out) {
    winnow_status status = !report || report->status ? wn_no_memory() : WINNOW_OK;
    if (status || !out)
        winnow_report_free(report);
    else
        *out = report;
    return status;
}

size_t winnow_report_rows(const winnow_report *report) {
    return report ? report->rows.size / sizeof(report_row) : 0;
}

const char *winnow_report_kind(const winnow_report *report, size_t row) {
    const report_row *found = row_at(report, row);
    return found ? found->kind : NULL;
}

const winnow_value *winnow_report_at(const winnow_report *report, size_t row, size_t index) {
    const report_row *found = row_at(report, row);
    if (!found || index >= found->count)
        return NULL;
    return (const winnow_value *)report->values.data + found->first + index;
}

const winnow_value *winnow_report_find(const winnow_report *report, size_t row, const char *name) {
    for (size_t i = 0; name; i++) {
        const winnow_value *value = winnow_report_at(report, row, i);
        if (!value || strcmp(value->name, name) == 0)
            return value;
    }
    return NULL;
}

void winnow_report_free(winnow_report *report) {
    if (!report)
        return;
    winnow_buffer_free(&report->rows);
    winnow_buffer_free(&report->values);
    wn_arena_deinit(&report->strings);
    free(report);
}
