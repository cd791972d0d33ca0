/* The `winnow filter` commands, of which only `export` opens a database. */
#ifndef WINNOW_TOOLS_CLI_FILTER_COMMANDS_H
#define WINNOW_TOOLS_CLI_FILTER_COMMANDS_H

#include "common/command.h"

extern const command filter_calc_command, filter_build_command, filter_export_command,
    filter_query_command, filter_inspect_command;

#endif
