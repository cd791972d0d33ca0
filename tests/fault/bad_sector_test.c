/* One bad spot on a disk: optional work leaves it alone, writes go on, and repair gets round it. */
#include "fault/harness/require.h"
#include "fault/harness/sample.h"

#include <string.h>

static void spoil(sim_disk *disk, const char *name, size_t offset, bool unreadable) {
    if (unreadable)
        sim_spoil_sector(disk, STORE_DIR, name, offset);
    else
        file_flip(disk, name, offset, 1);
}

START_TEST(a_rebuild_that_meets_damage_reports_it_once_and_stops_no_write) {
    workload *work = sample_large();
    work->settings = _i / 2 ? "compaction=none background_threads=2" : "compaction=none";
    workload_move(work, sim_after_kill(work->disk));
    file_list filters = files_in(work->disk, STORE_DIR, ".filter");
    for (size_t i = 0; i < filters.count; i++)
        file_remove(work->disk, filters.names[i]);
    file_name table = sample_largest(work->disk, ".table");
    spoil(work->disk, table.text, 100, _i % 2);

    workload_run(work, "tpPftpt", 3);
    ck_assert_uint_eq(work->errors_logged, 1);
    ck_assert_uint_eq(files_in(work->disk, STORE_DIR, ".filter").count,
                      store_stat(work->db, "tables") - 1);

    REQUIRE_STATUS(workload_step(work, 'i'), _i % 2 ? WINNOW_IO : WINNOW_CORRUPT);
    REQUIRE_MENTION(table.text);
    REQUIRE_STATUS(winnow_compact(work->db, NULL, NULL), _i % 2 ? WINNOW_IO : WINNOW_CORRUPT);
    workload_run(work, "pPftx", 1);
    workload_free(work);
}
END_TEST

START_TEST(nor_does_a_compaction_that_only_frees_space) {
    workload *work = sample_large();
    spoil(work->disk, sample_largest(work->disk, ".table").text, 100, _i);
    REQUIRE_OK(winnow_options_set(work->options, "compaction", "leveled"));
    REQUIRE_OK(winnow_options_set(work->options, "level0_trigger", "20"));
    REQUIRE_OK(winnow_options_set(work->options, "memtable_size", "1MiB"));
    workload_run(work, "d", 100);
    workload_run(work, "ftpPt", 3);
    ck_assert_uint_eq(work->errors_logged, 1);
    workload_free(work);
}
END_TEST

START_TEST(errors_on_filter_files_reach_the_logger) {
    workload *work = workload_new(test_seed(), "memtable_size=1MiB table_size=1MiB");
    workload_run(work, "b", 20);
    sim_set_fault(work->disk,
                  &(sim_fault){.calls = SIM_WRITE, .suffix = ".filter", .lasting = true});
    workload_run(work, "ft", 1);
    ck_assert_uint_gt(work->errors_logged, 0);
    ck_assert_uint_gt(store_stat(work->db, "filter_bytes"), 0);
    REQUIRE_STATUS(workload_step(work, 'i'), WINNOW_IO);
    REQUIRE_MENTION(".filter");
    sim_set_fault(work->disk, NULL);
    workload_run(work, "pix", 1);

    work->errors_logged = 0;
    sim_spoil_sector(work->disk, STORE_DIR, sample_largest(work->disk, ".filter").text, 0);
    workload_run(work, "tgxg", 1);
    ck_assert_uint_eq(work->errors_logged, 1); /* it was then written again */
    workload_free(work);
}
END_TEST

/* A sector that cannot be read costs just what the same sector full of garbage does. */
START_TEST(repair_gets_round_a_bad_sector_anywhere) {
    workload *work = sample_large();
    file_list files = data_files(work->disk);
    for (size_t i = 0; i < files.count; i++) {
        const char *name = files.names[i];
        for (size_t at = 0; at < file_size(work->disk, name); at += 512 * (1 + at / 2048)) {
            require_case("%s, sector at %zu", name, at);
            sim_disk *garbled = sim_after_kill(work->disk);
            for (size_t byte = at; byte < at + 512 && byte < file_size(garbled, name); byte++)
                file_flip(garbled, name, byte, 0xff);
            sim_disk *unreadable = sim_after_kill(work->disk);
            sim_spoil_sector(unreadable, STORE_DIR, name, at);
            sim_set_awkward(unreadable, i % 2);

            REQUIRE_OK(sample_repair(garbled, NULL));
            REQUIRE_OK(sample_repair(unreadable, NULL));
            contents wanted = store_contents_at(garbled, STORE_DIR, "compaction=none");
            contents found = store_contents_at(unreadable, STORE_DIR, "compaction=none");
            REQUIRE(memcmp(&found, &wanted, sizeof found) == 0, "other keys were kept");
            REQUIRE_OK(sample_verify(unreadable, NULL));
            sim_disk_free(garbled);
            sim_disk_free(unreadable);
        }
    }
    workload_free(work);
}
END_TEST

START_TEST(repair_leaves_a_record_of_what_is_at_risk) {
    workload *work = sample_large();
    spoil(work->disk, sample_largest(work->disk, ".table").text, 100, true);
    REQUIRE_OK(sample_repair(work->disk, NULL));
    sim_disk *cut = sim_after_power_cut(work->disk, SIM_KEEP_NONE, 0);
    file_find(cut, "set-aside-1/REPORT", "at_risk\tfrom=key", strlen("at_risk\tfrom=key"));
    sim_disk_free(cut);
    workload_free(work);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("bad sector");
    TCase *tests = tcase_create("bad sector");
    tcase_add_loop_test(tests, a_rebuild_that_meets_damage_reports_it_once_and_stops_no_write, 0,
                        4);
    tcase_add_loop_test(tests, nor_does_a_compaction_that_only_frees_space, 0, 2);
    tcase_add_test(tests, errors_on_filter_files_reach_the_logger);
    tcase_add_test(tests, repair_gets_round_a_bad_sector_anywhere);
    tcase_add_test(tests, repair_leaves_a_record_of_what_is_at_risk);
    suite_add_tcase(suite, tests);
    return suite;
}
