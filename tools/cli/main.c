/* The `winnow` command. */
#include "commands.h"
#include "filter_commands.h"

int main(int argc, char **argv) {
    static const command *const commands[] = {&put_command,
                                              &get_command,
                                              &delete_command,
                                              &scan_command,
                                              &count_command,
                                              &load_command,
                                              &dump_command,
                                              &flush_command,
                                              &compact_command,
                                              &refilter_command,
                                              &stats_command,
                                              &tables_command,
                                              &explain_command,
                                              &lookup_command,
                                              &backup_command,
                                              &verify_command,
                                              &repair_command,
                                              &filter_calc_command,
                                              &filter_build_command,
                                              &filter_export_command,
                                              &filter_query_command,
                                              &filter_inspect_command,
                                              NULL};
    return run_program("winnow", "winnow reads, writes and looks inside winnow databases.",
                       commands, argc, argv);
}
