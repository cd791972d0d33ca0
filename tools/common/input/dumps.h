/* What a dump's writer and reader share. Each form shows whether it is whole:
 *
 *     # winnow dump 1               0x6B ==> 0x76       {   "key":"a","value":"1"}
 *     key<TAB>value, escaped        Keys in range: 1    {"key":"b","value":"2"}
 *     # end of dump: 1 rows                             {"key":"c","value":"3"   }
 *
 * JSON Lines has no place for a first or last line that other programs would not take for a row.
 * So its first row opens, and its last row closes, with spaces that no JSON parser reports. */
#ifndef WINNOW_TOOLS_COMMON_INPUT_DUMPS_H
#define WINNOW_TOOLS_COMMON_INPUT_DUMPS_H

#define DUMP_NAME "# winnow dump"
#define DUMP_HEADER DUMP_NAME " 1"
#define DUMP_TRAILER "# end of dump"
#define DUMP_EXPIRY "expires=" /* opens a third cell, with milliseconds since 1970 */
#define JSONL_EXPIRY "expires_unix_ms"
#define LDB_ARROW " ==> "
#define LDB_TRAILER "Keys in range: "
#define JSONL_MARK "   "

#endif
