/* Finds an engine by name. A peer's module lies at a fixed path from the running program: one in
 * the build tree, another once installed. */
#include "engines/engine.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const module_folders[] = {BUILT_MODULES, INSTALLED_MODULES};

static bool find_module(const char *name, char *path, size_t size) {
    char program[PATH_MAX] = "";
    char *slash =
        readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;
    if (slash == NULL) {
        return false;
    }
    *slash = '\0';
    for (size_t i = 0; i < sizeof module_folders / sizeof *module_folders; i++) {
        const int length = snprintf(path, size, "%s/%s/%s.so", program, module_folders[i], name);
        if ((size_t)length < size && access(path, F_OK) == 0) {
            return true;
        }
    }
    return false;
}

static const engine *load_peer(const char *name, char *why, size_t why_size) {
    char path[PATH_MAX];
    if (!find_module(name, path, sizeof path)) {
        snprintf(why, why_size,
                 "this winnow-bench has no module for %s: build from source with lib%s-dev "
                 "present, and if you install that build, add --component peers",
                 name, name);
        return NULL;
    }
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *symbol = module != NULL ? dlsym(module, "winnow_bench_engine") : NULL;
    if (symbol == NULL) {
        snprintf(why, why_size, "cannot load %s: %s", name, dlerror());
        return NULL;
    }
    const engine *(*entry)(void) = NULL;
    memcpy(&entry, &symbol, sizeof entry); /* C has no cast from an object to a function */
    return entry();
}

const engine *engine_load(const char *name, char *why, size_t why_size) {
    if (strcmp(name, "winnow") == 0) {
        return &engine_winnow;
    }
    if (strcmp(name, "leveldb") == 0 || strcmp(name, "rocksdb") == 0 || strcmp(name, "lmdb") == 0) {
        return load_peer(name, why, why_size);
    }
    snprintf(why, why_size, "no engine is called '%s': use winnow, leveldb, rocksdb or lmdb", name);
    return NULL;
}
