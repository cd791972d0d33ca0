/* Picks compactions by the bytes that they would free. A tombstone or a short value takes little
 * room, but its victim, the older entry that it hides, may be huge. No count of entries shows that.
 *
 * So a table's keys are looked up in the filters and indexes of the older runs, which are in
 * memory. That gives the blocks that may hold victims, and their sizes. A sample of those blocks is
 * read, to learn how much of them the victims really are. Each table is surveyed once after an
 * open, and only if it could free much more than its own size. */
#include "compaction/picker.h"

enum {
    /* A value that overflows a block has a block to itself. The margin is for keys and trailers. */
    LARGE_BLOCK = WN_BLOCK_SIZE + WN_BLOCK_SIZE / 4,
    /* A sample stands for at most 1/8 of the blocks before it: about 60 reads for 10,000. */
    SAMPLE_SPACING = 8,
    /* Victims must outweigh their table so many times. Ordinary overwrites come to about 1. */
    LEAST_GAIN = 2,
    /* Merge once a quarter of the inputs would go, which writes at most 3 bytes for each freed. */
    DEAD_SHARE = 4,
    /* Survey a table that could free 1/32 of the older tables that it overlaps: several add up. */
    SHARE_TO_SURVEY = 32,
};

static uint64_t block_size(const wn_table *table, size_t block) {
    return wn_blocks_size(table, block, block + 1);
}

static const wn_estimate *measure_large_blocks(wn_table *table) {
    wn_estimate *estimate = &table->stats.estimate;
    for (size_t block = 0; !estimate->measured && block < table->index.count; block++) {
        uint64_t size = block_size(table, block);
        if (size >= LARGE_BLOCK) {
            estimate->large_bytes += size;
            estimate->largest_block = wn_max(estimate->largest_block, size);
        }
    }
    estimate->measured = true;
    return estimate;
}

static bool is_worth_a_survey(const wn_version *version, size_t run, wn_table *table) {
    const wn_table_meta *meta = &table->meta;
    if (meta->entries > meta->keys && measure_large_blocks(table)->large_bytes > 0)
        return true;
    uint64_t older_bytes = 0;
    uint64_t large_bytes = 0;
    uint64_t largest_block = 0;
    for (size_t r = run + 1; r < version->count; r++) {
        const wn_run *older = version->runs[r].run;
        for (wn_span span = wn_run_touching(older, meta->smallest, meta->largest);
             span.begin < span.end; span.begin++) {
            wn_table *other = older->tables[span.begin].table;
            const wn_estimate *estimate = measure_large_blocks(other);
            older_bytes += other->meta.size;
            large_bytes += estimate->large_bytes;
            largest_block = wn_max(largest_block, estimate->largest_block);
        }
    }
    uint64_t most = wn_min(older_bytes, meta->tombstones * WN_BLOCK_SIZE +
                                            wn_min(meta->keys * largest_block, large_bytes));
    return most >= LEAST_GAIN * meta->size && most >= older_bytes / SHARE_TO_SURVEY;
}

/* Adds up the victims in blocks of one kind. */
typedef struct {
    uint64_t blocks, next_sample;
    double victim_share; /* of the last block that was read */
    double bytes;
} sampler;

typedef struct {
    const wn_version *version;
    size_t run;
    wn_block_reader reader;
    sampler ordinary, large;
} survey;

static winnow_status count_block(survey *self, wn_table *table, size_t block, winnow_slice key) {
    uint64_t size = block_size(table, block);
    sampler *kind = size >= LARGE_BLOCK ? &self->large : &self->ordinary;
    if (kind->blocks++ == kind->next_sample) {
        kind->next_sample = kind->blocks + kind->blocks / SAMPLE_SPACING;
        wn_found found;
        winnow_status status = wn_block_reader_find(&self->reader, table, block,
                                                    &(wn_query){key, WN_MAX_SEQUENCE, .peek = true},
                                                    &(wn_tally){0}, &found);
        if (status)
            return status;
        uint64_t victim = found.entry ? found.entry->value.size : 0;
        kind->victim_share = (double)wn_min(victim, WN_BLOCK_SIZE) / WN_BLOCK_SIZE;
    }
    kind->bytes += kind->victim_share * (double)size;
    return WINNOW_OK;
}

/* An overwrite in an ordinary block frees too little to look at. */
static winnow_status count_victim(survey *self, const wn_entry *entry) {
    for (size_t r = self->run + 1; r < self->version->count; r++) {
        const wn_table_ref *ref = wn_run_find(self->version->runs[r].run, entry->key);
        if (!ref || atomic_load(&ref->table->stats.unreadable))
            continue;
        const winnow_filter *filter = wn_filter_set(ref->filter);
        if (filter &&
            !winnow_filter_contains(filter, wn_hash_key(ref->table->env->order, entry->key)))
            continue;
        size_t block = wn_fences_find(&ref->table->index, entry->key);
        if (block == ref->table->index.count ||
            (block_size(ref->table, block) < LARGE_BLOCK && wn_entry_kind(entry) != WN_TOMBSTONE))
            continue;
        winnow_status status = count_block(self, ref->table, block, entry->key);
        if (status || filter)
            return status;
    }
    return WINNOW_OK;
}

static winnow_status survey_table(const wn_version *version, size_t run, wn_table *table) {
    wn_estimate *estimate = &table->stats.estimate;
    survey self = {.version = version, .run = run};
    wn_table_iterator entries = {
        .scan = {.read_ahead = wn_read_ahead_for(1), .whole = true, .keys_only = true}};
    winnow_buffer key = {0};
    winnow_status status = wn_table_seek(&entries, table, NULL);
    while (!status && entries.entry) {
        if (!key.data ||
            wn_compare(table->env->order, entries.entry->key, wn_buffer_slice(&key)) != 0) {
            status = wn_buffer_assign(&key, entries.entry->key);
            if (!status)
                status = count_victim(&self, entries.entry);
        } else if (block_size(table, entries.reader.block) >= LARGE_BLOCK &&
                   entries.entry->value.size >= WN_BLOCK_SIZE) {
            estimate->dead_within += block_size(table, entries.reader.block);
        }
        if (!status)
            status = wn_table_next(&entries);
    }
    /* A table that weighs about as much as its victims is left to the pickers that go by size. */
    uint64_t victims = (uint64_t)(self.ordinary.bytes + self.large.bytes);
    estimate->dead_in_older_runs =
        victims >= LEAST_GAIN * table->meta.size ? victims - table->meta.size : 0;
    winnow_buffer_free(&key);
    wn_table_iterator_deinit(&entries);
    wn_block_reader_deinit(&self.reader);
    return status;
}

winnow_status wn_survey_next_table(const wn_version *version, bool *surveyed) {
    *surveyed = false;
    for (wn_table_walk at = {0}; wn_version_next_table(version, &at);) {
        wn_table *table = at.ref.table;
        if (table->stats.estimate.considered)
            continue;
        table->stats.estimate.considered = true;
        *surveyed =
            !atomic_load(&table->stats.unreadable) && is_worth_a_survey(version, at.run, table);
        if (*surveyed)
            return survey_table(version, at.run, table);
    }
    return WINNOW_OK;
}

/* Only a table that every reader sees whole is sure to lose its victims. */
static wn_estimate estimate_for(uint64_t oldest_reader, const wn_table *table) {
    return table->meta.newest_sequence <= oldest_reader ? table->stats.estimate : (wn_estimate){0};
}

static bool frees_enough(const wn_plan *plan, uint64_t oldest_reader) {
    uint64_t dead = 0;
    for (size_t r = 0; r < plan->inputs.run_count; r++) {
        const wn_run *run = plan->version->runs[plan->inputs.first_run + r].run;
        for (size_t i = plan->inputs.spans[r].begin; i < plan->inputs.spans[r].end; i++) {
            wn_estimate estimate = estimate_for(oldest_reader, run->tables[i].table);
            dead += estimate.dead_within;
            dead += r + 1 < plan->inputs.run_count ? estimate.dead_in_older_runs : 0;
        }
    }
    return dead * DEAD_SHARE >= plan->inputs.totals.bytes && !wn_plan_has_unreadable_input(plan);
}

void wn_pick_for_victims(wn_snapshot_list snapshots, wn_plan *plan) {
    const wn_version *version = plan->version;
    uint64_t oldest_reader = wn_earliest_snapshot(snapshots, 0);
    for (wn_table_walk at = {0}; wn_version_next_table(version, &at);) {
        wn_estimate estimate = estimate_for(oldest_reader, at.ref.table);
        if (estimate.dead_within + estimate.dead_in_older_runs == 0)
            continue;
        wn_plan_start(plan, at.run, (wn_span){at.index, at.index + 1}, "many bytes are dead");
        if (frees_enough(plan, oldest_reader))
            return;
        while (wn_selection_end(&plan->inputs) < version->count)
            wn_plan_descend(plan, (wn_span){0});
        if (frees_enough(plan, oldest_reader))
            return;
        plan->action = WN_PLAN_NOTHING;
    }
}
