/* Reads winnow's dumps, and those of RocksDB's `ldb dump --hex`. */
#include "common/input/dumps.h"

#include "common/escape.h"
#include "common/input/row.h"

#include <inttypes.h>
#include <string.h>

static bool is_text(winnow_slice text, const char *expected) {
    return text.size == strlen(expected) && starts_with(text, expected);
}

static bool refuse_cut(source *from) {
    return source_refuse(from, from->line, "the dump is cut short: its closing line is missing");
}

/* `expected` is the closing line that the rows read so far call for. */
static bool end_dump(dump_reader *reader, source *from, winnow_slice line, const char *expected) {
    if (!is_text(line, expected))
        return source_refuse(from, from->line,
                             "the dump has %" PRIu64 " rows, but ends with '%.*s'; if it was "
                             "edited on purpose, end it with '%s'",
                             reader->rows, SNIPPET(line), expected);
    *reader = (dump_reader){.any_ended = true};
    return true;
}

/* Splits a line at `separator`, if it has one, and decodes both parts in place. */
static bool decode_pair(text_line line, const char *separator, bool (*decode)(char *, size_t *),
                        input_record *record) {
    char *split = memmem(line.data, line.size, separator, strlen(separator));
    char *value = split ? split + strlen(separator) : line.data + line.size;
    record->key = (winnow_slice){line.data, split ? (size_t)(split - line.data) : line.size};
    record->value = (winnow_slice){value, (size_t)(line.data + line.size - value)};
    return !memchr(value, '\t', record->value.size) && decode(line.data, &record->key.size) &&
           decode(value, &record->value.size);
}

/* ---- winnow dump ---- */

static bool begin_dump(dump_reader *reader, source *from, winnow_slice line) {
    reader->inside = is_text(line, DUMP_HEADER);
    if (reader->inside)
        return true;
    if (starts_with(line, DUMP_NAME " "))
        return source_refuse(from, from->line, "'%.*s' is a version that this winnow cannot read",
                             SNIPPET(line));
    return source_refuse(from, from->line, "%s",
                         reader->any_ended ? "there is text after the end of the dump"
                                           : "a dump begins with '" DUMP_HEADER "'");
}

bool dump_next(dump_reader *reader, source *from, input_record *record) {
    text_line line;
    while (source_line(from, 4 * MAX_ROW_SIZE, SIZE_LIMITS, &line)) {
        winnow_slice text = trimmed(line_text(line));
        bool has_tab = memchr(line.data, '\t', line.size) != NULL;
        if (text.size == 0 && !(reader->inside && has_tab))
            continue;
        if (!reader->inside) {
            begin_dump(reader, from, text);
        } else if (starts_with(text, DUMP_TRAILER ": ") && !has_tab) {
            char expected[64];
            snprintf(expected, sizeof expected, DUMP_TRAILER ": %" PRIu64 " rows", reader->rows);
            end_dump(reader, from, text, expected);
        } else if (line.end_size == 0 || is_text(text, DUMP_HEADER)) {
            return refuse_cut(from);
        } else {
            reader->rows++;
            *record = (input_record){.line = from->line};
            return decode_pair(line, "\t", unescape, record) ||
                   source_refuse(from, from->line,
                                 "a row of a dump has one tab, and no escapes but \\\\, \\t, \\n, "
                                 "\\r and \\xNN");
        }
    }
    return reader->inside || !reader->any_ended ? refuse_cut(from) : false;
}

/* ---- ldb ---- */

static bool unhex_with_prefix(char *text, size_t *size) {
    return starts_with((winnow_slice){text, *size}, "0x") && unhex(text, size);
}

bool ldb_next(dump_reader *reader, source *from, input_record *record) {
    text_line line;
    while (source_line(from, 2 * MAX_ROW_SIZE, SIZE_LIMITS, &line)) {
        winnow_slice text = trimmed(line_text(line));
        if (text.size == 0)
            continue;
        if (starts_with(text, LDB_TRAILER)) {
            char expected[64];
            snprintf(expected, sizeof expected, LDB_TRAILER "%" PRIu64, reader->rows);
            end_dump(reader, from, text, expected);
            continue;
        }
        if (line.end_size == 0)
            return refuse_cut(from);
        reader->inside = true;
        reader->rows++;
        *record = (input_record){.line = from->line};
        return decode_pair((text_line){(char *)text.data, text.size, 0}, LDB_ARROW,
                           unhex_with_prefix, record) ||
               source_refuse(from, from->line,
                             "expected 0xKEY ==> 0xVALUE, as 'ldb dump --hex' writes it");
    }
    if (reader->inside)
        source_note(from, NOTE_NO_TRAILER, 0,
                    "ldb's closing line '" LDB_TRAILER "N' is missing, so rows may be too");
    else if (!reader->any_ended)
        source_refuse(from, 0, "there is nothing to read; did ldb fail?");
    return false;
}
