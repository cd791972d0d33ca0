/* What people and their tools do to a database's directory: delete, rotate, copy, and use sudo. */
#include "behaviour/fixtures.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    SERVICE = 65534
};

static test_path join(const char *dir, const char *name) {
    test_path path;
    REQUIRE(snprintf(path.text, sizeof path.text, "%s/%s", dir, name) < (int)sizeof path.text,
            "the path is too long");
    return path;
}

/* The oldest file that matches. */
static test_path find(const char *dir, const char *pattern) {
    glob_t found;
    REQUIRE(glob(join(dir, pattern).text, 0, NULL, &found) == 0, "nothing matches %s", pattern);
    test_path path;
    snprintf(path.text, sizeof path.text, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static void require_stored(const char *dir, uint64_t count) {
    winnow_db *db = test_open(dir, "create=false");
    require_range(db, NULL, 0, count, 8);
    REQUIRE_OK(winnow_close(db));
}

START_TEST(removing_the_lock_file_lets_no_second_writer_in) {
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, "");
    ck_assert_int_eq(unlink(join(dir.text, "LOCK").text), 0);
    winnow_db *second = NULL;
    REQUIRE_STATUS(test_try_open(dir.text, "", &second), WINNOW_LOCKED);
    REQUIRE_STATUS(winnow_repair(dir.text, NULL, NULL), WINNOW_LOCKED);
    REQUIRE_STATUS(winnow_destroy(dir.text, NULL), WINNOW_LOCKED);
    put_range(db, 0, 10, 8);
    REQUIRE_OK(winnow_close(db));
    require_stored(dir.text, 10);
}
END_TEST

/* The log is deleted, moved away and replaced, or emptied. The memtable still has its writes. */
START_TEST(a_log_that_has_gone_fails_the_next_sync_and_is_made_good) {
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, "");
    put_range(db, 0, 10, 8);
    REQUIRE_OK(winnow_sync(db));
    test_path log = find(dir.text, "*.log");
    if (_i % 3 == 0)
        ck_assert_int_eq(unlink(log.text), 0);
    else if (_i % 3 == 1)
        ck_assert(rename(log.text, test_scratch().text) == 0 && close(creat(log.text, 0600)) == 0);
    else
        ck_assert_int_eq(truncate(log.text, 0), 0);

    if (_i / 3 == 0)
        REQUIRE_STATUS(winnow_put(db, KEY(10), VALUE(10, 8), WINNOW_SYNC), WINNOW_IO);
    else if (_i / 3 == 1)
        REQUIRE_STATUS(winnow_sync(db), WINNOW_IO);
    if (_i / 3 < 2)
        require_error_mentions(log.text);
    put_range(db, 10, 20, 8);
    REQUIRE_OK(winnow_close(db));
    require_stored(dir.text, 20);
}
END_TEST

START_TEST(nothing_succeeds_in_a_directory_that_has_gone) {
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, "");
    put_range(db, 0, 10, 8);
    test_remove_tree(dir.text);
    for (int i = 0; i < _i; i++) {
        REQUIRE_STATUS(winnow_put(db, KEY(10), KEY(10), WINNOW_SYNC), WINNOW_IO);
        REQUIRE_STATUS(winnow_sync(db), WINNOW_IO);
    }
    REQUIRE_STATUS(winnow_close(db), WINNOW_IO);
}
END_TEST

START_TEST(close_reports_a_table_that_has_gone) {
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, INLINE);
    put_range(db, 0, 10, 8);
    REQUIRE_OK(winnow_flush(db));
    test_path table = find(dir.text, "*.table");
    ck_assert_int_eq(unlink(table.text), 0);
    REQUIRE_STATUS(winnow_close(db), WINNOW_CORRUPT);
    require_error_mentions(table.text);
}
END_TEST

/* Calls `visit` for each file of the directory. */
static void each_file(const char *dir,
                      void (*visit)(const char *dir, const char *name, const void *),
                      const void *context) {
    DIR *stream = opendir(dir);
    REQUIRE(stream, "cannot list %s", dir);
    for (struct dirent *entry = readdir(stream); entry; entry = readdir(stream))
        if (entry->d_name[0] != '.')
            visit(dir, entry->d_name, context);
    closedir(stream);
}

static void link_into(const char *dir, const char *name, const void *copy) {
    ck_assert_int_eq(link(join(dir, name).text, join(copy, name).text), 0);
}

/* Either one is written, and the other must not change by a byte, nor be locked. */
START_TEST(a_copy_made_of_hard_links_is_a_database_of_its_own) {
    test_path dirs[] = {test_scratch(), test_scratch()};
    winnow_db *db = test_open(dirs[0].text, "");
    put_range(db, 0, 10, 8);
    REQUIRE_OK(winnow_flush(db));
    put_range(db, 10, 20, 8);
    REQUIRE_OK(winnow_close(db));
    ck_assert_int_eq(mkdir(dirs[1].text, 0777), 0);
    each_file(dirs[0].text, link_into, dirs[1].text);

    const char *untouched = dirs[1 - _i].text;
    uint64_t before = list_files(untouched, "").digest;
    db = test_open(dirs[_i].text, "");
    put_range(db, 20, 30, 8);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    ck_assert_uint_eq(list_files(untouched, "").digest, before);
    require_stored(untouched, 20);
    REQUIRE_OK(winnow_close(db));
    require_stored(dirs[_i].text, 30);
}
END_TEST

/* ---- Rights ---- */

static void require_access(const char *dir, const char *name, const void *wanted) {
    const struct stat *like = wanted;
    struct stat found;
    ck_assert_int_eq(stat(join(dir, name).text, &found), 0);
    mode_t mode = S_ISDIR(found.st_mode) ? found.st_mode & ~0111U : found.st_mode;
    ck_assert_msg((mode & 0777 & ~like->st_mode) == 0 && found.st_uid == like->st_uid,
                  "%s/%s has mode %o and owner %u", dir, name, found.st_mode & 0777, found.st_uid);
}

/* The database is private by its umask, or only by its directory. The backup's directory is made
 * for it, or is there already. */
START_TEST(a_backup_is_no_more_readable_than_its_source) {
    test_path dir = test_scratch();
    test_path copy = test_scratch();
    umask(_i % 2 ? 022 : 077);
    winnow_db *db = test_open(dir.text, "");
    put_range(db, 0, 10, 8);
    REQUIRE_OK(winnow_flush(db));
    put_range(db, 10, 20, 8);
    REQUIRE_OK(winnow_close(db));
    umask(0);
    ck_assert(chmod(dir.text, 0700) == 0 && (_i < 2 || mkdir(copy.text, 0777) == 0));

    db = test_open(dir.text, "");
    REQUIRE_OK(winnow_checkpoint(db, copy.text));
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    REQUIRE_OK(winnow_close(db));
    struct stat wanted = {.st_mode = _i % 2 ? 0644 : 0600, .st_uid = geteuid()};
    each_file(dir.text, require_access, &wanted);
    each_file(copy.text, require_access, &wanted);
    wanted.st_mode = 0600;
    require_access(copy.text, ".", &wanted);
}
END_TEST

/* An access control list lets one more user in, and so shows bits in the mode that the group lacks.
 */
START_TEST(a_backup_gives_nothing_to_a_group_that_an_acl_shuts_out) {
    test_path dir = test_scratch();
    test_path copy = test_scratch();
    umask(022);
    winnow_db *db = test_open(dir.text, "");
    const uint32_t list[] = {2,          0x01 | 7 << 16, UINT32_MAX, 0x02 | 5 << 16,
                             SERVICE,    0x04,           UINT32_MAX, 0x10 | 5 << 16,
                             UINT32_MAX, 0x20,           UINT32_MAX};
    if (setxattr(dir.text, "system.posix_acl_access", list, sizeof list, 0) != 0)
        ck_assert(errno == ENOTSUP && chmod(dir.text, 0700) == 0);
    REQUIRE_OK(winnow_checkpoint(db, copy.text));
    REQUIRE_OK(winnow_close(db));
    require_access(copy.text, ".", &(struct stat){.st_mode = 0600, .st_uid = geteuid()});
}
END_TEST

START_TEST(the_backup_of_a_write_protected_database_can_be_written) {
    test_path dir = test_scratch();
    test_path copy = test_scratch();
    REQUIRE_OK(winnow_close(test_open(dir.text, "")));
    ck_assert_int_eq(chmod(join(dir.text, "MANIFEST").text, 0400), 0);
    winnow_db *db = test_open(dir.text, "read_only=true");
    REQUIRE_OK(winnow_checkpoint(db, copy.text));
    REQUIRE_OK(winnow_close(db));
    struct stat found;
    ck_assert_int_eq(stat(join(copy.text, "MANIFEST").text, &found), 0);
    ck_assert_uint_eq(found.st_mode & 0777, 0600);
}
END_TEST

static void write_as_the_service(const char *dir, int line) {
    REQUIRE(chdir(dir) == 0 && setgroups(0, NULL) == 0 && setgid(SERVICE) == 0 &&
                setuid(SERVICE) == 0,
            "cannot become the service");
    umask(077);
    winnow_db *db = test_open(".", "");
    put_range(db, 0, hear(line), 8);
    REQUIRE_OK(winnow_close(db));
}

static void run_service(const char *dir, uint64_t puts) {
    child service = child_start(write_as_the_service, dir);
    say(service.line, puts);
    child_finish(&service);
}

/* The directory is the service's, or root's and open to it as a mount point may be. */
START_TEST(what_root_does_leaves_the_files_to_their_owner) {
    if (geteuid() != 0) {
        puts("skipped the test of files made by root: not root");
        return;
    }
    test_path dir = test_scratch();
    test_path copy = test_scratch();
    umask(0);
    ck_assert(mkdir(dir.text, _i ? 0777 : 0700) == 0 &&
              (_i || chown(dir.text, SERVICE, SERVICE) == 0));
    run_service(dir.text, 10);
    ck_assert_int_eq(unlink(join(dir.text, "LOCK").text), 0);
    winnow_db *db = test_open(dir.text, "");
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    REQUIRE_OK(winnow_checkpoint(db, copy.text));
    REQUIRE_OK(winnow_close(db));
    struct stat wanted = {.st_mode = 0600, .st_uid = SERVICE};
    each_file(dir.text, require_access, &wanted);
    each_file(copy.text, require_access, &wanted);

    ck_assert_int_eq(unlink(join(dir.text, "MANIFEST").text), 0);
    REQUIRE_OK(winnow_repair(dir.text, NULL, NULL));
    require_access(dir.text, "MANIFEST", &wanted);
    run_service(dir.text, 20);
    run_service(copy.text, 20);
}
END_TEST

TCase *operator_tests(void) {
    TCase *tests = tcase_create("operator");
    tcase_add_test(tests, removing_the_lock_file_lets_no_second_writer_in);
    tcase_add_loop_test(tests, a_log_that_has_gone_fails_the_next_sync_and_is_made_good, 0, 9);
    tcase_add_loop_test(tests, nothing_succeeds_in_a_directory_that_has_gone, 0, 3);
    tcase_add_test(tests, close_reports_a_table_that_has_gone);
    tcase_add_loop_test(tests, a_copy_made_of_hard_links_is_a_database_of_its_own, 0, 2);
    tcase_add_loop_test(tests, a_backup_is_no_more_readable_than_its_source, 0, 4);
    tcase_add_loop_test(tests, what_root_does_leaves_the_files_to_their_owner, 0, 2);
    tcase_add_test(tests, a_backup_gives_nothing_to_a_group_that_an_acl_shuts_out);
    tcase_add_test(tests, the_backup_of_a_write_protected_database_can_be_written);
    return tests;
}
