/* What salvaging a table and salvaging a WAL have in common. */
#include "admin/salvage.h"

#include "base/report.h"

#include <stdio.h>

wn_listed_file *wn_salvage_file(const wn_salvage *salvage, wn_file_type type, uint64_t number) {
    return wn_listing_find(&salvage->directory->listing, type, number);
}

winnow_status wn_salvage_note_damage(wn_salvage *salvage, wn_file_type type, uint64_t number,
                                     const char *why) {
    const wn_listed_file *listed = wn_salvage_file(salvage, type, number);
    if (!listed || (!listed->ours && type != WN_FILE_MANIFEST))
        return WINNOW_OK;
    wn_damaged_file file = {.file = *listed};
    (void)snprintf(file.why, sizeof file.why, "%s", why);
    return wn_buffer_append(&salvage->damaged, &file, sizeof file);
}

void wn_salvage_note_risk(wn_salvage *salvage, const winnow_slice *from, const winnow_slice *to,
                          const char *consequence, const char *why) {
    char message[WN_MESSAGE_SIZE + 128];
    (void)snprintf(message, sizeof message, "%s: %s", consequence, why);
    wn_report_row(salvage->findings, "at_risk");
    if (from)
        wn_report_bytes(salvage->findings, "from", *from);
    if (to)
        wn_report_bytes(salvage->findings, "to", *to);
    wn_report_text(salvage->findings, "message", message);
    salvage->ranges_at_risk++;
}

winnow_status wn_salvage_rewrite(wn_salvage *salvage, wn_iterator *entries, bool all,
                                 wn_run **run) {
    const wn_database_dir *directory = salvage->directory;
    uint64_t before_every_write = 0; /* a snapshot there keeps all tombstones, and nothing else */
    wn_rewrite_job job = {
        .env = &directory->tables,
        .next_file_number = &salvage->next_file_number,
        .table_size = wn_options_config(&directory->options).table_size,
        .compress = wn_options_config(&directory->options).compress,
        .recipe = {.kind = WINNOW_FILTER_NONE}, /* the next open builds them, within its budget */
        .survivors = {.order = directory->tables.order,
                      .snapshots = {&before_every_write, all ? 0 : 1},
                      .sequence = salvage->sequence,
                      .range_tombstones = salvage->range_tombstones},
    };
    wn_outputs outputs = {0};
    winnow_status status = wn_rewrite(&job, entries, &outputs);
    if (!status)
        status = wn_run_new(outputs.tables, outputs.count, run);
    wn_outputs_deinit(&outputs);
    return status;
}
