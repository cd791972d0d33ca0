/* The envelope of a result, and its four ways out: text, JSON, CSV and HTML. */
#include "support/result.h"

#include "common/escape.h"
#include "common/html/html.h"
#include "common/progress.h"
#include "support/machine.h"
#include "support/options.h"
#include "support/scratch.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const flag result_flags[] = {
    {"seed", "N", "1", "Seed of every random choice"},
    {"report", "FILE.html", NULL, "Also write the result as one self-contained page"},
    {0}};

const flag dir_flags[] = {
    {"dir", "DIR", NULL, "Work in a new directory under DIR ($TMPDIR, or /var/tmp)"}, {0}};

static char *command_line;

static void write_shell_word(FILE *out, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=+,.:/%@";
    if (*word && word[strspn(word, plain)] == '\0') {
        fputs(word, out);
        return;
    }
    fputc('\'', out);
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\'", out);
        fputc(*word, out);
    }
    fputc('\'', out);
}

void print_shell_word(const char *word) {
    char *quoted = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&quoted, &size));
    write_shell_word(out, word);
    fclose(out);
    write_printable(stdout, (winnow_slice){quoted, size});
    free(quoted);
}

void result_note_command(int argc, char *const *argv) {
    size_t size = 0;
    FILE *out = must(open_memstream(&command_line, &size));
    fputs("winnow-bench", out);
    for (int i = 1; i < argc; i++) {
        fputc(' ', out);
        write_shell_word(out, argv[i]);
    }
    fclose(out);
}

uint64_t seed_of(const invocation *call) {
    return flag_count(call, "seed", 0, INT64_MAX);
}

static void add_given_options(const invocation *call, json_t *options) {
    for (size_t i = 0; option_name(i); i++)
        if (option_text(call, option_name(i)))
            set_text(options, option_name(i), option_text(call, option_name(i)));
}

json_t *result_begin(const invocation *call, const char *benchmark) {
    const char *page = flag_text(call, "report");
    if (page && !html_can_write(page))
        die("cannot write %s: %s", page, strerror(errno));
    output_format_of(call); /* refuses --json with --csv */
    json_t *result = must(json_object());
    set_text(result, "benchmark", benchmark);
    set_text(result, "version", winnow_version());
    set_count(result, "seed", seed_of(call));
    set_text(result, "command", must(command_line));
    add_given_options(call, add_object(result, "options"));
    json_object_set_new(result, "machine", must(machine_describe()));
    return result;
}

const char *scratch_for(const invocation *call) {
    const char *parent =
        flag_given(call, "dir") ? flag_text(call, "dir") : scratch_default_parent();
    static const char *dir;
    dir = dir ? dir : scratch_open(parent);
    if (!dir)
        die("cannot make a directory in %s: %s; choose another with --dir", parent,
            strerror(errno));
    return dir;
}

const char *result_open_scratch(const invocation *call, json_t *result) {
    const char *dir = scratch_for(call);
    set_text(result, "file_system", file_system_of(dir).type);
    return dir;
}

static void print_provenance(const json_t *result) {
    const json_t *machine = json_object_get(result, "machine");
    printf("winnow-bench %s %s, seed %" JSON_INTEGER_FORMAT ", on %s (%.0f cores), %s\n\n",
           text_in(result, "version"), text_in(result, "benchmark"),
           json_integer_value(json_object_get(result, "seed")), text_in(machine, "cpu"),
           number_in(machine, "cores"), text_in(machine, "kernel"));
}

int result_end(const invocation *call, json_t *result, const char *csv_table,
               void (*print_text)(const json_t *result)) {
    progress_clear();
    switch (output_format_of(call)) {
    case OUTPUT_TEXT:
        print_provenance(result);
        print_text(result);
        break;
    case OUTPUT_JSON:
        print_json(result);
        break;
    case OUTPUT_CSV:
        print_csv(json_object_get(result, csv_table), result);
        break;
    }
    const char *page = flag_text(call, "report");
    const int status = page && !html_write(page, result)
                           ? complain("cannot write %s: %s", page, strerror(errno))
                           : EXIT_DONE;
    json_decref(result);
    return status;
}

json_t *add_table(json_t *parent, const char *name) {
    json_t *table = must(json_array());
    json_object_set_new(parent, name, table);
    return table;
}

json_t *add_object(json_t *parent, const char *name) {
    json_t *object = must(json_object());
    json_object_set_new(parent, name, object);
    return object;
}

double number_in(const json_t *row, const char *name) {
    const json_t *value = json_object_get(row, name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *text_in(const json_t *row, const char *name) {
    const char *text = json_string_value(json_object_get(row, name));
    return text ? text : "";
}
