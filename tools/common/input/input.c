/* The reader's front: its flags, opening a file, finding its format, and checking each record. */
#include "common/escape.h"
#include "common/input/dumps.h"
#include "common/input/reader.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>

/* ---- Flags ---- */

const flag input_flags[] = {
    {"format", "FORMAT", "auto", "How to read the file: tsv, csv, jsonl, keys, dump or ldb"},
    {"key", "COLUMN", NULL, "The column or field of the keys, by name or by number from 1"},
    {"delimiter", "CHAR", NULL, "What separates the columns: one character, or 'tab'"},
    {"header", NULL, NULL, "The first row names the columns"},
    {"no-header", NULL, NULL, "Every row is data"},
    {"skip", "N", "0", "Pass over the first N lines"},
    {"encoding", "NAME", NULL, "Convert from this encoding, such as windows-1252"},
    {0}};

static const char *const formats[] = {"auto", "tsv", "csv", "jsonl", "keys", "dump", "ldb", NULL};

input_settings input_settings_of(const invocation *call, input_shape shape) {
    const char *delimiter = flag_given(call, "delimiter") ? flag_text(call, "delimiter") : "";
    if (strcmp(delimiter, "tab") == 0 || strcmp(delimiter, "\\t") == 0)
        delimiter = "\t";
    if (flag_given(call, "delimiter") && (strlen(delimiter) != 1 || strchr("\"\r\n", *delimiter)))
        die("--delimiter takes 'tab' or one character other than a quote, not '%s'", delimiter);
    if (flag_given(call, "header") && flag_given(call, "no-header"))
        die("give --header or --no-header, not both");
    bool is_trace = shape == INPUT_TRACE;
    return (input_settings){.shape = shape,
                            .format = (input_format)flag_choice(call, "format", formats),
                            .header = flag_given(call, "header"),
                            .no_header = flag_given(call, "no-header"),
                            .columns = {flag_text(call, "key"),
                                        shape == INPUT_PAIRS ? flag_text(call, "value") : NULL,
                                        is_trace ? flag_text(call, "op") : NULL,
                                        is_trace ? flag_text(call, "size") : NULL,
                                        is_trace ? flag_text(call, "count") : NULL},
                            .encoding = flag_text(call, "encoding"),
                            .delimiter = *delimiter,
                            .skip = flag_count(call, "skip", 0, INT64_MAX)};
}

/* ---- The format ---- */

static bool has_extension(const input *in, const char *extensions) {
    const char *extension = strrchr(in->file.name, '.');
    return extension && in->file.settings.format == FORMAT_AUTO &&
           is_named(winnow_str(extension), extensions);
}

/* A tab would make the line a row whose key is JSON. */
static bool starts_json(winnow_slice line, winnow_slice next) {
    winnow_slice rest =
        line.size > 1 ? (winnow_slice){(const char *)line.data + 1, line.size - 1} : next;
    return !memchr(line.data, '\t', line.size) &&
           ((starts_with(line, "{") && starts_with(trimmed(rest), "\"")) ||
            (starts_with(line, "[") && starts_with(rest, "{")));
}

/* The formats that show on their first line, or FORMAT_AUTO. */
static input_format find_format(input *in) {
    winnow_slice first;
    winnow_slice second;
    position before = peek_begin(in);
    next_filled_line(in, SIZE_MAX, &first);
    uint64_t line = in->line;
    next_filled_line(in, SIZE_MAX, &second);
    peek_end(in, before);
    if (starts_with(first, "```"))
        input_refuse(in, line, "this is a Markdown code fence; remove it, or give --format");
    if (starts_with(first, DUMP_NAME))
        return FORMAT_DUMP;
    if (starts_with(first, LDB_TRAILER) ||
        (starts_with(first, "0x") && memmem(first.data, first.size, LDB_ARROW, strlen(LDB_ARROW))))
        return FORMAT_LDB;
    bool is_json = has_extension(in, "|.jsonl|.ndjson|.json|") || starts_json(first, second);
    return is_json ? FORMAT_JSONL : FORMAT_AUTO;
}

static bool begin(input *in) {
    input_settings *settings = &in->settings;
    in->begun = true;
    memset(in->columns, 0xff, sizeof in->columns); /* NO_COLUMN */
    lines_begin(in);
    for (text_line line; in->line < settings->skip && next_line(in, MAX_ROW_SIZE, &line);)
        continue;
    if (settings->format == FORMAT_AUTO && !settings->delimiter)
        settings->format = find_format(in);
    bool is_dump = settings->format == FORMAT_DUMP || settings->format == FORMAT_LDB;
    if ((is_dump || settings->format == FORMAT_KEYS) &&
        (settings->columns[COLUMN_KEY] || settings->columns[COLUMN_VALUE]))
        return input_refuse(in, 0, "--key and --value are for TSV, CSV and JSON Lines");
    return is_dump || settings->format == FORMAT_JSONL ||
           table_begin(in, has_extension(in, "|.csv|"));
}

/* ---- Records ---- */

static void note_oddities(input *in, const input_record *record) {
    if (record->key.size == 0)
        note(in, NOTE_EMPTY_KEY, record->line, "the key is empty");
    bool spaced_value = is_strict_csv(in) && starts_with(record->value, " ");
    if (spaced_value || trimmed(record->key).size < record->key.size)
        note(in, NOTE_SPACES, record->line, "the spaces around the %s were kept",
             spaced_value ? "value" : "key");
    if (!in->settings.encoding && !(utf8_valid(record->key) && utf8_valid(record->value)))
        note(in, NOTE_ENCODING, record->line,
             "bytes that are not UTF-8 were kept; --encoding windows-1252, say, converts them");
}

static bool read_record(input *in, input_record *record) {
    *record = (input_record){
        .expiry = WINNOW_NEVER, .cells = &in->cells, .names = &in->names, .columns = in->columns};
    input_format format = in->settings.format;
    if (format == FORMAT_DUMP || format == FORMAT_LDB || format == FORMAT_JSONL)
        return (format == FORMAT_DUMP  ? dump_next
                : format == FORMAT_LDB ? ldb_next
                                       : jsonl_next)(in, record);
    if (!table_next(in, record))
        return false;
    note_oddities(in, record);
    return true;
}

/* The summary is begun at the first record, and ended after the last. */
static void begin_summary(input *in, const input_record *record) {
    char *text = in->notes[NOTE_SUMMARY];
    input_format format = in->settings.format;
    note(in, NOTE_SUMMARY, 0, "read as %s", formats[format]);
    if (in->settings.delimiter && in->settings.delimiter != (format == FORMAT_CSV ? ',' : '\t'))
        append(text, MESSAGE_SIZE, " with '%c' between cells", in->settings.delimiter);
    if (format != FORMAT_JSONL && in->names.count > 0)
        append(text, MESSAGE_SIZE, ", header on line %" PRIu64, in->names.line);
    else if (format != FORMAT_JSONL && in->cells.count > 0)
        append(text, MESSAGE_SIZE, ", no header");
    if (format != FORMAT_KEYS && in->cells.count > 0)
        describe_columns(in, text);
    append(text, MESSAGE_SIZE, "; data from line %" PRIu64 " ('%.*s')", record->line,
           SNIPPET(record->key));
}

bool input_next(input *in, input_record *record) {
    if (input_error(in) || in->ended)
        return false;
    in->ended = !(in->begun || begin(in)) || !read_record(in, record);
    if (in->ended && in->last_line > 0)
        append(in->notes[NOTE_SUMMARY], MESSAGE_SIZE, " to line %" PRIu64 " ('%s')", in->last_line,
               in->last_key);
    if (in->ended) {
        note(in, NOTE_SUMMARY, 0, "there is no data%s%s", in->names.count > 0 ? " below " : "",
             row_quoted(&in->names).text);
        return false;
    }
    if (record->key.size > WINNOW_MAX_KEY_SIZE || record->value.size > WINNOW_MAX_VALUE_SIZE)
        return input_refuse(in, record->line,
                            "the key has %zu bytes and the value %zu; " SIZE_LIMITS,
                            record->key.size, record->value.size);
    if (in->last_line == 0)
        begin_summary(in, record);
    in->last_line = record->line;
    size_t shown =
        record->key.size < sizeof in->last_key ? record->key.size : sizeof in->last_key - 1;
    *(char *)mempcpy(in->last_key, record->key.data, shown) = '\0';
    return true;
}

const char *input_error(const input *in) {
    return in->error[0] != '\0' ? in->error : NULL;
}

const char *input_note(const input *in, size_t index) {
    for (size_t kind = 0; kind < NOTE_KINDS; kind++)
        if (in->notes[kind][0] != '\0' && index-- == 0)
            return in->notes[kind];
    return NULL;
}

void input_print_notes(const input *in) {
    /* A list of keys, asked for as one, was read without any choice. */
    bool is_plain = in->settings.format == FORMAT_KEYS && in->settings.shape != INPUT_PAIRS;
    for (size_t i = is_plain ? 1 : 0; input_note(in, i); i++)
        complain("note: %s", input_note(in, i));
}

uint64_t input_offset(const input *in) {
    return in->bytes_read;
}

uint64_t input_size(const input *in) {
    return in->file.size;
}

/* ---- Opening and closing ---- */

/* Leaves the input as it was when it was opened. */
static void reset(input *in) {
    if (in->converter)
        iconv_close(in->converter);
    free(in->text);
    free(in->other_field);
    row_deinit(&in->names);
    row_deinit(&in->cells);
    row_deinit(&in->spare);
    struct input_file file = in->file;
    *in = (input){.file = file, .settings = file.settings};
}

input *input_open_stream(FILE *stream, const char *name, const input_settings *settings) {
    input *in = must(calloc(1, sizeof *in));
    struct stat status = {.st_mode = S_IFREG}; /* as good as one, if it is in memory */
    if (stream && fileno(stream) >= 0 && fstat(fileno(stream), &status) != 0)
        status.st_mode = 0;
    bool is_file = stream && S_ISREG(status.st_mode);
    in->file = (struct input_file){.stream = stream,
                                   .origin = is_file ? ftello(stream) : -1,
                                   .size = is_file ? (uint64_t)status.st_size : 0,
                                   .name = must(strdup(name)),
                                   .settings = *settings};
    in->settings = *settings;
    return in;
}

input *input_open(const char *path, const input_settings *settings) {
    if (strcmp(path, "-") == 0)
        return input_open_stream(stdin, "standard input", settings);
    FILE *stream = fopen(path, "rbe");
    int failure = errno;
    input *in = input_open_stream(stream, path, settings);
    in->file.owned = stream || input_refuse(in, 0, "%s", strerror(failure));
    return in;
}

bool input_can_rewind(const input *in) {
    return in->file.origin >= 0;
}

bool input_rewind(input *in) {
    if (!input_can_rewind(in) || fseeko(in->file.stream, in->file.origin, SEEK_SET) != 0)
        return false;
    reset(in);
    return true;
}

bool input_finish(input *in) {
    bool whole = !input_error(in);
    if (whole)
        input_print_notes(in);
    else
        complain("%s", input_error(in));
    input_close(in);
    return whole;
}

void input_close(input *in) {
    if (!in)
        return;
    reset(in);
    if (in->file.owned)
        fclose(in->file.stream);
    free(in->file.name);
    free(in);
}
