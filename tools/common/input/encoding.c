/* What the first bytes of a file say about its encoding. */
#include "common/input/encoding.h"

#include <stdbool.h>
#include <string.h>

#define BYTES(literal) literal, sizeof(literal) - 1
#define UNPACK(format, tool) "this is " format " data; unpack it first: " tool " FILE | ... -"

/* Where one begins with another, the longer comes first. */
static const struct {
    const char *bytes;
    size_t size;
    encoding_guess guess;
} signatures[] = {
    {BYTES("\xef\xbb\xbf"), {NULL, NULL}},
    {BYTES("\xff\xfe\0\0"), {"UTF-32LE", NULL}},
    {BYTES("\0\0\xfe\xff"), {"UTF-32BE", NULL}},
    {BYTES("\xff\xfe"), {"UTF-16LE", NULL}},
    {BYTES("\xfe\xff"), {"UTF-16BE", NULL}},
    {BYTES("\x1f\x8b"), {NULL, UNPACK("gzip", "zcat")}},
    {BYTES("\xfd\x37zXZ\0"), {NULL, UNPACK("xz", "xzcat")}},
    {BYTES("\x28\xb5\x2f\xfd"), {NULL, UNPACK("zstd", "zstdcat")}},
    {BYTES("PK\3\4"), {NULL, "this is a zip archive or a workbook; unpack it, or save it as CSV"}},
    {BYTES("\xd0\xcf\x11\xe0"), {NULL, "this is a workbook; save it as CSV"}},
};

/* The signs of UTF-16 without a byte-order mark, whose low bytes are at offset `low`. */
typedef struct {
    bool mostly_latin;
    bool wide_separators;
} utf16_signs;

static bool is_separator(unsigned char byte) {
    return byte == '\n' || byte == '\r' || byte == '\t';
}

static utf16_signs find_utf16_signs(const unsigned char *bytes, size_t size, size_t low) {
    size_t latin = 0;
    size_t wide_separators = 0;
    for (size_t at = 0; at + 1 < size; at += 2) {
        if (bytes[at + low] == 0 || bytes[at + 1 - low] != 0)
            continue;
        latin++;
        wide_separators += is_separator(bytes[at + low]) ? 1 : 0;
    }
    size_t separators = 0;
    for (size_t at = 0; at < size; at++)
        separators += is_separator(bytes[at]) ? 1 : 0;
    return (utf16_signs){latin > size / 4, 2 * wide_separators > separators};
}

static bool looks_binary(const unsigned char *bytes, size_t size) {
    size_t controls = 0;
    for (size_t at = 0; at < size; at++)
        if (bytes[at] < ' ' && bytes[at] != '\033' && !is_separator(bytes[at]))
            controls++;
    return controls >= 16 && controls > size / 16;
}

encoding_guess guess_encoding(const unsigned char *bytes, size_t size) {
    for (size_t i = 0; i < sizeof signatures / sizeof signatures[0]; i++)
        if (size >= signatures[i].size &&
            memcmp(bytes, signatures[i].bytes, signatures[i].size) == 0)
            return signatures[i].guess;

    utf16_signs little = find_utf16_signs(bytes, size, 0);
    utf16_signs big = find_utf16_signs(bytes, size, 1);
    if (little.mostly_latin && little.wide_separators)
        return (encoding_guess){"UTF-16LE", NULL};
    if (big.mostly_latin && big.wide_separators)
        return (encoding_guess){"UTF-16BE", NULL};
    if (looks_binary(bytes, size))
        return (encoding_guess){NULL, "this looks like binary data; if it is text, give "
                                      "--encoding (utf-8 takes the bytes as they are)"};
    if (little.mostly_latin || little.wide_separators || big.mostly_latin || big.wide_separators)
        return (encoding_guess){NULL, "its NUL bytes suggest UTF-16 without a byte-order mark; "
                                      "give --encoding utf-16le, utf-16be or utf-8"};
    return (encoding_guess){NULL, NULL};
}
