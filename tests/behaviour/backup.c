/* A checkpoint is a database of its own, made of hard links where it can be. */
#include "behaviour/fixtures.h"
#include "behaviour/watched_fs.h"

#include <errno.h>

static int refuse_links(void *context, watched_call call) {
    return call == CALL_LINK && *(bool *)context ? EXDEV : 0;
}

START_TEST(a_checkpoint_links_or_copies_and_then_lives_its_own_life) {
    bool other_device = _i;
    test_path dir = test_scratch();
    test_path copy = test_scratch();
    watched_fs fs;
    winnow_db *db = open_watched(&fs, dir.text, INLINE "table_size=16KiB filter_bits=7",
                                 refuse_links, &other_device);
    put_range(db, 0, 2000, 50);
    REQUIRE_OK(winnow_flush(db));
    put_range(db, 2000, 2100, 50);
    REQUIRE_OK(winnow_checkpoint(db, copy.text));
    /* The digest covers inode numbers. */
    bool linked = list_files(copy.text, ".table").digest == list_files(dir.text, ".table").digest;
    ck_assert(linked != other_device);

    put_range(db, 0, 2200, 8);
    test_refilter(db, "filter=fuse");
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    winnow_db *backup = test_open(copy.text, INLINE "create=false");
    require_option(backup, "filter_bits", "7");
    require_range(backup, NULL, 0, 2100, 50);
    ck_assert_uint_eq(test_count(backup, "unfiltered_found"), 0);
    REQUIRE_OK(winnow_delete_range(backup, NULL, NULL, WINNOW_SYNC));
    REQUIRE_OK(winnow_close(backup));
    require_range(db, NULL, 0, 2200, 8);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(a_checkpoint_overwrites_nothing) {
    test_path dir = test_scratch();
    test_path taken = test_scratch();
    write_file(taken.text, "notes.txt", "mine");
    listing before = list_files(taken.text, "");
    winnow_db *db = test_open(dir.text, INLINE);
    put_range(db, 0, 10, 8);
    REQUIRE_STATUS(winnow_checkpoint(db, taken.text), WINNOW_INVALID);
    require_error_mentions(taken.text);
    ck_assert_uint_eq(list_files(taken.text, "").digest, before.digest);
    REQUIRE_STATUS(winnow_checkpoint(db, dir.text), WINNOW_INVALID);
    REQUIRE_OK(winnow_close(db));

    db = test_open(dir.text, "");
    require_range(db, NULL, 0, 10, 8);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *backup_tests(void) {
    TCase *tests = tcase_create("backup");
    tcase_add_loop_test(tests, a_checkpoint_links_or_copies_and_then_lives_its_own_life, 0, 2);
    tcase_add_test(tests, a_checkpoint_overwrites_nothing);
    return tests;
}
