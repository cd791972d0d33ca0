/* Getting data in and out: put, get, delete, scan, load and dump. */
#include "shell.h"

#include <string.h>

#define LOAD_ABCD "printf 'a\\t1\\nb\\t2\\nba\\t3\\nc\\t4\\n' | winnow load db -"

START_TEST(put_get_and_delete) {
    expect("winnow put db a 1 && winnow put db '' empty && winnow put db -- -k ''", 0, "");
    expect("winnow get db a && winnow get db '' && winnow get db -- -k", 0, "1empty");
    expect("winnow get db b", 1, "");
    expect("winnow delete db a && winnow delete db a", 0, "");
    expect("winnow get db a --json", 1, "{\n  \"key\": \"a\",\n  \"found\": false\n}\n");
    expect("head -c 200000 /dev/urandom > v && winnow put db v --value-from v && "
           "winnow get db v | cmp - v",
           0, "");
    expect_error("winnow put db k", "VALUE is missing");
    expect_error("winnow put new $(printf %65537d 0 | tr ' ' k) v; s=$?; ! ls new 2>&- && exit $s",
                 "64 KiB");
}
END_TEST

START_TEST(bytes_are_exact_in_a_pipe_and_escaped_on_a_terminal) {
    expect("winnow put db --hex 0x6b 1B5b324a00ff", 0, "");
    expect("winnow get db k | od -An -tx1", 0, " 1b 5b 32 4a 00 ff\n");
    expect("winnow get db --hex 6b && winnow scan db --hex", 0, "1b5b324a00ff\n6b\t1b5b324a00ff\n");
    ck_assert_str_eq(on_terminal("winnow get db k"), "\\x1b[2J\\x00\\xff\r\n");
    expect("winnow scan db", 0, "k\t\\x1b[2J\\x00\\xff\n");
    expect_part("winnow get db k --json", "\"value_hex\": \"1b5b324a00ff\"");
    expect_error("winnow get db --hex 6", "pairs of hex digits");
}
END_TEST

START_TEST(scan_and_delete_take_ranges) {
    expect(LOAD_ABCD, 0, "4 rows read, 4 stored\n");
    expect("winnow scan db --from b --to c", 0, "b\t2\nba\t3\n");
    expect("winnow scan db --to c --reverse --limit 2 --keys-only", 0, "ba\nb\n");
    expect("winnow scan db --prefix b --keys-only", 0, "b\nba\n");
    expect("winnow scan db --to '' && winnow scan db --limit 0 --json", 0, "[]\n");
    json_t *rows = expect_json("winnow scan db --json");
    ck_assert_int_eq(json_array_size(rows), 4);
    ck_assert_str_eq(json_string_value(member(rows, "2.value")), "3");
    json_decref(rows);
    expect("winnow put db --hex ffff01 00 && winnow scan db --hex --prefix ff", 0, "ffff01\t00\n");

    expect_error("winnow delete db", "KEY is missing");
    expect_error("winnow delete db a --to b", "not both");
    expect_error("winnow delete db --prefix ''", "every key");
    expect_error("winnow delete db --from c --to a", "comes after");
    expect("winnow delete db --from b --to c && winnow delete db --from d", 0, "");
    expect("winnow scan db", 0, "a\t1\nc\t4\n");
}
END_TEST

START_TEST(load_flushes_and_keeps_the_last_value) {
    expect("printf 'Id;x;Name\\r\\n7;;old\\r\\n7;;\"n;ew\"' > F.CSV", 0, "");
    json_t *result = expect_json("winnow load db F.CSV --key id --value name --json");
    ck_assert(number_at(result, "rows_read") == 2 && number_at(result, "rows_stored") == 2);
    json_decref(result);
    ck_assert_ptr_nonnull(strstr(last_stderr(), "line 3 repeats a key"));
    expect("winnow scan db", 0, "7\tn;ew\n");
    expect_part("winnow stats db --json", "\"tables\": 1,");
    expect("printf 'id,name\\n1,a\\n' | winnow load db -", 0, "1 row read, 1 stored\n");
    ck_assert_ptr_nonnull(
        strstr(last_stderr(), "note: standard input: read as csv, header on line 1"));
}
END_TEST

START_TEST(a_bad_file_changes_nothing) {
    expect("{ seq 50000 | sed 's/$/\\tv/'; printf 'x\\ty\\tz\\n'; } > bad.tsv", 0, "");
    expect_error("winnow load db bad.tsv", "bad.tsv, line 50001");
    expect_error("winnow load db missing.tsv", "missing.tsv: No such file");
    expect_error("winnow load db .", "Is a directory");
    expect("test ! -e db && winnow put db a 1 && cp -r db before", 0, "");
    expect_error("winnow load db - < bad.tsv", "0 rows were stored");
    expect("diff -r db before", 0, "");

    expect_error("cat bad.tsv | winnow load db -", "50000 rows were stored");
    expect("winnow scan db | wc -l", 0, "50001\n");
}
END_TEST

START_TEST(a_failed_write_says_how_far_the_load_got) {
    expect("seq 200000 > keys", 0, "");
    expect_error("ulimit -f 600; winnow load db keys", "File too large");
    expect("winnow scan db | wc -l > found; (ulimit -f 600; winnow load again keys 2>&1) |"
           " grep -c \"($(cat found) rows were stored)\"",
           2, "1\n");
}
END_TEST

START_TEST(an_endless_line_is_refused) {
    expect_error("winnow load db - < <(yes 2>&- | tr -d '\\n' 2>&-)", "64 KiB");
    expect_error("winnow load db /dev/zero", "binary");
}
END_TEST

START_TEST(progress_shows_on_a_terminal_only) {
    expect("seq 5000 > keys && winnow load db keys", 0, "5000 rows read, 5000 stored\n");
    ck_assert_str_eq(last_stderr(), "winnow: note: keys: read as keys, no header; data from line 1 "
                                    "('1') to line 5000 ('5000')\n");
    const char *shown = on_terminal("winnow load db keys");
    ck_assert(strstr(shown, "checking: ") && strstr(shown, "\033[Kwinnow: note"));
}
END_TEST

/* Every byte, alone and first, and rows that look like parts of a dump. */
static void make_awkward_database(void) {
    static const char *const texts[] = {
        "",      " ",       "# end of dump: 1 rows", "# winnow dump 1", "Keys in range: 1",
        "\\x41", "a ==> b", "\xef\xbb\xbf",          "caf\xc3\xa9",     "\r\n",
        "=1+1"};
    winnow_db *db = open_writer(NULL);
    for (size_t i = 0; i < sizeof texts / sizeof texts[0]; i++)
        ck_assert_int_eq(winnow_put(db, winnow_str(texts[i]), winnow_str(texts[i]), 0), WINNOW_OK);
    for (int byte = 0; byte < 256; byte++) {
        char bytes[] = {(char)byte, 'x', (char)byte};
        ck_assert(winnow_put(db, (winnow_slice){bytes, 3}, (winnow_slice){bytes, 1}, 0) ==
                  WINNOW_OK);
    }
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}

START_TEST(every_form_of_dump_is_exact) {
    make_awkward_database();
    expect("for form in dump jsonl ldb; do"
           "  winnow dump db --format $form | winnow load $form - &&"
           "  cmp <(winnow scan db --hex) <(winnow scan $form --hex) || exit 1; "
           "done",
           0, "267 rows read, 267 stored\n267 rows read, 267 stored\n267 rows read, 267 stored\n");
    expect("winnow dump db > text && head -n 1 text", 0, "# winnow dump 1\n");
    expect("tr '\\t' '\\n' < text | LC_ALL=C grep -c '^[-=+@\"]\\|[[:cntrl:]]'", 1, "0\n");
}
END_TEST

START_TEST(expiry_survives_dump_load_backup_and_repair) {
    expect("winnow put db a 1 --ttl 1.5h && winnow put db b 2 && winnow put db c 3 --ttl 1ms", 0,
           "");
    expect("winnow dump db | sed -n 's/^a\t1\texpires=\\(.*\\)...$/\\1/p' > time &&"
           "echo $((($(cat time) - $(date +%s) + 300) / 600))",
           0, "9\n");
    expect_part("winnow explain db c", "expired");
    expect("winnow backup db copy && rm copy/MANIFEST && winnow repair copy &&"
           "for form in dump jsonl; do winnow dump db --format $form | winnow load $form -; done &&"
           "for other in copy dump jsonl; do cmp <(winnow dump db) <(winnow dump $other) || exit "
           "1; done",
           0, NULL);
    expect_error("winnow dump db --format ldb", "expires");
    expect_error("winnow put db a 1 --ttl 30", "such as");
}
END_TEST

START_TEST(a_dump_cut_anywhere_is_refused) {
    expect("winnow put db key value && winnow put db l v && winnow put db m w", 0, "");
    expect("for form in jsonl ldb dump; do winnow dump db --format $form > whole;"
           "  for size in $(seq $(($(wc -c < whole) - 2))); do"
           "    head -c $size whole > cut; winnow load new cut --format $form;"
           "    test $? = 2 || exit 1; "
           "done; done; test ! -e new",
           0, "");
    expect_error("winnow dump db --format jsonl | head -n 2 > cut; winnow load new cut",
                 "cut short");
    expect_error("head -c 22 whole | winnow load new -", "0 rows were stored");
}
END_TEST

START_TEST(rocksdb_migrates_both_ways) {
    make_awkward_database();
    expect("winnow dump db --format ldb | ldb --db=old --create_if_missing load --hex", 0, NULL);
    expect("ldb --db=old put added 'by ldb' && winnow put db added 'by ldb'", 0, NULL);
    expect("ldb --db=old dump --hex | winnow load new - --format ldb", 0,
           "268 rows read, 268 stored\n");
    expect("cmp <(winnow dump db) <(winnow dump new)", 0, "");
    expect_error("ldb --db=missing dump --hex 2>&- | winnow load none - --format ldb", "ldb fail");
    expect_error("winnow put old a 1", "old");
}
END_TEST

Suite *test_suite(void) {
    return shell_suite("data", (const TTest *const[]){
                                   put_get_and_delete,
                                   bytes_are_exact_in_a_pipe_and_escaped_on_a_terminal,
                                   scan_and_delete_take_ranges,
                                   load_flushes_and_keeps_the_last_value,
                                   a_bad_file_changes_nothing,
                                   a_failed_write_says_how_far_the_load_got,
                                   an_endless_line_is_refused,
                                   progress_shows_on_a_terminal_only,
                                   every_form_of_dump_is_exact,
                                   expiry_survives_dump_load_backup_and_repair,
                                   a_dump_cut_anywhere_is_refused,
                                   rocksdb_migrates_both_ways,
                                   NULL,
                               });
}
