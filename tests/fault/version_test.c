/* A file of a newer format version is refused by name, and nothing is touched. */
#include "base/hash.h"
#include "fault/harness/require.h"
#include "fault/harness/sample.h"
#include "os/file_header.h"

#include <stdlib.h>

static void make_newer(sim_disk *disk, const char *name) {
    file_bytes file = file_read(disk, name);
    uint8_t *stamp =
        file.data + (name_ends_with(name, ".table") ? file.size - WN_FILE_HEADER_SIZE : 0);
    ck_assert_mem_eq(stamp, "winnow.", 7);
    ck_assert_uint_eq(wn_load32(stamp + 8), WN_FORMAT_VERSION);
    wn_store32(stamp + 8, WN_FORMAT_VERSION + 1);
    wn_store32(stamp + 12, (uint32_t)wn_hash(wn_slice(stamp, 12)));
    file_write(disk, name, file.data, file.size);
    free(file.data);
}

static void require_refusal(winnow_status status, const char *name) {
    REQUIRE_STATUS(status, WINNOW_UNSUPPORTED);
    REQUIRE_MENTION(name);
    REQUIRE_MENTION("format version 3");
}

START_TEST(a_newer_file_is_refused_untouched) {
    workload *work = sample_small(_i);
    file_list files = data_files(work->disk);
    for (size_t i = 0; i < files.count; i++) {
        const char *name = files.names[i];
        if (name_ends_with(name, ".filter"))
            continue;
        require_case("%s is newer", name);
        sim_disk *disk = sim_after_kill(work->disk);
        make_newer(disk, name);
        uint64_t before = files_digest(disk);
        winnow_db *db = NULL;
        require_refusal(store_open(disk, STORE_DIR, "", &db), name);
        require_refusal(store_open(disk, STORE_DIR, "read_only=true", &db), name);
        require_refusal(sample_verify(disk, NULL), name);
        require_refusal(sample_repair(disk, NULL), name);
        ck_assert_uint_eq(files_digest(disk), before);
        sim_disk_free(disk);
    }
    workload_free(work);
}
END_TEST

/* By the time it gets there, this repair has written tables of its own. */
START_TEST(a_repair_that_meets_a_newer_file_takes_back_its_work) {
    workload *work = sample_large();
    file_list tables = files_in(work->disk, STORE_DIR, ".table");
    file_flip(work->disk, tables.names[0], 100, 1);
    make_newer(work->disk, tables.names[1]);
    file_remove(work->disk, "MANIFEST");
    uint64_t before = files_digest(work->disk);
    require_refusal(sample_repair(work->disk, NULL), tables.names[1]);
    ck_assert_uint_eq(files_digest(work->disk), before);
    workload_free(work);
}
END_TEST

START_TEST(a_newer_filter_costs_only_a_rebuild) {
    workload *work = sample_small(false);
    make_newer(work->disk, sample_largest(work->disk, ".filter").text);
    REQUIRE_OK(sample_verify(work->disk, NULL));
    workload_run(work, "tg", 1);
    ck_assert_uint_eq(store_stat(work->db, "unfiltered_found"), 0);
    workload_free(work);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("format version");
    TCase *tests = tcase_create("format version");
    tcase_add_loop_test(tests, a_newer_file_is_refused_untouched, 0, 2);
    tcase_add_test(tests, a_repair_that_meets_a_newer_file_takes_back_its_work);
    tcase_add_test(tests, a_newer_filter_costs_only_a_rebuild);
    suite_add_tcase(suite, tests);
    return suite;
}
