/* Arbitrary bytes as text that a terminal or spreadsheet will not act on, and back. */
#include "common/escape.h"

#include "common/program.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* The length of the character at the start of `size` > 0 bytes, or 0 if they are not UTF-8. */
static size_t decode(const unsigned char *bytes, size_t size, int32_t *character) {
    utf8proc_ssize_t length = utf8proc_iterate(bytes, (utf8proc_ssize_t)size, character);
    return length > 0 ? (size_t)length : 0;
}

bool utf8_valid(winnow_slice bytes) {
    const unsigned char *data = bytes.data;
    int32_t character = 0;
    for (size_t at = 0, length = 0; at < bytes.size; at += length) {
        length = data[at] < 0x80 ? 1 : decode(data + at, bytes.size - at, &character);
        if (length == 0)
            return false;
    }
    return true;
}

/* Controls, and the characters that hide or reorder text. Emoji and several scripts are spelled
 * with the two joiners, so those stay. */
static bool is_invisible(int32_t character) {
    if (character < 0x80)
        return character < 0x20 || character == 0x7f;
    utf8proc_category_t kind = utf8proc_category(character);
    bool is_joiner = character == 0x200c || character == 0x200d;
    return kind == UTF8PROC_CATEGORY_CC || kind == UTF8PROC_CATEGORY_ZL ||
           kind == UTF8PROC_CATEGORY_ZP || (kind == UTF8PROC_CATEGORY_CF && !is_joiner);
}

static bool is_one_of(unsigned char byte, const char *set) {
    for (; *set; set++)
        if ((unsigned char)*set == byte)
            return true;
    return false;
}

static bool starts_formula(unsigned char byte) {
    return is_one_of(byte, "=+-@");
}

static void write_escape(FILE *out, unsigned char byte) {
    const char *named = byte == '\t'   ? "\\t"
                        : byte == '\n' ? "\\n"
                        : byte == '\r' ? "\\r"
                        : byte == '\\' ? "\\\\"
                                       : NULL;
    if (named) {
        fputs(named, out);
    } else {
        fputs("\\x", out);
        write_hex(out, (winnow_slice){&byte, 1}, false);
    }
}

/* Whether a printable ASCII character needs an escape where it stands. */
typedef bool escape_rule(const unsigned char *data, size_t size, size_t at);

static void write_with(FILE *out, winnow_slice bytes, escape_rule *must_escape) {
    const unsigned char *data = bytes.data;
    size_t written = 0;
    for (size_t at = 0; at < bytes.size;) {
        int32_t character = data[at];
        size_t length = character < 0x80 ? 1 : decode(data + at, bytes.size - at, &character);
        if (length > 0 && !is_invisible(character) &&
            !(must_escape && must_escape(data, bytes.size, at))) {
            at += length;
            continue;
        }
        fwrite(data + written, 1, at - written, out);
        write_escape(out, data[at]);
        written = ++at;
    }
    if (written < bytes.size)
        fwrite(data + written, 1, bytes.size - written, out);
}

static bool is_backslash(const unsigned char *data, size_t size, size_t at) {
    (void)size;
    return data[at] == '\\';
}

/* A spreadsheet may also start a cell after a comma or semicolon. */
static bool is_unsafe_in_dump(const unsigned char *data, size_t size, size_t at) {
    unsigned char byte = data[at];
    if (byte == '\\' || (byte == ' ' && at + 1 == size))
        return true;
    bool starts_cell = at == 0 || data[at - 1] == ',' || data[at - 1] == ';';
    if (!starts_cell)
        return false;
    if (byte == ' ')
        return at == 0 || data[at + 1] == ' ' || starts_formula(data[at + 1]);
    return starts_formula(byte) || byte == '"' || (at == 0 && byte == '#');
}

void write_escaped(FILE *out, winnow_slice bytes) {
    write_with(out, bytes, is_backslash);
}

void write_printable(FILE *out, winnow_slice bytes) {
    write_with(out, bytes, NULL);
}

void write_dump_cell(FILE *out, winnow_slice bytes) {
    write_with(out, bytes, is_unsafe_in_dump);
}

char *escaped(winnow_slice bytes, size_t limit) {
    const unsigned char *data = bytes.data;
    size_t shown = bytes.size;
    if (shown > limit) {
        shown = limit;
        while (shown > 0 && limit - shown < 3 && (data[shown] & 0xc0) == 0x80)
            shown--; /* not in the middle of a character */
    }
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));
    write_escaped(out, (winnow_slice){data, shown});
    if (shown < bytes.size)
        fputs("...", out);
    return must(fclose(out) == 0 ? text : NULL);
}

void write_csv_cell(FILE *out, winnow_slice bytes) {
    char *text = escaped(bytes, SIZE_MAX);
    char *cell = NULL;
    bool is_formula = starts_formula((unsigned char)text[strspn(text, " ")]);
    if (asprintf(&cell, "%s%s", is_formula ? "'" : "", text) < 0)
        die("out of memory");
    if (strpbrk(cell, ",;\""))
        csv_fwrite(out, cell, strlen(cell));
    else
        fputs(cell, out);
    free(cell);
    free(text);
}

void write_hex(FILE *out, winnow_slice bytes, bool upper_case) {
    const char *digits = upper_case ? "0123456789ABCDEF" : "0123456789abcdef";
    const unsigned char *data = bytes.data;
    for (size_t i = 0; i < bytes.size; i++) {
        putc_unlocked(digits[data[i] >> 4], out);
        putc_unlocked(digits[data[i] & 15], out);
    }
}

static int hex_digit(char c) {
    if (c >= '0' && c <= '9')
        return c - '0';
    if ((c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F'))
        return (c | 0x20) - 'a' + 10;
    return -1;
}

static bool hex_byte(const char digits[2], char *byte) {
    int high = hex_digit(digits[0]);
    int low = hex_digit(digits[1]);
    if (high < 0 || low < 0)
        return false;
    *byte = (char)(high * 16 + low);
    return true;
}

bool unhex(char *text, size_t *size) {
    size_t at = *size >= 2 && text[0] == '0' && (text[1] == 'x' || text[1] == 'X') ? 2 : 0;
    size_t kept = 0;
    for (; at < *size; at += 2)
        if (at + 1 == *size || !hex_byte(text + at, &text[kept++]))
            return false;
    *size = kept;
    return true;
}

bool unescape(char *text, size_t *size) {
    size_t kept = 0;
    for (size_t at = 0; at < *size;) {
        char byte = text[at++];
        if (byte == '\\') {
            switch (at < *size ? text[at++] : '\0') {
            case '\\':
                break;
            case 't':
                byte = '\t';
                break;
            case 'n':
                byte = '\n';
                break;
            case 'r':
                byte = '\r';
                break;
            case 'x':
                if (*size - at < 2 || !hex_byte(text + at, &byte))
                    return false;
                at += 2;
                break;
            default:
                return false;
            }
        }
        text[kept++] = byte;
    }
    *size = kept;
    return true;
}
