/* A file of a newer format version is refused by name, and nothing is touched. A database of
 * an older one is upgraded safely. */
#include "base/hash.h"
#include "fault/harness/require.h"
#include "fault/harness/sample.h"
#include "os/file_header.h"

#include <dirent.h>
#include <stdio.h>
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

START_TEST(only_an_even_field_may_be_passed_over) {
    workload *work = sample_small(false);
    file_bytes file = file_read(work->disk, "MANIFEST");
    wn_encoder longer = {0};
    wn_encode_raw(&longer, file.data, file.size - sizeof(uint64_t));
    wn_encode_field(&longer, 100 + (uint64_t)_i, 1, 2);
    wn_encode_u64(&longer, wn_hash(wn_buffer_slice(&longer.bytes)));
    file_write(work->disk, "MANIFEST", longer.bytes.data, longer.bytes.size);
    REQUIRE_STATUS(workload_step(work, 'g'), _i ? WINNOW_UNSUPPORTED : WINNOW_OK);
    if (_i)
        REQUIRE_MENTION("MANIFEST has a field (101)");
    free(file.data);
    winnow_buffer_free(&longer.bytes);
    workload_free(work);
}
END_TEST

/* ---- The upgrade ---- */

static sim_disk *disk_with_format_1(void) {
    static uint8_t bytes[1 << 16];
    sim_disk *disk = sim_disk_new();
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(disk, STORE_DIR, "", &db));
    REQUIRE_OK(winnow_close(db));
    file_list files = files_in(disk, STORE_DIR, "");
    for (size_t i = 0; i < files.count; i++)
        file_remove(disk, files.names[i]);
    DIR *sample = opendir(DATA_DIR "/format-1");
    for (const struct dirent *entry; (entry = readdir(sample)) != NULL;) {
        char path[sizeof DATA_DIR + 300];
        snprintf(path, sizeof path, DATA_DIR "/format-1/%s", entry->d_name);
        if (entry->d_name[0] == '.')
            continue;
        FILE *file = fopen(path, "rb");
        file_write(disk, entry->d_name, bytes, fread(bytes, 1, sizeof bytes, file));
        fclose(file);
    }
    closedir(sample);
    return disk;
}

static uint64_t digest_of_entries(sim_disk *disk, const char *settings) {
    winnow_db *db = NULL;
    winnow_cursor *cursor = NULL;
    REQUIRE_OK(store_open(disk, STORE_DIR, settings, &db));
    REQUIRE_OK(winnow_cursor_open(db, NULL, &cursor));
    uint64_t digest = 0;
    winnow_status status = winnow_cursor_first(cursor);
    for (; !status; status = winnow_cursor_next(cursor))
        digest = (digest * 31 + wn_hash(winnow_cursor_key(cursor))) * 31 +
                 wn_hash(winnow_cursor_value(cursor));
    REQUIRE_STATUS(status, WINNOW_NOT_FOUND);
    winnow_cursor_close(cursor);
    REQUIRE_OK(winnow_close(db));
    return digest;
}

static uint32_t version_of(sim_disk *disk, const char *name) {
    file_bytes file = file_read(disk, name);
    size_t header = name_ends_with(name, ".table") ? file.size - WN_FILE_HEADER_SIZE : 0;
    uint32_t version = file.size >= WN_FILE_HEADER_SIZE ? wn_load32(file.data + header + 8) : 0;
    free(file.data);
    return version;
}

typedef struct {
    sim_disk *cut[400];
    size_t count;
} power_cuts;

static void cut_power(void *context, sim_disk *disk) {
    power_cuts *cuts = context;
    REQUIRE(cuts->count < sizeof cuts->cut / sizeof *cuts->cut, "too many power cuts");
    cuts->cut[cuts->count] = sim_after_power_cut(disk, SIM_KEEP_ANY, test_seed() + cuts->count);
    cuts->count++;
}

/* While the manifest is old, so is every other file, and the old release can still open them. */
START_TEST(the_upgrade_survives_a_power_cut_at_every_step) {
    static const char settings[] = "memtable_size=1MiB table_size=1MiB";
    sim_disk *disk = disk_with_format_1();
    uint64_t files = files_digest(disk);
    uint64_t entries = digest_of_entries(disk, "read_only=true");
    ck_assert_uint_eq(files_digest(disk), files);

    power_cuts cuts = {.count = 0};
    sim_observe(disk, cut_power, &cuts);
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(disk, STORE_DIR, settings, &db));
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    REQUIRE_OK(winnow_close(db));
    size_t upgraded = 0;
    for (size_t i = 0; i < cuts.count; i++) {
        bool is_old = version_of(cuts.cut[i], "MANIFEST") == 1;
        upgraded += !is_old;
        file_list names = files_in(cuts.cut[i], STORE_DIR, "");
        for (size_t n = 0; is_old && n < names.count; n++) {
            if (names.names[n][0] == '0')
                ck_assert_uint_eq(version_of(cuts.cut[i], names.names[n]), 1);
        }
        ck_assert_uint_eq(digest_of_entries(cuts.cut[i], settings), entries);
        sim_disk_free(cuts.cut[i]);
    }
    ck_assert(upgraded > 0 && upgraded < cuts.count);
    sim_disk_free(disk);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("format version");
    TCase *tests = tcase_create("format version");
    tcase_add_loop_test(tests, a_newer_file_is_refused_untouched, 0, 2);
    tcase_add_test(tests, a_repair_that_meets_a_newer_file_takes_back_its_work);
    tcase_add_test(tests, a_newer_filter_costs_only_a_rebuild);
    tcase_add_loop_test(tests, only_an_even_field_may_be_passed_over, 0, 2);
    tcase_add_test(tests, the_upgrade_survives_a_power_cut_at_every_step);
    suite_add_tcase(suite, tests);
    return suite;
}
