/* A stream as numbered lines, converted to UTF-8 if it is in another encoding. It also keeps what
 * the layers above have to say about the file: their first error, and their notes. */
#ifndef WINNOW_TOOLS_COMMON_INPUT_SOURCE_H
#define WINNOW_TOOLS_COMMON_INPUT_SOURCE_H

#include "common/program.h"

#include <iconv.h>
#include <stdio.h>
#include <winnow/winnow.h>

enum {
    SOURCE_CHUNK = 64 << 10,
    SOURCE_PEEK = 2 * SOURCE_CHUNK, /* the longest key, and what follows it */
    MESSAGE_SIZE = 1024
};

/* The arguments of "%.*s" for the start of a slice. */
#define SNIPPET(slice) (int)((slice).size < 40 ? (slice).size : 40), (const char *)(slice).data

/* A note says how something was read, where the user might have meant otherwise. */
typedef enum {
    NOTE_ENCODING,
    NOTE_QUOTES,
    NOTE_TITLE,
    NOTE_HEADER,
    NOTE_BARE_KEY,
    NOTE_EMPTY_KEY,
    NOTE_SPACES,
    NOTE_NO_TRAILER,
    NOTE_KINDS
} note_kind;

typedef struct {
    FILE *stream; /* NULL in a preview */
    const char *name;
    uint64_t bytes_read;
    bool drained; /* the stream has no more */

    bool converts;
    bool undecodable; /* the text stops at bytes that the converter refused */
    iconv_t converter;
    char *raw; /* read, and not yet converted */
    size_t raw_size;

    char *text; /* [start, end) is unread */
    size_t start, end, capacity;
    uint64_t line; /* the number of the line last returned */

    char error[MESSAGE_SIZE];
    char notes[NOTE_KINDS][MESSAGE_SIZE];
} source;

typedef struct {
    char *data; /* valid until the source is next read; followed by its line end */
    size_t size;
    size_t end_size; /* 1 for LF or CR, 2 for CRLF, 0 at the end of the file */
} text_line;

/* `encoding` is NULL to detect it. A failure, here or later, is left in `error`. */
void source_init(source *from, FILE *stream, const char *name, const char *encoding);
void source_deinit(source *from);

/* False at the end, and on failure. A line of more than `limit` bytes is refused as soon as that
 * many are read, with `limit_name` in the message. */
bool source_line(source *from, size_t limit, const char *limit_name, text_line *line);

/* The next SOURCE_PEEK bytes or more, unless the file ends sooner, without consuming them. */
winnow_slice source_peek(source *from);

/* A source of just those bytes, to try readings on. It needs no deinit, and lasts until `from` is
 * next read. Returns whether it reaches the end of the file. */
bool source_preview(source *from, source *preview);

/* Keeps the first error, and returns false. Line 0 stands for the whole file. */
bool source_refuse(source *from, uint64_t line, const char *format, ...) PRINTF_LIKE(3);

/* Keeps the first note of each kind. */
void source_note(source *from, note_kind kind, uint64_t line, const char *format, ...)
    PRINTF_LIKE(4);

static inline bool source_failed(const source *from) {
    return from->error[0] != '\0';
}

static inline winnow_slice line_text(text_line line) {
    return (winnow_slice){line.data, line.size};
}

/* Without the spaces and tabs at either end. */
winnow_slice trimmed(winnow_slice text);
bool starts_with(winnow_slice text, const char *prefix);

#endif
