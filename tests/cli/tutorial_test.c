/* Runs the commands of docs/tutorial.md, and checks what it says of their output. */
#include "shell.h"

/* Prints the lines of the tutorial's code blocks in one language. */
#define BLOCKS(language) "sed -n '/^```" language "$/,/^```$/{/^```/!p}' $SOURCE/docs/tutorial.md"

START_TEST(the_tutorial_runs_and_tells_the_truth) {
    expect(BLOCKS("sh") " > script && bash -e -o pipefail script > shown", 0, "");
    expect(BLOCKS("text") " > quoted && test -s quoted && ! grep -vxFf shown quoted", 0, "");
    expect("grep -c -e '^memtable .* found$' -e '^memtable .* tombstone$' shown", 0, "2\n");
    expect("grep -q '^table .* false_positive$' shown && grep -q '^Step 1: flush' shown", 0, "");

    /* The reads of the four lookups: uniform, no filters, by_size and Ribbon. */
    json_t *reads = expect_json("echo \"[$(sed -n '/^lookups/,/^file_reads/s/^file_reads//p' shown"
                                " | paste -s -d ,)]\"");
    double uniform = number_at(reads, "0");
    ck_assert_double_lt(uniform, 0.01 * number_at(reads, "1"));
    ck_assert_double_eq_tol(number_at(reads, "2") / uniform, 0.5, 0.1);
    ck_assert_double_lt(number_at(reads, "3"), 0.1 * uniform);
    json_decref(reads);
}
END_TEST

Suite *test_suite(void) {
    return shell_suite("tutorial",
                       (const TTest *const[]){the_tutorial_runs_and_tells_the_truth, NULL});
}
