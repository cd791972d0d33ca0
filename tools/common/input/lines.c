/* Bytes as numbered lines of UTF-8, and messages about them. */
#include "common/input/reader.h"

#include <errno.h>
#include <stdarg.h>

/* ---- Text and messages ---- */

winnow_slice trimmed(winnow_slice text) {
    const char *data = text.data;
    size_t size = text.size;
    while (size > 0 && (data[size - 1] == ' ' || data[size - 1] == '\t'))
        size--;
    for (; size > 0 && (*data == ' ' || *data == '\t'); size--)
        data++;
    return (winnow_slice){data, size};
}

bool starts_with(winnow_slice text, const char *prefix) {
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

void *with_room(void *array, size_t *capacity, size_t needed, size_t item_size) {
    if (needed < *capacity)
        return array;
    *capacity = needed + needed / 2 + 16;
    return must(reallocarray(array, *capacity, item_size));
}

void append(char *text, size_t room, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + strlen(text), room - strlen(text), format, arguments);
    va_end(arguments);
}

static void write_once(const input *in, char message[MESSAGE_SIZE], uint64_t line,
                       const char *format, va_list arguments) {
    if (message[0] != '\0')
        return;
    append(message, MESSAGE_SIZE, line ? "%.500s, line %" PRIu64 ": " : "%.500s: ", in->file.name,
           line);
    vsnprintf(message + strlen(message), MESSAGE_SIZE - strlen(message), format, arguments);
}

bool input_refuse(input *in, uint64_t line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_once(in, in->error, line, format, arguments);
    va_end(arguments);
    return false;
}

void note(input *in, note_kind kind, uint64_t line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_once(in, in->notes[kind], line, format, arguments);
    va_end(arguments);
}

/* ---- Decoding ---- */

static void read_chunk(input *in) {
    size_t room = CHUNK_SIZE - in->raw_size;
    size_t got = fread(in->raw + in->raw_size, 1, room, in->file.stream);
    in->raw_size += got;
    in->bytes_read += got;
    in->drained = got < room;
    if (ferror(in->file.stream))
        input_refuse(in, 0, "%s", strerror(errno));
}

/* Moves the raw bytes to the text, but for a last character that is not yet whole. */
static void decode_chunk(input *in) {
    size_t room = 4 * (size_t)CHUNK_SIZE;
    if (in->start > 0)
        memmove(in->text, in->text + in->start, in->end - in->start);
    in->end -= in->start;
    in->start = 0;
    in->text = with_room(in->text, &in->capacity, in->end + room, 1);
    char *from = in->raw;
    char *to = in->text + in->end;
    if (!in->converter) {
        to = mempcpy(to, from, in->raw_size);
        in->raw_size = 0;
    } else if (iconv(in->converter, &from, &in->raw_size, &to, &room) == (size_t)-1) {
        in->undecodable = errno == EILSEQ || in->drained;
    }
    in->end = (size_t)(to - in->text);
    memmove(in->raw, from, in->raw_size);
}

static bool read_more(input *in) {
    if (in->drained || in->undecodable || in->peeking || input_error(in))
        return false;
    read_chunk(in);
    decode_chunk(in);
    return true;
}

/* The encoding that a byte-order mark names, if there is one. Refuses what is not text. */
static const char *marked_encoding(input *in) {
    static const struct {
        const char *bytes;
        size_t size;
        const char *encoding, *refusal;
    } marks[] = {{"\xff\xfe\0\0", 4, "UTF-32LE", NULL},
                 {"\0\0\xfe\xff", 4, "UTF-32BE", NULL},
                 {"\xff\xfe", 2, "UTF-16LE", NULL},
                 {"\xfe\xff", 2, "UTF-16BE", NULL},
                 {"\x1f\x8b", 2, NULL, "gzip data; pipe it through zcat"},
                 {"\xfd\x37zXZ", 5, NULL, "xz data; pipe it through xzcat"},
                 {"\x28\xb5\x2f\xfd", 4, NULL, "zstd data; pipe it through zstdcat"},
                 {"PK\3\4", 4, NULL, "a zip archive or a workbook; unpack it, or save it as CSV"}};
    for (size_t i = 0; i < sizeof marks / sizeof marks[0]; i++) {
        if (in->raw_size < marks[i].size || memcmp(in->raw, marks[i].bytes, marks[i].size) != 0)
            continue;
        if (marks[i].refusal)
            input_refuse(in, 0, "this is %s", marks[i].refusal);
        return marks[i].encoding;
    }
    size_t nuls = 0;
    size_t lines = 0;
    for (size_t at = 0; at < in->raw_size; at++) {
        nuls += in->raw[at] == '\0' ? 1 : 0;
        lines += in->raw[at] == '\n' ? 1 : 0;
    }
    if (nuls > 1 && 2 * nuls > lines)
        input_refuse(in, 0,
                     "its NUL bytes suggest binary data, or UTF-16 without a byte-order mark; "
                     "give --encoding utf-16le, utf-16be, or utf-8 to keep the bytes");
    return NULL;
}

void lines_begin(input *in) {
    read_chunk(in);
    if (!in->settings.encoding)
        in->settings.encoding = marked_encoding(in);
    const char *encoding = in->settings.encoding;
    if (encoding && !is_named(winnow_str(encoding), "|utf8|")) {
        iconv_t converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)converter == -1)
            input_refuse(in, 0, "unknown encoding '%s'; 'iconv --list' names them", encoding);
        else
            in->converter = converter;
    }
    decode_chunk(in);
    in->start = starts_with((winnow_slice){in->text, in->end}, "\xef\xbb\xbf") ? 3 : 0;
}

/* ---- Lines ---- */

bool next_line(input *in, size_t limit, text_line *line) {
    size_t size = 0;
    do { /* until the byte after the line end is in view too, which tells CR from CRLF */
        const char *data = in->text + in->start;
        while (size < in->end - in->start && data[size] != '\n' && data[size] != '\r')
            size++;
        if (size > limit)
            return input_refuse(in, in->line + 1, "the line is too long: " SIZE_LIMITS);
    } while (in->start + size + 1 >= in->end && read_more(in));

    char *data = in->text + in->start;
    size_t rest = in->end - in->start - size;
    if (rest == 0 && in->undecodable)
        input_refuse(in, in->line + 1,
                     "the text is cut short or not in its encoding; --encoding names another");
    if (input_error(in) || size + rest == 0)
        return false;
    bool both = rest >= 2 && data[size] == '\r' && data[size + 1] == '\n';
    *line = (text_line){data, size, both ? 2 : rest > 0 ? 1 : 0};
    in->start += size + line->end_size;
    in->line++;
    return true;
}

bool next_filled_line(input *in, size_t limit, winnow_slice *text) {
    *text = winnow_str("");
    for (text_line line; text->size == 0 && next_line(in, limit, &line);)
        *text = trimmed((winnow_slice){line.data, line.size});
    return text->size > 0;
}

position peek_begin(input *in) {
    while (in->end - in->start < 2 * (size_t)CHUNK_SIZE && read_more(in))
        continue;
    in->peeking = !input_error(in);
    return (position){in->start, in->line};
}

void peek_end(input *in, position before) {
    if (in->peeking)
        in->error[0] = '\0';
    in->peeking = false;
    in->start = before.start;
    in->line = before.line;
}
