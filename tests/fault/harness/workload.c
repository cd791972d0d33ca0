/* The steps of a script. */
#include "fault/harness/workload.h"

#include "fault/harness/require.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned draw(workload *work, unsigned bound) {
    return (unsigned)(test_random(&work->random) % bound);
}

/* ---- Writing ---- */

static edit draw_edit(workload *work, char kind) {
    unsigned key = draw(work, KEY_COUNT);
    if (kind == 'p' && key % 16 == 15 && work->last_stamp % 2 == 0)
        return (edit){key, key + 1, ABSENT, true};
    if (kind == 'p')
        return (edit){key, key + 1, ++work->last_stamp, false};
    unsigned end = key + 1 + (kind == 'r' ? 1 + draw(work, KEY_COUNT / 8) : 0);
    return (edit){key, end < KEY_COUNT ? end : KEY_COUNT, ABSENT, false};
}

/* Adds the edit to `batch`, or writes it alone if that is NULL. */
static winnow_status send_edit(winnow_db *db, winnow_batch *batch, edit change, unsigned flags) {
    key_text texts[] = {key_of(change.from), key_of(change.to)};
    winnow_slice from = winnow_str(texts[0].text);
    winnow_slice to = winnow_str(texts[1].text);
    if (change.stamp != ABSENT) {
        uint8_t room[MAX_VALUE_SIZE];
        winnow_slice value = value_of(change.stamp, room);
        uint64_t expiry = expiry_of(change.stamp);
        return batch ? winnow_batch_put_until(batch, from, value, expiry)
                     : winnow_put_until(db, from, value, expiry, flags);
    }
    if (change.expired)
        return batch ? winnow_batch_put_until(batch, from, to, 1)
                     : winnow_put_until(db, from, to, 1, flags);
    if (change.to == change.from + 1)
        return batch ? winnow_batch_delete(batch, from) : winnow_delete(db, from, flags);
    const winnow_slice *end = change.to == KEY_COUNT ? NULL : &to;
    return batch ? winnow_batch_delete_range(batch, &from, end)
                 : winnow_delete_range(db, &from, end, flags);
}

/* The key's stamp before the write that is under way; UNREAD if a failed write may have set it. */
static uint32_t stamp_before(const history *past, unsigned key) {
    for (size_t w = past->begun - 1; w-- > 0;) {
        const history_write *write = &past->writes[w];
        for (unsigned i = write->edit_count; i-- > 0;)
            if (write->edits[i].from <= key && key < write->edits[i].to)
                return write->failed ? UNREAD : write->edits[i].stamp;
    }
    return ABSENT;
}

static winnow_status expect_stamp(winnow_batch *batch, unsigned key, uint32_t stamp) {
    uint8_t room[MAX_VALUE_SIZE];
    winnow_slice value = value_of(stamp, room);
    return winnow_batch_expect(batch, winnow_str(key_of(key).text),
                               stamp == ABSENT ? NULL : &value);
}

/* A batch that would delete everything, but expects a value that was never written. No fault may
 * let it through, and no crash may bring it out. */
static winnow_status send_doomed_write(workload *work, unsigned key, unsigned flags) {
    winnow_batch_clear(work->batch);
    winnow_status status = winnow_batch_delete_range(work->batch, NULL, NULL);
    if (status == WINNOW_OK)
        status = expect_stamp(work->batch, key, work->last_stamp + 1);
    if (status == WINNOW_OK)
        status = winnow_write(work->db, work->batch, flags);
    REQUIRE(status != WINNOW_OK, "a false expectation of key %u passed", key);
    return status == WINNOW_CONFLICT ? WINNOW_OK : status;
}

/* A batch of an even number of edits is conditional on its first key. */
static winnow_status send_write(workload *work, const history_write *write, unsigned flags) {
    if (write->edit_count == 1)
        return send_edit(work->db, NULL, write->edits[0], flags);
    unsigned key = write->edits[0].from;
    uint32_t stamp = write->edit_count % 2 ? UNREAD : stamp_before(&work->past, key);
    winnow_status status = stamp == UNREAD ? WINNOW_OK : send_doomed_write(work, key, flags);
    winnow_batch_clear(work->batch);
    if (status == WINNOW_OK && stamp != UNREAD)
        status = expect_stamp(work->batch, key, stamp);
    for (unsigned i = 0; i < write->edit_count && status == WINNOW_OK; i++)
        status = send_edit(NULL, work->batch, write->edits[i], 0);
    if (status == WINNOW_OK)
        status = winnow_write(work->db, work->batch, flags);
    REQUIRE(status != WINNOW_CONFLICT, "a true expectation of key %u failed", key);
    return status;
}

static winnow_status note_synced(workload *work, winnow_status status) {
    if (status == WINNOW_OK)
        work->past.synced = work->past.acknowledged;
    return status;
}

static winnow_status write_step(workload *work, char kind, unsigned flags) {
    static const char batch_kinds[] = "ppppppppppppppppdddr";
    history *past = &work->past;
    REQUIRE(past->begun < MAX_WRITES, "the history is full");
    history_write *write = &past->writes[past->begun];
    write->edit_count = kind == 'b' ? 2 + draw(work, MAX_EDITS - 1) : 1;
    for (unsigned i = 0; i < write->edit_count; i++) {
        const char *source = kind == 'b' ? &batch_kinds[draw(work, sizeof batch_kinds - 1)] : &kind;
        write->edits[i] = draw_edit(work, *source);
    }
    past->begun++;
    winnow_status status = send_write(work, write, flags);
    write->failed = status != WINNOW_OK;
    if (status == WINNOW_OK)
        past->acknowledged = past->begun;
    return flags & WINNOW_SYNC ? note_synced(work, status) : status;
}

/* ---- Reading ---- */

static winnow_status read_step(const workload *work, winnow_db *db, read_method method) {
    contents found;
    winnow_status status = store_read(db, method, &found);
    history_match(&work->past, work->past.begun, work->past.begun, &found);
    return status;
}

static winnow_status reader_step(const workload *work) {
    winnow_db *reader = NULL;
    winnow_status status = winnow_open(work->dir, work->reader_options, &reader);
    if (status != WINNOW_OK)
        return status;
    status = read_step(work, reader, BY_GETS);
    winnow_status closed = winnow_close(reader);
    return status != WINNOW_OK ? status : closed;
}

static winnow_status reports_step(winnow_db *db) {
    winnow_report *reports[3] = {NULL};
    winnow_status status = winnow_stats(db, &reports[0]);
    if (status == WINNOW_OK)
        status = winnow_tables(db, &reports[1]);
    if (status == WINNOW_OK)
        status = winnow_explain(db, NULL, winnow_str(key_of(KEY_COUNT / 2).text), &reports[2]);
    for (size_t i = 0; i < 3; i++)
        winnow_report_free(reports[i]);
    return status;
}

/* ---- Other steps ---- */

static winnow_status compact_step(workload *work) {
    key_text text = key_of(draw(work, KEY_COUNT));
    winnow_slice bound = winnow_str(text.text);
    unsigned shape = draw(work, 3);
    return winnow_compact(work->db, shape == 0 ? &bound : NULL, shape == 1 ? &bound : NULL);
}

key_text checkpoint_dir(size_t index) {
    key_text dir;
    snprintf(dir.text, sizeof dir.text, "copy%u", (unsigned)index);
    return dir;
}

static winnow_status checkpoint_step(workload *work) {
    size_t index = work->checkpoints_begun;
    REQUIRE(index < MAX_CHECKPOINTS, "too many checkpoints");
    work->checkpoint_writes[index] = work->past.begun;
    work->checkpoints_begun++;
    winnow_status status = winnow_checkpoint(work->db, checkpoint_dir(index).text);
    work->checkpoint_made[index] = status == WINNOW_OK;
    work->checkpoints_ended++;
    return status;
}

static winnow_status close_step(workload *work) {
    winnow_status status = winnow_close(work->db);
    work->db = NULL;
    return note_synced(work, status);
}

static winnow_status step_when_open(workload *work, char step) {
    static const char read_steps[] = "gmnv"; /* in the order of read_method */
    if (strchr("pdrbPDRB", step))
        return write_step(work, (char)tolower(step), isupper(step) ? WINNOW_SYNC : 0);
    if (strchr(read_steps, step))
        return read_step(work, work->db, (read_method)(strchr(read_steps, step) - read_steps));
    switch (step) {
    case 's':
        return note_synced(work, winnow_sync(work->db));
    case 'f':
        return note_synced(work, winnow_flush(work->db));
    case 'c':
        return compact_step(work);
    case 't':
        return winnow_settle(work->db);
    case 'i':
        return winnow_refilter(work->db, work->filter_options[work->refilters++ % 2], 0, NULL);
    case 'k':
        return checkpoint_step(work);
    case 'e':
        return reader_step(work);
    case 'a':
        return reports_step(work->db);
    case 'x':
        return close_step(work);
    default:
        REQUIRE(step == 'o', "no step is called '%c'", step);
        return WINNOW_OK;
    }
}

winnow_status workload_step(workload *work, char step) {
    winnow_status status = work->db ? WINNOW_OK : winnow_open(work->dir, work->options, &work->db);
    if (status != WINNOW_OK)
        return status;
    work->created = true;
    return step_when_open(work, step);
}

void workload_run(workload *work, const char *script, unsigned times) {
    for (unsigned i = 0; i < times; i++)
        for (const char *step = script; *step; step++) {
            winnow_status status = workload_step(work, *step);
            REQUIRE(status == WINNOW_OK, "step '%c' gave status %d: %s", *step, status,
                    winnow_error());
        }
}

/* ---- Crashes ---- */

void workload_require_survivors(const workload *work, sim_disk *disk, size_t least) {
    contents found = store_contents_at(disk, work->dir, "");
    history_match(&work->past, least, work->past.begun, &found);
}

void workload_require_crash_safety(workload *work) {
    sim_disk *killed = sim_after_kill(work->disk);
    workload_require_survivors(work, killed, work->past.acknowledged);
    sim_disk_free(killed);
    sim_disk *cut = sim_after_power_cut(work->disk, SIM_KEEP_ANY, test_random(&work->random));
    workload_require_survivors(work, cut, work->past.synced);
    sim_disk_free(cut);
}

/* ---- Lifetime ---- */

static void leave_disk(workload *work) {
    (void)winnow_close(work->db);
    work->db = NULL;
    REQUIRE(!work->disk || sim_open_handles(work->disk) == 0, "a handle was left open");
    sim_disk_free(work->disk);
    winnow_options_free(work->options);
    winnow_options_free(work->reader_options);
}

static void count_errors(void *work, winnow_event event, const char *message) {
    (void)message;
    ((workload *)work)->errors_logged += event == WINNOW_EVENT_ERROR;
}

void workload_move(workload *work, sim_disk *disk) {
    leave_disk(work);
    work->disk = disk;
    work->options = store_options(disk, work->settings);
    REQUIRE_OK(winnow_options_set_logger(work->options, count_errors, work));
    work->reader_options = store_options(disk, "read_only=true");
}

workload *workload_new(uint64_t seed, const char *settings) {
    workload *work = memset(sim_resize(NULL, 1, sizeof *work), 0, sizeof *work);
    work->dir = STORE_DIR;
    work->settings = settings;
    work->random = seed;
    work->last_stamp = UNREAD + (uint32_t)(test_random(&seed) >> 34);
    work->batch = winnow_batch_new();
    work->filter_options[0] = store_options(NULL, "filter=ribbon filter_bits=7");
    work->filter_options[1] = store_options(NULL, "filter=blocked filter_bits=12");
    workload_move(work, sim_disk_new());
    return work;
}

void workload_free(workload *work) {
    leave_disk(work);
    winnow_options_free(work->filter_options[0]);
    winnow_options_free(work->filter_options[1]);
    winnow_batch_free(work->batch);
    free(work);
}
