/* Gives space back without being asked. Deletes make a tree no fuller, so the pickers that go by
 * size would leave dead data where it is, and cursors would go on stepping over it. */
#include "compaction/picker.h"

/* A table is worth rewriting when a quarter of it is dead, and pushing down when that rewrites at
 * most this many entries for each dead one. */
enum {
    DEAD_SHARE = 4,
    MOST_ENTRIES_PER_DEAD = 30
};

/* Range tombstones may take this share of the tables' bytes in memory. Applying them rewrites
 * tables, so only a limit that grows with those keeps the cost of each delete constant. */
enum {
    RANGE_TOMBSTONE_SHARE = 64
};

static bool is_hidden(const wn_range_tombstones *range_tombstones, wn_snapshot_list snapshots,
                      const wn_table *table) {
    const wn_order *order = table->env->order;
    uint64_t earliest_snapshot = wn_earliest_snapshot(snapshots, table->meta.oldest_sequence);
    wn_bounds step = {.to = &table->meta.smallest};
    while (wn_beyond(order, table->meta.largest, step)) {
        if (wn_range_tombstones_find(range_tombstones, order, *step.to, earliest_snapshot, &step) <=
            table->meta.newest_sequence)
            return false;
    }
    return true;
}

void wn_pick_hidden_tables(wn_snapshot_list snapshots, wn_plan *plan) {
    const wn_version *version = plan->version;
    for (size_t r = 0; version->range_tombstones && r < version->count; r++) {
        const wn_run *run = version->runs[r].run;
        wn_span span = {0, 0};
        for (; span.end < run->count; span.end++) {
            if (is_hidden(version->range_tombstones, snapshots, run->tables[span.end].table))
                continue;
            if (span.begin < span.end)
                break;
            span.begin = span.end + 1;
        }
        if (span.begin < span.end) {
            wn_plan_start(plan, r, span, "covered by a range delete");
            plan->action = WN_PLAN_DROP;
            return;
        }
    }
}

/* Brings the table's gain up to date with the deletes that every reader sees. Bytes that are
 * deleted again count again, which at worst makes a rewrite come early. */
static wn_rewrite_gain gain_from(const wn_range_tombstones *range_tombstones,
                                 uint64_t oldest_reader, wn_table *table) {
    const wn_order *order = table->env->order;
    wn_rewrite_gain *gain = &table->stats.gain;
    uint64_t counted =
        wn_max(gain->sequence, wn_max(table->meta.oldest_sequence, table->meta.applied_sequence));
    uint64_t seen = wn_min(oldest_reader, range_tombstones->newest);
    for (const wn_range_tombstones *layer = range_tombstones;
         layer && counted < wn_min(seen, layer->newest); layer = layer->older) {
        if (layer->oldest > seen)
            continue;
        size_t last = wn_range_tombstones_step_at(layer, order, table->meta.largest);
        for (size_t i = wn_range_tombstones_step_at(layer, order, table->meta.smallest); i <= last;
             i++) {
            if (layer->sequences[i] <= counted || layer->sequences[i] > seen)
                continue;
            gain->steps++;
            gain->dead_bytes +=
                wn_table_bytes_within(table, wn_range_tombstones_step_bounds(layer, i));
        }
    }
    gain->sequence = wn_max(counted, seen);
    return *gain;
}

/* Picks a table of which range deletes hide enough. When the deletes themselves take too much
 * room, the table with the most of them for its size will do. Taking just any would rewrite the
 * same tables again for every new delete. */
static void pick_partly_deleted(const wn_config *config, uint64_t oldest_reader, wn_plan *plan) {
    const wn_version *version = plan->version;
    bool crowded = wn_range_tombstones_memory(version->range_tombstones) >
                   wn_max(config->memtable_size / 4, version->totals.bytes / RANGE_TOMBSTONE_SHARE);
    double highest_density = 0;
    for (size_t r = 0; r < version->count; r++) {
        const wn_run *run = version->runs[r].run;
        for (size_t i = 0; i < run->count; i++) {
            wn_table *table = run->tables[i].table;
            if (atomic_load(&table->stats.unreadable))
                continue;
            wn_rewrite_gain gain = gain_from(version->range_tombstones, oldest_reader, table);
            if (gain.dead_bytes * DEAD_SHARE >= table->meta.size) {
                wn_plan_start(plan, r, (wn_span){i, i + 1}, "partly covered by range deletes");
                return;
            }
            double density = (double)gain.steps / (double)table->meta.size;
            if (crowded && density > highest_density) {
                highest_density = density;
                wn_plan_start(plan, r, (wn_span){i, i + 1}, "range deletes take too much memory");
            }
        }
    }
}

static uint64_t dead_entries(uint64_t entries, uint64_t keys, uint64_t tombstones) {
    return tombstones + (entries - keys);
}

/* Cursors pay for a compaction with one step over a dead entry for each entry that it rewrites. */
static uint64_t dead_steps(const wn_version *version, size_t run, size_t index) {
    return atomic_load(&version->runs[run].run->tables[index].table->stats.dead_steps);
}

static void plan_for_dead_entries(const wn_config *config, size_t run, size_t index,
                                  wn_plan *plan) {
    const wn_version *version = plan->version;
    const char *reason = "many entries are dead";
    bool last = run + 1 == version->count;
    if (last || version->runs[run].run->tables[index].table->meta.tombstones == 0) {
        wn_plan_start(plan, run, (wn_span){index, index + 1}, reason);
        return;
    }
    if (config->compaction == WN_LEVELED) {
        wn_plan_leveled_push(config, run, index, reason, plan);
    } else {
        wn_plan_start(plan, run, (wn_span){index, index + 1}, reason);
        while (wn_selection_end(&plan->inputs) < version->count)
            wn_plan_descend(plan, (wn_span){0});
    }
    const wn_totals *inputs = &plan->inputs.totals;
    uint64_t dead = dead_entries(inputs->entries, inputs->keys, inputs->tombstones);
    if (inputs->entries > wn_max(MOST_ENTRIES_PER_DEAD * dead, dead_steps(version, run, index)))
        plan->action = WN_PLAN_NOTHING;
}

void wn_pick_garbage(const wn_config *config, wn_snapshot_list snapshots, wn_plan *plan) {
    const wn_version *version = plan->version;
    uint64_t oldest_reader = wn_earliest_snapshot(snapshots, 0);
    for (size_t r = 0; r < version->count && !plan->action; r++) {
        const wn_run *run = version->runs[r].run;
        for (size_t i = 0; i < run->count && !plan->action; i++) {
            const wn_table_meta *has = &run->tables[i].table->meta;
            /* Only a table that every reader sees whole is sure to lose its dead entries. */
            if (has->newest_sequence <= oldest_reader &&
                (dead_entries(has->entries, has->keys, has->tombstones) * DEAD_SHARE >=
                     has->entries ||
                 dead_steps(version, r, i) >= has->entries))
                plan_for_dead_entries(config, r, i, plan);
            if (plan->action && wn_plan_has_unreadable_input(plan))
                plan->action = WN_PLAN_NOTHING;
        }
    }
    if (!plan->action && version->range_tombstones)
        pick_partly_deleted(config, oldest_reader, plan);
}
