/* The subcommands of `winnow` that work on a database, by the file that holds them. */
#ifndef WINNOW_TOOLS_CLI_COMMANDS_H
#define WINNOW_TOOLS_CLI_COMMANDS_H

#include "common/command.h"

extern const command put_command, get_command, delete_command;         /* point.c */
extern const command scan_command, dump_command;                       /* scan.c */
extern const command count_command;                                    /* count.c */
extern const command load_command;                                     /* load.c */
extern const command flush_command, compact_command, refilter_command; /* shape.c */
extern const command stats_command, tables_command;                    /* inspect.c */
extern const command explain_command;                                  /* explain.c */
extern const command lookup_command;                                   /* lookup.c */
extern const command backup_command, verify_command, repair_command;   /* admin.c */

#endif
