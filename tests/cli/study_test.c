/* What someone who studies the filters does: explains lookups, observes rates, opens filter files.
 */
#include "shell.h"

#include <stdio.h>
#include <string.h>
#include <winnow/filter.h>

static bool is_text(json_t *value, const char *path, const char *text) {
    return strcmp(json_string_value(member(value, path)), text) == 0;
}

static json_t *last_step(json_t *explanation) {
    json_t *steps = member(explanation, "steps");
    return json_array_get(steps, json_array_size(steps) - 1);
}

START_TEST(explain_follows_a_lookup) {
    expect(LOAD_TREE, 0, NULL);
    json_t *found = expect_json("winnow explain db k01500 --json");
    ck_assert(is_text(last_step(found), "outcome", "found"));
    ck_assert(number_at(last_step(found), "file_reads") == 1);
    ck_assert(number_at(found, "result.file_reads") >= 1);
    char hash[32];
    snprintf(hash, sizeof hash, "%016llx", (unsigned long long)winnow_filter_hash("k01500", 6));
    ck_assert(is_text(found, "result.hash", hash));
    json_decref(found);
    expect_part("winnow explain db k01500x", "rejected");
    expect("winnow explain db zzz | grep -c out_of_range", 0, "1\n");
    expect("test $(winnow explain db zzz --json | grep -c out_of_range) -gt 1", 0, "");
    expect_error("winnow explain db", "KEY is missing");
}
END_TEST

START_TEST(explain_names_tombstones) {
    expect(LOAD_TREE " && winnow delete db k01500 && winnow delete db --prefix k0200", 0, NULL);
    expect("winnow explain db k01500 | grep -c -e '^memtable .* tombstone$' -e ' deleted$'", 0,
           "2\n");
    expect(
        "winnow flush db > /dev/null && winnow explain db k01500 | grep -c '^table .*tombstone$'",
        0, "1\n");
    expect_part("winnow explain db k02001", "under a range tombstone");
    expect("winnow explain db k01501 | grep -c tombstone", 1, "0\n");
}
END_TEST

/* Prints how often a character occurs in the maps of the last explanation. */
#define DRAWN(symbol)                                                                              \
    "grep -E '^ +[0-9]+  [01.: ]{71}$' shown | cut -c 14- | tr -cd " symbol " | wc -c"

static size_t distinct(const json_t *bits) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(bits); i++) {
        size_t first = 0;
        while (!json_equal(json_array_get(bits, first), json_array_get(bits, i)))
            first++;
        count += first == i;
    }
    return count;
}

static void check_drawn_bits(const char *kind) {
    char script[256];
    snprintf(script, sizeof script, "rm -rf db; seq 2000 | winnow load db - -o filter=%s", kind);
    expect(script, 0, NULL);
    json_t *absent = expect_json("winnow explain db 15x > shown; winnow explain db 15x --json");
    json_t *step = last_step(absent);
    size_t clear = distinct(member(step, "clear_bits"));
    ck_assert(is_text(step, "outcome", "rejected") && clear > 0);
    snprintf(script, sizeof script, "%zu\n%zu\n", clear,
             distinct(member(step, "tested_bits")) - clear);
    expect(DRAWN("0") ";" DRAWN("1"), 0, script);
    json_decref(absent);

    json_t *lucky = expect_json("winnow explain db --false-positive --json");
    step = last_step(lucky);
    ck_assert(is_text(step, "outcome", "false_positive") && number_at(step, "file_reads") == 1);
    ck_assert(json_array_size(member(step, "clear_bits")) == 0);
    snprintf(script, sizeof script, "winnow get db %s", json_string_value(member(lucky, "key")));
    expect(script, 1, "");
    json_decref(lucky);
}

START_TEST(the_drawn_bits_explain_the_answer) {
    check_drawn_bits("classic");
    check_drawn_bits("blocked");
    check_drawn_bits("split_block");
}
END_TEST

START_TEST(a_false_positive_is_found_or_the_reason_given) {
    expect(LOAD_TREE " -o filter=ribbon && cp -r db before", 0, NULL);
    expect_part("winnow explain db --false-positive", "no single bits to show");
    expect_part("winnow explain db k01500 --false-positive", " k01500-");
    expect("diff -r db before", 0, "");
    expect("winnow explain db zzz --false-positive", 1, "");
    ck_assert_ptr_nonnull(strstr(last_stderr(), "whose range holds"));
    expect("seq 2000 | winnow load rare - -o filter=classic -o filter_bits=64 > /dev/null;"
           " winnow explain rare --false-positive",
           1, "");
    ck_assert_ptr_nonnull(strstr(last_stderr(), "too rare"));
    expect("winnow put new a 1; winnow explain new --false-positive", 1, "");
    ck_assert_ptr_nonnull(strstr(last_stderr(), "no table has a filter"));
}
END_TEST

Suite *test_suite(void) {
    return shell_suite("study", (const TTest *const[]){
                                    explain_follows_a_lookup,
                                    explain_names_tombstones,
                                    the_drawn_bits_explain_the_answer,
                                    a_false_positive_is_found_or_the_reason_given,
                                    NULL,
                                });
}
