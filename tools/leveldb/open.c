/* Opening, closing, repairing and destroying. Programs match on the text of LevelDB's refusals,
 * so the usual ones are given word for word. */
#include "error.h"
#include "handle.h"
#include "settings.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- Saying why ---- */

static bool is_missing_or_empty(const char *name) {
    DIR *dir = opendir(name);
    if (!dir)
        return errno == ENOENT;
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(dir));)
        empty = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
    closedir(dir);
    return empty;
}

/* A relinked program first meets its old database. Nothing may touch it, least of all a repair. */
static bool refuse_leveldb_files(const char *name, char **errptr) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/CURRENT", name);
    FILE *current = fopen(path, "re");
    if (!current)
        return false;
    /* winnow has a CURRENT too, which keeps LevelDB out. LevelDB's starts with "MANIFEST-". */
    char start[sizeof "MANIFEST/"] = "";
    bool winnows = fgets(start, sizeof start, current) && strcmp(start, "MANIFEST/") == 0;
    (void)fclose(current);
    if (winnows)
        return false;
    save_error(errptr,
               "Invalid argument: %s: holds LevelDB's files, which winnow does not read; migrate "
               "with: winnow load NEW OLD --format leveldb",
               name);
    return true;
}

/* The statistics of whatever database is there, or NULL. */
static winnow_report *peek(const char *name) {
    winnow_options *options = winnow_options_new();
    winnow_db *db = NULL;
    winnow_report *stats = NULL;
    bool seen = options && winnow_options_set(options, "read_only", "true") == WINNOW_OK &&
                winnow_options_set(options, "ignore_comparator", "true") == WINNOW_OK &&
                winnow_open(name, options, &db) == WINNOW_OK &&
                winnow_stats(db, &stats) == WINNOW_OK;
    (void)winnow_close(db);
    winnow_options_free(options);
    return seen ? stats : NULL;
}

static const char *stored_comparator(const winnow_report *stats) {
    for (size_t row = 0; row < winnow_report_rows(stats); row++) {
        const winnow_value *name = winnow_report_find(stats, row, "comparator");
        if (name)
            return name->bytes.data;
    }
    return BYTEWISE_NAME;
}

static void reword_for_existing(const leveldb_options_t *options, const char *name, char **errptr) {
    winnow_report *stats = peek(name);
    if (!stats)
        return;
    const char *stored = stored_comparator(stats);
    const char *given = key_order_name(&options->order);
    if (options->error_if_exists)
        save_error(errptr, "Invalid argument: %s: exists (error_if_exists is true)", name);
    else if (strcmp(stored, given) != 0)
        save_error(errptr, "Invalid argument: %s does not match existing comparator : %s", stored,
                   given);
    winnow_report_free(stats);
}

static void save_directory_status(char **errptr, winnow_status status, const char *name) {
    if (status == WINNOW_LOCKED)
        save_error(errptr, "IO error: lock %s/LOCK: already held by process", name);
    else
        save_status(errptr, status);
}

static void save_open_status(char **errptr, winnow_status status, const leveldb_options_t *options,
                             const char *name) {
    save_directory_status(errptr, status, name);
    if (!options->create_if_missing && is_missing_or_empty(name))
        save_error(errptr, "Invalid argument: %s: does not exist (create_if_missing is false)",
                   name);
    else if (status == WINNOW_INVALID)
        reword_for_existing(options, name, errptr);
}

/* ---- The calls ---- */

static winnow_options *prepare(const leveldb_options_t *options, const char *name, key_order *order,
                               char **errptr) {
    *order = options->order;
    return refuse_leveldb_files(name, errptr) ? NULL : translate_options(options, order, errptr);
}

leveldb_t *leveldb_open(const leveldb_options_t *options, const char *name, char **errptr) {
    leveldb_t *db = malloc(sizeof *db);
    if (!db) {
        save_error(errptr, OUT_OF_MEMORY);
        return NULL;
    }
    *db = (leveldb_t){.lock = PTHREAD_MUTEX_INITIALIZER};

    winnow_options *translated = prepare(options, name, &db->order, errptr);
    winnow_status status = translated ? winnow_open(name, translated, &db->db) : WINNOW_INVALID;
    if (status != WINNOW_OK) {
        if (translated)
            save_open_status(errptr, status, options, name);
        free(db);
        db = NULL;
    }
    winnow_options_free(translated);
    return db;
}

void leveldb_close(leveldb_t *db) {
    if (!db)
        return;
    while (!LIST_EMPTY(&db->iterators))
        iterator_detach(LIST_FIRST(&db->iterators));
    while (!LIST_EMPTY(&db->snapshots))
        leveldb_release_snapshot(db, LIST_FIRST(&db->snapshots));
    /* What can fail here is the last sync, which LevelDB does not promise. */
    (void)winnow_close(db->db);
    pthread_mutex_destroy(&db->lock);
    free(db);
}

void leveldb_destroy_db(const leveldb_options_t *options, const char *name, char **errptr) {
    key_order order;
    winnow_options *translated = prepare(options, name, &order, errptr);
    if (translated)
        save_directory_status(errptr, winnow_destroy(name, translated), name);
    winnow_options_free(translated);
}

void leveldb_repair_db(const leveldb_options_t *options, const char *name, char **errptr) {
    if (access(name, F_OK) != 0 && errno == ENOENT) {
        save_error(errptr, "NotFound: %s: No such file or directory", name);
        return;
    }

    /* LevelDB's repair does not look at these, and programs pass the options they open with. */
    leveldb_options_t repairing = *options;
    repairing.create_if_missing = repairing.error_if_exists = false;

    key_order order;
    winnow_report *report = NULL;
    winnow_options *translated = prepare(&repairing, name, &order, errptr);
    if (translated)
        save_directory_status(errptr, winnow_repair(name, translated, &report), name);
    winnow_report_free(report);
    winnow_options_free(translated);
}
