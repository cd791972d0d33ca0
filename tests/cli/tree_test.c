/* Looking inside a database and looking after it, whether it is closed, in use or damaged. */
#include "shell.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define TABLE_SUMS "cksum db/*.table"
#define DAMAGE_A_TABLE                                                                             \
    "tables=(db/*.table); printf XXXX | dd of=${tables[0]} bs=1 seek=20 conv=notrunc status=none"

static double stat_of(const char *path) {
    json_t *stats = expect_json("winnow stats db --json");
    double value = number_at(stats, path);
    json_decref(stats);
    return value;
}

START_TEST(tables_add_up_to_the_stats) {
    expect(LOAD_TREE, 0, NULL);
    json_t *result = expect_json("winnow tables db --json");
    json_t *tables = member(result, "tables");
    double keys = 0;
    for (size_t i = 0; i < json_array_size(tables); i++)
        keys += number_at(json_array_get(tables, i), "keys");
    ck_assert(keys == 3000 && stat_of("total.keys") == 3000 && stat_of("total.runs") > 1);
    char lines[32];
    snprintf(lines, sizeof lines, "%zu\n", json_array_size(tables));
    json_decref(result);
    expect("winnow tables db | grep -c ' blocked '", 0, lines);
    expect("winnow tables db --csv | grep -c ,blocked,", 0, lines);
    expect_part("winnow tables db --hex", " 6b3030303031 ");
    expect_part("winnow stats db", "compaction");
    expect("winnow tables db --html map.html > /dev/null && grep -q k00001 map.html", 0, "");
    expect_error("winnow tables db --html no/map.html", "cannot write no/map.html");
}
END_TEST

START_TEST(flush_and_compact_shape_the_tree) {
    expect(LOAD_TREE " && winnow put db new 1", 0, NULL);
    expect_part("winnow flush db --json", "\"keys\": 3001,");
    expect("winnow delete db --to k01001 && winnow compact db", 0, NULL);
    ck_assert(stat_of("total.runs") == 1 && stat_of("total.keys") == 2001);
}
END_TEST

START_TEST(refilter_predicts_and_then_rewrites_no_table) {
    expect(LOAD_TREE " && cp -r db before && " TABLE_SUMS " > sums", 0, NULL);
    json_t *plan =
        expect_json("winnow refilter db -o filter=classic -o filter_bits=16 --dry-run --json");
    ck_assert_str_eq(json_string_value(member(plan, "before.filter")), "blocked");
    ck_assert(number_at(plan, "total.predicted_wasted_reads") <
              number_at(plan, "before.predicted_wasted_reads") / 4);
    expect("diff -r db before", 0, "");

    expect_part("winnow refilter db -o filter=classic -o filter_bits=16", "classic");
    ck_assert_double_eq_tol(stat_of("total.filter_bits_per_key"),
                            number_at(plan, "total.filter_bits_per_key"), 1);
    json_decref(plan);
    expect(TABLE_SUMS " | cmp - sums && winnow flush db > /dev/null", 0, "");
    expect("winnow tables db | grep -c blocked", 1, "0\n");
}
END_TEST

START_TEST(readers_work_beside_a_writer_and_writers_are_refused) {
    expect(LOAD_TREE, 0, NULL);
    winnow_db *db = open_writer(NULL);
    ck_assert_int_eq(winnow_put(db, winnow_str("live"), winnow_str("yes"), 0), WINNOW_OK);
    expect("winnow get db live && winnow scan db --from l", 0, "yeslive\tyes\n");
    expect("for each in stats tables verify dump 'refilter --dry-run'; do"
           "  winnow $each db || exit 1; done; winnow explain db live",
           0, NULL);
    expect("winnow backup db copy && winnow put copy more 1 && winnow scan copy | wc -l", 0,
           "3002\n");
    expect_error("winnow backup db copy", "copy");
    static const char *const writers[] = {
        "winnow put db a 1", "winnow delete db a", "echo a | winnow load db -", "winnow flush db",
        "winnow compact db", "winnow refilter db", "winnow repair db"};
    for (size_t i = 0; i < sizeof writers / sizeof writers[0]; i++)
        expect_error(writers[i], "lock");
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}
END_TEST

START_TEST(stats_show_a_running_writer_that_only_reads) {
    expect(LOAD_TREE " && winnow put db new 1", 0, NULL);
    expect_part("winnow stats db", "No writer is running");
    expect(
        "winnow stats db --prometheus | grep -E '^winnow_(writer|cache_bytes|flushes|unflushed)'",
        0,
        "winnow_writer_running{database=\"db\"} 0\nwinnow_writer_published{database=\"db\"} 0\n"
        "winnow_unflushed_writes{database=\"db\"} 1\n");
    winnow_db *db = open_writer(NULL);
    ck_assert_int_eq(winnow_get(db, NULL, winnow_str("k01500"), NULL), WINNOW_OK);
    expect(
        "for try in {1..300}; do winnow stats db --prometheus > seen;"
        " grep -q '^winnow_lookups_total{database=\"db\"} 1$' seen && exit; sleep 0.2; done; false",
        0, "");
    expect("grep -vE '^# (HELP|TYPE) |^winnow_[a-z_]+[{][^}]+[}] [0-9.e+-]+$' seen;"
           "grep '^# TYPE' seen | cut -d' ' -f3 | sort | uniq -d; grep -c '^# TYPE "
           "winnow_flushes_total counter' seen",
           0, "1\n");
    ck_assert(stat_of("total.cache_bytes") > 0 && stat_of("total.probes") > 0);
    ck_assert(stat_of("writer.pid") == getpid() && stat_of("writer.age_seconds") >= 0);
    expect_part("winnow stats db", "memory, in the writer");
    expect_part("winnow tables db", " s ago");
    expect_part("ln -s db 'a\"b' && winnow stats 'a\"b' --prometheus",
                "{database=\"a\\\"b\",level=\"0\"}");
    expect_error("winnow stats db --prometheus --json", "not both");
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
}
END_TEST

START_TEST(count_is_exact_or_close) {
    expect(LOAD_TREE " && winnow put db k9 1 && winnow delete db --from k00101 --to k00201", 0,
           NULL);
    expect("winnow count db; winnow count db --prefix k00; winnow count db --from l", 0,
           "2901\n899\n0\n");
    expect_part("winnow count db --hex --to 6b3030303131 --estimate", "10 keys, and about ");
    expect_error("winnow count missing", "missing");
    expect("seq 100000 139999 | awk '{ printf \"%d\\t%090d\\n\", $1, $1 }' |"
           " winnow load big - -o compression=none -o table_size=512KiB",
           0, NULL);
    json_t *count = expect_json("winnow count big --from 103000 --to 128000 --estimate --json");
    ck_assert(json_is_false(member(count, "exact")));
    ck_assert_double_eq_tol(number_at(count, "keys"), 25000, 250);
    ck_assert_double_eq_tol(number_at(count, "table_bytes"), 25000 * 100, 25000 * 10);
    json_decref(count);

    expect("{ seq -f 'a%06g' 30000; seq 1000 | awk '{ printf \"b%d\\t%04000d\\n\", $1, $1 }'; } |"
           " sed '/^a/s/$/\\tv/' | winnow load uneven - -o compression=none && winnow flush uneven",
           0, NULL);
    count = expect_json("winnow count uneven --prefix b --estimate --json");
    ck_assert_double_eq_tol(number_at(count, "keys"), 1000, 50);
    json_decref(count);
}
END_TEST

START_TEST(observed_counters_outlive_the_writer) {
    expect(LOAD_TREE, 0, NULL);
    winnow_db *db = open_writer(NULL);
    ck_assert_int_eq(winnow_get(db, NULL, winnow_str("k01500x"), NULL), WINNOW_NOT_FOUND);
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
    ck_assert(stat_of("total.lookups") == 1 && stat_of("total.probes") > 0);
    expect_part("winnow tables db", "observed up to 2");
}
END_TEST

static int compare_backwards(void *context, winnow_slice a, winnow_slice b) {
    (void)context;
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared > 0 ? memcmp(b.data, a.data, shared) : 0;
    return order != 0 ? order : (a.size < b.size) - (a.size > b.size);
}

START_TEST(another_comparator_allows_only_inspection) {
    winnow_db *db = open_writer(&(winnow_comparator){
        .size = sizeof(winnow_comparator), .name = "backwards", .compare = compare_backwards});
    ck_assert(winnow_put(db, winnow_str("a"), winnow_str("1"), 0) == WINNOW_OK &&
              winnow_put(db, winnow_str("b"), winnow_str("2"), 0) == WINNOW_OK &&
              winnow_flush(db) == WINNOW_OK && winnow_close(db) == WINNOW_OK);
    expect_part("winnow backup db copy && winnow tables db && winnow stats copy", "backwards");
    expect_part("winnow verify db", "order was not checked");
    expect_error("winnow get db a", "backwards");
    expect_error("winnow put db a 2", "backwards");
}
END_TEST

START_TEST(only_put_and_load_create_a_database) {
    static const char *const others[] = {"get db k",  "delete db k",  "scan db",        "dump db",
                                         "flush db",  "compact db",   "refilter db",    "stats db",
                                         "tables db", "explain db k", "backup db copy", "verify db",
                                         "repair db"};
    for (size_t i = 0; i < sizeof others / sizeof others[0]; i++) {
        char script[64];
        snprintf(script, sizeof script, "winnow %s", others[i]);
        expect_error(script, "db");
    }
    expect_error("winnow flush db -o create=true", "only put and load");
    expect_error("winnow put db a 1 -o create=false", "db");
    expect("ls", 0, "");
}
END_TEST

START_TEST(damage_is_an_error_until_it_is_repaired) {
    expect(LOAD_TREE, 0, NULL);
    expect_part("winnow verify db", "No damage found.");
    expect(DAMAGE_A_TABLE, 0, "");
    expect("winnow verify db > found; test $? = 1 && grep -c '^problem.*table' found", 0, "1\n");
    expect_error("winnow scan db > /dev/null", ".table");
    expect_error("winnow dump db > cut", ".table");
    expect("grep -c 'end of dump' cut", 1, "0\n");

    expect_part("winnow repair db", "at risk: ");
    expect("winnow verify db > /dev/null && test $(winnow scan db | wc -l) -gt 2000", 0, "");
}
END_TEST

START_TEST(what_the_engine_gets_past_is_a_warning) {
    winnow_db *db = open_writer(NULL);
    char value[2000] = "";
    memset(value, 'v', sizeof value - 1);
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(winnow_put(db, winnow_str("k"), winnow_str(value), 0), WINNOW_OK);
    /* A copy of an open database is what a crash leaves, and a power cut may lose any page. */
    expect("cp -r db $'c\\033' && dd if=/dev/zero of=$(ls -S c?/*.log | head -1) bs=4096 seek=2 "
           "count=1 conv=notrunc status=none",
           0, "");
    ck_assert_int_eq(winnow_close(db), WINNOW_OK);
    expect("winnow verify c? | tail -1 | grep -c 'may have been lost'", 0, "1\n");
    expect("for run in 'get c? k' 'scan c?' 'stats c?' 'put c? a 1'; do winnow $run 2>&1 >/dev/null"
           " | grep -c '^winnow: warning: c.x1b/.* is unreadable from offset'; done",
           0, "1\n1\n1\n1\n");
    expect("winnow verify c? | tail -1 | grep -c 'may have been lost'", 0, "1\n");
    expect("winnow get c? a 2>&1", 0, "1");

    expect("winnow flush db && winnow refilter db -o filter=ribbon &&"
           " f=$(ls db/*.filter) && rm $f && mkdir $f",
           0, NULL);
    expect_part("winnow verify db", "but see the notes");
    expect("winnow get db k 2>&1 >/dev/null | grep -c 'warning: .*filter'", 0, "1\n");
    expect("winnow refilter db -o filter=classic 2>&1 | grep -c 'cannot replace'", 2, "1\n");
}
END_TEST

Suite *test_suite(void) {
    return shell_suite("tree", (const TTest *const[]){
                                   tables_add_up_to_the_stats,
                                   stats_show_a_running_writer_that_only_reads,
                                   count_is_exact_or_close,
                                   flush_and_compact_shape_the_tree,
                                   refilter_predicts_and_then_rewrites_no_table,
                                   readers_work_beside_a_writer_and_writers_are_refused,
                                   observed_counters_outlive_the_writer,
                                   another_comparator_allows_only_inspection,
                                   only_put_and_load_create_a_database,
                                   damage_is_an_error_until_it_is_repaired,
                                   what_the_engine_gets_past_is_a_warning,
                                   NULL,
                               });
}
