/* Reads and writes filter files. */
#include "filter_file.h"

#include "common/program.h"
#include "common/save.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <winnow/winnow.h>
#include <xxhash.h>

static const char saved_magic[] = "winnowF\n";
static const char table_filter_magic[] = "winnow.F";

static bool starts_with(const char *bytes, size_t size, const char *magic) {
    return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

/* Narrows a table's filter file to the saved filter at its end; docs/format.md has the layout.
 * False if the file is damaged. */
static bool unwrap_table_filter(const char **bytes, size_t *size) {
    /* The file header, digest and hash sample; kind; prefix; bits per key; two counts. */
    enum {
        VARINT = 0
    };
    static const size_t field_sizes[] = {32, VARINT, VARINT, 8, VARINT, VARINT};
    uint64_t checksum = 0;
    size_t end = *size - sizeof checksum; /* the magic is as long */
    memcpy(&checksum, *bytes + end, sizeof checksum);
    if (le64toh(checksum) != XXH3_64bits(*bytes, end)) {
        return false;
    }
    size_t at = 0;
    for (size_t i = 0; i < sizeof field_sizes / sizeof *field_sizes; i++) {
        for (bool more = field_sizes[i] == VARINT; more && at < end; at++) {
            more = ((unsigned char)(*bytes)[at] & 0x80U) != 0;
        }
        at += field_sizes[i];
    }
    if (at > end) {
        return false;
    }
    *bytes += at;
    *size = end - at;
    return true;
}

/* Stops early if the bytes so far are no filter's, so that a huge file of something else is not
 * read into memory. The caller frees the result. */
static char *read_stream(FILE *stream, filter_form form, size_t *size) {
    size_t capacity = 65536;
    char *bytes = must(malloc(capacity));
    *size = fread(bytes, 1, capacity, stream);
    while (*size == capacity && (form != FORM_SAVED || starts_with(bytes, *size, saved_magic) ||
                                 starts_with(bytes, *size, table_filter_magic))) {
        capacity *= 2;
        bytes = must(realloc(bytes, capacity));
        *size += fread(bytes + *size, 1, capacity - *size, stream);
    }
    return bytes;
}

static winnow_filter *decode(const char *path, const char *bytes, size_t size, filter_form form) {
    if (starts_with(bytes, size, table_filter_magic) && !unwrap_table_filter(&bytes, &size)) {
        complain("%s: a table's filter file that is damaged; the next writer rebuilds it", path);
        return NULL;
    }
    winnow_filter *filter = NULL;
    winnow_filter_status status = winnow_filter_load(bytes, size, &filter);
    if (form != FORM_SAVED && status == WINNOW_FILTER_OK) {
        winnow_filter_free(filter);
        complain("%s: a saved filter, not a bare one; leave out %s", path,
                 form == FORM_PARQUET ? "--parquet" : "--bip158");
        return NULL;
    }
    if (form != FORM_SAVED) {
        status = (form == FORM_PARQUET ? winnow_filter_load_bitset
                                       : winnow_filter_load_bip158)(bytes, size, &filter);
    }
    if (form == FORM_PARQUET && status == WINNOW_FILTER_CORRUPT) {
        complain("%s: not a Parquet bitset, which is one or more blocks of 32 bytes", path);
    } else if (form == FORM_BIP158 && status == WINNOW_FILTER_CORRUPT) {
        complain("%s: not a BIP 158 set in binary, or a damaged one", path);
    } else if (status != WINNOW_FILTER_OK) {
        complain("%s: %s", path, winnow_filter_status_text(status));
    }
    return filter;
}

winnow_filter *filter_file_read(const char *path, filter_form form) {
    bool is_stdin = strcmp(path, "-") == 0;
    FILE *stream = is_stdin ? stdin : fopen(path, "rbe");
    if (stream == NULL) {
        complain("cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    size_t size = 0;
    char *bytes = read_stream(stream, form, &size);
    winnow_filter *filter = NULL;
    if (ferror(stream)) {
        complain("cannot read %s: %s", path, strerror(errno));
    } else {
        filter = decode(path, bytes, size, form);
    }
    free(bytes);
    if (!is_stdin) {
        fclose(stream);
    }
    return filter;
}

static bool write_slice(FILE *stream, const void *contents) {
    const winnow_slice *bytes = contents;
    return fwrite(bytes->data, 1, bytes->size, stream) == bytes->size;
}

static bool write_bytes(const char *path, const void *bytes, size_t size) {
    if (strcmp(path, "-") == 0) {
        fwrite(bytes, 1, size, stdout); /* checked when the program ends */
        return true;
    }
    if (save_file(path, write_slice, &(winnow_slice){bytes, size})) {
        return true;
    }
    complain("cannot write %s: %s", path, strerror(errno));
    return false;
}

bool filter_file_write(const winnow_filter *filter, const char *path, filter_form form) {
    if (form == FORM_PARQUET) {
        return write_bytes(path, winnow_filter_bitset(filter), winnow_filter_bytes(filter));
    }
    size_t size = winnow_filter_saved_size(filter);
    void *bytes = must(malloc(size));
    winnow_filter_save(filter, bytes, size);
    bool written = write_bytes(path, bytes, size);
    free(bytes);
    return written;
}

bool bip158_file_write(const uint64_t *hashes, size_t count, const char *path,
                       winnow_filter **filter) {
    size_t size = WINNOW_FILTER_BIP158_CAPACITY(count);
    void *bytes = must(malloc(size));
    winnow_filter_status status = winnow_filter_encode_bip158(hashes, count, bytes, size, &size);
    if (status == WINNOW_FILTER_OK) {
        status = winnow_filter_load_bip158(bytes, size, filter);
    }
    if (status != WINNOW_FILTER_OK) {
        complain("%s", winnow_filter_status_text(status));
    }
    bool written = status == WINNOW_FILTER_OK && write_bytes(path, bytes, size);
    free(bytes);
    return written;
}

static bool is_same(const char *path, const char *other, mode_t type) {
    struct stat one;
    struct stat two;
    return stat(path, &one) == 0 && stat(other, &two) == 0 && (one.st_mode & S_IFMT) == type &&
           one.st_dev == two.st_dev && one.st_ino == two.st_ino;
}

bool is_same_file(const char *path, const char *other) {
    return is_same(path, other, S_IFREG);
}

bool is_same_directory(const char *path, const char *other) {
    return is_same(path, other, S_IFDIR);
}
