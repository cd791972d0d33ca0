/* put, get and delete. */
#include "commands.h"
#include "common/escape.h"
#include "common/parse.h"
#include "database.h"
#include "keys.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* ---- put ---- */

static argument read_value(const char *path) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!file)
        die("%s: %s", path, strerror(errno));
    argument value = {NULL, 0};
    for (size_t capacity = 1 << 16;; capacity *= 2) {
        capacity = capacity < WINNOW_MAX_VALUE_SIZE ? capacity : WINNOW_MAX_VALUE_SIZE + 1;
        value.data = must(realloc(value.data, capacity));
        value.size += fread(value.data + value.size, 1, capacity - value.size, file);
        if (value.size > WINNOW_MAX_VALUE_SIZE)
            die("%s: too large for a value; the limit is 256 MiB", path);
        if (value.size < capacity)
            break;
    }
    if (ferror(file))
        die("%s: %s", path, strerror(errno));
    if (file != stdin)
        fclose(file);
    return value;
}

static uint64_t expiry_of(const invocation *call) {
    const char *text = flag_text(call, "ttl");
    uint64_t duration = 0;
    if (!text)
        return WINNOW_NEVER;
    if (!parse_duration(text, &duration) || duration == 0 || duration > INT64_MAX / 2)
        die("--ttl takes a time such as 500ms, 30s, 15m, 12h or 7d, not '%s'", text);
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000 + duration;
}

static int run_put(const invocation *call) {
    const char *path = flag_text(call, "value-from");
    const char *text = operand(call, 2);
    if (!path && !text)
        return complain("VALUE is missing; give it after the key, or with --value-from FILE");
    if (path && text)
        return complain("give VALUE or --value-from, not both");
    argument key = key_argument(call, operand(call, 1));
    argument value = path ? read_value(path) : value_argument(call, text);
    uint64_t expiry = expiry_of(call);
    winnow_db *db = open_database(call, ACCESS_CREATE);
    int status = EXIT_ERROR;
    if (db)
        status = close_database(
            db, checked(winnow_put_until(db, slice_of(key), slice_of(value), expiry, 0)));
    free(key.data);
    free(value.data);
    return status;
}

static const flag put_flags[] = {
    {"value-from", "FILE", NULL, "Store this file's bytes as the value; - is standard input"},
    {"ttl", "TIME", NULL, "Let the key expire after this long, such as 30s, 15m, 12h or 7d"},
    {0}};

const command put_command = {
    .name = "put",
    .operands = "DB KEY [VALUE]",
    .summary = "Store a value under a key",
    .details = "Creates the database if it is missing. The write is on the disk when put ends.",
    .example = "put fruit.db apple red\nput fruit.db --hex 00ff 0102",
    .flags = {put_flags, hex_flags, option_flags},
    .options = CREATE_OPTIONS,
    .run = run_put};

/* ---- get ---- */

/* `value` is NULL for an absent key. */
static void print_lookup(const invocation *call, winnow_slice key, const winnow_slice *value) {
    bool hex = flag_given(call, "hex");
    if (flag_given(call, "json")) {
        json_t *result = json_object();
        (hex ? set_hex : set_bytes)(result, "key", key);
        json_object_set_new(result, "found", json_boolean(value));
        if (value)
            (hex ? set_hex : set_bytes)(result, "value", *value);
        print_json(result);
        json_decref(result);
    } else if (!value) {
        if (isatty(STDERR_FILENO))
            complain("the key is absent");
    } else if (hex) {
        write_hex(stdout, *value, false);
        putchar('\n');
    } else if (isatty(STDOUT_FILENO)) {
        write_escaped(stdout, *value);
        putchar('\n');
    } else if (value->size > 0) {
        fwrite(value->data, 1, value->size, stdout);
    }
    output_failed(); /* notes the cause while errno still holds it */
}

static int get_and_print(const invocation *call, winnow_db *db, winnow_slice key) {
    winnow_buffer value = {0};
    winnow_status found = winnow_get(db, NULL, key, &value);
    int status = found == WINNOW_NOT_FOUND ? EXIT_NO : checked(found);
    winnow_slice bytes = {value.data, value.size};
    if (status != EXIT_ERROR)
        print_lookup(call, key, status == EXIT_DONE ? &bytes : NULL);
    winnow_buffer_free(&value);
    return status;
}

static int run_get(const invocation *call) {
    argument key = key_argument(call, operand(call, 1));
    winnow_db *db = open_database(call, ACCESS_READ);
    int status = db ? close_database(db, get_and_print(call, db, slice_of(key))) : EXIT_ERROR;
    free(key.data);
    return status;
}

const command get_command = {
    .name = "get",
    .operands = "DB KEY",
    .summary = "Print a key's value",
    .details = "A pipe or file gets the exact bytes, with no newline added. A terminal gets them\n"
               "escaped. The exit status is 1 if the key is absent.",
    .example = "get fruit.db apple",
    .flags = {hex_flags, json_flags, option_flags},
    .options = READ_OPTIONS,
    .run = run_get};

/* ---- delete ---- */

static int run_delete(const invocation *call) {
    const char *text = operand(call, 1);
    const char *prefix = flag_text(call, "prefix");
    bool is_range = prefix || flag_given(call, "from") || flag_given(call, "to");
    if (!text && !is_range)
        return complain("KEY is missing; give it, or a range with --from, --to or --prefix");
    if (text && is_range)
        return complain("give KEY or a range, not both");
    key_range range;
    key_range_init(&range, call);
    /* More often than not, this comes from a shell variable that was never set. */
    if (prefix && prefix[0] == '\0')
        die("an empty --prefix would delete every key; to do that, give --from ''");

    argument key = key_argument(call, text ? text : "");
    winnow_db *db = open_database(call, ACCESS_WRITE);
    int status = EXIT_ERROR;
    if (db)
        status =
            close_database(db, checked(text ? winnow_delete(db, slice_of(key), 0)
                                            : winnow_delete_range(db, range.from, range.to, 0)));
    free(key.data);
    key_range_deinit(&range);
    return status;
}

const command delete_command = {
    .name = "delete",
    .operands = "DB [KEY]",
    .summary = "Delete a key, or a range of keys",
    .details = "An absent key is no error. A range of any size is deleted in one small write.",
    .example = "delete fruit.db apple\ndelete fruit.db --from a --to c",
    .flags = {range_flags, hex_flags, option_flags},
    .options = WRITE_OPTIONS,
    .run = run_delete};
