/* Users' text files. The first four bytes choose the reader's settings, and the rest is the file.
 */
#include "fuzz/fuzz.h"

#include "common/input.h"

#include <string.h>

enum {
    SETTINGS_SIZE = 4
};

static void add_text(input_shape shape, input_format format, winnow_slice text) {
    unsigned char seed[400] = {(unsigned char)(shape + 3 * format)};
    memcpy(seed + SETTINGS_SIZE, text.data, text.size);
    fuzz_add_seed((winnow_slice){seed, SETTINGS_SIZE + text.size});
}

void fuzz_prepare(void) {
    static const char *const texts[] = {
        [FORMAT_AUTO] = "\xef\xbb\xbfop,key,size\r\nget,a,1\r\nput,b,20\r\n",
        [FORMAT_TSV] = "key\tvalue\napple\tred\npear\t\n",
        [FORMAT_CSV] = "key,value\n\"a,\"\"b\",\"two\nlines\"\nc;d,\n",
        [FORMAT_JSONL] = "{\"key\":\"a\\u00e9\",\"value\":[1,2.5,null]}\n{\"key\":7}\n",
        [FORMAT_KEYS] = "apple\n\npear",
        [FORMAT_DUMP] = "# winnow dump 1\na\\x00\tb\\n\n# end of dump: 1 rows\n",
        [FORMAT_LDB] = "0x6100 ==> 0xFF\n0x ==> 0x\nKeys in range: 2\n"};
    static const char utf16[] = "\xff\xfek\0\t\0v\0\n\0";
    for (input_shape shape = INPUT_PAIRS; shape <= INPUT_TRACE; shape++) {
        for (input_format format = FORMAT_AUTO; format <= FORMAT_LDB; format++) {
            add_text(shape, format, winnow_str(texts[format]));
            add_text(shape, FORMAT_AUTO, winnow_str(texts[format]));
        }
        add_text(shape, FORMAT_AUTO, (winnow_slice){utf16, sizeof utf16 - 1});
    }
}

static input_settings settings_of(const unsigned char choice[SETTINGS_SIZE]) {
    static const char *const columns[] = {NULL, "1", "2", "key", "value", "9"};
    static const char *const encodings[] = {NULL, NULL, "UTF-8", "UTF-16LE", "ISO-8859-1"};
    static const char delimiters[] = {0, ',', ';', '\t', '|'};
    return (input_settings){.shape = choice[0] % 3,
                            .format = choice[0] / 3 % 7,
                            .header = choice[0] / 21 % 3 == 1,
                            .no_header = choice[0] / 21 % 3 == 2,
                            .columns = {columns[choice[1] % 6], columns[choice[1] / 6 % 6]},
                            .encoding = encodings[choice[2] % 5],
                            .delimiter = delimiters[choice[2] / 5 % 5],
                            .skip = choice[3] % 3};
}

static size_t read_all(input *in) {
    size_t records = 0;
    input_record record;
    for (; input_next(in, &record); records++) {
        fuzz_touch(record.key);
        fuzz_touch(record.value);
        fuzz_touch(row_cell(record.cells, record.columns[COLUMN_OP]));
    }
    const char *error = input_error(in);
    FUZZ_REQUIRE(!error || strstr(error, "input"));
    return records;
}

void fuzz_one(winnow_slice bytes) {
    static const char *const names[] = {"input", "input.csv", "input.tsv", "input.jsonl"};
    if (bytes.size <= SETTINGS_SIZE)
        return;
    const unsigned char *choice = bytes.data;
    input_settings settings = settings_of(choice);
    FILE *stream = fmemopen((void *)(choice + SETTINGS_SIZE), bytes.size - SETTINGS_SIZE, "r");
    FUZZ_REQUIRE(stream);
    input *in = input_open_stream(stream, names[choice[3] / 3 % 4], &settings);
    FUZZ_REQUIRE(in);
    size_t records = read_all(in);
    FUZZ_REQUIRE(records <= bytes.size);
    if (!input_error(in) && input_rewind(in))
        FUZZ_REQUIRE(read_all(in) == records);
    input_close(in);
    fclose(stream);
}
