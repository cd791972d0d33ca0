/* What random calls do not reach: refusals, properties, sizes, repair, and an exit without a close.
 * Figures that depend on the engine's files are printed as the facts that must hold of both. */
#include "orders.h"
#include "transcript.h"

#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    VALUE_SIZE = 500
};

/* Keys k00000 and up, with values that do not compress. */
static void fill(leveldb_t *db, int count) {
    char *error = NULL;
    uint64_t random = 7;
    for (int i = 0; i < count; i++) {
        char key[16], value[VALUE_SIZE];
        snprintf(key, sizeof key, "k%05d", i * 7 % count);
        for (size_t at = 0; at < sizeof value; at++)
            value[at] = (char)test_random(&random);
        leveldb_put(db, writing, key, strlen(key), value, sizeof value, &error);
    }
    show_error("fill", &error);
}

/* For an error whose detail is the engine's own. */
static void show_error_kind(const char *what, char **error) {
    if (*error)
        (*error)[strcspn(*error, ":")] = '\0';
    show_error(what, error);
}

static void refusals(void) {
    char *error = NULL;
    leveldb_options_t *options = leveldb_options_create();
    try_open(options, "missing");
    leveldb_options_set_create_if_missing(options, 1);
    leveldb_options_set_error_if_exists(options, 1);
    leveldb_open(options, "/dev/null/db", &error);
    show_error_kind("no directory", &error);

    leveldb_t *db = must_open(options, "refusing");
    leveldb_options_set_error_if_exists(options, 0);
    try_open(options, "refusing");
    leveldb_destroy_db(options, "refusing", &error);
    show_error("destroy while open", &error);
    leveldb_close(db);

    leveldb_options_set_error_if_exists(options, 1);
    try_open(options, "refusing");
    leveldb_options_set_error_if_exists(options, 0);

    leveldb_comparator_t *comparator = reverse_comparator();
    leveldb_options_t *reversed = creating();
    leveldb_options_set_comparator(reversed, comparator);
    try_open(reversed, "refusing");
    leveldb_close(must_open(reversed, "reversed"));
    try_open(options, "reversed");
    leveldb_destroy_db(options, "reversed", &error);
    show_error("destroy without the comparator", &error);

    leveldb_options_destroy(reversed);
    leveldb_comparator_destroy(comparator);
    leveldb_options_destroy(options);
}

/* A success leaves an old error, and a failure replaces it. */
static void old_errors(void) {
    leveldb_options_t *options = creating();
    char *error = strdup("old");
    leveldb_t *db = leveldb_open(options, "errors", &error);
    leveldb_put(db, writing, NULL, 0, NULL, 0, &error);
    printf("after success: %s\n", error);
    leveldb_open(options, "errors", &error);
    printf("after failure: %s\n", error);
    leveldb_free(error);
    show_get(db, reading, "", 0);
    leveldb_close(db);
    leveldb_options_destroy(options);
}

static void options_out_of_range(void) {
    leveldb_env_t *env = leveldb_create_default_env();
    setenv("TEST_TMPDIR", "made-by-env", 1);
    char *dir = leveldb_env_get_test_directory(env);
    printf("test directory %s: %d\n", dir, access(dir, W_OK));

    for (int huge = 0; huge <= 1; huge++) {
        leveldb_options_t *options = creating();
        leveldb_filterpolicy_t *bloom = leveldb_filterpolicy_create_bloom(huge ? 500 : 0);
        leveldb_options_set_filter_policy(options, bloom);
        leveldb_options_set_env(options, env);
        leveldb_options_set_info_log(options, NULL);
        leveldb_options_set_paranoid_checks(options, 1);
        leveldb_options_set_block_restart_interval(options, 8);
        leveldb_options_set_block_size(options, huge ? SIZE_MAX : 0);
        leveldb_options_set_write_buffer_size(options, huge ? SIZE_MAX : 0);
        leveldb_options_set_max_file_size(options, huge ? SIZE_MAX : 0);
        leveldb_options_set_max_open_files(options, huge ? INT32_MAX : -1);
        leveldb_t *db = must_open(options, dir);
        fill(db, 200);
        leveldb_compact_range(db, NULL, 0, NULL, 0);
        show_get(db, reading, "k00123", 6);
        leveldb_close(db);
        leveldb_filterpolicy_destroy(bloom);
        leveldb_options_destroy(options);
    }
    leveldb_free(dir);
    leveldb_env_destroy(env);
}

static void show_property(leveldb_t *db, const char *name) {
    char *value = leveldb_property_value(db, name);
    printf("%s: %s\n", name, value ? value : "NULL");
    free(value);
}

static void properties_when_empty(leveldb_t *db) {
    static const char *const names[] = {"leveldb.stats",
                                        "leveldb.sstables",
                                        "leveldb.num-files-at-level0",
                                        "leveldb.num-files-at-level06",
                                        "leveldb.num-files-at-level7",
                                        "leveldb.num-files-at-level",
                                        "leveldb.num-files-at-level-1",
                                        "leveldb.num-files-at-level1x",
                                        "leveldb.num-files-at-level99999999999999999999",
                                        "leveldb.nothing",
                                        "stats",
                                        ""};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        show_property(db, names[i]);
}

static long number_property(leveldb_t *db, const char *name) {
    char *value = leveldb_property_value(db, name);
    long number = strtol(value, NULL, 10);
    free(value);
    return number;
}

/* The three ways to count tables agree. */
static void properties_when_full(leveldb_t *db) {
    long by_level = 0, in_stats = 0, megabytes = 0, listed = 0;
    for (int level = 0; level < 7; level++) {
        char name[48];
        snprintf(name, sizeof name, "leveldb.num-files-at-level%d", level);
        by_level += number_property(db, name);
    }

    char *stats = leveldb_property_value(db, "leveldb.stats");
    for (char *line = strchr(strstr(stats, "-\n"), '\n'); line[1]; line = strchr(line, '\n')) {
        (void)strtol(line, &line, 10);
        in_stats += strtol(line, &line, 10);
        megabytes += strtol(line, &line, 10);
    }
    free(stats);

    char *tables = leveldb_property_value(db, "leveldb.sstables");
    for (const char *at = tables; (at = strstr(at, "['k0")); at++)
        listed++;
    free(tables);

    printf("tables: %d %d %d; %ld MB; memory: %d\n", by_level > 0, in_stats == by_level,
           listed == by_level, megabytes,
           number_property(db, "leveldb.approximate-memory-usage") > 0);
}

/* In thousands of entries, to the nearest. */
static void show_sizes(leveldb_t *db) {
    const char *from[] = {"a", "k00000", "k01000", "k03000", "k02000", "z"};
    const char *to[] = {"z", "k01000", "k04000", "k01000", "k02000", "zz"};
    enum {
        RANGES = sizeof from / sizeof *from
    };
    size_t from_size[RANGES], to_size[RANGES];
    for (size_t i = 0; i < RANGES; i++) {
        from_size[i] = strlen(from[i]);
        to_size[i] = strlen(to[i]);
    }
    uint64_t sizes[RANGES];
    leveldb_approximate_sizes(db, RANGES, from, from_size, to, to_size, sizes);
    for (size_t i = 0; i < RANGES; i++)
        printf("size of [%s, %s): %.0f\n", from[i], to[i], (double)sizes[i] / (1000 * VALUE_SIZE));
}

static void life_of_a_database(void) {
    char *error = NULL;
    leveldb_options_t *options = creating();
    leveldb_options_set_error_if_exists(options, 1);
    leveldb_t *db = must_open(options, "life");
    properties_when_empty(db);
    fill(db, 4000);
    leveldb_compact_range(db, NULL, 0, NULL, 0);
    properties_when_full(db);
    show_sizes(db);
    leveldb_put(db, writing, "in the log", 10, "only", 4, &error);
    leveldb_close(db);

    /* Neither engine can open without its manifest, and both can repair that. */
    printf("rm: %d\n", system("rm life/MANIFEST*"));
    leveldb_repair_db(options, "life", &error);
    show_error("repair", &error);
    leveldb_options_set_error_if_exists(options, 0);
    db = must_open(options, "life");
    show_all(db);
    leveldb_close(db);

    leveldb_close(must_open(options, "brief"));
    for (int i = 0; i < 2; i++) {
        leveldb_destroy_db(options, "brief", &error);
        show_error("destroy", &error);
        printf("still there: %d\n", access("brief", F_OK) == 0);
    }
    leveldb_repair_db(options, "no/such/place", &error);
    show_error("repair nothing", &error);
    leveldb_options_destroy(options);
}

void play_set_pieces(void) {
    printf("version %d.%d\n", leveldb_major_version(), leveldb_minor_version());
    refusals();
    old_errors();
    options_out_of_range();
    life_of_a_database();
}

/* Leaves with flushes under way, and an iterator and a snapshot open. */
void play_abandon(void) {
    leveldb_options_t *options = creating();
    leveldb_options_set_write_buffer_size(options, 0);
    leveldb_t *db = must_open(options, "abandoned");
    leveldb_create_snapshot(db);
    leveldb_create_iterator(db, reading);
    fill(db, 2000);
}

void play_resume(void) {
    leveldb_options_t *options = leveldb_options_create();
    leveldb_t *db = must_open(options, "abandoned");
    show_all(db);
    leveldb_close(db);
    leveldb_options_destroy(options);
}
