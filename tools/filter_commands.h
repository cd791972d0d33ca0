/* The `winnow filter` commands, which work on filters alone and open no database. */
#ifndef WINNOW_TOOLS_FILTER_COMMANDS_H
#define WINNOW_TOOLS_FILTER_COMMANDS_H

#include "common/command.h"

extern const command filter_calc_command, filter_build_command, filter_query_command,
    filter_inspect_command;

#endif
