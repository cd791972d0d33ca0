/* The file holds each row that gets, followed by its key; and after them all, the lookups. */
#include "readamp/recording.h"

#include "support/result.h"
#include "support/scratch.h"
#include "workload/requests.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
    uint32_t count, key_size;
} row_header;

/* Returns how many lookups the rows stand for. */
static size_t write_rows(FILE *file, const char *path, const invocation *call) {
    request_reader reader = requests_open(path, call, false);
    size_t gets = 0;
    uint64_t others = 0;
    for (trace_request next; !ferror(file) && requests_next(&reader, &next);) {
        if (next.operation != TRACE_GET && next.operation != TRACE_GET_AND_PUT) {
            others += next.count;
            continue;
        }
        const row_header header = {(uint32_t)next.count, (uint32_t)next.key.size};
        fwrite(&header, sizeof header, 1, file);
        fwrite(next.key.data, 1, next.key.size, file);
        gets += next.count;
    }
    if (gets == 0)
        input_refuse(reader.in, 0, "it has no key to look up%s",
                     others > 0 ? ", since only gets are taken" : "");
    if (!input_finish(reader.in))
        exit(EXIT_ERROR);
    if (others > 0)
        complain("note: %s: of %" PRIu64 " requests, only the gets were taken: %zu", path,
                 gets + others, gets);
    return gets;
}

static void expand_rows(const char *row, lookup *item, const lookup *end) {
    while (item < end) {
        row_header header;
        memcpy(&header, row, sizeof header);
        const winnow_slice key = {row + sizeof header, header.key_size};
        for (uint32_t i = 0; i < header.count; i++)
            *item++ = (lookup){.key = key};
        row += sizeof header + key.size;
    }
}

static _Noreturn void die_of(int error, const char *path, const char *dir) {
    die("%s: cannot keep its lookups in %s: %s; choose another place with --dir", path, dir,
        strerror(error));
}

recording recording_read(const char *path, const invocation *call) {
    const char *dir = scratch_for(call);
    FILE *file = scratch_nameless_file();
    if (!file)
        die_of(errno, path, dir);
    recording gets = {.count = write_rows(file, path, call)};
    if (fflush(file) != 0 || ferror(file))
        die_of(errno, path, dir);
    const size_t first_item = (size_t)ftello(file) / sizeof(lookup) + 1;
    gets.mapped_size = (first_item + gets.count) * sizeof(lookup);
    /* Once it is mapped, a full disk would be a signal. */
    const int error = posix_fallocate(fileno(file), 0, (off_t)gets.mapped_size);
    if (error)
        die_of(error, path, dir);
    gets.mapping =
        mmap(NULL, gets.mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    if (gets.mapping == MAP_FAILED)
        die_of(errno, path, dir);
    fclose(file);
    gets.items = (lookup *)gets.mapping + first_item;
    expand_rows(gets.mapping, gets.items, gets.items + gets.count);
    return gets;
}

void recording_deinit(recording *gets) {
    if (gets->mapping)
        munmap(gets->mapping, gets->mapped_size);
}
