/* LevelDB's properties, in its layout, written from winnow's reports. */
#include "handle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* LevelDB has seven levels. Any deeper ones count as its last. */
enum {
    LEVELS = 7
};

static const double MIB = 1 << 20;

typedef struct {
    double tables, bytes, seconds, bytes_read, bytes_written;
} level_totals;

static double number(const winnow_report *report, size_t row, const char *name) {
    const winnow_value *value = winnow_report_find(report, row, name);
    return value ? value->real : 0;
}

static int level_of(const winnow_report *report, size_t row) {
    double level = number(report, row, "level");
    return level < LEVELS ? (int)level : LEVELS - 1;
}

/* winnow counts its work in total. Flushes are put down to level 0 and compactions to the deepest
 * level in use, so each column still adds up to the truth. */
static void sum_levels(const winnow_report *stats, level_totals levels[LEVELS]) {
    int deepest = 0;
    for (size_t row = 0; row < winnow_report_rows(stats); row++) {
        if (strcmp(winnow_report_kind(stats, row), "level") != 0)
            continue;
        int level = level_of(stats, row);
        levels[level].tables += number(stats, row, "tables");
        levels[level].bytes += number(stats, row, "table_bytes");
        if (levels[level].tables > 0 && level > deepest)
            deepest = level;
    }
    levels[0].seconds = number(stats, 0, "flush_seconds");
    levels[0].bytes_written = number(stats, 0, "flush_bytes_written");
    levels[deepest].seconds += number(stats, 0, "compaction_seconds");
    levels[deepest].bytes_read += number(stats, 0, "compaction_bytes_read");
    levels[deepest].bytes_written += number(stats, 0, "compaction_bytes_written");
}

static void print_stats(FILE *out, const level_totals levels[LEVELS]) {
    fputs("                               Compactions\n"
          "Level  Files Size(MB) Time(sec) Read(MB) Write(MB)\n"
          "--------------------------------------------------\n",
          out);
    for (int i = 0; i < LEVELS; i++) {
        const level_totals *level = &levels[i];
        if (level->tables > 0 || level->bytes_written > 0)
            fprintf(out, "%3d %8.0f %8.0f %9.0f %8.0f %9.0f\n", i, level->tables,
                    level->bytes / MIB, level->seconds, level->bytes_read / MIB,
                    level->bytes_written / MIB);
    }
}

static void print_key(FILE *out, const winnow_value *key) {
    fputc('\'', out);
    for (size_t i = 0; key && i < key->bytes.size; i++) {
        unsigned char byte = ((const unsigned char *)key->bytes.data)[i];
        if (byte >= ' ' && byte <= '~')
            fputc(byte, out);
        else
            fprintf(out, "\\x%02x", byte);
    }
    fputc('\'', out);
}

static void print_tables(FILE *out, const winnow_report *tables) {
    for (int level = 0; level < LEVELS; level++) {
        fprintf(out, "--- level %d ---\n", level);
        for (size_t row = 0; row < winnow_report_rows(tables); row++) {
            if (level_of(tables, row) != level)
                continue;
            fprintf(out, " %.0f:%.0f[", number(tables, row, "table"),
                    number(tables, row, "table_bytes"));
            print_key(out, winnow_report_find(tables, row, "smallest"));
            fputs(" .. ", out);
            print_key(out, winnow_report_find(tables, row, "largest"));
            fputs("]\n", out);
        }
    }
}

/* The N of "leveldb.num-files-at-levelN", or -1. */
static int level_asked_for(const char *name) {
    static const char prefix[] = "leveldb.num-files-at-level";
    if (strncmp(name, prefix, sizeof prefix - 1) != 0)
        return -1;
    const char *digits = name + sizeof prefix - 1;
    if (*digits == '\0' || digits[strspn(digits, "0123456789")] != '\0')
        return -1;
    unsigned long level = strtoul(digits, NULL, 10);
    return level < LEVELS ? (int)level : -1;
}

/* Returns false for an unknown name. */
static bool print_statistic(FILE *out, const winnow_report *stats, const char *name) {
    level_totals levels[LEVELS] = {0};
    sum_levels(stats, levels);
    int level = level_asked_for(name);
    if (level >= 0)
        fprintf(out, "%.0f", levels[level].tables);
    else if (strcmp(name, "leveldb.stats") == 0)
        print_stats(out, levels);
    else if (strcmp(name, "leveldb.approximate-memory-usage") == 0)
        fprintf(out, "%.0f", number(stats, 0, "memory_bytes"));
    else
        return false;
    return true;
}

static bool print_property(FILE *out, winnow_db *db, const char *name) {
    bool wants_tables = strcmp(name, "leveldb.sstables") == 0;
    winnow_report *report;
    if ((wants_tables ? winnow_tables(db, &report) : winnow_stats(db, &report)) != WINNOW_OK)
        return false;
    if (wants_tables)
        print_tables(out, report);
    bool known = wants_tables || print_statistic(out, report, name);
    winnow_report_free(report);
    return known;
}

char *leveldb_property_value(leveldb_t *db, const char *propname) {
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    bool printed = print_property(out, db->db, propname) && !ferror(out);
    if (fclose(out) != 0 || !printed) {
        free(text);
        return NULL;
    }
    return text;
}
