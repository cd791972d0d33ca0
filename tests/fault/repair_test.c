/* Repair keeps all that is readable, sets the rest aside, and owns up to every key it gets wrong.
 */
#include "fault/harness/allocation.h"
#include "fault/harness/crashes.h"
#include "fault/harness/require.h"
#include "fault/harness/sample.h"
#include "sstable/block.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    contents found;
    unsigned at_risk, wrong; /* keys */
    uint64_t set_aside;      /* files */
} outcome;

static bool is_at_risk(const winnow_report *report, unsigned key) {
    key_text text = key_of(key);
    for (size_t row = 1; row < winnow_report_rows(report); row++) {
        const winnow_value *from = winnow_report_find(report, row, "from");
        const winnow_value *to = winnow_report_find(report, row, "to");
        if (strcmp(winnow_report_kind(report, row), "at_risk") == 0 &&
            (!from || memcmp(from->bytes.data, text.text, from->bytes.size) <= 0) &&
            (!to || memcmp(text.text, to->bytes.data, to->bytes.size) <= 0))
            return true;
    }
    return false;
}

static bool was_written(const history *past, unsigned key, uint32_t stamp) {
    for (size_t i = 0; i < past->begun; i++)
        for (unsigned j = 0; j < past->writes[i].edit_count; j++)
            if (past->writes[i].edits[j].stamp == stamp && past->writes[i].edits[j].from == key)
                return true;
    return stamp == ABSENT;
}

static void require_kept_aside(const winnow_report *report, sim_disk *before, sim_disk *after) {
    for (size_t row = 1; row < winnow_report_rows(report); row++) {
        if (strcmp(winnow_report_kind(report, row), "set_aside") != 0)
            continue;
        file_bytes was = file_read(before, report_text(report, row, "file"));
        file_bytes is = file_read(after, report_text(report, row, "moved_to"));
        REQUIRE(was.size == is.size && memcmp(was.data, is.data, is.size) == 0, "changed aside");
        free(was.data);
        free(is.data);
    }
}

/* Repairs and frees `disk`, a damaged copy of the workload's. */
static outcome repair(const workload *work, sim_disk *disk) {
    sim_disk *intact = sim_after_kill(work->disk);
    contents right = store_contents_at(intact, STORE_DIR, "read_only=true");
    sim_disk *before = sim_after_kill(disk);
    winnow_report *report = NULL;
    REQUIRE_OK(sample_repair(disk, &report));

    sim_disk *after = sim_after_power_cut(disk, SIM_KEEP_NONE, 0);
    REQUIRE_OK(sample_verify(after, NULL));
    require_kept_aside(report, before, after);
    outcome result = {.found = store_contents_at(after, STORE_DIR, "create=false"),
                      .set_aside = report_integer(report, 0, "files_set_aside")};
    REQUIRE(winnow_report_rows(report) ==
                1 + result.set_aside + report_integer(report, 0, "ranges_at_risk"),
            "the totals disagree with the rows");
    for (unsigned key = 0; key < KEY_COUNT; key++) {
        uint32_t stamp = result.found.stamps[key];
        result.at_risk += is_at_risk(report, key);
        result.wrong += stamp != right.stamps[key];
        REQUIRE(stamp == right.stamps[key] ||
                    (is_at_risk(report, key) && was_written(&work->past, key, stamp)),
                "key %u is wrong, and the report does not say so", key);
    }
    winnow_report_free(report);
    sim_disk_free(after);
    sim_disk_free(before);
    sim_disk_free(intact);
    sim_disk_free(disk);
    return result;
}

START_TEST(any_damage_is_repaired_and_owned_up_to) {
    workload *work = _i ? sample_large() : sample_small(false);
    file_list files = files_in(work->disk, STORE_DIR, "");
    uint64_t random = test_seed();
    for (unsigned round = 0; round < 500; round++) {
        require_case("round %u", round);
        sim_disk *disk = sim_after_kill(work->disk);
        for (size_t i = 0; i < files.count; i++) {
            size_t size = file_size(disk, files.names[i]);
            uint64_t kind = test_random(&random) % 16;
            size_t at = size ? test_random(&random) % size : 0;
            if (kind == 0)
                file_remove(disk, files.names[i]);
            else if (kind == 1)
                file_truncate(disk, files.names[i], at);
            else if (kind == 2)
                file_zero(disk, files.names[i], at, test_random(&random) % (size - at + 1) / 2);
            else if (kind <= 4 && size > 0)
                file_flip(disk, files.names[i], at, 0x10);
        }
        repair(work, disk);
    }
    workload_free(work);
}
END_TEST

/* The large table's blocks hold some 45 keys each. */
START_TEST(a_bad_block_costs_only_its_own_keys) {
    workload *work = sample_large();
    file_name table = sample_largest(work->disk, ".table");
    size_t size = file_size(work->disk, table.text);
    sim_disk *disk = sim_after_kill(work->disk);
    file_flip(disk, table.text, 20, 1);
    if (_i)
        file_flip(disk, table.text, size - 1, 1); /* and the index is out of reach */
    outcome result = repair(work, disk);
    ck_assert_uint_eq(result.set_aside, 1);
    ck_assert_uint_gt(result.at_risk, 0);
    ck_assert_uint_lt(result.at_risk, KEY_COUNT / 2);
    workload_free(work);
}
END_TEST

/* Blocks of tiny entries, of one huge value, and of values that look like the ends of blocks. */
START_TEST(a_table_without_its_index_loses_nothing) {
    enum {
        KEYS = 3000,
        LARGE = 1 << 20
    };
    sim_disk *disk = sim_disk_new();
    uint32_t *words = sim_resize(NULL, LARGE / 4, 4);
    uint64_t random = test_seed();
    for (size_t i = 0; i < LARGE / 4; i++)
        words[i] = i < 256 && i % 4 ? WN_BLOCK_END : (uint32_t)test_random(&random);
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(disk, STORE_DIR,
                          _i ? "table_size=8MiB memtable_size=8MiB compression=none"
                             : "table_size=8MiB memtable_size=8MiB",
                          &db));
    for (uint32_t i = 0; i < KEYS; i++) {
        size_t size = i == KEYS / 2 ? LARGE : i % 1000 < 30 ? 1024 : 0;
        REQUIRE_OK(winnow_put(db, (winnow_slice){&i, 4}, (winnow_slice){words, size}, 0));
    }
    REQUIRE_OK(winnow_flush(db));
    REQUIRE_OK(winnow_close(db));
    file_name table = sample_largest(disk, ".table");
    file_truncate(disk, table.text, file_size(disk, table.text) - 60);

    winnow_report *report = NULL;
    REQUIRE_OK(sample_repair(disk, &report));
    ck_assert_uint_eq(report_integer(report, 0, "entries"), KEYS);
    ck_assert_uint_eq(report_integer(report, 0, "ranges_at_risk"), 0);
    REQUIRE_OK(sample_verify(disk, NULL));
    winnow_report_free(report);
    free(words);
    sim_disk_free(disk);
}
END_TEST

/* As a faulty writer would leave it: under a good checksum. */
START_TEST(a_wrong_restart_is_found_and_costs_nothing) {
    sim_disk *disk = sim_disk_new();
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(disk, STORE_DIR, "compression=none", &db));
    for (uint8_t key = 0; key < 20; key++)
        REQUIRE_OK(winnow_put(db, (winnow_slice){&key, 1}, winnow_str("value"), 0));
    REQUIRE_OK(winnow_flush(db));
    REQUIRE_OK(winnow_close(db));

    file_name table = sample_largest(disk, ".table");
    file_bytes bytes = file_read(disk, table.text);
    uint8_t mark[4];
    wn_store32(mark, WN_BLOCK_END);
    size_t end = file_find(disk, table.text, mark, sizeof mark) + sizeof mark;
    size_t restarts = bytes.data[2] < 0x80 ? 3 : 4; /* after the method and two varints */
    bytes.data[restarts + 4 + 2 * (size_t)_i]--;    /* the second one's head or value */
    wn_store64(bytes.data + end,
               wn_checksum(wn_slice(bytes.data, end), strtoull(table.text, NULL, 10), 0));
    file_write(disk, table.text, bytes.data, bytes.size);
    free(bytes.data);
    REQUIRE_STATUS(sample_verify(disk, NULL), WINNOW_CORRUPT);
    REQUIRE_MENTION("restarts");

    winnow_report *report = NULL;
    REQUIRE_OK(sample_repair(disk, &report));
    ck_assert_uint_eq(report_integer(report, 0, "entries"), 20);
    ck_assert_uint_eq(report_integer(report, 0, "ranges_at_risk"), 0);
    REQUIRE_OK(sample_verify(disk, NULL));
    winnow_report_free(report);
    sim_disk_free(disk);
}
END_TEST

START_TEST(the_writes_after_a_bad_record_are_kept) {
    workload *work = workload_new(test_seed(), "memtable_size=1MiB");
    workload_run(work, "p", 50);
    workload_run(work, "rbbx", 1);
    sim_disk *disk = sim_after_kill(work->disk);
    file_name log = sample_largest(disk, ".log");
    uint32_t stamp = work->past.writes[25].edits[0].stamp;
    file_flip(disk, log.text, file_find(disk, log.text, &stamp, sizeof stamp), 1);
    outcome result = repair(work, disk);
    ck_assert_uint_eq(result.set_aside, 1);
    work->past.writes[25].edit_count = 0;
    ck_assert(history_explains(&work->past, work->past.begun, &result.found));
    workload_free(work);
}
END_TEST

/* It is missing, damaged, or restored from an old copy. New writes must win over all old ones. */
START_TEST(a_deep_tree_is_whole_without_its_manifest) {
    workload *work = workload_new(test_seed(), _i % 2 ? "compaction=tiered" : "");
    workload_run(work, "bbbbfx", 1);
    file_bytes old = file_read(work->disk, "MANIFEST");
    workload_run(work, "bbbbbbbdr", 40);
    workload_run(work, "x", 1);
    sim_disk *disk = sim_after_kill(work->disk);
    if (_i == 0)
        file_remove(disk, "MANIFEST");
    else
        file_write(disk, "MANIFEST", old.data, _i == 1 ? old.size / 2 : old.size);
    free(old.data);
    outcome result = repair(work, sim_after_kill(disk));
    ck_assert_uint_eq(result.wrong, 0);
    ck_assert_uint_eq(result.at_risk, KEY_COUNT);
    ck_assert_uint_eq(result.set_aside, _i != 0);

    REQUIRE_OK(sample_repair(disk, NULL));
    workload_move(work, disk);
    workload_run(work, "bbbrdgnbbcgx", 2);
    workload_free(work);
}
END_TEST

START_TEST(a_sound_database_is_left_as_it_is) {
    workload *work = sample_small(_i);
    uint64_t before = files_digest(work->disk);
    winnow_report *report = NULL;
    REQUIRE_OK(sample_repair(work->disk, &report));
    ck_assert_uint_eq(winnow_report_rows(report), 1);
    ck_assert_uint_eq(report_integer(report, 0, "tables"), 2);
    ck_assert_uint_eq(files_digest(work->disk), before);
    winnow_report_free(report);
    workload_free(work);
}
END_TEST

START_TEST(remembered_options_survive_and_each_repair_has_its_own_folder) {
    workload *work = workload_new(test_seed(), "filter=none");
    for (unsigned i = 0; i < 2; i++) {
        winnow_db *db = NULL;
        REQUIRE_OK(store_open(work->disk, STORE_DIR, i ? "" : work->settings, &db));
        REQUIRE_OK(winnow_put(db, winnow_str("key"), winnow_str("value"), 0));
        REQUIRE_OK(winnow_flush(db));
        ck_assert_uint_eq(store_stat(db, "filter_bytes"), 0);
        REQUIRE_OK(winnow_close(db));
        file_flip(work->disk, sample_largest(work->disk, ".table").text, 0, 1);
        REQUIRE_OK(sample_repair(work->disk, NULL));
        ck_assert_uint_eq(files_in(work->disk, STORE_DIR, ".table").count, 0);
    }
    ck_assert_uint_eq(files_in(work->disk, STORE_DIR "/set-aside-1", ".table").count, 1);
    ck_assert_uint_eq(files_in(work->disk, STORE_DIR "/set-aside-2", ".table").count, 1);
    workload_free(work);
}
END_TEST

START_TEST(a_filter_that_hides_keys_is_set_aside) {
    workload *work = sample_large();
    sim_disk *disk = sim_after_kill(work->disk);
    file_flip(disk, sample_forge_filter(disk).text, 0, 0); /* syncs it */
    outcome result = repair(work, disk);
    ck_assert_uint_eq(result.set_aside, 1);
    ck_assert_uint_eq(result.at_risk, 0);
    workload_free(work);
}
END_TEST

START_TEST(it_needs_the_comparator) {
    workload *work = sample_reversed();
    if (_i)
        file_remove(work->disk, "MANIFEST");
    uint64_t before = files_digest(work->disk);
    REQUIRE_STATUS(sample_repair(work->disk, NULL), WINNOW_INVALID);
    REQUIRE_MENTION("either way");
    ck_assert_uint_eq(files_digest(work->disk), before);
    REQUIRE_OK(winnow_repair(STORE_DIR, work->options, NULL));
    workload_run(work, "g", 1);
    workload_free(work);
}
END_TEST

START_TEST(it_needs_the_database_to_itself) {
    workload *work = sample_small(false);
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(work->disk, STORE_DIR, _i ? "read_only=true" : "", &db));
    REQUIRE_STATUS(sample_repair(work->disk, NULL), WINNOW_LOCKED);
    REQUIRE_OK(winnow_close(db));
    REQUIRE_STATUS(winnow_repair(STORE_DIR, work->reader_options, NULL), WINNOW_INVALID);
    workload_free(work);
}
END_TEST

/* ---- Repairs that are cut short ---- */

static sim_disk *damaged_copy(const workload *work, bool without_manifest) {
    sim_disk *disk = sim_after_kill(work->disk);
    file_flip(disk, sample_largest(disk, ".table").text, 20, 1);
    file_flip(disk, sample_largest(disk, ".log").text, 40, 1);
    if (without_manifest)
        file_truncate(disk, "MANIFEST", 30);
    return disk;
}

/* Frees the disk. */
static void require_second_try(sim_disk *disk, const contents *wanted) {
    REQUIRE_OK(sample_repair(disk, NULL));
    contents found = store_contents_at(disk, STORE_DIR, "create=false compaction=none");
    REQUIRE(memcmp(&found, wanted, sizeof found) == 0, "the second try gave another result");
    sim_disk_free(disk);
}

START_TEST(a_crash_at_any_call_loses_nothing_more) {
    static crash_list list;
    workload *work = sample_large();
    contents wanted = repair(work, damaged_copy(work, _i)).found;
    sim_disk *disk = damaged_copy(work, _i);
    sim_observe(disk, crash_in_many_ways, &list);
    REQUIRE_OK(sample_repair(disk, NULL));
    sim_disk_free(disk);
    ck_assert_uint_gt(list.count, 100);
    for (size_t i = 0; i < list.count; i++) {
        require_case("crash %zu", i);
        require_second_try(list.disks[i], &wanted);
    }
    workload_free(work);
}
END_TEST

START_TEST(nor_does_any_failed_call_or_allocation) {
    bool without_manifest = _i % 2;
    bool allocations = _i / 2 == 2;
    workload *work = sample_large();
    contents wanted = repair(work, damaged_copy(work, without_manifest)).found;
    for (uint64_t skip = 0, failed = 1; failed; skip++) {
        require_case("after %zu", (size_t)skip);
        sim_disk *disk = damaged_copy(work, without_manifest);
        if (allocations)
            allocation_fail(skip, false);
        else
            sim_set_fault(
                disk, &(sim_fault){.calls = SIM_ANY_CALL, .skip = skip, .takes_effect = _i / 2});
        winnow_report *report = NULL;
        winnow_status status = sample_repair(disk, &report);
        failed = allocation_mend() + sim_set_fault(disk, NULL);
        winnow_status failure = allocations ? WINNOW_NO_MEMORY : WINNOW_IO;
        REQUIRE_STATUS(status, report ? WINNOW_OK : failure);
        winnow_report_free(report);
        require_second_try(disk, &wanted);
    }
    workload_free(work);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("repair");
    TCase *tests = tcase_create("repair");
    tcase_add_loop_test(tests, any_damage_is_repaired_and_owned_up_to, 0, 2);
    tcase_add_loop_test(tests, a_bad_block_costs_only_its_own_keys, 0, 2);
    tcase_add_loop_test(tests, a_table_without_its_index_loses_nothing, 0, 2);
    tcase_add_loop_test(tests, a_wrong_restart_is_found_and_costs_nothing, 0, 2);
    tcase_add_test(tests, the_writes_after_a_bad_record_are_kept);
    tcase_add_loop_test(tests, a_deep_tree_is_whole_without_its_manifest, 0, 3);
    tcase_add_loop_test(tests, a_sound_database_is_left_as_it_is, 0, 2);
    tcase_add_test(tests, remembered_options_survive_and_each_repair_has_its_own_folder);
    tcase_add_test(tests, a_filter_that_hides_keys_is_set_aside);
    tcase_add_loop_test(tests, it_needs_the_comparator, 0, 2);
    tcase_add_loop_test(tests, it_needs_the_database_to_itself, 0, 2);
    tcase_add_loop_test(tests, a_crash_at_any_call_loses_nothing_more, 0, 2);
    tcase_add_loop_test(tests, nor_does_any_failed_call_or_allocation, 0, 6);
    suite_add_tcase(suite, tests);
    return suite;
}
