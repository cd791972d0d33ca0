/* The reader as the commands use it: its flags, its notes, and whole lists of keys. */
#include "common/input.h"
#include "common/progress.h"

#include <stdlib.h>
#include <string.h>

const flag input_flags[] = {
    {"format", "FORMAT", "auto", "How to read the file: tsv, csv, jsonl, keys, dump or ldb"},
    {"key", "COLUMN", NULL, "The column or field of the keys, by name or by number from 1"},
    {"delimiter", "CHAR", NULL, "What separates the columns: one character, or 'tab'"},
    {"header", NULL, NULL, "The first row names the columns"},
    {"no-header", NULL, NULL, "Every row is data"},
    {"skip", "N", "0", "Pass over the first N lines"},
    {"encoding", "NAME", NULL, "Convert from this encoding, such as windows-1252"},
    {0}};

static char delimiter_of(const char *text) {
    if (!text)
        return '\0';
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        return '\t';
    if (strlen(text) != 1 || strchr("\"\r\n", text[0]))
        die("--delimiter takes 'tab' or one character other than a quote, not '%s'", text);
    return text[0];
}

input_settings input_settings_of(const invocation *call, input_shape shape) {
    static const char *const formats[] = {"auto", "tsv",  "csv", "jsonl",
                                          "keys", "dump", "ldb", NULL};
    if (flag_given(call, "header") && flag_given(call, "no-header"))
        die("give --header or --no-header, not both");
    return (input_settings){.shape = shape,
                            .format = (input_format)flag_choice(call, "format", formats),
                            .header = flag_given(call, "header")      ? HEADER_PRESENT
                                      : flag_given(call, "no-header") ? HEADER_ABSENT
                                                                      : HEADER_AUTO,
                            .key = flag_text(call, "key"),
                            .value = shape == INPUT_PAIRS ? flag_text(call, "value") : NULL,
                            .encoding = flag_text(call, "encoding"),
                            .delimiter = delimiter_of(flag_text(call, "delimiter")),
                            .skip = flag_count(call, "skip", 0, INT64_MAX)};
}

void input_print_notes(const input *in) {
    for (size_t i = 0; input_note(in, i); i++)
        complain("note: %s", input_note(in, i));
}

static void read_keys(key_list *list, input *in) {
    size_t capacity = 0;
    size_t size = 0;
    FILE *bytes = must(open_memstream(&list->bytes, &size));
    for (input_record record; input_next(in, &record);) {
        if (list->count == capacity) {
            capacity = 2 * capacity + 1024;
            list->keys = must(reallocarray(list->keys, capacity, sizeof *list->keys));
        }
        list->keys[list->count++] = (winnow_slice){NULL, record.key.size};
        if (fwrite(record.key.data, 1, record.key.size, bytes) != record.key.size)
            die("out of memory");
        if (list->count % 4096 == 0)
            progress_show("reading keys", input_offset(in), input_size(in));
    }
    if (fclose(bytes) != 0)
        die("out of memory");
    const char *next = list->bytes; /* only now has it stopped moving */
    for (size_t i = 0; i < list->count; i++) {
        list->keys[i].data = next;
        next += list->keys[i].size;
    }
    progress_clear();
}

bool key_list_read(key_list *list, const char *path, const invocation *call) {
    input_settings settings = input_settings_of(call, INPUT_KEYS);
    input *in = must(input_open(path, &settings));
    *list = (key_list){0};
    read_keys(list, in);
    bool read = !input_error(in);
    if (read) {
        input_print_notes(in);
    } else {
        complain("%s", input_error(in));
        key_list_deinit(list);
    }
    input_close(in);
    return read;
}

void key_list_deinit(key_list *list) {
    free(list->keys);
    free(list->bytes);
    *list = (key_list){0};
}
