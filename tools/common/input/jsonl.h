/* JSON Lines: one object a line. */
#ifndef WINNOW_TOOLS_COMMON_INPUT_JSONL_H
#define WINNOW_TOOLS_COMMON_INPUT_JSONL_H

#include "common/input.h"
#include "common/input/row.h"

/* Start it zeroed. */
typedef struct {
    row names, values;
    row forms;   /* the first character of each value as written, which tells null from "null" */
    char *other; /* of two fields, the name of the one that was not chosen */
} jsonl_reader;

bool jsonl_next(jsonl_reader *reader, source *from, const input_settings *settings,
                input_record *record);
void jsonl_deinit(jsonl_reader *reader);

#endif
