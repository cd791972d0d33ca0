#include "wal/replay.h"

#include <inttypes.h>

typedef struct {
    wn_wal_reader readers[WN_LIVE_WALS];
    size_t count;
    size_t current; /* the WAL that held the last record */
    wn_replay *result;
} replayer;

/* Reads the record that comes next, from the current WAL or the start of a later one. */
static winnow_status read_next(replayer *self, size_t *index, uint64_t *end, wn_record *record) {
    for (*index = self->current; *index < self->count; ++*index) {
        *end = self->result->ends[*index];
        winnow_status status = wn_wal_read(&self->readers[*index], end, record);
        if (status == WINNOW_OK && record->sequence != self->result->sequence + 1)
            status = WINNOW_NOT_FOUND;
        if (status != WINNOW_NOT_FOUND)
            return status;
    }
    return WINNOW_NOT_FOUND;
}

static winnow_status fail_at_gap(const replayer *self, size_t index, const char *why) {
    const wn_file *file = &self->readers[index].file;
    self->result->suspect[index] = true;
    return wn_fail(WINNOW_CORRUPT, "%s/%s is damaged at offset %" PRIu64 ": %s", file->dir->path,
                   file->name.text, self->result->ends[index], why);
}

static winnow_status visit_until_gap(replayer *self, wn_batch_visitor *visit, void *context) {
    for (;;) {
        size_t index;
        uint64_t end;
        wn_record record;
        winnow_status status = read_next(self, &index, &end, &record);
        if (status)
            return status == WINNOW_NOT_FOUND ? WINNOW_OK : status;
        uint64_t count = 0;
        status = visit(context, record.sequence, record.payload, &count);
        if (status)
            return status == WINNOW_CORRUPT ? fail_at_gap(self, index, "a malformed batch")
                                            : status;
        self->current = index;
        self->result->ends[index] = end;
        self->result->sequence += count;
    }
}

/* Looks at what follows one WAL's recovered records. Sets *later once it has met a sound record,
 * and *damage to the reason why the gap is no torn tail, if it finds one. */
static winnow_status examine_tail(replayer *self, size_t index, bool *later, const char **damage) {
    wn_wal_reader *reader = &self->readers[index];
    uint64_t gap = self->result->ends[index];
    uint64_t first_sound = UINT64_MAX;
    winnow_status status;
    for (uint64_t offset = gap; (status = wn_wal_search(reader, &offset)) == WINNOW_OK;) {
        first_sound = wn_min(first_sound, offset);
        wn_record record;
        status = wn_wal_read(reader, &offset, &record);
        if (status)
            break;
        *later = true;
        if (record.synced > self->result->sequence) {
            *damage = "writes that were synced are unreadable";
            return WINNOW_OK;
        }
    }
    if (status != WINNOW_NOT_FOUND || !*later || first_sound == gap)
        return status == WINNOW_NOT_FOUND ? WINNOW_OK : status;
    bool torn = false;
    status = wn_wal_could_be_torn(reader, gap, first_sound, &torn);
    if (!torn)
        *damage = "a record is unreadable, and later ones are sound";
    return status;
}

/* The newer WAL comes first, since its records follow any gap in the older. */
static winnow_status examine_tails(replayer *self, const char **damage) {
    bool later = false;
    winnow_status status = WINNOW_OK;
    for (size_t index = self->count; index-- > 0 && !status;) {
        bool blank = true;
        status = wn_wal_is_blank(&self->readers[index], self->result->ends[index], &blank);
        self->result->unread[index] = !blank;
        if (!status && !blank && index >= self->current && !*damage)
            status = examine_tail(self, index, &later, damage);
    }
    return status;
}

static winnow_status judge_gap(replayer *self) {
    const char *damage = NULL;
    winnow_status status = examine_tails(self, &damage);
    if (status || !damage)
        return status;

    /* A live writer may have filled the gap since we passed. */
    for (size_t index = self->current; index < self->count && !status; index++)
        status = wn_wal_reader_refresh(&self->readers[index]);
    size_t index;
    uint64_t end;
    wn_record record;
    if (!status)
        status = read_next(self, &index, &end, &record);
    if (status != WINNOW_NOT_FOUND)
        return status;
    if (self->current + 1 == self->count || self->readers[self->current + 1].size == WN_WAL_START)
        return fail_at_gap(self, self->current, damage);
    self->result->suspect[0] = self->result->suspect[1] = true;
    return wn_fail(WINNOW_CORRUPT,
                   "%s/%s after offset %" PRIu64 ", or the start of %s, is damaged: %s",
                   self->readers[0].file.dir->path, self->readers[0].file.name.text,
                   self->result->ends[0], self->readers[1].file.name.text, damage);
}

winnow_status wn_wal_replay(const wn_dir *dir, const wn_wal_ref *wals, size_t count,
                            uint64_t sequence, wn_batch_visitor *visit, void *context,
                            wn_replay *result) {
    *result = (wn_replay){.sequence = sequence, .clean = true};
    replayer self = {.count = count, .result = result};
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < count && !status; i++) {
        result->ends[i] = WN_WAL_START;
        status = wn_wal_reader_open(&self.readers[i], dir, wals[i].number);
    }
    if (!status)
        status = visit_until_gap(&self, visit, context);
    for (size_t i = 0; i < count && !status; i++) {
        if (result->ends[i] < wals[i].durable_size)
            status = fail_at_gap(&self, i, "it held more when the database was closed");
        result->clean &= self.readers[i].size == wals[i].durable_size;
    }
    if (!status)
        status = judge_gap(&self);
    for (size_t i = 0; i < count; i++)
        wn_wal_reader_close(&self.readers[i]);
    return status;
}
