/* LevelDB's options, with its defaults and ranges; and the cache and environment they refer to. */
#include "settings.h"

#include "error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    GIB = 1 << 30,
    DEFAULT_CACHE_SIZE = 8 * MIB
};

/* ---- Translation ---- */

static size_t clamp(size_t value, size_t least, size_t most) {
    return value < least ? least : value > most ? most : value;
}

/* LevelDB maps most of the tables it counts as open, so programs ask for more than the process
 * may hold in descriptors. */
static size_t descriptor_budget(int max_open_files) {
    size_t budget = clamp(max_open_files < 0 ? 0 : (size_t)max_open_files, 74, 50000);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur / 2 < budget)
        budget = clamp((size_t)limit.rlim_cur / 2, 16, budget);
    return budget;
}

/* These two keep the first error in *status. */
static void set_text(winnow_options *options, const char *name, const char *value,
                     winnow_status *status) {
    if (*status == WINNOW_OK)
        *status = winnow_options_set(options, name, value);
}

static void set_number(winnow_options *options, const char *name, size_t value,
                       winnow_status *status) {
    char text[24];
    snprintf(text, sizeof text, "%zu", value);
    set_text(options, name, text, status);
}

winnow_options *translate_options(const leveldb_options_t *options, key_order *order,
                                  char **errptr) {
    winnow_options *out = winnow_options_new();
    if (!out) {
        save_error(errptr, OUT_OF_MEMORY);
        return NULL;
    }

    winnow_status status = key_order_apply(order, out);
    set_text(out, "create", options->create_if_missing ? "true" : "false", &status);
    set_text(out, "error_if_exists", options->error_if_exists ? "true" : "false", &status);
    set_text(out, "compression", options->compress ? "lz4" : "none", &status);
    set_number(out, "memtable_size", clamp(options->write_buffer_size, 64 * KIB, GIB), &status);
    set_number(out, "table_size", clamp(options->max_file_size, MIB, GIB), &status);
    set_number(out, "cache_size", options->cache_size, &status);
    set_number(out, "max_open_files", descriptor_budget(options->max_open_files), &status);
    int bits = key_order_filter_bits(order);
    if (bits >= 0)
        set_number(out, "filter_bits", clamp((size_t)bits, 0, 64), &status);

    if (status != WINNOW_OK) {
        save_status(errptr, status);
        winnow_options_free(out);
        return NULL;
    }
    return out;
}

/* ---- The cache and the environment ---- */

/* Only a size: each database has a cache of its own. */
struct leveldb_cache_t {
    size_t capacity;
};

leveldb_cache_t *leveldb_cache_create_lru(size_t capacity) {
    leveldb_cache_t *cache = malloc(sizeof *cache);
    if (cache)
        cache->capacity = capacity;
    return cache;
}

void leveldb_cache_destroy(leveldb_cache_t *cache) {
    free(cache);
}

/* The C API can make no environment but the default one, so there is nothing to hold. */
struct leveldb_env_t {
    char unused;
};

leveldb_env_t *leveldb_create_default_env(void) {
    return calloc(1, sizeof(leveldb_env_t));
}

void leveldb_env_destroy(leveldb_env_t *env) {
    free(env);
}

char *leveldb_env_get_test_directory(leveldb_env_t *env) {
    (void)env;
    char fallback[40];
    snprintf(fallback, sizeof fallback, "/tmp/leveldbtest-%u", (unsigned)geteuid());
    const char *chosen = getenv("TEST_TMPDIR");
    const char *dir = chosen && *chosen ? chosen : fallback;
    mkdir(dir, 0755); /* it may be there already */
    return strdup(dir);
}

/* The release whose behaviour this library follows. */
int leveldb_major_version(void) {
    return 1;
}

int leveldb_minor_version(void) {
    return 23;
}

/* ---- Options of a database ---- */

leveldb_options_t *leveldb_options_create(void) {
    leveldb_options_t *options = malloc(sizeof *options);
    if (options)
        *options = (leveldb_options_t){.compress = true,
                                       .write_buffer_size = 4 * MIB,
                                       .max_file_size = 2 * MIB,
                                       .cache_size = DEFAULT_CACHE_SIZE,
                                       .max_open_files = 1000};
    return options;
}

void leveldb_options_destroy(leveldb_options_t *options) {
    free(options);
}

void leveldb_options_set_comparator(leveldb_options_t *options, leveldb_comparator_t *comparator) {
    options->order.comparator = comparator;
}

void leveldb_options_set_filter_policy(leveldb_options_t *options, leveldb_filterpolicy_t *policy) {
    options->order.policy = policy;
}

void leveldb_options_set_create_if_missing(leveldb_options_t *options, uint8_t on) {
    options->create_if_missing = on;
}

void leveldb_options_set_error_if_exists(leveldb_options_t *options, uint8_t on) {
    options->error_if_exists = on;
}

void leveldb_options_set_write_buffer_size(leveldb_options_t *options, size_t size) {
    options->write_buffer_size = size;
}

void leveldb_options_set_max_file_size(leveldb_options_t *options, size_t size) {
    options->max_file_size = size;
}

void leveldb_options_set_max_open_files(leveldb_options_t *options, int count) {
    options->max_open_files = count;
}

void leveldb_options_set_cache(leveldb_options_t *options, leveldb_cache_t *cache) {
    options->cache_size = cache ? cache->capacity : DEFAULT_CACHE_SIZE;
}

void leveldb_options_set_compression(leveldb_options_t *options, int kind) {
    options->compress = kind != leveldb_no_compression;
}

/* ---- Options of a read or a write ---- */

leveldb_readoptions_t *leveldb_readoptions_create(void) {
    return calloc(1, sizeof(leveldb_readoptions_t));
}

void leveldb_readoptions_destroy(leveldb_readoptions_t *options) {
    free(options);
}

void leveldb_readoptions_set_snapshot(leveldb_readoptions_t *options,
                                      const leveldb_snapshot_t *snapshot) {
    options->snapshot = snapshot;
}

leveldb_writeoptions_t *leveldb_writeoptions_create(void) {
    return calloc(1, sizeof(leveldb_writeoptions_t));
}

void leveldb_writeoptions_destroy(leveldb_writeoptions_t *options) {
    free(options);
}

void leveldb_writeoptions_set_sync(leveldb_writeoptions_t *options, uint8_t on) {
    options->flags = on ? WINNOW_SYNC : 0;
}

/* ---- Options that have nothing to change ----
 * winnow always verifies checksums and reports damage, keeps scans from pushing hot blocks out of
 * its cache, and shapes its own blocks. The C API cannot make a logger or another environment. */

void leveldb_options_set_paranoid_checks(leveldb_options_t *options, uint8_t on) {
    (void)options, (void)on;
}

void leveldb_options_set_env(leveldb_options_t *options, leveldb_env_t *env) {
    (void)options, (void)env;
}

void leveldb_options_set_info_log(leveldb_options_t *options, leveldb_logger_t *logger) {
    (void)options, (void)logger;
}

void leveldb_options_set_block_size(leveldb_options_t *options, size_t size) {
    (void)options, (void)size;
}

void leveldb_options_set_block_restart_interval(leveldb_options_t *options, int interval) {
    (void)options, (void)interval;
}

void leveldb_readoptions_set_verify_checksums(leveldb_readoptions_t *options, uint8_t on) {
    (void)options, (void)on;
}

void leveldb_readoptions_set_fill_cache(leveldb_readoptions_t *options, uint8_t on) {
    (void)options, (void)on;
}
