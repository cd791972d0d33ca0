/* Finds the subcommand, parses its command line, and runs it. */
#include "common/invocation.h"
#include "common/parse.h"

#include <assert.h>
#include <getopt.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

const flag option_flags[] = {{"option", "NAME=VALUE", NULL, "Set a database option"}, {0}};
const flag json_flags[] = {{"json", NULL, NULL, "Print the result as JSON"}, {0}};
const flag csv_flags[] = {{"csv", NULL, NULL, "Print the result as CSV"}, {0}};
static const flag help_flags[] = {{"help", NULL, NULL, "Show this help"}, {0}};

/* What getopt_long returns: an operand, or a long flag's index counted from FIRST_FLAG. */
enum {
    OPERAND = 1,
    FIRST_FLAG = 256
};

/* ---- Flags ---- */

static void declare(invocation *call, const flag *table) {
    for (; table && table->name; table++) {
        assert(call->flag_count < MAX_FLAGS);
        call->flags[call->flag_count++] = table;
    }
}

static const flag *find_flag(const invocation *call, const char *name) {
    for (size_t i = 0; i < call->flag_count; i++)
        if (strcmp(call->flags[i]->name, name) == 0)
            return call->flags[i];
    return NULL;
}

static _Noreturn void refuse_flag(const invocation *call, const char *word) {
    const char *bare = word + strspn(word, "-");
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(bare, "="), bare);
    const flag *known = strncmp(word, "--", 2) == 0 ? find_flag(call, name) : NULL;
    if (known && !known->argument)
        die("--%s takes no value", name);

    wn_suggestion guess = {.typed = name};
    for (size_t i = 0; i < call->flag_count; i++)
        wn_suggestion_consider(&guess, call->flags[i]->name);
    const char *title = call->command->name;
    if (guess.best)
        die("%s has no flag '%s'; did you mean --%s?", title, word, guess.best);
    if (word[1] != '-' && call->command->operands)
        die("%s has no flag '%s'; put -- before an operand that starts with a dash", title, word);
    die("%s has no flag '%s'; see '%s %s --help'", title, word, program_name(), title);
}

/* getopt_long takes abbreviations, which a later flag could make ambiguous. They are refused. */
static bool spelled_out(const char *word, const flag *found) {
    return word[1] != '-' || strcspn(word + 2, "=") == strlen(found->name);
}

/* argv[0] is the last word of the command's name. */
static void parse_arguments(invocation *call, int argc, char **argv) {
    struct option table[MAX_FLAGS + 1] = {{0}};
    for (size_t i = 0; i < call->flag_count; i++)
        table[i] = (struct option){call->flags[i]->name,
                                   call->flags[i]->argument ? required_argument : no_argument, NULL,
                                   FIRST_FLAG + (int)i};
    const char *letters = find_flag(call, "option") ? "-:ho:" : "-:h";
    optind = 0;
    for (int at = 1, code; (code = getopt_long(argc, argv, letters, table, NULL)) != -1;
         at = optind) {
        if (code == OPERAND) {
            call->operands[call->operand_count++] = optarg;
            continue;
        }
        if (code == ':')
            die("%s needs a value", argv[at]);
        const flag *found = code >= FIRST_FLAG ? call->flags[code - FIRST_FLAG]
                            : code == 'o'      ? option_flags
                            : code == 'h'      ? help_flags
                                               : NULL;
        if (!found || !spelled_out(argv[at], found))
            refuse_flag(call, argv[at]);
        call->given[call->given_count++] = (given_flag){found, found->argument ? optarg : ""};
    }
    while (optind < argc)
        call->operands[call->operand_count++] = argv[optind++];
}

/* Counts the operands against a synopsis such as "DB KEY [VALUE]...". */
static void check_operands(const invocation *call) {
    const command *chosen = call->command;
    const char *synopsis = chosen->operands ? chosen->operands : "";
    size_t words = 0;
    for (const char *word = synopsis; *word; word += strspn(word, " "), words++) {
        int length = (int)strcspn(word, " ");
        if (words >= call->operand_count && word[0] != '[')
            die("%.*s is missing; usage: %s %s %s", length, word, program_name(), chosen->name,
                synopsis);
        word += length;
    }
    if (call->operand_count > words && !strstr(synopsis, "..."))
        die("unexpected argument '%s'; usage: %s %s [FLAGS]%s%s", call->operands[words],
            program_name(), chosen->name, words > 0 ? " " : "", synopsis);
}

static void check_shared_flags(const invocation *call) {
    if (flag_given(call, "json") && flag_given(call, "csv"))
        die("give --json or --csv, not both");
    winnow_options *options = must(winnow_options_new());
    apply_options(call, options);
    winnow_options_free(options);
    refuse_other_options(call, call->command->options, call->command->name);
}

static int run_command(const command *chosen, int argc, char **argv) {
    invocation call = {.command = chosen,
                       .given = must(calloc((size_t)argc, sizeof(given_flag))),
                       .operands = must(calloc((size_t)argc, sizeof(const char *)))};
    for (size_t i = 0; i < MAX_FLAG_TABLES; i++)
        declare(&call, chosen->flags[i]);
    declare(&call, help_flags);
    parse_arguments(&call, argc, argv);

    int status = EXIT_DONE;
    if (flag_given(&call, "help")) {
        print_command_help(&call);
    } else {
        check_operands(&call);
        check_shared_flags(&call);
        status = chosen->run(&call);
    }
    free(call.given);
    free(call.operands);
    return status;
}

/* ---- Commands ---- */

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int refuse_command(const command *const *commands, const char *group, const char *typed) {
    char groups[MAX_LIST][32];
    wn_suggestion guess = {.typed = typed + strspn(typed, "-")};
    for (size_t i = 0; commands[i] && i < MAX_LIST; i++) {
        const char *name = group ? name_within(commands[i], group) : commands[i]->name;
        if (!name)
            continue;
        snprintf(groups[i], sizeof groups[i], "%.*s", (int)strcspn(name, " "), name);
        wn_suggestion_consider(&guess, groups[i]);
    }
    if (!group && typed[0] == '-') {
        wn_suggestion_consider(&guess, "version");
        wn_suggestion_consider(&guess, "help");
        if (guess.best && (strcmp(guess.best, "version") == 0 || strcmp(guess.best, "help") == 0))
            return complain("there is no flag '%s'; did you mean --%s?", typed, guess.best);
        return complain("a command comes before '%s'; see '%s --help'", typed, program_name());
    }
    if (guess.best)
        return complain("there is no command '%s'; did you mean '%s'?", typed, guess.best);
    return complain("there is no command '%s'; see '%s%s%s --help'", typed, program_name(),
                    group ? " " : "", group ? group : "");
}

/* argv[0] is the first word after the program's name. */
static int dispatch(const char *summary, const command *const *commands, int argc, char **argv) {
    bool is_group = false;
    for (const command *const *each = commands; *each; each++) {
        if (strcmp((*each)->name, argv[0]) == 0)
            return run_command(*each, argc, argv);
        const char *rest = name_within(*each, argv[0]);
        if (rest && argc > 1 && strcmp(rest, argv[1]) == 0)
            return run_command(*each, argc - 1, argv + 1);
        is_group = is_group || rest;
    }
    if (!is_group)
        return refuse_command(commands, NULL, argv[0]);
    if (argc == 1)
        return complain("%s needs a command; see '%s %s --help'", argv[0], program_name(), argv[0]);
    if (!asks_for_help(argv[1]))
        return refuse_command(commands, argv[0], argv[1]);
    print_program_help(summary, commands, argv[0]);
    return EXIT_DONE;
}

static void *allocate(size_t size) {
    return must(malloc(size));
}

int run_program(const char *name, const char *summary, const command *const *commands, int argc,
                char **argv) {
    program_init(name);
    json_set_alloc_funcs(allocate, free); /* so that building a result cannot fail */
    if (argc < 2)
        return complain("a command is missing; see '%s --help'", name);

    int status = EXIT_DONE;
    bool help_word = strcmp(argv[1], "help") == 0;
    if (strcmp(argv[1], "--version") == 0) {
        printf("%s %s\n", name, winnow_version());
    } else if (asks_for_help(argv[1]) || (help_word && argc == 2)) {
        print_program_help(summary, commands, NULL);
    } else if (help_word) {
        char help[] = "--help";
        char *words[] = {argv[2], argc > 3 ? argv[3] : help, help, NULL};
        status = dispatch(summary, commands, 3, words);
    } else {
        status = dispatch(summary, commands, argc - 1, argv + 1);
    }
    return finish_output(status);
}
