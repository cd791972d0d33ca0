/* Reads winnow's dumps, and those of RocksDB's `ldb dump --hex`. One may follow another. */
#include "common/input/dumps.h"

#include "common/escape.h"
#include "common/input/reader.h"
#include "common/parse.h"

static bool is_text(winnow_slice text, const char *expected) {
    return text.size == strlen(expected) && starts_with(text, expected);
}

static bool refuse_cut(input *in, const char *trailer) {
    return input_refuse(in, in->line, "the dump is cut short: its closing line '%sN' is missing",
                        trailer);
}

static void end_dump(input *in, winnow_slice line, const char *trailer, const char *unit) {
    char expected[64];
    snprintf(expected, sizeof expected, "%s%" PRIu64 "%s", trailer, in->dump_rows, unit);
    if (!is_text(line, expected))
        input_refuse(in, in->line,
                     "the dump has %" PRIu64 " rows, but ends with '%.*s'; if it was edited on "
                     "purpose, end it with '%s'",
                     in->dump_rows, SNIPPET(line), expected);
    in->dump_rows = 0;
    in->inside_dump = false;
    in->dump_ended = true;
}

/* Splits a line at `separator`, if it has one, and decodes both parts in place. */
static bool decode_row(input *in, text_line line, const char *separator,
                       bool (*decode)(char *, size_t *), input_record *record) {
    char *split = memmem(line.data, line.size, separator, strlen(separator));
    char *value = split ? split + strlen(separator) : line.data + line.size;
    record->key = (winnow_slice){line.data, split ? (size_t)(split - line.data) : line.size};
    record->value = (winnow_slice){value, (size_t)(line.data + line.size - value)};
    record->line = in->line;
    in->dump_rows++;
    in->inside_dump = true;
    return !memchr(value, '\t', record->value.size) && decode(line.data, &record->key.size) &&
           decode(value, &record->value.size);
}

/* Takes the third cell off a line, if that is an expiry. */
static text_line take_expiry(text_line line, uint64_t *expiry) {
    const char *tab = memrchr(line.data, '\t', line.size);
    winnow_slice cell = {tab, tab ? (size_t)(line.data + line.size - tab) : 0};
    size_t lead = strlen("\t" DUMP_EXPIRY);
    if (starts_with(cell, "\t" DUMP_EXPIRY) && memchr(line.data, '\t', line.size - cell.size) &&
        wn_parse_number(tab + lead, cell.size - lead, 1, expiry))
        line.size -= cell.size;
    return line;
}

bool dump_next(input *in, input_record *record) {
    for (text_line line; next_line(in, 4 * MAX_ROW_SIZE, &line);) {
        winnow_slice text = trimmed((winnow_slice){line.data, line.size});
        bool has_tab = memchr(line.data, '\t', line.size) != NULL;
        if (text.size == 0 && !(in->inside_dump && has_tab))
            continue;
        if (!in->inside_dump && !is_text(text, DUMP_HEADER))
            return input_refuse(in, in->line, "%s",
                                starts_with(text, DUMP_NAME " ")
                                    ? "this winnow cannot read that version of dump"
                                : in->dump_ended ? "there is text after the end of the dump"
                                                 : "a dump begins with '" DUMP_HEADER "'");
        if (!in->inside_dump)
            in->inside_dump = true;
        else if (starts_with(text, DUMP_TRAILER ": ") && !has_tab)
            end_dump(in, text, DUMP_TRAILER ": ", " rows");
        else if (line.end_size == 0 || is_text(text, DUMP_HEADER))
            break;
        else
            return decode_row(in, take_expiry(line, &record->expiry), "\t", unescape, record) ||
                   input_refuse(in, in->line,
                                "a row of a dump has one tab, or two before " DUMP_EXPIRY
                                "N, and no escapes but \\\\, \\t, \\n, "
                                "\\r and \\xNN");
    }
    return (in->inside_dump || !in->dump_ended) && refuse_cut(in, DUMP_TRAILER ": ");
}

static bool unhex_with_prefix(char *text, size_t *size) {
    return starts_with((winnow_slice){text, *size}, "0x") && unhex(text, size);
}

bool ldb_next(input *in, input_record *record) {
    for (winnow_slice text; next_filled_line(in, 2 * MAX_ROW_SIZE, &text);) {
        if (starts_with(text, LDB_TRAILER))
            end_dump(in, text, LDB_TRAILER, "");
        else if (in->start == in->end &&
                 !strchr("\r\n", in->text[in->end - 1])) /* a part of a row */
            return refuse_cut(in, LDB_TRAILER);
        else
            return decode_row(in, (text_line){(char *)text.data, text.size, 0}, LDB_ARROW,
                              unhex_with_prefix, record) ||
                   input_refuse(in, in->line,
                                "expected 0xKEY ==> 0xVALUE, as 'ldb dump --hex' writes it");
    }
    if (in->inside_dump)
        return refuse_cut(in, LDB_TRAILER);
    return !in->dump_ended && input_refuse(in, 0, "there is nothing to read; did ldb fail?");
}
