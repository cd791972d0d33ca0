/* The --help pages. Bash completion reads them, so it depends on their indentation. */
#include "common/invocation.h"

#include <stdio.h>
#include <string.h>

enum {
    HELP_COLUMN = 28,
    HELP_WIDTH = 80
};

const char *name_within(const command *member, const char *group) {
    size_t length = strlen(group);
    if (strncmp(member->name, group, length) != 0 || member->name[length] != ' ')
        return NULL;
    return member->name + length + 1;
}

/* Prints a term, and its text wrapped in a column beside it. */
static void print_entry(const char *term, int indent, const char *text) {
    int at = printf("  %s", term);
    if (at + 2 > indent) {
        putchar('\n');
        at = 0;
    }
    for (const char *word = text; *word; word += strspn(word, " ")) {
        int length = (int)strcspn(word, " ");
        if (at > indent && at + 1 + length > HELP_WIDTH) {
            putchar('\n');
            at = 0;
        }
        at += printf("%*s%.*s", at < indent ? indent - at : 1, "", length, word);
        word += length;
    }
    putchar('\n');
}

static void print_examples(const char *lines) {
    while (lines && *lines) {
        int length = (int)strcspn(lines, "\n");
        printf("  %s %.*s\n", program_name(), length, lines);
        lines += length;
        lines += strspn(lines, "\n");
    }
}

void print_program_help(const char *summary, const command *const *commands, const char *group) {
    const char *name = program_name();
    const command *first = NULL;
    printf("%s\n\nUsage: %s COMMAND [FLAGS] [ARGUMENTS]\n\nCommands:\n", summary, name);
    for (; *commands; commands++) {
        if (group && !name_within(*commands, group))
            continue;
        print_entry((*commands)->name, 18, (*commands)->summary);
        first = first ? first : *commands;
    }
    printf("\nFlags:\n");
    print_entry("--help", 18, "Show this help; after a command, its flags and examples");
    print_entry("--version", 18, "Show the version");
    printf("\nExample:\n");
    print_examples(first ? first->example : NULL);
    printf("\nExit status: 0 done, 1 a plain \"no\", 2 an error.\n");
}

static void print_flag(const flag *shown) {
    const char *letter = shown == option_flags              ? "-o, "
                         : strcmp(shown->name, "help") == 0 ? "-h, "
                                                            : "";
    char term[128];
    char text[1024];
    snprintf(term, sizeof term, "%s--%s%s%s", letter, shown->name, shown->argument ? " " : "",
             shown->argument ? shown->argument : "");
    if (shown->fallback)
        snprintf(text, sizeof text, "%s (default: %s)", shown->help, shown->fallback);
    else
        snprintf(text, sizeof text, "%s", shown->help);
    print_entry(term, HELP_COLUMN, text);
}

static const char *text_of(const winnow_report *report, size_t row, const char *name) {
    const winnow_value *value = winnow_report_find(report, row, name);
    return value ? value->bytes.data : "";
}

static void print_options(const char *options) {
    winnow_report *report = NULL;
    if (winnow_options_describe(&report) != WINNOW_OK)
        die("%s", winnow_error());
    printf("\nOptions for -o, with their defaults:\n");
    for (size_t row = 0; row < winnow_report_rows(report); row++) {
        if (!lists_option(options, text_of(report, row, "name")))
            continue;
        char term[128];
        char text[1024];
        snprintf(term, sizeof term, "%s=%s", text_of(report, row, "name"),
                 text_of(report, row, "default"));
        snprintf(text, sizeof text, "%s [%s]", text_of(report, row, "help"),
                 text_of(report, row, "values"));
        print_entry(term, HELP_COLUMN, text);
    }
    winnow_report_free(report);
}

void print_command_help(const invocation *call) {
    const command *shown = call->command;
    printf("Usage: %s %s [FLAGS]%s%s\n\n%s.\n", program_name(), shown->name,
           shown->operands ? " " : "", shown->operands ? shown->operands : "", shown->summary);
    if (shown->details)
        printf("\n%s\n", shown->details);
    printf("\nExample:\n");
    print_examples(shown->example);
    printf("\nFlags:\n");
    bool takes_options = false;
    for (size_t i = 0; i < call->flag_count; i++) {
        print_flag(call->flags[i]);
        takes_options = takes_options || call->flags[i] == option_flags;
    }
    if (takes_options)
        print_options(shown->options);
}
