/* Builds the sample databases. */
#include "fault/harness/sample.h"

#include "admin/database_dir.h"
#include "fault/harness/require.h"
#include "sstable/filter.h"

#include <stdio.h>
#include <string.h>

/* A random range delete may hide nothing, or a whole flush, and the tests count on two tables and
 * a file of range deletes. */
static workload *with_every_sort_of_file(uint64_t seed) {
    for (uint64_t attempt = 0;; attempt++) {
        REQUIRE(attempt < 20, "no seed gives every sort of file");
        workload *work = workload_new(seed + attempt, "compaction=none memtable_size=64KiB");
        workload_run(work, "bbbbpfbbrdpfPBRDBP", 1);
        if (files_in(work->disk, STORE_DIR, ".ranges").count == 1 &&
            files_in(work->disk, STORE_DIR, ".table").count == 2)
            return work;
        workload_free(work);
    }
}

workload *sample_small(bool killed) {
    workload *work = with_every_sort_of_file(test_seed());
    if (killed)
        workload_move(work, sim_after_kill(work->disk));
    else
        workload_run(work, "x", 1);
    return work;
}

workload *sample_stranger(void) {
    workload *work = with_every_sort_of_file(~test_seed());
    workload_run(work, "x", 1);
    return work;
}

workload *sample_large(void) {
    workload *work =
        workload_new(test_seed(), "compaction=none memtable_size=1MiB table_size=1MiB");
    workload_run(work, "p", 600);
    workload_run(work, "f", 1);
    workload_run(work, "ppppd", 10);
    workload_run(work, "rpf", 1);
    workload_run(work, "pB", 10);
    workload_run(work, "x", 1);
    return work;
}

file_name sample_largest(sim_disk *disk, const char *suffix) {
    file_list files = files_in(disk, STORE_DIR, suffix);
    REQUIRE(files.count > 0, "no file ends in %s", suffix);
    size_t largest = 0;
    for (size_t i = 1; i < files.count; i++)
        if (file_size(disk, files.names[i]) > file_size(disk, files.names[largest]))
            largest = i;
    file_name name;
    memcpy(name.text, files.names[largest], sizeof name.text);
    return name;
}

file_name sample_forge_filter(sim_disk *disk) {
    winnow_options *options = store_options(disk, "");
    uint64_t number = 0;
    wn_parse_file_name(sample_largest(disk, ".table").text, &number);
    wn_database_dir directory;
    wn_table *table = NULL;
    wn_filter *filter = NULL;
    REQUIRE_OK(wn_database_dir_init(&directory, STORE_DIR, options));
    REQUIRE_OK(wn_table_open(&directory.tables, number, &table));
    wn_filter_builder builder = {.order = directory.tables.order,
                                 .recipe = {WINNOW_FILTER_BLOCKED, 10}};
    REQUIRE_OK(wn_filter_builder_add(&builder, winnow_str("another key"), 0));
    REQUIRE_OK(wn_filter_builder_finish(&builder, table, &filter));
    REQUIRE_OK(wn_filter_save(table, filter));
    wn_filter_release(filter);
    wn_filter_builder_deinit(&builder);
    wn_table_release(table);
    wn_database_dir_deinit(&directory);
    winnow_options_free(options);
    file_name name;
    snprintf(name.text, sizeof name.text, "%s", wn_file_name(WN_FILE_FILTER, number).text);
    return name;
}

static int compare_either_way(void *sign, winnow_slice a, winnow_slice b) {
    return *(const int *)sign * wn_compare_bytes(a, b);
}

winnow_options *sample_comparator_options(sim_disk *disk, bool reversed) {
    static int signs[] = {1, -1};
    winnow_options *options = store_options(disk, "compaction=none");
    winnow_comparator comparator = {.size = sizeof comparator,
                                    .name = "either way",
                                    .context = &signs[reversed],
                                    .compare = compare_either_way,
                                    .equal_keys_have_equal_bytes = 1};
    REQUIRE_OK(winnow_options_set_comparator(options, &comparator));
    return options;
}

workload *sample_reversed(void) {
    workload *work = workload_new(test_seed(), "");
    winnow_options_free(work->options);
    work->options = sample_comparator_options(work->disk, true);
    workload_run(work, "ppppppppppd", 12);
    workload_run(work, "x", 1);
    return work;
}

typedef winnow_status admin_call(const char *dir, const winnow_options *, winnow_report **);

static winnow_status call_on(sim_disk *disk, admin_call *call, winnow_report **report) {
    winnow_options options = wn_options_or_defaults(NULL);
    options.config.fs = sim_fs(disk);
    size_t handles = sim_open_handles(disk);
    winnow_status status = call(STORE_DIR, &options, report);
    REQUIRE(sim_open_handles(disk) == handles, "a handle was left open");
    return status;
}

winnow_status sample_verify(sim_disk *disk, winnow_report **report) {
    return call_on(disk, winnow_verify, report);
}

winnow_status sample_repair(sim_disk *disk, winnow_report **report) {
    return call_on(disk, winnow_repair, report);
}
