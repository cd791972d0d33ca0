/* Rows of a trace as requests. A cell that could be an operation or a size is never left out
 * unless a flag says so. */
#include "workload/requests.h"

#include "common/parse.h"
#include "common/progress.h"

#include <string.h>
#include <strings.h>

const flag trace_flags[] = {
    {"trace-format", "NAME", NULL, "The trace's layout: twitter, meta or ycsb"},
    {"op", "COLUMN", NULL, "The trace's column of operations, as for --key; 0 for none"},
    {"size", "COLUMN", NULL, "Its column of value sizes; 0 for none"},
    {"count", "COLUMN", NULL, "Its column of how often each row is repeated; 0 for none"},
    {0}};

enum {
    MAX_COUNT = 1000000000
};

static void choose_unless_given(input_settings *settings, column_role role, const char *column) {
    if (!settings->columns[role])
        settings->columns[role] = column;
}

request_reader requests_open(const char *path, const invocation *call, bool needs_sizes) {
    static const char *const layouts[] = {"twitter", "meta", "ycsb", NULL};
    input_settings settings = input_settings_of(call, INPUT_TRACE);
    const char *layout =
        flag_given(call, "trace-format") ? layouts[flag_choice(call, "trace-format", layouts)] : "";
    const bool is_ycsb = strcmp(layout, "ycsb") == 0;
    if (is_ycsb) {
        settings.format = FORMAT_KEYS; /* whole lines */
    } else if (strcmp(layout, "twitter") == 0) {
        settings.no_header = !settings.header;
        choose_unless_given(&settings, COLUMN_KEY, "2");
        choose_unless_given(&settings, COLUMN_SIZE, "4");
        choose_unless_given(&settings, COLUMN_OP, "6");
    } else if (strcmp(layout, "meta") == 0) {
        choose_unless_given(&settings, COLUMN_KEY, "key");
        choose_unless_given(&settings, COLUMN_OP, "op");
        choose_unless_given(&settings, COLUMN_SIZE, "size");
        choose_unless_given(&settings, COLUMN_COUNT, "op_count");
    }
    return (request_reader){.in = input_open(path, &settings),
                            .is_ycsb = is_ycsb,
                            .needs_sizes = needs_sizes,
                            .checks_keys = settings.format == FORMAT_AUTO,
                            .checks_op = !settings.columns[COLUMN_OP],
                            .checks_size = needs_sizes && !settings.columns[COLUMN_SIZE] &&
                                           !flag_given(call, "value-size")};
}

/* ---- Cells ---- */

static bool is_word(winnow_slice cell, const char *word) {
    return cell.size == strlen(word) && strncasecmp(cell.data, word, cell.size) == 0;
}

static bool parse_operation(winnow_slice cell, trace_operation *operation) {
    static const char *const spellings[][16] = {
        [TRACE_GET] = {"get", "gets", "get_lease", "read"},
        [TRACE_PUT] = {"put", "set", "set_lease", "write", "insert", "update", "add", "replace",
                       "cas", "append", "prepend", "incr", "decr"},
        [TRACE_DELETE] = {"delete", "del", "delete_lease", "remove"},
        [TRACE_SCAN] = {"scan"}};
    for (trace_operation each = TRACE_GET; each <= TRACE_SCAN; each++) {
        for (const char *const *word = spellings[each]; *word; word++) {
            if (is_word(cell, *word)) {
                *operation = each;
                return true;
            }
        }
    }
    return false;
}

static winnow_slice take_word(winnow_slice *rest) {
    const char *start = rest->data;
    const char *space = memchr(start, ' ', rest->size);
    const size_t size = space ? (size_t)(space - start) : rest->size;
    *rest = trimmed((winnow_slice){start + size, rest->size - size});
    return (winnow_slice){start, size};
}

static winnow_slice cell_of(const input_record *row, column_role role) {
    return trimmed(row_cell(row->cells, row->columns[role]));
}

static bool read_count(input *in, const input_record *row, winnow_slice cell, uint64_t *count) {
    return (wn_parse_number(cell.data, cell.size, 1, count) && *count <= MAX_COUNT) ||
           input_refuse(in, row->line, "'%.*s' is no count; write a whole number up to 1e9",
                        SNIPPET(cell));
}

/* ---- What might be misread ---- */

static bool mentions(winnow_slice name, const char *const *parts) {
    char text[64];
    snprintf(text, sizeof text, "%.*s", SNIPPET(name));
    while (*parts && !strcasestr(text, *parts))
        parts++;
    return *parts != NULL;
}

static bool check_unused_cells(request_reader *reader, const input_record *row, bool puts) {
    static const char *const no_sizes[] = {"time", "ttl", "key", "client", "_id", "thread", NULL};
    const bool lacks_op = reader->checks_op && row->columns[COLUMN_OP] == NO_COLUMN;
    const bool lacks_size = reader->checks_size && puts && row->columns[COLUMN_SIZE] == NO_COLUMN;
    for (size_t i = 0; (lacks_op || lacks_size) && i < row->cells->count; i++) {
        const winnow_slice cell = trimmed(row_cell(row->cells, i));
        trace_operation operation;
        uint64_t size = 0;
        if (i == row->columns[COLUMN_KEY] || i == row->columns[COLUMN_COUNT])
            continue;
        const char *role = NULL;
        if (lacks_op && parse_operation(cell, &operation))
            role = "op";
        else if (lacks_size && wn_parse_size(cell.data, cell.size, &size) &&
                 !mentions(row_cell(row->names, i), no_sizes))
            role = "size";
        if (role)
            return input_refuse(reader->in, row->line,
                                "'%.*s' in column %zu could be the %s; give --%s its column, or "
                                "--%s 0 if there is none, or --trace-format",
                                SNIPPET(cell), i + 1, role, role, role);
    }
    return true;
}

/* A line that was taken whole for a key may be cells between spaces. */
static bool check_whole_line(request_reader *reader, const input_record *row) {
    winnow_slice rest = trimmed(row->key);
    const winnow_slice first = take_word(&rest);
    trace_operation operation;
    uint64_t number = 0;
    if (!reader->checks_keys || row->cells->count != 1 || rest.size == 0)
        return true;
    const winnow_slice second = take_word(&rest);
    const bool is_banner = is_word(second, "properties") && *(const char *)first.data == '*';
    const bool are_numbers = wn_parse_number(first.data, first.size, 1, &number) &&
                             wn_parse_number(second.data, second.size, 1, &number);
    return !(is_banner || are_numbers || parse_operation(first, &operation)) ||
           input_refuse(reader->in, row->line,
                        "'%.*s' may be more than a key; give --delimiter ' ' if spaces separate "
                        "cells, --trace-format ycsb for YCSB's output, or --format keys",
                        SNIPPET(row->key));
}

/* ---- Rows ---- */

static bool read_row(request_reader *reader, const input_record *row, trace_request *next) {
    const winnow_slice operation = cell_of(row, COLUMN_OP);
    const winnow_slice size = cell_of(row, COLUMN_SIZE);
    if (row->columns[COLUMN_OP] != NO_COLUMN && !parse_operation(operation, &next->operation))
        return input_refuse(reader->in, row->line,
                            "'%.*s' is no operation, such as get, put or delete; choose columns "
                            "with --key and --op (0 for none), or give --trace-format, or --format "
                            "keys if each line is one key",
                            SNIPPET(operation));
    const bool puts = next->operation == TRACE_PUT || next->operation == TRACE_GET_AND_PUT;
    if (puts && reader->needs_sizes && size.size > 0 &&
        !(wn_parse_size(size.data, size.size, &next->size) && next->size <= WINNOW_MAX_VALUE_SIZE))
        return input_refuse(
            reader->in, row->line,
            "'%.*s' is no size; write a whole number of bytes, such as 1024, up to 256MiB",
            SNIPPET(size));
    return (next->operation != TRACE_SCAN || read_count(reader->in, row, size, &next->size)) &&
           (row->columns[COLUMN_COUNT] == NO_COLUMN ||
            read_count(reader->in, row, cell_of(row, COLUMN_COUNT), &next->count)) &&
           check_unused_cells(reader, row, puts) && check_whole_line(reader, row);
}

/* "OP TABLE KEY [LENGTH] [ FIELDS ]". Any other line is YCSB's banner or its statistics, and gives
 * a request that is made no times. */
static bool read_ycsb_line(request_reader *reader, const input_record *row, trace_request *next) {
    winnow_slice rest = trimmed(row->key);
    const bool is_known = parse_operation(take_word(&rest), &next->operation);
    if (!is_known && !memmem(rest.data, rest.size, " [ ", 3)) {
        next->count = 0;
        return true;
    }
    take_word(&rest);
    next->key = take_word(&rest);
    if (next->operation == TRACE_SCAN &&
        !read_count(reader->in, row, take_word(&rest), &next->size))
        return false;
    const char *fields = rest.data;
    const bool has_fields = rest.size >= 3 && fields[0] == '[' && fields[rest.size - 1] == ']';
    if (next->operation == TRACE_PUT)
        next->size = rest.size > 4 ? rest.size - 4 : 0;
    return (is_known && next->key.size > 0 &&
            (has_fields || (next->operation == TRACE_DELETE && rest.size == 0))) ||
           input_refuse(reader->in, row->line,
                        "expected 'OP TABLE KEY [ FIELDS ]', as YCSB's basic binding prints it");
}

bool requests_next(request_reader *reader, trace_request *next) {
    for (input_record row; input_next(reader->in, &row);) {
        if (row.line % 65536 == 0)
            progress_show("reading the trace", input_offset(reader->in), input_size(reader->in));
        *next = (trace_request){TRACE_GET_AND_PUT, row.key, NO_SIZE, 1};
        if ((reader->is_ycsb ? read_ycsb_line : read_row)(reader, &row, next) && next->count > 0)
            return true;
    }
    return false;
}
