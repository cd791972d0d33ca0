#include "fuzz/fuzz.h"

#include "support/test.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static test_path root;

void fuzz_fail(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
    abort();
}

void fuzz_touch(winnow_slice bytes) {
    static char sink[4096];
    /* Through a volatile pointer, or the compiler drops a copy that nothing reads. */
    char *volatile to = sink;
    for (size_t at = 0; at < bytes.size; at += sizeof sink) {
        size_t left = bytes.size - at;
        memcpy(to, (const char *)bytes.data + at, left < sizeof sink ? left : sizeof sink);
    }
}

fuzz_path fuzz_scratch(const char *name) {
    fuzz_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", root.text, name);
    return path;
}

void fuzz_write_file(const char *path, winnow_slice bytes) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    FUZZ_REQUIRE(file >= 0 && write(file, bytes.data, bytes.size) == (ssize_t)bytes.size);
    close(file);
}

void fuzz_add_seed(winnow_slice seed) {
    static unsigned seeds;
    char name[32];
    snprintf(name, sizeof name, "seeds/%u", seeds++);
    fuzz_write_file(fuzz_scratch(name).text, seed);
}

static bool names_a_file(char **arguments) {
    struct stat status;
    for (; *arguments; arguments++)
        if (stat(*arguments, &status) == 0 && S_ISREG(status.st_mode))
            return true;
    return false;
}

/* Adds the seeds as one more corpus directory, unless single inputs are to be repeated. */
int LLVMFuzzerInitialize(int *count, char ***arguments) {
    static fuzz_path seeds;
    static char *extended[64];
    test_scratch_init();
    atexit(test_scratch_deinit);
    root = test_scratch();
    seeds = fuzz_scratch("seeds");
    FUZZ_REQUIRE(mkdir(root.text, 0700) == 0 && mkdir(seeds.text, 0700) == 0);
    fuzz_prepare();
    if (names_a_file(*arguments + 1))
        return 0;
    FUZZ_REQUIRE((size_t)*count + 2 <= sizeof extended / sizeof *extended);
    memcpy(extended, *arguments, (size_t)*count * sizeof *extended);
    extended[(*count)++] = seeds.text;
    *arguments = extended;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_one((winnow_slice){data, size});
    return 0;
}
