/* The one reader of users' text files: tables, JSON Lines, key lists, traces and dumps.
 * docs/command.md gives its rules. It streams, in memory bounded by the longest row. */
#ifndef WINNOW_TOOLS_COMMON_INPUT_H
#define WINNOW_TOOLS_COMMON_INPUT_H

#include "common/command.h"

#include <stdio.h>

typedef enum {
    INPUT_PAIRS, /* a key and a value, which is empty for a bare key */
    INPUT_KEYS,  /* a key alone */
    INPUT_TRACE  /* a key, and perhaps an operation, a size and a count */
} input_shape;

typedef enum {
    FORMAT_AUTO,
    FORMAT_TSV,
    FORMAT_CSV,
    FORMAT_JSONL,
    FORMAT_KEYS,
    FORMAT_DUMP,
    FORMAT_LDB
} input_format;

typedef enum {
    COLUMN_KEY,
    COLUMN_VALUE,
    COLUMN_OP,
    COLUMN_SIZE,
    COLUMN_COUNT,
    COLUMN_ROLES
} column_role;

#define NO_COLUMN SIZE_MAX

/* All zero means pairs, by the default rules. The strings must outlive the input. */
typedef struct {
    input_shape shape;
    input_format format;
    bool header, no_header;
    const char *columns[COLUMN_ROLES]; /* a name, a number from 1, or "0" for none */
    const char *encoding;              /* as iconv names it */
    char delimiter;
    uint64_t skip; /* lines to pass over first */
} input_settings;

/* The flags that the reader's messages name. Every command that reads a file declares them. */
extern const flag input_flags[];

/* From input_flags, and the command's --value, or --op, --size and --count. Dies on a bad one. */
input_settings input_settings_of(const invocation *call, input_shape shape);

/* It owns the bytes of its cells, which lie end to end. */
typedef struct {
    char *bytes;
    size_t *ends;
    size_t size, capacity, count, ends_capacity;
    uint64_t line, last_line;
} input_row;

/* Empty past the last cell. */
winnow_slice row_cell(const input_row *row, size_t index);

/* Without the spaces and tabs at either end. */
winnow_slice trimmed(winnow_slice text);

/* The arguments of "%.*s" for the start of a slice. */
#define SNIPPET(slice) (int)((slice).size < 40 ? (slice).size : 40), (const char *)(slice).data

/* Valid until the next call on the input. */
typedef struct {
    winnow_slice key, value;
    uint64_t expiry; /* WINNOW_NEVER, but for some rows of a dump */
    uint64_t line;
    const input_row *cells, *names; /* the whole row, and its header; either may be empty */
    const size_t *columns;          /* each role's index in them, or NO_COLUMN */
} input_record;

typedef struct input input;

/* Opens a file, or stdin for "-". A failure comes from input_next. */
input *input_open(const char *path, const input_settings *settings);

/* The stream stays the caller's. `name` is for messages, and its extension hints at the format. */
input *input_open_stream(FILE *stream, const char *name, const input_settings *settings);
void input_close(input *in);

/* Prints the notes, or else the error and returns false. Then it closes the input. */
bool input_finish(input *in);

/* False at the end, and on failure. */
bool input_next(input *in, input_record *record);

/* Ends the reading, unless it has failed before, and returns false. Line 0 is the whole file. */
bool input_refuse(input *in, uint64_t line, const char *format, ...) PRINTF_LIKE(3);

/* NULL, or why reading failed, as "FILE, line N: cause; remedy". */
const char *input_error(const input *in);

/* After the last record, note 0 says how the file was read, and the others what the user might
 * have meant otherwise. NULL past the last. */
const char *input_note(const input *in, size_t index);
void input_print_notes(const input *in);

/* Starts again from the first record. False for a pipe, which is then left as it was. */
bool input_can_rewind(const input *in);
bool input_rewind(input *in);

/* For progress: the bytes consumed, and the size of the file, which is 0 for a pipe. */
uint64_t input_offset(const input *in);
uint64_t input_size(const input *in);

/* A whole file's keys in memory, in order, repeats included. */
typedef struct {
    winnow_slice *keys;
    size_t count, capacity;
    char *bytes;
    size_t size, bytes_capacity;
} key_list;

/* Reads `path` under the call's input_flags. It prints the notes, or complains and is false. */
bool key_list_read(key_list *list, const char *path, const invocation *call);
void key_list_deinit(key_list *list);

#endif
