/* Help, mistakes, lost output, completion, and the manual's agreement with the command. */
#include "shell.h"

/* Runs `body` with $name set to each subcommand in turn. */
#define FOR_EACH_COMMAND(body)                                                                     \
    "winnow --help | sed -n '/^Commands:/,/^$/s/^  \\([a-z]\\+\\( [a-z]\\+\\)\\?\\)  .*/\\1/p'"    \
    " > names; test $(wc -l < names) -ge 15 || exit 1; while read -r name; do " body               \
    "; done < names"

#define COMPLETE(words)                                                                            \
    ". $SOURCE/tools/cli/winnow.bash; COMP_WORDS=(" words                                          \
    "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"                                                    \
    " _winnow; echo ${COMPREPLY[*]}"

START_TEST(every_command_has_help_with_an_example) {
    expect("winnow --version", 0, "winnow " WINNOW_VERSION "\n");
    expect(FOR_EACH_COMMAND("winnow $name --help > help && grep -q \"^  winnow $name\" help"
                            " || echo $name"),
           0, "");
    expect_part("winnow help put", "memtable_size=64MiB");
}
END_TEST

START_TEST(the_manual_names_every_command_and_flag) {
    expect("sed 's/\\\\-/-/g' $SOURCE/tools/cli/winnow.1 > man", 0, "");
    expect(FOR_EACH_COMMAND("grep -q \"winnow $name\" man || echo $name;"
                            " for flag in $(winnow $name --help | grep -o '^  --[a-z-]*'); do"
                            "  grep -q -e $flag man || echo $flag in the man page;"
                            "  grep -q -e $flag $SOURCE/docs/{command,filters}.md || echo $flag;"
                            " done"),
           0, "");
}
END_TEST

START_TEST(the_manual_says_which_commands_take_a_range) {
    expect("grep '^The range for' $SOURCE/tools/cli/winnow.1 > line", 0, "");
    expect(FOR_EACH_COMMAND("! winnow $name --help | grep -q '^  --from ' ||"
                            " grep -qw \"$name\" line || echo $name"),
           0, "");
}
END_TEST

START_TEST(a_mistake_gets_one_line_and_a_suggestion) {
    static const char *const cases[][2] = {
        {"winnow", "a command is missing"},
        {"winnow sacn db", "did you mean 'scan'?"},
        {"winnow --verison", "did you mean --version?"},
        {"winnow scan db --revrse", "did you mean --reverse?"},
        {"winnow scan db --rev", "did you mean --reverse?"},
        {"winnow scan db --reverse=no", "--reverse takes no value"},
        {"winnow scan db --limit", "--limit needs a value"},
        {"winnow scan db --limit ten", "--limit takes a whole number, not 'ten'"},
        {"winnow scan", "DB is missing"},
        {"winnow scan db more", "unexpected argument 'more'"},
        {"winnow put db k -5", "put -- before"},
        {"winnow dump db --format json", "did you mean jsonl?"},
        {"winnow tables db --json --csv", "not both"},
        {"winnow put db k v -o filter_bit=8", "did you mean 'filter_bits'?"},
        {"winnow put db k v -o filter=nonesuch", "ribbon"},
        {"winnow put db k v -o filter", "name=value"},
        {"winnow load db $'a\\nb\\033'", "a\\nb\\x1b"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
        expect_error(cases[i][0], cases[i][1]);
    expect("ls", 0, "");
}
END_TEST

START_TEST(a_closed_pipe_is_quiet_and_lost_output_is_an_error) {
    expect("seq 100000 | winnow load db - && seq 100000 | winnow put db big --value-from -", 0,
           NULL);
    expect("winnow scan db | head -n 1 && winnow get db big | head -n 1", 0, "1\t\n1\n");
    ck_assert_str_eq(last_stderr(), "");
    expect_error("winnow dump db > /dev/full", "No space left");
    expect_error("winnow get db big > /dev/full", "No space left");
    expect_error("winnow --version > /dev/full", "No space left");
    expect_error("winnow stats db >&-", "cannot write to standard output");
}
END_TEST

/* The database's files would otherwise take the closed descriptors, and receive the messages. */
START_TEST(closed_streams_do_not_reach_the_database) {
    expect("printf 'a\\t1\\nb\\t2\\t3\\n' | winnow load db - >&- 2>&-", 2, "");
    expect("grep -rl 'winnow:' db; winnow scan db", 0, "a\t1\n");
    expect_error("winnow load db - <&-", "standard input");
}
END_TEST

START_TEST(completion_offers_commands_flags_and_options) {
    expect(COMPLETE("winnow re"), 0, "refilter repair\n");
    expect(COMPLETE("winnow scan db --re"), 0, "--reverse\n");
    expect(COMPLETE("winnow put -o memt"), 0, "memtable_size=\n");
    expect(COMPLETE("winnow load --format j"), 0, "jsonl\n");
    expect(COMPLETE("winnow filter c"), 0, "calc\n");
    expect(COMPLETE("winnow filter calc --ki"), 0, "--kind\n");
}
END_TEST

Suite *test_suite(void) {
    return shell_suite("manners", (const TTest *const[]){
                                      every_command_has_help_with_an_example,
                                      the_manual_names_every_command_and_flag,
                                      the_manual_says_which_commands_take_a_range,
                                      a_mistake_gets_one_line_and_a_suggestion,
                                      a_closed_pipe_is_quiet_and_lost_output_is_an_error,
                                      closed_streams_do_not_reach_the_database,
                                      completion_offers_commands_flags_and_options,
                                      NULL,
                                  });
}
