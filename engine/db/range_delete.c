#include "db/range_delete.h"

#include "db/db.h"

winnow_status wn_check_range(const winnow_db *db, const winnow_slice *from,
                             const winnow_slice *to) {
    winnow_status status = wn_check_bounds((wn_bounds){from, to});
    if (!status && from && to && wn_compare(db->tables.order, *from, *to) > 0)
        return wn_fail(WINNOW_INVALID, "a range starts after its end");
    return status;
}

typedef enum {
    UNCOVERED,
    NEWLY_COVERED,
    ALREADY_COVERED
} coverage;

static bool is_deleted(const wn_table *table, const wn_moment *now, winnow_slice key) {
    return wn_moment_cover(now, table->env->order, key) > table->properties.newest_sequence;
}

/* Judges by the table's first and last key, since several deletes may cover it only together. A
 * wrong guess costs one early flush. The bounds meet the table. */
static coverage coverage_of(const wn_table *table, const wn_moment *now, wn_bounds bounds) {
    const wn_properties *has = &table->properties;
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
static uint64_t newly_covered_bytes(const wn_run *run, const wn_moment *now, wn_bounds bounds) {
    uint64_t bytes = 0;
    wn_span span = wn_run_within(run, bounds);
    for (int ends_done = 0; ends_done < 2 && span.begin < span.end;) {
        const wn_table *table = run->tables[ends_done == 0 ? --span.end : span.begin++].table;
        coverage covered = coverage_of(table, now, bounds);
        bytes += covered == NEWLY_COVERED ? table->size : 0;
        ends_done += covered == ALREADY_COVERED;
    }
    return bytes;
}

winnow_status wn_check_range_deletes(winnow_db *db, const winnow_batch *batch, bool *frees_tables) {
    wn_view *view = wn_views_current(&db->views);
    wn_moment now = wn_present(view, 0);
    uint64_t covered = 0;
    winnow_status status = WINNOW_OK;
    wn_decoder writes = wn_decoder_over(wn_buffer_slice(&batch->bytes));
    for (wn_write write; !status && wn_batch_next(&writes, &write);) {
        if (!write.is_range)
            continue;
        wn_bounds bounds = wn_write_bounds(&write);
        status = wn_check_range(db, bounds.from, bounds.to);
        for (size_t r = 0; !status && r < view->version->count; r++)
            covered += newly_covered_bytes(view->version->runs[r].run, &now, bounds);
    }
    wn_view_release(view);
    wn_shape shape = wn_options_shape(&db->options);
    *frees_tables = shape.style != WN_NO_COMPACTION && covered >= wn_small_table(&shape);
    return status;
}
