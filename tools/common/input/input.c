/* The reader's front: opens the file, finds its format, and hands out checked records. */
#include "common/input.h"

#include "common/escape.h"
#include "common/input/dialect.h"
#include "common/input/dumps.h"
#include "common/input/jsonl.h"
#include "common/input/layout.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* All that a rewind starts afresh. */
typedef struct {
    source from;
    bool begun;
    input_format format; /* FORMAT_CSV stands for any table */
    layout table;
    row cells;
    jsonl_reader jsonl;
    dump_reader dump;
} pass;

struct input {
    FILE *stream;
    bool owns_stream;
    off_t origin; /* where reading began; negative for a pipe */
    uint64_t size;
    char *name;
    input_settings settings;
    pass now;
};

/* ---- Finding the format ---- */

static input_format format_by_name(const char *name) {
    static const struct {
        const char *extension;
        input_format format;
    } known[] = {{".csv", FORMAT_CSV},     {".tsv", FORMAT_TSV},      {".tab", FORMAT_TSV},
                 {".jsonl", FORMAT_JSONL}, {".ndjson", FORMAT_JSONL}, {".json", FORMAT_JSONL}};
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < sizeof known / sizeof known[0]; i++)
        if (strcasecmp(extension, known[i].extension) == 0)
            return known[i].format;
    return FORMAT_AUTO;
}

/* A tab between its ends makes it a row of TSV whose key is JSON. */
static bool looks_like_json(winnow_slice line, winnow_slice next) {
    if (memchr(line.data, '\t', line.size))
        return false;
    if (line.size == 1)
        return (starts_with(line, "{") && starts_with(next, "\"")) ||
               (starts_with(line, "[") && starts_with(next, "{"));
    if (starts_with(line, "[{\""))
        return true;
    winnow_slice inside = trimmed((winnow_slice){(const char *)line.data + 1, line.size - 1});
    return starts_with(line, "{") && starts_with(inside, "\"");
}

static winnow_slice next_filled_line(source *preview) {
    text_line line;
    while (source_line(preview, SIZE_MAX, "", &line))
        if (trimmed(line_text(line)).size > 0)
            return trimmed(line_text(line));
    return (winnow_slice){"", 0};
}

/* The formats that show on their first line, or FORMAT_AUTO. */
static input_format format_by_content(source *from, input_format hint) {
    source preview;
    source_preview(from, &preview);
    winnow_slice first = next_filled_line(&preview);
    uint64_t line = preview.line;
    if (starts_with(first, DUMP_NAME))
        return FORMAT_DUMP;
    if (starts_with(first, "```"))
        source_refuse(from, line, "this is a Markdown code fence; remove it, or give --format");
    if (starts_with(first, LDB_TRAILER) ||
        (starts_with(first, "0x") && memmem(first.data, first.size, LDB_ARROW, strlen(LDB_ARROW))))
        return FORMAT_LDB;
    if (hint == FORMAT_JSONL ||
        (first.size > 0 && looks_like_json(first, next_filled_line(&preview))))
        return FORMAT_JSONL;
    return FORMAT_AUTO;
}

static void skip_to_line(source *from, uint64_t number) {
    text_line line;
    while (from->line + 1 < number && source_line(from, MAX_ROW_SIZE, SIZE_LIMITS, &line))
        continue;
}

/* Leaves the source at the first row of data. */
static input_format begin_table(pass *now, const input_settings *settings, input_format hint) {
    source *from = &now->from;
    sample head = {.count = 0};
    bool is_table = find_dialect(&head, from, settings, hint) && head.rules.delimiter != 0;
    if (is_table && head.count == 0 && row_read(&now->cells, from, head.rules))
        source_refuse(from, now->cells.line, "too many empty rows come first; give --skip %" PRIu64,
                      now->cells.line - 1);
    is_table = is_table && head.count > 0 && find_layout(&now->table, &head, from, settings);
    sample_deinit(&head);
    if (!is_table)
        return FORMAT_KEYS;
    skip_to_line(from, now->table.first_line);
    if (now->table.has_header)
        row_read(&now->cells, from, now->table.rules);
    return FORMAT_CSV;
}

/* Passes over blank lines, so that the sample of a table has rows in it if the file has. */
static void skip_blank_lines(source *from) {
    for (source preview; !source_failed(from);) {
        text_line line;
        source_preview(from, &preview);
        if (!source_line(&preview, SIZE_MAX, "", &line) || line.end_size == 0 ||
            trimmed(line_text(line)).size > 0 ||
            !source_line(from, MAX_ROW_SIZE, SIZE_LIMITS, &line))
            return;
    }
}

static void begin(input *in) {
    const input_settings *settings = &in->settings;
    source *from = &in->now.from;
    skip_to_line(from, settings->skip + 1);
    skip_blank_lines(from);
    if (source_failed(from))
        return;
    input_format format = settings->format;
    input_format hint = format == FORMAT_AUTO ? format_by_name(in->name) : FORMAT_AUTO;
    if (format == FORMAT_AUTO && !settings->delimiter)
        format = format_by_content(from, hint);
    bool has_columns = format == FORMAT_AUTO || format == FORMAT_TSV || format == FORMAT_CSV;
    if (has_columns)
        format = begin_table(&in->now, settings, hint);
    else if (format != FORMAT_JSONL && (settings->key || settings->value))
        source_refuse(from, 0, "--key and --value are for TSV, CSV and JSON Lines");
    if (format == FORMAT_KEYS && settings->header == HEADER_PRESENT)
        skip_to_line(from, from->line + 2);
    in->now.format = format;
}

/* ---- Records ---- */

static bool key_next(source *from, bool format_given, input_record *record) {
    text_line line;
    do {
        if (!source_line(from, WINNOW_MAX_KEY_SIZE, "a key may have 64 KiB", &line))
            return false;
    } while (trimmed(line_text(line)).size == 0);
    if (!format_given && memchr(line.data, '\t', line.size))
        return source_refuse(from, from->line,
                             "this line has a tab, and those above have none; give --format keys, "
                             "or --format tsv if it separates a value");
    *record = (input_record){.key = line_text(line), .line = from->line};
    return true;
}

static bool read_record(input *in, input_record *record) {
    pass *now = &in->now;
    switch (now->format) {
    case FORMAT_KEYS:
        return key_next(&now->from, in->settings.format == FORMAT_KEYS, record);
    case FORMAT_JSONL:
        return jsonl_next(&now->jsonl, &now->from, &in->settings, record);
    case FORMAT_DUMP:
        return dump_next(&now->dump, &now->from, record);
    case FORMAT_LDB:
        return ldb_next(&now->dump, &now->from, record);
    default:
        return row_read(&now->cells, &now->from, now->table.rules) &&
               apply_layout(&now->table, &now->cells, &now->from, record);
    }
}

static bool check_record(input *in, const input_record *record) {
    source *from = &in->now.from;
    if (record->key.size > WINNOW_MAX_KEY_SIZE)
        return source_refuse(from, record->line, "the key has %zu bytes; the limit is 64 KiB",
                             record->key.size);
    if (record->value.size > WINNOW_MAX_VALUE_SIZE)
        return source_refuse(from, record->line, "the value has %zu bytes; the limit is 256 MiB",
                             record->value.size);
    if (in->now.format != FORMAT_KEYS && in->now.format != FORMAT_CSV)
        return true;
    if (record->key.size == 0)
        source_note(from, NOTE_EMPTY_KEY, record->line, "the key is empty");
    bool spaced_value = in->now.table.rules.quotes == QUOTES_CSV && starts_with(record->value, " ");
    if (spaced_value || trimmed(record->key).size < record->key.size)
        source_note(from, NOTE_SPACES, record->line, "the spaces around the %s were kept",
                    spaced_value ? "value" : "key");
    if (!in->settings.encoding && !(utf8_valid(record->key) && utf8_valid(record->value)))
        source_note(from, NOTE_ENCODING, record->line,
                    "bytes that are not UTF-8 were kept as they are; --encoding windows-1252, for "
                    "example, converts them");
    return true;
}

bool input_next(input *in, input_record *record) {
    if (!in->now.begun && !source_failed(&in->now.from))
        begin(in);
    in->now.begun = true;
    if (source_failed(&in->now.from) || !read_record(in, record) || !check_record(in, record))
        return false;
    if (in->settings.shape != INPUT_PAIRS && record->operation.size == 0)
        record->value = (winnow_slice){"", 0};
    return true;
}

const char *input_error(const input *in) {
    return source_failed(&in->now.from) ? in->now.from.error : NULL;
}

const char *input_note(const input *in, size_t index) {
    for (size_t kind = 0; kind < NOTE_KINDS; kind++)
        if (in->now.from.notes[kind][0] != '\0' && index-- == 0)
            return in->now.from.notes[kind];
    return NULL;
}

uint64_t input_offset(const input *in) {
    return in->now.from.bytes_read;
}

uint64_t input_size(const input *in) {
    return in->size;
}

/* ---- Opening and closing ---- */

static void pass_deinit(pass *now) {
    source_deinit(&now->from);
    row_deinit(&now->cells);
    jsonl_deinit(&now->jsonl);
    *now = (pass){.begun = false};
}

/* A NULL stream gives an input on which the caller records why. */
input *input_open_stream(FILE *stream, const char *name, const input_settings *settings) {
    input *in = calloc(1, sizeof *in);
    char *copy = strdup(name);
    if (!in || !copy) {
        free(in);
        free(copy);
        return NULL;
    }
    in->stream = stream;
    in->name = copy;
    in->settings = *settings;
    in->origin = stream ? ftello(stream) : -1;
    struct stat status;
    if (stream && fileno(stream) >= 0 && fstat(fileno(stream), &status) == 0) {
        if (S_ISREG(status.st_mode))
            in->size = (uint64_t)status.st_size;
        else
            in->origin = -1;
    }
    source_init(&in->now.from, stream, in->name, settings->encoding);
    return in;
}

input *input_open(const char *path, const input_settings *settings) {
    if (strcmp(path, "-") == 0)
        return input_open_stream(stdin, "standard input", settings);
    FILE *stream = fopen(path, "rbe");
    int failure = errno;
    input *in = input_open_stream(stream, path, settings);
    if (in && !stream)
        source_refuse(&in->now.from, 0, "%s", strerror(failure));
    if (in)
        in->owns_stream = stream != NULL;
    else if (stream)
        fclose(stream);
    return in;
}

bool input_can_rewind(const input *in) {
    return in->origin >= 0;
}

bool input_rewind(input *in) {
    if (!input_can_rewind(in) || fseeko(in->stream, in->origin, SEEK_SET) != 0)
        return false;
    pass_deinit(&in->now);
    source_init(&in->now.from, in->stream, in->name, in->settings.encoding);
    return true;
}

void input_close(input *in) {
    if (!in)
        return;
    pass_deinit(&in->now);
    if (in->owns_stream)
        fclose(in->stream);
    free(in->name);
    free(in);
}
