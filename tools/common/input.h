/* The one reader of users' text files: TSV, CSV, JSON Lines, key lists, traces and dumps.
 *
 * It streams, in memory bounded by the longest row. Cells arrive as the file holds them, and what
 * is ambiguous is refused with the line, the cause and the flag that settles it. Reading never
 * prints or exits. docs/command.md gives the rules. */
#ifndef WINNOW_TOOLS_COMMON_INPUT_H
#define WINNOW_TOOLS_COMMON_INPUT_H

#include "common/command.h"

#include <stdio.h>

typedef enum {
    INPUT_PAIRS, /* a key and a value, which is empty for a bare key */
    INPUT_KEYS,  /* a key alone */
    INPUT_TRACE  /* op,key[,size] rows, with or without that header; or bare keys */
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
    HEADER_AUTO,
    HEADER_PRESENT,
    HEADER_ABSENT
} input_header;

/* All zero means pairs, with everything detected. The strings must outlive the input. */
typedef struct {
    input_shape shape;
    input_format format;
    input_header header;
    const char *key, *value; /* a column's name, or its number from 1 */
    const char *encoding;    /* as iconv names it */
    char delimiter;
    uint64_t skip; /* lines to pass over first */
} input_settings;

/* The flags that the reader's messages name: --format, --key, --delimiter, --header, --no-header,
 * --skip and --encoding. Every command that reads a file declares them. */
extern const flag input_flags[];

/* From input_flags, and --value if the command has it. Dies on a bad value. */
input_settings input_settings_of(const invocation *call, input_shape shape);

/* The slices are valid until the next call on the input. */
typedef struct {
    winnow_slice key;
    winnow_slice value;     /* of a trace: the size cell, empty if there is none */
    winnow_slice operation; /* of a trace: the op cell, empty only for a bare key */
    uint64_t line;
} input_record;

typedef struct input input;

/* Opens a file, or stdin for "-". NULL only when out of memory: any other failure comes from
 * input_next. */
input *input_open(const char *path, const input_settings *settings);

/* Reads a stream that stays the caller's, such as one from fmemopen. `name` is for messages, and
 * its extension hints at the format. */
input *input_open_stream(FILE *stream, const char *name, const input_settings *settings);

void input_close(input *in);

/* False at the end, and on failure. */
bool input_next(input *in, input_record *record);

/* NULL, or why reading failed, as "FILE, line N: cause; remedy". */
const char *input_error(const input *in);

/* Notes say how something was read where the user might have meant otherwise. NULL past the last.
 * Print them to stderr once the input has been read. */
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
    size_t count;
    char *bytes;
} key_list;

/* Reads `path` under the call's input_flags, and prints its notes. On failure it complains and
 * returns false. */
bool key_list_read(key_list *list, const char *path, const invocation *call);
void key_list_deinit(key_list *list);

#endif
