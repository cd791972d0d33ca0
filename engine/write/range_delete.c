/* What a commit must know about a batch's range deletes beforehand. */
#include "write/commit.h"

winnow_status wn_check_range(const wn_order *order, wn_bounds bounds) {
    winnow_status status = wn_check_bounds(bounds);
    if (!status && bounds.from && bounds.to && wn_compare(order, *bounds.from, *bounds.to) > 0)
        return wn_fail(WINNOW_INVALID, "a range starts after its end");
    return status;
}

typedef enum {
    UNCOVERED,
    NEWLY_COVERED,
    ALREADY_COVERED
} coverage;

static bool is_deleted(const wn_table *table, const wn_read_snapshot *now, winnow_slice key) {
    return wn_read_snapshot_cover(now, table->env->order, key) > table->meta.newest_sequence;
}

/* Judges by the table's first and last key, since several deletes may cover it only together. A
 * wrong guess costs one early flush. The bounds meet the table. */
static coverage coverage_of(const wn_table *table, const wn_read_snapshot *now, wn_bounds bounds) {
    const wn_table_meta *has = &table->meta;
    bool start_deleted = is_deleted(table, now, has->smallest);
    bool end_deleted = is_deleted(table, now, has->largest);
    if (start_deleted && end_deleted)
        return ALREADY_COVERED;
    return (start_deleted || !wn_below(table->env->order, has->smallest, bounds)) &&
                   (end_deleted || !wn_beyond(table->env->order, has->largest, bounds))
               ? NEWLY_COVERED
               : UNCOVERED;
}

/* Counts inward from each end of the range, up to a table that was covered already, so a delete
 * that keeps growing costs no more each time. */
static uint64_t newly_covered_bytes(const wn_run *run, const wn_read_snapshot *now,
                                    wn_bounds bounds) {
    uint64_t bytes = 0;
    wn_span span = wn_run_within(run, bounds);
    for (int ends_done = 0; ends_done < 2 && span.begin < span.end;) {
        const wn_table *table = run->tables[ends_done == 0 ? --span.end : span.begin++].table;
        coverage covered = coverage_of(table, now, bounds);
        bytes += covered == NEWLY_COVERED ? table->meta.size : 0;
        ends_done += covered == ALREADY_COVERED;
    }
    return bytes;
}

winnow_status wn_check_range_deletes(wn_version_set *versions, const winnow_batch *batch,
                                     bool *frees_tables) {
    wn_read_state *state = wn_version_set_state(versions);
    wn_read_snapshot now = wn_present(state, 0, 0);
    uint64_t covered = 0;
    winnow_status status = WINNOW_OK;
    wn_decoder writes = wn_decoder_over(wn_buffer_slice(&batch->bytes));
    for (wn_write write; !status && wn_batch_next(&writes, &write);) {
        if (!write.is_range)
            continue;
        wn_bounds bounds = wn_write_bounds(&write);
        status = wn_check_range(versions->tables->order, bounds);
        for (size_t r = 0; !status && r < state->version->count; r++)
            covered += newly_covered_bytes(state->version->runs[r].run, &now, bounds);
    }
    wn_read_state_release(state);
    const wn_config *config = versions->config;
    *frees_tables = config->compaction != WN_NO_COMPACTION && covered >= wn_small_table(config);
    return status;
}
