/* Files as people save them, each with what the reader must make of it. */
#ifndef WINNOW_TESTS_CLI_INPUT_CASES_H
#define WINNOW_TESTS_CLI_INPUT_CASES_H

#include "common/input.h"

typedef struct {
    const char *name; /* of the file */
    const char *text;
    /* Each record as "[op ]key=value|", escaped. Then "~" and a part of each note, if there are
     * any; or, in place of all that, "!" and a part of the error. */
    const char *expected;
    input_settings settings;
} input_case;

#define DUMP "# winnow dump 1\n"

static const input_case input_cases[] = {
    /* The plain forms. */
    {"f", "a\t1\nb\t2\n", "a=1|b=2|"},
    {"f", "apple\tred\npear\tgreen\n", "apple=red|pear=green|"},
    {"f", "key\tvalue\n", "key=value|"},
    {"f", "name\tAlice\nage\t30\n", "name=Alice|age=30|"},
    {"f", "a\tx,y\nb\tz,w\n", "a=x,y|b=z,w|"},
    {"f", "a\tid,name\nb\tkey,value\n", "a=id,name|b=key,value|"},
    {"f", " a \t 007 \nb\t\n", " a = 007 |b=|~spaces around the key"},
    {"f", "a\t{\"x\":\"1\"}\nb\t\"hi\"\nc\t\"5 inch\nd\t\\n\n",
     "a={\"x\":\"1\"}|b=\"hi\"|c=\"5 inch|d=\\\\n|"},
    {"f", "{\"k\":1}\tv\n", "{\"k\":1}=v|"},
    {"f", "a\t1\nb\nc\t3\n", "a=1|b=|c=3|~line 2: lines without a tab"},
    {"f", "a\t1\n\t2\n", "a=1|=2|~line 2: the key is empty"},
    {"f.txt", "key\nit's\n\"so\"\na,b\n#x\nc;d\nend \n",
     "key=|it's=|\"so\"=|a,b=|#x=|c;d=|end =|~line 7: the spaces"},
    {"f", "", ""},
    {"f.csv", ",,\n,,\n", ""},
    {"f", "caf\xe9\n", "caf\\xe9=|~not UTF-8"},
    {"f", "caf\xe9\n", "caf\xc3\xa9=|", {.encoding = "windows-1252"}},
    {"f", "a\n", "!unknown encoding", {.encoding = "nonesuch"}},
    {"f", "\x1f\x8b\x08", "!gzip"},

    /* Keys or columns? */
    {"f", "a,1\nb,2\n", "!line 1: the commas may separate columns"},
    {"f.tsv", "a;1\nb;2\n", "!the semicolons may separate columns"},
    {"f", "a,1\nb,2\n", "a,1=|b,2=|", {.format = FORMAT_KEYS}},
    {"f", "a,1\nb,2\n", "a=1|b=2|", {.format = FORMAT_CSV}},
    {"f", "key,value\na,1\n", "a=1|"},
    {"f", "a:1\nb:2\n", "a=1|b=2|", {.delimiter = ':'}},
    {"f", "Report\n\na\t1\nb\t2\n", "!give --skip 2"},
    {"f", "Report\n\na\t1\nb\t2\n", "a=1|b=2|", {.skip = 2}},
    {"f", "x\na\t1\n", "x=|a=1|~line 1: lines without", {.header = HEADER_ABSENT}},
    {"f", "```\na\t1\n```\n", "!code fence"},

    /* Quotes. */
    {"f.csv", "key,value\n\"a,b\",\"say \"\"hi\"\"\"\nc, 5\" disk \n",
     "a,b=say \"hi\"|c= 5\" disk |~spaces around the value"},
    {"f.csv", "key,value\na,\"1\r\n\n2\"\nb,\"\"", "a=1\\r\\n\\n2|b=|"},
    {"f.csv", "key,value\na,\"open\nb,2\n", "!line 2: a quote is never closed"},
    {"f.csv", "key,value\na,\"x\"y\n", "!line 2: a quote is out of place"},
    {"f.csv", "key,value\na,\"1\n2\"\nb,2,3\n", "!line 4: the row has 3 columns"},
    {"f", "a\t\"x\ny\"\nb\t2\n", "!line 1: column 2 is in quotes"},
    {"f", "a\t1\nb\t\"say \"\"hi\"\"\"\n", "!line 2: column 2 is in quotes"},
    {"f", "a\t\"x,y\"\n", "a=\"x,y\"|", {.format = FORMAT_TSV}},
    {"f", "a\t\"x\ny\"\nb\t2\n", "a=x\\ny|b=2|~was read as data", {.format = FORMAT_CSV}},
    {"f", "\"a\"\t\"1\"\n\"b\"\t\"2\"\n", "a=1|b=2|~quotes around its cells were removed"},

    /* Delimiters. */
    {"F.CSV", "a;1\nb;2\n", "a=1|b=2|"},
    {"f.csv", "Key;Value\na;1,5\nb;2,5\n", "a=1,5|b=2,5|"},
    {"f.csv", "a;1,5\nb;2,5\n", "!both commas and semicolons"},
    {"f", "sep=;\na;1,5\nb;2,5\n", "a=1,5|b=2,5|"},
    {"f.csv", "\"sep=|\"\nkey|value\na|1\n", "a=1|"},
    {"f.csv", "a1\nb;c\nd\n", "a1=|b;c=|d=|~was read as data"},
    {"f.csv", "key,value,\na,1,\n,,\n  \nb,2,\n,,\n", "a=1|b=2|"},

    /* Headers and titles. */
    {"f.csv", " VALUE , Key \n1,a\n", "a=1|"},
    {"f.csv", "key,value\n", ""},
    {"f.csv", "id,name\n1,Ann\n", "1=Ann|~'id', 'name' was read as a header"},
    {"f.csv", "id,fruit\n1,fig\n", "1=fig|~read as a header"},
    {"f.csv", "id,name\n1,Ann\n", "id=name|1=Ann|", {.header = HEADER_ABSENT}},
    {"f.csv", "fruit,colour\nfig,green\n", "!give --header or --no-header"},
    {"f.csv", "fruit,colour\nfig,green\n", "fig=green|", {.header = HEADER_PRESENT}},
    {"f", "fruit\tstock\nfig\t1\nlime\t2\nplum\t3\n", "!give --header or --no-header"},
    {"f.csv", "k1,v1\nk2,v2\n", "k1=v1|k2=v2|~was read as data"},
    {"f.csv", "\"Q3\" sales\nkey,value\na,1\n", "a=1|~line 2: the lines above"},
    {"f.csv", "Sales, 2024\n\nkey,value\na,1\n", "a=1|~line 3: the lines above"},
    {"f", "a\t1\nkey\tvalue\nb\t2\n", "!line 2: this looks like a header"},
    {"f.csv", "key,value\na,1\nkey,value\n", "a=1|key=value|"},
    {"f", "word\nfig\n", "fig=|", {.header = HEADER_PRESENT}},

    /* A spreadsheet pads its titles. */
    {"f.csv", "Sales,\n,\nid,name\n1,Ann\n", "1=Ann|~line 3: the lines above"},
    {"f.csv", "Group,\nid,name\n1,Ann\n", "1=Ann|~line 2: the lines above"},
    {"f", "Sales\t\n\t\na\t1\n", "!give --skip 2"},
    {"f", "a\t\nb\t1\n", "a=|b=1|"},
    {"f.csv", ",fruit\nx,fig\n", "x=fig|", {.header = HEADER_PRESENT}},

    /* Choosing columns. */
    {"f.csv", "key,value,note\na,1,x\n", "!column 3 would be lost; choose with --key and --value"},
    {"f", "a\t1\nb\t2\t3\n", "!line 2: the row has 3 columns"},
    {"f.csv", "By,me\nSku ,x, NAME\n1,y,fig\n", "1=fig|~above", {.key = "sku", .value = " name"}},
    {"f.csv", "\xc3\x84,b\n1,2\n", "1=2|", {.key = "\xc3\xa4"}},
    {"f.csv", "a,b\n1,2\n", "2=1|", {.key = "b"}},
    {"f.csv", "a,b\n1,2\n", "2=1|", {.value = "a"}},
    {"f.csv", "a,b,c\n1,2,3\n", "!would be lost", {.key = "a"}},
    {"f.csv", "a,b,c\n1,2,3\n", "2=|", {.key = "b", .value = "0"}},
    {"f.csv", "1,2,3\n4,5,6\n", "3=1|6=4|", {.key = "3", .value = "1"}},
    {"f.csv", "a,2024\nx,5\n", "x=5|", {.key = "a", .value = "2024"}},
    {"f.csv", "a,b\n1,2\n", "!no column is named 'c'; --value takes", {.key = "a", .value = "c"}},
    {"f.csv", "a,a,b\n1,2,3\n", "!several columns are named 'a'", {.key = "a", .value = "b"}},
    {"f.csv", "a,b,c\n1,2,3,4\n", "!4 columns and the header 3", {.key = "a", .value = "c"}},
    {"f.csv", "key,value\na,1\nb\n", "!line 3: the row ('b') has no column 2"},
    {"f", "1\t2\n", "!has no column 5", {.key = "5", .value = "1"}},
    {"f", "1\t2\n", "!from 1", {.key = "0"}},

    /* JSON Lines. */
    {"f", "{\"value\":\"\\u00e9\\n\\u0000\",\"Key\":\"a\"}\n", "a=\xc3\xa9\\n\\x00|"},
    {"f", "{\"key\":12345678901234567890123,\"value\":1.10}\n{\"key\":\"b\"}",
     "12345678901234567890123=1.10|b=|"},
    {"f", "{ \"key\" : true , \"value\" : {\"a\": [1e3, null]} }\n", "true={\"a\": [1e3, null]}|"},
    {"f", "{\"key_hex\":\"ff00\",\"value_hex\":\"\"}\n", "\\xff\\x00=|"},
    {"f", "{\"key_hex\":\"f\"}\n", "!not pairs of hex digits"},
    {"f", "{\"key\":null,\"value\":1}\n", "!the key is null"},
    {"f", "{\"key\":\"a\",\"value\":1,\"x\":2}\n", "!would be lost"},
    {"f", "{\"id\":1,\"name\":\"a\"}\n", "!choose among 'id', 'name'"},
    {"f", "{\"id\":1,\"name\":\"a\"}\n", "1=a|", {.key = "ID"}},
    {"f", "{\"id\":1,\"x\":0,\"name\":\"a\"}\n", "a=1|", {.key = "3", .value = "id"}},
    {"f",
     "{\"id\":1,\"x\":0}\n{\"id\":2}\n",
     "!line 2: there is no field 'x'",
     {.key = "id", .value = "x"}},
    {"f",
     "{\"id\":1,\"x\":0}\n{\"id\":2,\"y\":0}\n",
     "!line 2: there is no field 'x'",
     {.key = "id"}},
    {"f", "{\"key\":1,\"key\":2}\n", "!several fields"},
    {"f", "{\"key\":1}\n{\"key\":\n", "!line 2: not valid JSON"},
    {"f", "{\"key\":1},\n", "!unexpected ','"},
    {"f", "[{\"key\":1}]\n", "!JSON array"},
    {"f", "{\n  \"key\": 1\n}\n", "!does not end on this line"},

    /* Dumps. */
    {"f.csv", DUMP "\t\na\\x00\t\\\\\\t\n# end of dump: 2 rows\n", "=|a\\x00=\\\\\\t|"},
    {"f", DUMP "a\t1\n# end of dump: 1 rows\n" DUMP "b\t2\n# end of dump: 1 rows", "a=1|b=2|"},
    {"f", DUMP "a\t1\n", "!cut short"},
    {"f", DUMP "a\t1\n# end of dump: 2 rows\n", "!the dump has 1 rows"},
    {"f", DUMP "a\t\\q\n# end of dump: 1 rows\n", "!line 2: a row of a dump"},
    {"f", DUMP "# end of dump: 0 rows\na\t1\n", "!after the end"},
    {"f", "# winnow dump 2\n", "!version"},
    {"f", "", "!cut short", {.format = FORMAT_DUMP}},
    {"f", "0x61 ==> 0x\n0x ==> 0xFF\nKeys in range: 2\n", "a=|=\\xff|"},
    {"f", "0x61 ==> 0x31\n", "a=1|~closing line"},
    {"f", "0x61 ==> 0x31\nKeys in range: 2\n", "!the dump has 1 rows"},
    {"f", "0x61 ==> 0x31\n0x62 ==> 0x3", "!line 2"},
    {"f", "a ==> 1\n", "!ldb dump --hex", {.format = FORMAT_LDB}},
    {"f", "", "!did ldb fail", {.format = FORMAT_LDB}},

    /* Keys alone, and traces. */
    {"f", "a\t1\n", "!choose with --key", {.shape = INPUT_KEYS}},
    {"f", "a\t1\n", "1=|", {.shape = INPUT_KEYS, .key = "2"}},
    {"f.csv", "n,word\n1,fig\n", "fig=|", {.shape = INPUT_KEYS, .key = "word"}},
    {"f", "17\n4\n", "17=|4=|", {.shape = INPUT_TRACE}},
    {"f", "get,a\nput,b, 10\n", "get a=|put b=10|", {.shape = INPUT_TRACE}},
    {"f", "Size;Key;Op\n5;a;put\n", "put a=5|", {.shape = INPUT_TRACE}},
    {"f", "get\ta\t1\t2\n", "!a trace has op, key and size", {.shape = INPUT_TRACE}},
    {"f", "get,a\n,b\n", "!line 2: the op is empty", {.shape = INPUT_TRACE}},
    {"f", "{\"op\":\"put\",\"key\":\"a\",\"size\":5}\n", "put a=5|", {.shape = INPUT_TRACE}},
};

#endif
