/* A stream as numbered lines of UTF-8. The window of text grows only to hold one long line. */
#include "common/input/source.h"

#include "common/input/encoding.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* ---- Messages ---- */

static void write_message(const source *from, char message[MESSAGE_SIZE], uint64_t line,
                          const char *format, va_list arguments) {
    if (message[0] != '\0')
        return;
    int used = line
                   ? snprintf(message, MESSAGE_SIZE, "%.500s, line %" PRIu64 ": ", from->name, line)
                   : snprintf(message, MESSAGE_SIZE, "%.500s: ", from->name);
    vsnprintf(message + used, MESSAGE_SIZE - (size_t)used, format, arguments);
}

bool source_refuse(source *from, uint64_t line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_message(from, from->error, line, format, arguments);
    va_end(arguments);
    return false;
}

void source_note(source *from, note_kind kind, uint64_t line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_message(from, from->notes[kind], line, format, arguments);
    va_end(arguments);
}

/* ---- Filling the window ---- */

static bool make_room(source *from, size_t room) {
    size_t unread = from->end - from->start;
    if (from->start > 0)
        memmove(from->text, from->text + from->start, unread);
    from->start = 0;
    from->end = unread;
    if (from->capacity - unread >= room)
        return true;
    size_t capacity = unread + unread / 2 + 2 * room;
    char *text = realloc(from->text, capacity);
    if (!text)
        return source_refuse(from, from->line + 1, "out of memory");
    from->text = text;
    from->capacity = capacity;
    return true;
}

static size_t read_stream(source *from, char *into, size_t size) {
    size_t got = fread(into, 1, size, from->stream);
    from->bytes_read += got;
    from->drained = got < size;
    if (ferror(from->stream))
        source_refuse(from, 0, "%s", strerror(errno));
    return got;
}

/* Converts the raw bytes, but for a last character that is not yet whole. */
static void convert(source *from) {
    if (!make_room(from, 4 * (size_t)SOURCE_CHUNK))
        return;
    char *in = from->raw;
    char *out = from->text + from->end;
    size_t room = from->capacity - from->end;
    if (iconv(from->converter, &in, &from->raw_size, &out, &room) == (size_t)-1)
        from->undecodable = errno == EILSEQ || from->drained;
    from->end = (size_t)(out - from->text);
    memmove(from->raw, in, from->raw_size);
}

/* Adds to the window. False when there is nothing more to add. */
static bool fill(source *from) {
    if (from->drained || from->undecodable || source_failed(from))
        return false;
    if (from->converts) {
        from->raw_size +=
            read_stream(from, from->raw + from->raw_size, SOURCE_CHUNK - from->raw_size);
        convert(from);
    } else if (make_room(from, SOURCE_CHUNK)) {
        from->end += read_stream(from, from->text + from->end, SOURCE_CHUNK);
    }
    return !source_failed(from);
}

/* Takes back the first chunk, which was read as it is, and converts it. */
static void start_converting(source *from, const char *encoding) {
    from->converter = iconv_open("UTF-8", encoding);
    from->converts = (intptr_t)from->converter != -1;
    from->raw = malloc(SOURCE_CHUNK);
    if (!from->converts) {
        source_refuse(from, 0, "unknown encoding '%s'; 'iconv --list' names them", encoding);
    } else if (!from->raw) {
        source_refuse(from, 0, "out of memory");
    } else {
        memcpy(from->raw, from->text, from->end);
        from->raw_size = from->end;
        from->end = 0;
        convert(from);
    }
}

void source_init(source *from, FILE *stream, const char *name, const char *encoding) {
    *from = (source){.stream = stream, .name = name, .drained = !stream};
    if (!fill(from))
        return;
    if (!encoding) {
        encoding_guess guess = guess_encoding((const unsigned char *)from->text, from->end);
        if (guess.refusal)
            source_refuse(from, 0, "%s", guess.refusal);
        encoding = guess.name;
    }
    if (encoding && strcasecmp(encoding, "utf-8") != 0 && strcasecmp(encoding, "utf8") != 0)
        start_converting(from, encoding);
    if (starts_with((winnow_slice){from->text, from->end}, "\xef\xbb\xbf"))
        from->start = 3;
}

void source_deinit(source *from) {
    if (from->converts)
        iconv_close(from->converter);
    free(from->raw);
    free(from->text);
}

/* ---- Lines ---- */

/* The offset of the first CR or LF from `at` on, or `size`. It searches in pieces, because a file
 * may wholly lack either. */
static size_t find_line_end(const char *text, size_t at, size_t size) {
    while (at < size) {
        size_t piece = size - at < 512 ? size - at : 512;
        const char *feed = memchr(text + at, '\n', piece);
        const char *carriage = memchr(text + at, '\r', feed ? (size_t)(feed - text) - at : piece);
        if (carriage || feed)
            return (size_t)((carriage ? carriage : feed) - text);
        at += piece;
    }
    return size;
}

bool source_line(source *from, size_t limit, const char *limit_name, text_line *line) {
    if (source_failed(from))
        return false;
    size_t size = 0;
    do { /* until the byte after the line end is in view too, which tells CR from CRLF */
        size = find_line_end(from->text + from->start, size, from->end - from->start);
        if (size > limit)
            return source_refuse(from, from->line + 1, "the line is too long: %s", limit_name);
    } while (from->start + size + 1 >= from->end && fill(from));

    char *data = from->text + from->start;
    size_t rest = from->end - from->start - size;
    if (rest == 0 && from->undecodable)
        source_refuse(from, from->line + 1,
                      "the text is cut short or not in its encoding; --encoding names another");
    if (source_failed(from) || size + rest == 0)
        return false;
    bool both = rest >= 2 && data[size] == '\r' && data[size + 1] == '\n';
    *line = (text_line){data, size, both ? 2 : rest > 0 ? 1 : 0};
    from->start += size + line->end_size;
    from->line++;
    return true;
}

winnow_slice source_peek(source *from) {
    while (from->end - from->start < SOURCE_PEEK && fill(from))
        continue;
    return (winnow_slice){from->text + from->start, from->end - from->start};
}

bool source_preview(source *from, source *preview) {
    source_peek(from);
    *preview = (source){.name = from->name,
                        .drained = true,
                        .text = from->text,
                        .start = from->start,
                        .end = from->end,
                        .line = from->line};
    return from->drained;
}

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
    size_t length = strlen(prefix);
    return text.size >= length && memcmp(text.data, prefix, length) == 0;
}
