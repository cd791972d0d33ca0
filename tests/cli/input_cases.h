/* Files as people save them, each with what the reader must make of it. */
#ifndef WINNOW_TESTS_CLI_INPUT_CASES_H
#define WINNOW_TESTS_CLI_INPUT_CASES_H

#include "common/input.h"

typedef struct {
    const char *name; /* of the file */
    const char *text;
    /* Each record as "key=value|" or "op key=size|", escaped. Then "~" and a part of the notes,
     * which is needed if there is any beside the summary. Or just "!" and a part of the error. */
    const char *expected;
    input_settings settings;
} input_case;

#define DUMP "# winnow dump 1\n"

static const input_case input_cases[] = {
    /* The plain forms. */
    {"f", "a\t1\nb\t2\n", "a=1|b=2|"},
    {"f", "apple\tred\npear\tgreen\n", "apple=red|pear=green|~'apple', 'red' was read as data"},
    {"f", "key\tvalue\n", "key=value|"},
    {"f", "name\tAlice\nage\t30\n", "name=Alice|age=30|~give --header if it is a header"},
    {"f", "a\tx,y\nb\tz,w\n", "a=x,y|b=z,w|"},
    {"f", "a\tid,name\nb\tkey,value\n", "a=id,name|b=key,value|~no header"},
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
    {"f", "a,1\nb,2\n", "!line 1: each ',' may separate columns"},
    {"f.tsv", "a;1\nb;2\n", "!each ';' may separate columns"},
    {"f", "a,1\nb,2\n", "a,1=|b,2=|", {.format = FORMAT_KEYS}},
    {"f", "a,1\nb,2\n", "a=1|b=2|", {.format = FORMAT_CSV}},
    {"f", "key,value\na,1\n", "a=1|"},
    {"f", "a:1\nb:2\n", "a=1|b=2|", {.delimiter = ':'}},
    {"f", "Report\n\na\t1\nb\t2\n", "!give --skip 2"},
    {"f", "Report\n\na\t1\nb\t2\n", "a=1|b=2|", {.skip = 2}},
    {"f", "x\na\t1\n", "x=|a=1|~line 1: lines without", {.no_header = true}},
    {"f", "```\na\t1\n```\n", "!code fence"},

    /* Quotes. */
    {"f.csv", "key,value\n\"a,b\",\"say \"\"hi\"\"\"\nc, 5\" disk \n",
     "a,b=say \"hi\"|c= 5\" disk |~spaces around the value"},
    {"f.csv", "key,value\na,\"1\r\n\n2\"\nb,\"\"", "a=1\\r\\n\\n2|b=|"},
    {"f.csv", "key,value\na,\"open\nb,2\n", "!line 2: a quote is out of place or never closed"},
    {"f.csv", "key,value\na,\"x\"y\n", "!line 2: a quote is out of place"},
    {"f.csv", "key,value\na,\"1\n2\"\nb,2,3\n", "!line 4: column 3 of"},
    {"f", "a\t\"x\ny\"\nb\t2\n", "!line 1: column 2 is in quotes"},
    {"f", "a\t1\nb\t\"say \"\"hi\"\"\"\n", "!line 2: column 2 is in quotes"},
    {"f", "a\t\"x,y\"\n", "a=\"x,y\"|", {.format = FORMAT_TSV}},
    {"f", "a\t\"x\ny\"\nb\t2\n", "a=x\\ny|b=2|~no header", {.format = FORMAT_CSV}},
    {"f", "\"a\"\t\"1\"\n\"b\"\t\"2\"\n", "a=1|b=2|~read as csv"},

    /* Delimiters. */
    {"F.CSV", "a;1\nb;2\n", "a=1|b=2|"},
    {"f.csv", "Key;Value\na;1,5\nb;2,5\n", "a=1,5|b=2,5|"},
    {"f.csv", "a;1,5\nb;2,5\n", "!both ',' and ';'"},
    {"f", "sep=;\na;1,5\nb;2,5\n", "a=1,5|b=2,5|"},
    {"f.csv", "\"sep=|\"\nkey|value\na|1\n", "a=1|"},
    {"f.csv", "a1\nb;c\nd\n", "a1=|b;c=|d=|~no header"},
    {"f.csv", "key,value,\na,1,\n,,\n  \nb,2,\n,,\n", "a=1|b=2|"},

    /* Headers and titles. */
    {"f.csv", " VALUE , Key \n1,a\n", "a=1|"},
    {"f.csv", "key,value\n", ""},
    {"f.csv", "id,name\n1,Ann\n",
     "1=Ann|~header on line 1; key = column 1 'id', value = column 2 'name'; data from line 2"},
    {"f.csv", "id,fruit\n1,fig\n", "1=fig|~header on line 1"},
    {"f.csv", "id,name\n1,Ann\n", "id=name|1=Ann|", {.no_header = true}},
    {"f.csv", "fruit,colour\nfig,green\n", "!give --header or --no-header"},
    {"f.csv", "fruit,colour\nfig,green\n", "fig=green|", {.header = true}},
    {"f", "fruit\tleft\nfig\t1\nlime\t2\nplum\t3\n", "!give --header or --no-header"},
    {"f.csv", "k1,v1\nk2,v2\n", "k1=v1|k2=v2|~no header"},
    {"f.csv", "\"Q3\" sales\nkey,value\na,1\n", "a=1|~line 1: the title '\"Q3\" sales"},
    {"f.csv", "Sales, 2024\n\nkey,value\na,1\n", "a=1|~line 1: the title"},
    {"f", "a\t1\nkey\tvalue\nb\t2\n", "!line 2: this looks like a header"},
    {"f.csv", "key,value\na,1\nkey,value\n", "a=1|key=value|~line 3: this repeats the header"},
    {"f", "word\nfig\n", "fig=|", {.header = true}},

    /* Header or data? header_corpus.h has many more. */
    {"f.csv", "x,y,z\n1,2,3", "1=2|~header on line 1"},
    {"f.csv", "x,y,z\nten,2,3\n\"a\nb\",5,6\n", "ten=2|a\\nb=5|~header on line 1"},
    {"f.csv", "who,street,city,price\nAnn,\"1, High St\",Hull,4\n", "Ann=1, High St|"},
    {"f.csv", "Ref no,Where\n7,1\"N 2\"W\n", "7=1\"N 2\"W|"},
    {"f.csv", "login,plan,seat\nann@example.org,a,b\n", "ann@example.org=a|"},
    {"f.csv", "Customer ID,Full name\nc1,Ann\n", "c1=Ann|"},
    {"f", "town\tpopulation\nHull\t260\nYork\t200\n", "Hull=260|York=200|"},
    {"f", "word,count\nthe,9\ntime,2\n", "the=9|time=2|"},
    {"f.csv", "email,\nann@example.org,\n", "ann@example.org=|"},
    {"f.csv", "country,2023\nPeru,34\nChad,18\n", "!line 1: 'country', '2023' could be a header"},
    {"f.csv", "ann,n/a\nbob,30\ncy,41\n", "!give --header or --no-header"},
    {"f.csv", "host,local\nport,80\nwait,30\n", "!give --header or --no-header"},
    {"f.csv", "apple,red\npear,green\n", "apple=red|pear=green|~data from line 1 ('apple')"},
    {"f.csv", "name,Ann\nage,30\n", "name=Ann|age=30|~'name', 'Ann' was read as data"},
    {"f", "word\tmeaning\nfig\ta fruit\n", "!give --header or --no-header"},
    {"f", "none\tzero\n1\tone\n", "!give --header or --no-header"},
    {"f", "user|1\nuser|2\n", "user|1=|user|2=|~read as keys"},
    {"f", "id|name\n1|Ann\n", "1=Ann|"},

    /* A row that might be data is never passed over. */
    {"f.csv", "ann,\nbob,\nid,name\n1,Cy\n", "!line 3: this looks like a header"},
    {"f", "ann\nbob\nid\tname\n1\tCy\n", "!give --skip 2"},
    {"f", "apple\nname\tvalue\npear\tgreen\n", "!give --skip 1"},
    {"f.csv", "7,Ann\n\nid,name\n1,Cy\n", "!give --skip 2"},
    {"f.csv", "7,Ann\nid,name\n1,Cy\n", "!give --skip 1", {.columns = {"id", "name"}}},
    {"f.csv", "ann\nemail\nbob\n", "!give --skip 1", {.columns = {"email"}}},
    {"f.csv", "Full name,\nAnn,x\n", "Ann=x|", {.header = true}},
    {"f.csv", "key,value\na,1\nTotal,1\n", "a=1|Total=1|~line 3: 'Total', '1' looks like a total"},
    {"f.csv", "key,value\na,1\nSumme,1\n", "a=1|Summe=1|~to line 3 ('Summe')"},

    /* A spreadsheet pads its titles. */
    {"f.csv", "Sales in May,\nid,name\n1,Ann\n", "1=Ann|~the title"},
    {"f.csv", "Sales\nMay\n2024\n\nid;name\n1;Ann\n", "1=Ann|~the title"},
    {"f.csv", "Sales,\n,\nid,name\n1,Ann\n", "1=Ann|~line 1: the title"},
    {"f.csv", "Group,\nid,name\n1,Ann\n", "1=Ann|~the title 'Group,'"},
    {"f.csv", "Sales report,\nid,name\n1,Ann\n", "1=Ann|~the title", {.header = true}},
    {"f.csv", "Stock,\nFruit,Shade\nfig,red\n", "fig=red|~the title", {.header = true}},
    {"f.csv", "Our picks,\nfig,red\nlime,green\n", "!give --skip 1", {.header = true}},
    {"f.csv", "Sales report\nMade today\nid,name\n1,Ann\n", "1=Ann|~the title"},
    {"f.csv", "ann,\nbob,\n,\nid,name\n1,Cy\n", "!give --skip 3"},
    {"f", "Sales\t\n\t\na\t1\n", "!give --skip 2"},
    {"f", "a\t\nb\t1\n", "a=|b=1|"},
    {"f.csv", ",fruit\nx,fig\n", "x=fig|", {.header = true}},

    /* Choosing columns. */
    {"f.csv", "key,value,note\na,1,x\n", "a=1|~1 column left out ('note')"},
    {"f", "a\t1\nb\t2\t3\n", "!line 2: column 3 of"},
    {"f.csv", "By me\nSku ,x, NAME\n1,y,fig\n", "1=fig|~title", {.columns = {"sku", " name"}}},
    {"f.csv", "\xc3\x84,b\n1,2\n", "1=2|", {.columns = {"\xc3\xa4"}}},
    {"f.csv", "A\xcc\x88,b\n1,2\n", "1=2|", {.columns = {"\xc3\xa4"}}},
    {"f.csv", "a,b\n1,2\n", "2=1|", {.columns = {"b"}}},
    {"f.csv", "a,b\n1,2\n", "2=1|", {.columns = {NULL, "a"}}},
    {"f.csv", "a,b,c\n1,2,3\n", "1=2|~left out ('c')", {.columns = {"a"}}},
    {"f.csv", "a,b,c\n1,2,3\n", "!choose among 'a', 'b', 'c'", {.columns = {"b"}}},
    {"f.csv", "a,b,c\n1,2,3\n", "2=|", {.columns = {"b", "0"}}},
    {"f.csv", "1,2,3\n4,5,6\n", "3=1|6=4|", {.columns = {"3", "1"}}},
    {"f.csv", "a,2024\nx,5\n", "x=5|", {.columns = {"a", "2024"}}},
    {"f.csv", "a,b\n1,2\n", "!nothing is named 'c'; --value takes", {.columns = {"a", "c"}}},
    {"f.csv", "a,a,b\n1,2,3\n", "!could be the key; give --key a number", {.columns = {"a", "b"}}},
    {"f.csv", "a,b,c\n1,2,3,4\n", "!holds the delimiter in quotes", {.columns = {"a", "c"}}},
    {"f.csv", "key,value\na,1\nb\n", "!line 3: the row ('b') has no column 2"},
    {"f", "1\t2\n", "!has no column 5", {.columns = {"5", "1"}}},
    {"f", "1\t2\n", "!from 1", {.columns = {"0"}}},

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
    {"f", "{\"id\":1,\"name\":\"a\"}\n", "1=a|", {.columns = {"ID"}}},
    {"f", "{\"id\":1,\"x\":0,\"name\":\"a\"}\n", "a=1|", {.columns = {"3", "id"}}},
    {"f",
     "{\"id\":1,\"x\":0}\n{\"id\":2}\n",
     "!line 2: nothing is named 'x'",
     {.columns = {"id", "x"}}},
    {"f",
     "{\"id\":1,\"x\":0}\n{\"id\":2,\"y\":0}\n",
     "!line 2: nothing is named 'x'",
     {.columns = {"id"}}},
    {"f", "{\"key\":1,\"key\":2}\n", "!could be the key"},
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
    {"f", "{   \"key\":\"a\"}\n{\"key\":\"b\"   }\n{\"key\":\"c\"}\n", "a=|b=|c=|"},
    {"f", "{   \"key\":\"a\"}\n{\"key\":\"b\"}\n", "!cut short"},
    {"f", "{   \"key\":\"a\"}\n{   \"key\":\"b\"   }\n", "!cut short"},
    {"f", "0x61 ==> 0x\n0x ==> 0xFF\nKeys in range: 2\n", "a=|=\\xff|"},
    {"f", "0x61 ==> 0x31\n", "!cut short"},
    {"f", "0x61 ==> 0x31\nKeys in range: 2\n", "!the dump has 1 rows"},
    {"f", "0x61 ==> 0x31\n0x62 ==> 0x3", "!line 2"},
    {"f", "a ==> 1\n", "!ldb dump --hex", {.format = FORMAT_LDB}},
    {"f", "", "!did ldb fail", {.format = FORMAT_LDB}},

    /* Keys alone, and traces. */
    {"f", "a\t1\n", "!choose with --key", {.shape = INPUT_KEYS}},
    {"f", "a\t1\n", "1=|", {.shape = INPUT_KEYS, .columns = {"2"}}},
    {"f.csv", "n,word\n1,fig\n", "fig=|", {.shape = INPUT_KEYS, .columns = {"word"}}},
    {"f", "17\n4\n", "17=|4=|", {.shape = INPUT_TRACE}},
    {"f", "get,a\nput,b,10\n", "get a=|put b=10|", {.shape = INPUT_TRACE}},
    {"f", "Size;Key;Op\n5;a;put\n", "put a=5|", {.shape = INPUT_TRACE}},
    {"f", "get\ta\t1\t2\n", "!give --trace-format", {.shape = INPUT_TRACE}},
    {"f", "{\"op\":\"put\",\"key\":\"a\",\"size\":5}\n", "put a=5|", {.shape = INPUT_TRACE}},
};

#endif
