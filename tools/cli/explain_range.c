#include "explain_range.h"

#include "database.h"
#include "keys.h"

static void print_seek(const json_t *result, const json_t *steps) {
    static const column columns[] = {{"run", NULL, SHOW_PLAIN},
                                     {"level", NULL, SHOW_PLAIN},
                                     {"table", NULL, SHOW_PLAIN},
                                     {"range_filter_bits_per_key", "range bits/key", SHOW_PLAIN},
                                     {"empty_before", "no key before", SHOW_PLAIN},
                                     {"file_reads", "blocks read", SHOW_PLAIN},
                                     {"outcome", NULL, SHOW_PLAIN},
                                     {0}};
    print_fields(result, NULL);
    if (json_array_size(steps) == 0)
        return;
    putchar('\n');
    print_table(steps, columns);
    puts("\nA run is skipped if its range filter shows that it has no key until after the first\n"
         "one found, or until the range's end.");
}

int explain_range(const invocation *call) {
    key_range range;
    key_range_init(&range, call);
    winnow_db *db = open_database(call, ACCESS_READ);
    winnow_report *report = NULL;
    const winnow_read read = *WINNOW_READ(.from = range.from, .to = range.to);
    int status =
        db ? close_database(db, checked(winnow_explain_range(db, &read, &report))) : EXIT_ERROR;
    if (status == EXIT_DONE) {
        json_t *results = report_table(report, "result");
        json_t *steps = report_table(report, "step");
        show_keys_as_asked(call, results);
        show_keys_as_asked(call, steps);
        json_t *seek = json_pack("{sO so}", "result", json_array_get(results, 0), "steps", steps);
        if (flag_given(call, "json"))
            print_json(seek);
        else
            print_seek(json_array_get(results, 0), steps);
        json_decref(seek);
        json_decref(results);
    }
    winnow_report_free(report);
    key_range_deinit(&range);
    return status;
}
