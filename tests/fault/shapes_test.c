/* Odd shapes of data and of use must cost no more than the work asked for. Each test counts bytes
 * at one size and at ten times that size. */
#include "fault/harness/crashes.h"
#include "fault/harness/files.h"
#include "fault/harness/require.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define ROOMY "memtable_size=64MiB table_size=64MiB cache_size=0 "

static wn_fs uncounted;
static size_t bytes_read, bytes_written;

static int counted_read(wn_fs *fs, wn_handle file, uint64_t offset, void *data, size_t size,
                        size_t *done) {
    int error = uncounted.read(fs, file, offset, data, size, done);
    bytes_read += error ? 0 : *done;
    return error;
}

static int counted_write(wn_fs *fs, wn_handle file, uint64_t offset, const void *data,
                         size_t size) {
    bytes_written += size;
    return uncounted.write(fs, file, offset, data, size);
}

static void count_bytes_of(wn_fs *fs) {
    uncounted = *fs;
    fs->read = counted_read;
    fs->write = counted_write;
}

static sim_disk *counted_disk(void) {
    sim_disk *disk = sim_disk_new();
    count_bytes_of(sim_fs(disk));
    return disk;
}

static winnow_db *open_on(sim_disk *disk, const char *settings) {
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(disk, STORE_DIR, settings, &db));
    return db;
}

/* The value does not compress, and follows from its size. */
static winnow_status put_noise(winnow_db *db, winnow_slice key, size_t size) {
    uint64_t *words = calloc(size / 8 + 1, 8);
    uint64_t random = size;
    for (size_t i = 0; i <= size / 8; i++)
        words[i] = test_random(&random);
    winnow_status status = winnow_put(db, key, (winnow_slice){words, size}, 0);
    free(words);
    return status;
}

/* Four keys to the megabyte. */
static void put_megabytes(winnow_db *db, uint32_t megabytes) {
    for (uint32_t key = 0; key < 4 * megabytes; key++)
        REQUIRE_OK(put_noise(db, (winnow_slice){&key, 4}, 250000 + key));
}

static void require_megabytes(winnow_db *db, uint32_t megabytes) {
    for (uint32_t key = 0; key < 4 * megabytes; key++)
        REQUIRE_OK(winnow_get(db, NULL, (winnow_slice){&key, 4}, NULL));
}

/* ---- Brief processes ---- */

START_TEST(an_open_after_a_close_replays_little) {
    uint32_t megabytes = _i ? 20 : 2;
    sim_disk *disk = counted_disk();
    winnow_db *db = open_on(disk, ROOMY);
    put_megabytes(db, megabytes);
    REQUIRE_OK(winnow_close(db));
    bytes_read = 0;
    db = open_on(disk, ROOMY "read_only=true");
    ck_assert_uint_lt(bytes_read, 8192);
    require_megabytes(db, megabytes);
    REQUIRE_OK(winnow_close(db));
    sim_disk_free(disk);
}
END_TEST

START_TEST(brief_writers_make_no_tables) {
    sim_disk *disk = sim_disk_new();
    for (uint32_t key = 0; key < (_i ? 200 : 20); key++) {
        winnow_db *db = open_on(disk, ROOMY);
        REQUIRE_OK(put_noise(db, (winnow_slice){&key, 4}, 100));
        ck_assert_uint_eq(store_stat(db, "tables"), 0);
        REQUIRE_OK(winnow_close(db));
    }
    sim_disk_free(disk);
}
END_TEST

/* Whichever call fails, a close that succeeds has made every write durable, and one that fails has
 * lost none. */
START_TEST(a_close_that_cannot_flush_keeps_the_writes) {
    sim_fault fault = {
        .calls = _i ? SIM_WRITE : SIM_SYNC | SIM_RENAME, .error = _i ? ENOSPC : EIO, .lasting = _i};
    for (bool failed = true; failed; fault.skip++) {
        sim_disk *disk = sim_disk_new();
        winnow_db *db = open_on(disk, ROOMY);
        put_megabytes(db, 2);
        sim_set_fault(disk, &fault);
        winnow_status status = winnow_close(db);
        failed = sim_set_fault(disk, NULL) > 0;
        sim_disk *after = status
                              ? sim_after_kill(disk)
                              : sim_after_power_cut(disk, SIM_KEEP_ANY, test_seed() + fault.skip);
        db = open_on(after, ROOMY "read_only=true");
        require_megabytes(db, 2);
        REQUIRE_OK(winnow_close(db));
        sim_disk_free(after);
        sim_disk_free(disk);
    }
    ck_assert_uint_gt(fault.skip, 5);
}
END_TEST

static void cut_power(void *context, sim_disk *disk) {
    crash_list *cuts = context;
    cuts->disks[cuts->count] = sim_after_power_cut(disk, SIM_KEEP_ANY, test_seed() + cuts->count);
    cuts->count++;
}

START_TEST(a_power_cut_in_the_closing_flush_loses_no_synced_write) {
    sim_disk *disk = sim_disk_new();
    winnow_db *db = open_on(disk, ROOMY);
    put_megabytes(db, 2);
    REQUIRE_OK(winnow_sync(db));
    crash_list cuts = {0};
    sim_observe(disk, cut_power, &cuts);
    REQUIRE_OK(winnow_close(db));
    ck_assert_uint_gt(cuts.count, 20);
    for (size_t i = 0; i < cuts.count; i++) {
        db = open_on(cuts.disks[i], ROOMY "read_only=true");
        require_megabytes(db, 2);
        REQUIRE_OK(winnow_close(db));
        sim_disk_free(cuts.disks[i]);
    }
    sim_disk_free(disk);
}
END_TEST

/* ---- Refused puts ---- */

static void require_cheap_refusals(winnow_db *db, int cause) {
    REQUIRE_STATUS(winnow_flush(db), WINNOW_IO);
    bytes_written = 0;
    for (unsigned i = 0; i < 10; i++) {
        REQUIRE_STATUS(put_noise(db, winnow_str("key"), 1), WINNOW_IO);
        REQUIRE_MENTION(strerror(cause));
    }
    ck_assert_uint_lt(bytes_written, 8192);
}

static void require_writing_resumes(winnow_db *db, uint32_t megabytes) {
    REQUIRE_OK(put_noise(db, winnow_str("key"), 1));
    require_megabytes(db, megabytes);
    REQUIRE_OK(winnow_close(db));
}

START_TEST(a_put_that_a_full_or_failing_disk_refuses_writes_little) {
    uint32_t megabytes = _i % 2 ? 10 : 1;
    bool full = _i / 2;
    sim_disk *disk = counted_disk();
    winnow_db *db = open_on(disk, ROOMY);
    put_megabytes(db, megabytes);
    if (full) {
        sim_set_capacity(disk, sim_bytes_used(disk) + (size_t)megabytes * 800000);
        /* The first refusal spends the reserve, and the next tries with that much more room. */
        REQUIRE_STATUS(winnow_flush(db), WINNOW_IO);
    } else {
        sim_set_fault(disk, &(sim_fault){.calls = SIM_SYNC, .lasting = true});
    }
    require_cheap_refusals(db, full ? ENOSPC : EIO);
    sim_set_fault(disk, NULL);
    sim_set_capacity(disk, sim_bytes_used(disk) + (size_t)megabytes * 1100000);
    require_writing_resumes(db, megabytes);
    sim_disk_free(disk);
}
END_TEST

START_TEST(a_put_that_a_file_size_limit_refuses_writes_little) {
    uint32_t megabytes = _i ? 10 : 1;
    count_bytes_of(wn_posix_fs());
    winnow_db *db = NULL;
    REQUIRE_OK(store_open(NULL, test_scratch().text, ROOMY, &db));
    put_megabytes(db, megabytes);
    struct rlimit before;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &before), 0);
    struct rlimit lower = {(rlim_t)megabytes * 800000, before.rlim_max};
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &lower), 0);
    require_cheap_refusals(db, EFBIG);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &before), 0);
    require_writing_resumes(db, megabytes);
    *wn_posix_fs() = uncounted;
}
END_TEST

/* The disk gains no room, but the flush needs less. */
START_TEST(writing_resumes_when_a_snapshot_ends) {
    sim_disk *disk = sim_disk_new();
    winnow_db *db = open_on(disk, ROOMY);
    winnow_snapshot *snapshot = NULL;
    put_megabytes(db, 1);
    REQUIRE_OK(winnow_snapshot_open(db, &snapshot));
    put_megabytes(db, 1);
    sim_set_capacity(disk, sim_bytes_used(disk) + 1500000);
    REQUIRE_STATUS(winnow_flush(db), WINNOW_IO);
    require_cheap_refusals(db, ENOSPC);
    winnow_snapshot_close(snapshot);
    require_writing_resumes(db, 1);
    sim_disk_free(disk);
}
END_TEST

/* ---- Long keys ---- */

/* Keys share all but their first and last bytes, so no fence is short and no prefix is common. */
static winnow_slice long_key(uint8_t *room, size_t size, uint32_t number) {
    memset(room, 'p', size);
    room[0] = number % 2;
    uint32_t end = htobe32(number);
    memcpy(room + size - sizeof end, &end, sizeof end);
    return (winnow_slice){room, size};
}

START_TEST(the_index_is_a_small_part_of_long_keys) {
    static const struct {
        size_t key, value;
    } sizes[] = {{420, 1}, {3900, 1}, {4200, 1}, {4200, 4200}, {42000, 1}, {65536, 5000}};
    static uint8_t room[WINNOW_MAX_KEY_SIZE];
    size_t size = sizes[_i].key;
    uint32_t count = (uint32_t)(40 + 600000 / size);
    sim_disk *disk = sim_disk_new();
    winnow_db *db = open_on(disk, ROOMY);
    for (uint32_t i = 0; i < count; i++)
        REQUIRE_OK(put_noise(db, long_key(room, size, i), sizes[_i].value));
    REQUIRE_OK(winnow_flush(db));
    /* Besides the index, a table holds its first and last key. */
    size_t bytes = count * (size + sizes[_i].value);
    ck_assert_uint_lt(store_stat(db, "index_bytes"), bytes / 14 + 6 * size);
    for (uint32_t i = 0; i < count + 7; i += 7)
        REQUIRE_STATUS(winnow_get(db, NULL, long_key(room, size, i), NULL),
                       i < count ? WINNOW_OK : WINNOW_NOT_FOUND);
    REQUIRE_OK(winnow_close(db));
    winnow_options *options = store_options(disk, "");
    REQUIRE_OK(winnow_verify(STORE_DIR, options, NULL));
    winnow_options_free(options);
    sim_disk_free(disk);
}
END_TEST

/* ---- Large neighbours ---- */

/* Takes at most `most` entries, and says how many there were. */
static size_t scan(winnow_db *db, const char *from, const char *to, bool forward, size_t most) {
    winnow_slice bounds[] = {winnow_str(from ? from : ""), winnow_str(to ? to : "")};
    winnow_cursor *cursor = NULL;
    REQUIRE_OK(winnow_cursor_open(
        db, WINNOW_READ(.from = from ? &bounds[0] : NULL, .to = to ? &bounds[1] : NULL), &cursor));
    size_t count = 0;
    winnow_status status = forward ? winnow_cursor_first(cursor) : winnow_cursor_last(cursor);
    while (!status && ++count < most)
        status = forward ? winnow_cursor_next(cursor) : winnow_cursor_prev(cursor);
    REQUIRE(status <= WINNOW_NOT_FOUND, "%s", winnow_error());
    winnow_cursor_close(cursor);
    return count;
}

/* Half of it compresses. */
static void put_large(winnow_db *db, const char *key, size_t size) {
    uint64_t *words = calloc(size / 8, 8);
    uint64_t random = size;
    for (size_t i = 0; i < size / 16; i++)
        words[i] = test_random(&random);
    REQUIRE_OK(winnow_put(db, winnow_str(key), (winnow_slice){words, size}, 0));
    free(words);
}

/* Small entries lie between two large ones: two of them, or enough to start read-ahead. They are
 * in the same table or in the memtable, and the large ones are compressed or not. */
START_TEST(reads_pass_by_large_neighbours) {
    size_t size = _i & 1 ? 4000000 : 400000;
    size_t small = _i & 2 ? 300 : 2;
    sim_disk *disk = counted_disk();
    winnow_db *db =
        open_on(disk, _i & 4 ? ROOMY "filter=none compression=none" : ROOMY "filter=none");
    put_large(db, "blob/first", size);
    put_large(db, "video/first", size);
    put_large(db, "zip/first", size);
    if (_i & 8)
        REQUIRE_OK(winnow_flush(db));
    for (size_t i = 0; i < small; i++) {
        char key[32];
        snprintf(key, sizeof key, "m/%zu", i);
        REQUIRE_OK(put_noise(db, winnow_str(key), 100 + i % 50));
    }
    if (!(_i & 8))
        REQUIRE_OK(winnow_flush(db));
    REQUIRE_OK(winnow_close(db));
    db = open_on(disk, ROOMY);

    bytes_read = 0;
    for (int forward = 0; forward < 2; forward++) {
        ck_assert_uint_eq(scan(db, "m/", "m0", forward, SIZE_MAX), small);
        ck_assert_uint_eq(scan(db, "c", "video/first", forward, SIZE_MAX), small);
        ck_assert_uint_eq(scan(db, forward ? "c" : NULL, forward ? NULL : "n", forward, small),
                          small);
        ck_assert_uint_eq(scan(db, "w", "x", forward, SIZE_MAX), 0);
    }
    REQUIRE_OK(winnow_get(db, NULL, winnow_str("m/1"), NULL));
    const char *const absent[] = {"blob/g", "c", "n", "video", "video/g", "w", "zip"};
    for (size_t i = 0; i < sizeof absent / sizeof *absent; i++)
        REQUIRE_STATUS(winnow_get(db, NULL, winnow_str(absent[i]), NULL), WINNOW_NOT_FOUND);
    ck_assert_uint_lt(bytes_read, 16384 + small * 1200);
    ck_assert_uint_eq(scan(db, NULL, NULL, true, SIZE_MAX), small + 3);
    ck_assert_uint_eq(scan(db, NULL, NULL, false, SIZE_MAX), small + 3);
    REQUIRE_OK(winnow_close(db));
    sim_disk_free(disk);
}
END_TEST

/* The first bytes of a large block are read without their checksum. */
START_TEST(damage_to_the_start_of_a_large_block_hides_no_key) {
    sim_disk *disk = sim_disk_new();
    const char *settings = _i ? ROOMY "filter=none compression=none" : ROOMY "filter=none";
    winnow_db *db = open_on(disk, settings);
    put_large(db, "blob/1", 200000);
    put_large(db, "blob/3", 200000);
    REQUIRE_OK(winnow_flush(db));
    file_list tables = files_in(disk, STORE_DIR, ".table");
    winnow_slice to = winnow_str("blob/2");
    for (size_t bit = 0; bit < (size_t)48 * 8; bit++) {
        file_flip(disk, tables.names[0], bit / 8, (uint8_t)(1U << bit % 8));
        winnow_cursor *cursor = NULL;
        REQUIRE_OK(winnow_cursor_open(db, WINNOW_READ(.to = &to), &cursor));
        REQUIRE_STATUS(winnow_cursor_first(cursor), WINNOW_CORRUPT);
        REQUIRE_STATUS(winnow_cursor_last(cursor), WINNOW_CORRUPT);
        winnow_cursor_close(cursor);
        REQUIRE_STATUS(winnow_get(db, NULL, winnow_str("blob/1"), NULL), WINNOW_CORRUPT);
        file_flip(disk, tables.names[0], bit / 8, (uint8_t)(1U << bit % 8));
    }
    REQUIRE_OK(winnow_close(db));
    sim_disk_free(disk);
}
END_TEST

enum {
    MIXED_KEYS = 24,
    MIXED_SNAPSHOTS = 6
};

typedef struct {
    winnow_snapshot *snapshot;
    size_t sizes[MIXED_KEYS]; /* of each key's value; 0 if it is absent */
} mixed_state;

static winnow_slice mixed_key(char room[4], size_t number) {
    memset(room, (char)('a' + number), 4);
    return (winnow_slice){room, 4};
}

/* Seeks, and then steps back and forth at random. */
static void require_mixed_state(winnow_db *db, const mixed_state *state, uint64_t *random) {
    char room[4];
    winnow_cursor *cursor = NULL;
    REQUIRE_OK(winnow_cursor_open(db, WINNOW_READ(.snapshot = state->snapshot), &cursor));
    size_t at = test_random(random) % MIXED_KEYS;
    REQUIRE_STATUS(
        winnow_get(db, WINNOW_READ(.snapshot = state->snapshot), mixed_key(room, at), NULL),
        state->sizes[at] ? WINNOW_OK : WINNOW_NOT_FOUND);
    winnow_status status = winnow_cursor_seek(cursor, mixed_key(room, at));
    for (bool forward = true;;) {
        while (at < MIXED_KEYS && state->sizes[at] == 0)
            at = forward ? at + 1 : at - 1;
        REQUIRE_STATUS(status, at < MIXED_KEYS ? WINNOW_OK : WINNOW_NOT_FOUND);
        if (status)
            break;
        ck_assert_mem_eq(winnow_cursor_key(cursor).data, mixed_key(room, at).data, 4);
        ck_assert_uint_eq(winnow_cursor_value(cursor).size, state->sizes[at]);
        forward ^= test_random(random) % 6 == 0;
        status = forward ? winnow_cursor_next(cursor) : winnow_cursor_prev(cursor);
        at = forward ? at + 1 : at - 1;
    }
    winnow_cursor_close(cursor);
}

/* Placeholders meet other versions of their keys, in their own table and in others. */
START_TEST(cursors_agree_with_a_model_among_large_values) {
    uint64_t random = test_seed() + (uint64_t)_i;
    sim_disk *disk = sim_disk_new();
    winnow_db *db = open_on(disk, ROOMY "compaction=none table_size=1MiB");
    mixed_state now = {0};
    mixed_state past[MIXED_SNAPSHOTS] = {0};
    for (size_t step = 0; step < 300; step++) {
        char room[2][4];
        size_t key = test_random(&random) % MIXED_KEYS;
        uint64_t choice = test_random(&random) % 20;
        winnow_slice from = mixed_key(room[0], key);
        if (choice == 0) {
            size_t end = key + 1 + test_random(&random) % (MIXED_KEYS - key);
            winnow_slice to = mixed_key(room[1], end);
            REQUIRE_OK(winnow_delete_range(db, &from, &to, 0));
            memset(now.sizes + key, 0, (end - key) * sizeof *now.sizes);
        } else {
            now.sizes[key] = choice < 5 ? 0 : step + (choice < 12 ? 1 : 70000);
            REQUIRE_OK(now.sizes[key] ? put_noise(db, from, now.sizes[key])
                                      : winnow_delete(db, from, 0));
        }
        mixed_state *state = &past[test_random(&random) % MIXED_SNAPSHOTS];
        if (step % 10 == 0) {
            winnow_snapshot_close(state->snapshot);
            *state = now;
            REQUIRE_OK(winnow_snapshot_open(db, &state->snapshot));
        }
        if (step % 40 == 39)
            REQUIRE_OK(step == 159 ? winnow_compact(db, NULL, NULL) : winnow_flush(db));
        require_mixed_state(db, state->snapshot ? state : &now, &random);
    }
    for (size_t i = 0; i < MIXED_SNAPSHOTS; i++)
        winnow_snapshot_close(past[i].snapshot);
    REQUIRE_OK(winnow_close(db));
    sim_disk_free(disk);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("shapes");
    TCase *tests = tcase_create("shapes");
    tcase_add_loop_test(tests, an_open_after_a_close_replays_little, 0, 2);
    tcase_add_loop_test(tests, brief_writers_make_no_tables, 0, 2);
    tcase_add_loop_test(tests, a_close_that_cannot_flush_keeps_the_writes, 0, 2);
    tcase_add_test(tests, a_power_cut_in_the_closing_flush_loses_no_synced_write);
    tcase_add_loop_test(tests, a_put_that_a_full_or_failing_disk_refuses_writes_little, 0, 4);
    tcase_add_loop_test(tests, a_put_that_a_file_size_limit_refuses_writes_little, 0, 2);
    tcase_add_test(tests, writing_resumes_when_a_snapshot_ends);
    tcase_add_loop_test(tests, the_index_is_a_small_part_of_long_keys, 0, 6);
    tcase_add_loop_test(tests, reads_pass_by_large_neighbours, 0, 16);
    tcase_add_loop_test(tests, damage_to_the_start_of_a_large_block_hides_no_key, 0, 2);
    tcase_add_loop_test(tests, cursors_agree_with_a_model_among_large_values, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}
