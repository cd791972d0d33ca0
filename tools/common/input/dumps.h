/* The two forms of dump, which are exact for any bytes and end by counting their rows:
 *
 *     # winnow dump 1                    0x6B6579 ==> 0x76616C7565
 *     key<TAB>value, both escaped        Keys in range: 1
 *     # end of dump: 1 rows
 */
#ifndef WINNOW_TOOLS_COMMON_INPUT_DUMPS_H
#define WINNOW_TOOLS_COMMON_INPUT_DUMPS_H

#include "common/input.h"
#include "common/input/source.h"

#define DUMP_NAME "# winnow dump"
#define DUMP_HEADER DUMP_NAME " 1"
#define DUMP_TRAILER "# end of dump"
#define LDB_ARROW " ==> "
#define LDB_TRAILER "Keys in range: "

/* Start it zeroed. Dumps may follow one another in a file. */
typedef struct {
    uint64_t rows; /* of the present dump */
    bool inside;   /* a dump has begun and not ended */
    bool any_ended;
} dump_reader;

bool dump_next(dump_reader *reader, source *from, input_record *record);
bool ldb_next(dump_reader *reader, source *from, input_record *record);

#endif
