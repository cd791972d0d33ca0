#include "support/test.h"

#include <ftw.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char root[400];

void test_scratch_init(void) {
    const char *parent = getenv("TMPDIR");
    snprintf(root, sizeof root, "%s/winnow-test-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(root)) {
        perror(root);
        exit(EXIT_FAILURE);
    }
}

void test_scratch_deinit(void) {
    test_remove_tree(root);
}

test_path test_scratch(void) {
    static atomic_uint made;
    test_path path;
    snprintf(path.text, sizeof path.text, "%s/%d-%u", root, getpid(), atomic_fetch_add(&made, 1));
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

void test_remove_tree(const char *path) {
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
