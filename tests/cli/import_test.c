/* load --format leveldb, on databases that LevelDB wrote. */
#include "shell.h"

#include <leveldb/c.h>
#include <stdio.h>
#include <string.h>

#define IMPORT "winnow load new old --format leveldb"
#define FINGERPRINT "(stat -c '%n %y' old old/* && sha256sum old/*)"
#define OVERWRITE(file, offset)                                                                    \
    " | dd of=$(ls " file " | tail -1) bs=1 seek=" offset " conv=notrunc status=none"

static leveldb_t *open_old(const leveldb_comparator_t *order) {
    leveldb_options_t *options = leveldb_options_create();
    leveldb_options_set_create_if_missing(options, 1);
    leveldb_options_set_write_buffer_size(options, 256 << 10);
    if (order)
        leveldb_options_set_comparator(options, (leveldb_comparator_t *)order);
    char *error = NULL;
    leveldb_t *db = leveldb_open(options, "old", &error);
    ck_assert_msg(db != NULL, "%s", error);
    leveldb_options_destroy(options);
    return db;
}

/* Puts the keys `first`, `first + step` and so on below `end`, or deletes them if `value` is NULL.
 * In the log, a put of a value of ten bytes takes 38. */
static void write_keys(leveldb_t *db, int first, int step, int end, const char *value) {
    leveldb_writeoptions_t *options = leveldb_writeoptions_create();
    char *error = NULL;
    for (int i = first; i < end; i += step) {
        char key[16];
        size_t size = (size_t)snprintf(key, sizeof key, "k%05d", i);
        if (value)
            leveldb_put(db, options, key, size, value, strlen(value), &error);
        else
            leveldb_delete(db, options, key, size, &error);
        ck_assert_ptr_null(error);
    }
    leveldb_writeoptions_destroy(options);
}

/* Each open turns the log into a table. This leaves overlapping ones in level 0, and a log of 2000
 * puts in three blocks. What it should hold goes to the file "expected". */
static void make_old(void) {
    static const struct {
        int step, end;
        const char *value;
    } sessions[] = {
        {1, 20000, "first"}, {3, 20000, NULL}, {5, 20000, "again"}, {2, 4000, "in the log"}};
    for (size_t i = 0; i < 4; i++) {
        leveldb_t *db = open_old(NULL);
        if (i == 1)
            leveldb_compact_range(db, NULL, 0, NULL, 0);
        write_keys(db, 0, sessions[i].step, sessions[i].end, sessions[i].value);
        leveldb_close(db);
    }
    FILE *expected = fopen("expected", "w");
    for (int i = 0; i < 20000; i++) {
        const char *value = i < 4000 && i % 2 == 0 ? "in the log" : i % 5 == 0 ? "again" : "first";
        if (i % 3 != 0 || *value != 'f')
            fprintf(expected, "k%05d\t%s\n", i, value);
    }
    fclose(expected);
}

/* Damages a fresh copy of the database. The import must fail, and leave nothing. */
static void expect_refusal_after(const char *damage, const char *message) {
    expect("test -d sound || cp -r old sound; rm -r old && cp -r sound old", 0, "");
    expect(damage, 0, "");
    expect(FINGERPRINT " > before", 0, "");
    expect_error(IMPORT, message);
    expect(FINGERPRINT " | cmp - before && ! ls -d new* 2>&-", 0, "");
}

START_TEST(imports_all_and_changes_nothing) {
    make_old();
    /* A crash can leave tables with the numbers that the next open gives out. */
    expect("for n in $(seq 100); do t=old/$(printf %06d $n).ldb; test -e $t || echo x > $t; done;"
           "chmod -R a-w old && chmod o-rx old && " FINGERPRINT " > before",
           0, "");
    expect(IMPORT " -o filter=ribbon", 0, "15200 rows read, 15200 stored\n");
    ck_assert_str_eq(last_stderr(), "");
    expect(FINGERPRINT " | cmp - before && winnow scan new | cmp - expected && ls -d new*", 0,
           "new\n");
    expect("stat -c %A new | cut -c 8-; chmod -R u+w old", 0, "---\n");
    expect_part("winnow stats new", "ribbon");
}
END_TEST

START_TEST(the_target_must_be_new) {
    leveldb_close(open_old(NULL));
    expect("mkdir -m 700 new && " IMPORT " && stat -c %a new", 0, "0 rows read, 0 stored\n700\n");
    expect_error(IMPORT, "missing or empty");
    expect_error("winnow load old old --format leveldb", "missing or empty");
    expect_error("winnow load old/new old --format leveldb", "inside the source");
    expect_error("winnow load other old", "give --format leveldb");
    expect_error("winnow load other new --format leveldb", "no LevelDB database");
    expect_error("winnow load other old --format leveldb --skip 1", "for text files");
}
END_TEST

START_TEST(a_database_in_use_is_refused) {
    leveldb_t *db = open_old(NULL);
    expect_error(IMPORT, "in use");
    leveldb_close(db);
    expect("test ! -e new && " IMPORT, 0, NULL);
}
END_TEST

START_TEST(damage_is_refused) {
    make_old();
    expect_refusal_after("printf xx" OVERWRITE("-Sr old/*.ldb", "40000"), "checksum mismatch");
    expect_refusal_after("rm $(ls old/*.ldb | tail -1)", "missing files");
    expect_refusal_after("truncate -s -3 old/MANIFEST-*", "MANIFEST");
    expect_refusal_after("mv old/*.log old/000999.log", "the log that its manifest names");
    expect_refusal_after("printf x" OVERWRITE("old/*.log", "410"), "checksum mismatch");
}
END_TEST

/* LevelDB reports none of these. */
START_TEST(a_damaged_log_is_not_taken_for_a_torn_one) {
    make_old();
    expect_refusal_after("head -c 512 /dev/zero" OVERWRITE("old/*.log", "380"), "from byte 380");
    expect_refusal_after("head -c 32768 /dev/zero" OVERWRITE("old/*.log", "0"), "from byte 0");
    expect_refusal_after(
        "s=$(cat old/*.log | wc -c); printf '\\1'" OVERWRITE("old/*.log", "$((s - 33))"),
        "unreadable from");
    expect_refusal_after(
        "s=$(cat old/*.log | wc -c); printf xxxxxxx" OVERWRITE("old/*.log", "$((s - 380))"),
        "unreadable from");
}
END_TEST

START_TEST(a_torn_log_loses_only_its_last_write) {
    make_old();
    expect("truncate -s -5 old/*.log && " IMPORT, 0, NULL);
    ck_assert_ptr_nonnull(strstr(last_stderr(), "unfinished write"));
    expect("winnow scan new | diff - expected | grep '^[<>]'", 1,
           "< k03998\tfirst\n> k03998\tin the log\n");
}
END_TEST

START_TEST(a_log_may_end_in_zeros_from_any_sector) {
    make_old();
    /* Records begin at 0, 38 and so on. 4096 is inside a value, and 1536 inside a batch's header.
     */
    expect("log=$(ls old/*.log); size=$(wc -c < $log); for cut in 4096 1536; do rm -rf new;"
           "truncate -s $cut $log && truncate -s $size $log && " IMPORT " 2>&1 |"
           "grep -o 'unfinished write, from byte [0-9]*' && winnow scan new | grep -c log; done",
           0, "unfinished write, from byte 4066\n107\nunfinished write, from byte 1520\n40\n");
}
END_TEST

START_TEST(damage_to_the_last_record_is_not_a_crash) {
    make_old();
    expect_refusal_after(
        "s=$(cat old/*.log | wc -c); printf '\\0'" OVERWRITE("old/*.log", "$((s - 1))"),
        "checksum mismatch");
}
END_TEST

START_TEST(an_edit_that_never_took_effect_is_left_out) {
    make_old();
    expect("printf '\\x12\\x34\\x56\\x78\\x40\\0\\1\\2\\5' >> $(ls old/MANIFEST-*) && " IMPORT
           " && winnow scan new | cmp - expected",
           0, NULL);
    ck_assert_ptr_nonnull(strstr(last_stderr(), "unfinished write"));
}
END_TEST

START_TEST(the_import_is_no_more_readable_than_its_source) {
    make_old();
    expect("umask 022; for modes in '755 600' '755 640' '755 644' '750 644' '700 644'; do"
           "  set -- $modes; chmod $1 old; chmod 644 old/*; chmod $2 old/*.log; rm -rf new;"
           "  mkdir new; " IMPORT
           " > /dev/null && winnow put new a 1 && winnow flush new >/dev/null"
           "  && stat -c %a new/* | sort -u; done",
           0, "600\n640\n644\n640\n600\n");
}
END_TEST

START_TEST(a_failed_write_leaves_nothing) {
    make_old();
    expect_error("ulimit -f 100; " IMPORT, "0 rows were stored");
    expect("! ls -d new* 2>&-", 0, "");
}
END_TEST

static int compare_sizes(void *state, const char *a, size_t a_size, const char *b, size_t b_size) {
    (void)state;
    return a_size != b_size ? (a_size < b_size ? -1 : 1) : memcmp(a, b, a_size);
}

static const char *name_of_order(void *state) {
    (void)state;
    return "shortest first";
}

static void keep_state(void *state) {
    (void)state;
}

START_TEST(a_custom_order_is_refused) {
    leveldb_comparator_t *order =
        leveldb_comparator_create(NULL, keep_state, compare_sizes, name_of_order);
    leveldb_close(open_old(order));
    leveldb_comparator_destroy(order);
    expect_error(IMPORT, "shortest first");
}
END_TEST

Suite *test_suite(void) {
    return shell_suite("import", (const TTest *const[]){
                                     imports_all_and_changes_nothing,
                                     the_target_must_be_new,
                                     a_database_in_use_is_refused,
                                     damage_is_refused,
                                     a_damaged_log_is_not_taken_for_a_torn_one,
                                     a_torn_log_loses_only_its_last_write,
                                     a_log_may_end_in_zeros_from_any_sector,
                                     damage_to_the_last_record_is_not_a_crash,
                                     an_edit_that_never_took_effect_is_left_out,
                                     the_import_is_no_more_readable_than_its_source,
                                     a_failed_write_leaves_nothing,
                                     a_custom_order_is_refused,
                                     NULL,
                                 });
}
