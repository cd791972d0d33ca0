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

START_TEST(explain_follows_a_seek) {
    expect(LOAD_TREE " -o range_filter_bits=20", 0, NULL);
    json_t *found = expect_json("winnow explain db --from k01499x --json");
    ck_assert(is_text(found, "result.first", "k01500"));
    ck_assert_int_ge(json_integer_value(member(found, "result.file_reads")), 1);
    json_decref(found);
    json_t *empty = expect_json("winnow explain db --prefix k0150x --json");
    ck_assert(is_text(empty, "result.outcome", "empty"));
    json_decref(empty);
    expect("for k in $(seq 100 200); do printf 'n%s0\\tv\\n' $k; done |"
           " winnow load sparse - -o range_filter_bits=20 && winnow flush sparse",
           0, NULL);
    expect("winnow explain sparse --prefix n1505 | grep -c ' 0  *skipped$'", 0, "1\n");
    expect("winnow explain sparse --prefix n1500 | grep -c ' 1  *read$'", 0, "1\n");
    expect("winnow explain sparse --prefix z | grep -c out_of_range", 0, "1\n");
    expect_part("winnow explain sparse --prefix 6e31353030 --hex", "6e31353030");
    expect_part("winnow tables sparse", "range bits/key");
    expect_error("winnow explain db k --to l", "a key or a range");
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

START_TEST(lookup_fills_in_the_observed_rates) {
    expect(LOAD_TREE " -o filter_bits=4 && seq -f 'k%05gx' 3000 > keys && echo k00007 >> keys", 0,
           NULL);
    expect_part("winnow tables db", "No rate has been observed");
    json_t *first = expect_json("winnow lookup db keys --json");
    ck_assert(number_at(first, "found") == 1 && number_at(first, "absent") == 3000);
    ck_assert(number_at(first, "false_positives") > 0 && number_at(first, "true_positives") == 1);
    json_t *second = expect_json("cat keys | winnow lookup db - --json");
    ck_assert(number_at(second, "probes") == number_at(first, "probes"));
    json_t *stored = expect_json("winnow tables db --json");
    ck_assert(number_at(stored, "total.probes") == 2 * number_at(first, "probes"));
    ck_assert_double_eq_tol(number_at(stored, "total.observed_rate"),
                            number_at(first, "observed_rate"), 1e-9);
    ck_assert(number_at(stored, "tables.1.observed_rate") > 0);
    json_decref(first);
    json_decref(second);
    json_decref(stored);

    expect_part("echo 6b3030303037 | winnow lookup db - --hex --json", "\"found\": 1,");
    expect("cp -r db before; printf '6b\\nzz\\n' > bad", 0, "");
    expect_error("winnow lookup db bad --hex", "line 2");
    expect_error("winnow lookup db nowhere", "nowhere");
    expect("diff -r db before", 0, "");
    expect_error("winnow lookup none keys", "none");
}
END_TEST

START_TEST(a_tables_filter_file_can_be_inspected_and_queried) {
    expect("seq 100000 | winnow load db - -o filter=ribbon && cp db/*.filter copy", 0, NULL);
    json_t *tables = expect_json("winnow tables db --json");
    json_t *filter = expect_json("winnow filter inspect db/*.filter --json");
    ck_assert(is_text(filter, "kind", "ribbon") && number_at(filter, "keys") == 100000);
    ck_assert(number_at(filter, "bytes") == number_at(tables, "tables.0.filter_bytes"));
    json_decref(tables);
    json_decref(filter);
    expect("seq 500 | winnow filter query copy - | grep -c ^maybe", 0, "500\n");
    expect("for each in $SOURCE/data/format-1/*.filter; do winnow filter inspect $each || exit 1;"
           " done",
           0, NULL);
    expect_error("head -c 8 copy | winnow filter inspect -", "damaged");
    expect_error("head -c -1 copy | winnow filter inspect -", "damaged");
    expect_error("printf X | dd of=copy bs=1 seek=33 conv=notrunc status=none;"
                 " winnow filter inspect copy",
                 "damaged");
}
END_TEST

START_TEST(an_option_without_effect_is_refused) {
    static const char *const refused[] = {"tables db -o filter_bits=2",
                                          "stats db -o cache_size=0",
                                          "get db a -o compaction=tiered",
                                          "scan db -o memtable_size=1MiB",
                                          "dump db -o compression=none",
                                          "explain db a -o filter=fuse",
                                          "backup db copy -o table_size=1MiB",
                                          "verify db -o io=direct",
                                          "repair db -o size_ratio=3",
                                          "put db a 2 -o ignore_comparator=true",
                                          "delete db a -o error_if_exists=false",
                                          "get db a -o background_threads=1",
                                          "refilter db --dry-run -o size_ratio=3",
                                          "filter export db out -o filter_bits=4"};
    expect("winnow put db a 1 && cp -r db before", 0, "");
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        char script[64];
        snprintf(script, sizeof script, "winnow %s", refused[i]);
        expect_error(script, "has no effect");
    }
    expect_error("winnow refilter db -o read_only=true", "this command writes");
    expect("diff -r db before && winnow get db a -o cache_size=0 -o read_only=true", 0, "1");
    expect("winnow tables --help | grep -c filter_bits", 1, "0\n");
}
END_TEST

START_TEST(a_change_to_a_kept_option_is_noted) {
    expect(
        "winnow put db a 1 -o size_ratio=4 && winnow put db a 1 -o size_ratio=4"
        " -o memtable_size=65536KiB -o cache_size=0 && winnow refilter db -o filter=fuse --dry-run",
        0, NULL);
    ck_assert_str_eq(last_stderr(), "");
    expect("winnow put db a 1 -o filter_bits=2", 0, "");
    ck_assert_str_eq(last_stderr(), "winnow: note: filter_bits was 10 and is now 2, which the "
                                    "database will remember\n");
    expect("winnow refilter db -o filter=ribbon -o size_ratio=5 2>&1 | grep -c -e"
           " 'filter was blocked and is now ribbon' -e 'size_ratio was 4 and is now 5'",
           0, "2\n");
    /* No kept option, even one that is added later, may be left out of a writer's list. */
    expect(
        "winnow flush db $(winnow stats db | sed -n '/^Options/,$s/^\\([a-z0-9_]*\\)  */-o \\1=/p')"
        " > /dev/null",
        0, "");
    ck_assert_str_eq(last_stderr(), "");
}
END_TEST

Suite *test_suite(void) {
    return shell_suite("study", (const TTest *const[]){
                                    explain_follows_a_lookup,
                                    explain_follows_a_seek,
                                    explain_names_tombstones,
                                    the_drawn_bits_explain_the_answer,
                                    a_false_positive_is_found_or_the_reason_given,
                                    lookup_fills_in_the_observed_rates,
                                    a_tables_filter_file_can_be_inspected_and_queried,
                                    an_option_without_effect_is_refused,
                                    a_change_to_a_kept_option_is_noted,
                                    NULL,
                                });
}
