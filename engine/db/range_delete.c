#include "db/range_delete.h"

#include "db/db.h"

winnow_status wn_check_range(const winnow_db *db, const winnow_slice *from,
                             const winnow_slice *to) {
    winnow_status status = wn_check_bounds((wn_bounds){from, to});
    if (!status && from && to && wn_compare(db->tables.order, *from, *to) > 0)
        return wn_fail(WINNOW_INVALID, "a range starts after its end");
    return status;
}

/* Counts from the top of the range down to a table that was covered already, so a delete that
 * keeps growing costs no more each time. */
static uint64_t newly_covered_bytes(const wn_run *run, const wn_moment *now, wn_bounds bounds) {
    uint64_t bytes = 0;
    for (wn_span span = wn_run_within(run, bounds); span.begin < span.end; span.end--) {
        const wn_table *table = run->members[span.end - 1].table;
        const wn_properties *has = &table->properties;
        if (!wn_table_within(table, bounds))
            continue;
        if (wn_moment_cover(now, table->env->order, has->smallest) > has->newest_sequence &&
            wn_moment_cover(now, table->env->order, has->largest) > has->newest_sequence)
            break;
        bytes += table->size;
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
