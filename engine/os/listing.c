#include "os/listing.h"

#include "os/file_header.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* LevelDB opens the file that CURRENT names. A path that leads through a plain file gives it an I/O
 * error that shows this text. A missing file would count as corruption, which programs answer by
 * running LevelDB's repair. */
#define CURRENT_TEXT "MANIFEST/this is a winnow database, which LevelDB cannot open\n"

typedef struct {
    wn_listing *listing;
    winnow_buffer files;
    winnow_status status;
} listing_builder;

static void note_name(void *context, const char *name) {
    listing_builder *builder = context;
    wn_listed_file file = {0};
    file.type = wn_parse_file_name(name, &file.number);
    if (file.type == WN_FILE_FOREIGN) {
        if (strcmp(name, "lost+found") != 0)
            (void)snprintf(builder->listing->foreign, sizeof builder->listing->foreign, "%s", name);
    } else if (!builder->status) {
        (void)snprintf(file.name.text, sizeof file.name.text, "%s", name);
        builder->status = wn_buffer_append(&builder->files, &file, sizeof file);
    }
}

static int by_number(const void *left, const void *right) {
    const wn_listed_file *a = left;
    const wn_listed_file *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return (int)a->type - (int)b->type;
}

winnow_status wn_dir_list(const wn_dir *dir, wn_listing *listing) {
    *listing = (wn_listing){0};
    listing_builder builder = {.listing = listing};
    int error = wn_descriptor_list(dir->fs, dir->handle, note_name, &builder);
    if (error || builder.status) {
        winnow_buffer_free(&builder.files);
        return error ? wn_fail_io(dir, NULL, "list", error) : builder.status;
    }
    listing->files = builder.files.data;
    listing->count = builder.files.size / sizeof(wn_listed_file);
    if (listing->files)
        qsort(listing->files, listing->count, sizeof(wn_listed_file), by_number);
    return WINNOW_OK;
}

wn_listed_file *wn_listing_find(const wn_listing *listing, wn_file_type type, uint64_t number) {
    wn_listed_file wanted = {.type = type, .number = number};
    return listing->files
               ? bsearch(&wanted, listing->files, listing->count, sizeof wanted, by_number)
               : NULL;
}

static bool is_current_text(winnow_slice bytes) {
    return wn_same_bytes(bytes, winnow_str(CURRENT_TEXT));
}

static winnow_status test_bytes(const wn_dir *dir, wn_name name, uint64_t offset, size_t size,
                                bool (*test)(winnow_slice bytes), bool *passed) {
    wn_file file;
    winnow_buffer scratch = {0};
    winnow_slice bytes = {0};
    winnow_status status = wn_file_open(&file, dir, name, WN_OPEN_READ);
    if (!status)
        status = wn_file_read_some(&file, offset, size, &scratch, &bytes);
    *passed = !status && test(bytes);
    winnow_buffer_free(&scratch);
    wn_file_close(&file);
    return status;
}

static winnow_status examine(const wn_dir *dir, const wn_listed_file *file, bool *ours) {
    wn_stat stat;
    winnow_status status = wn_dir_stat(dir, file->name, &stat);
    if (status || !stat.is_file)
        return status;
    switch (file->type) {
    case WN_FILE_DRAFT:
    case WN_FILE_RESERVE:
    case WN_FILE_STATS:
        *ours = true;
        return WINNOW_OK;
    case WN_FILE_LOCK:
        *ours = stat.size == 0;
        return WINNOW_OK;
    case WN_FILE_CURRENT:
        return test_bytes(dir, file->name, 0, strlen(CURRENT_TEXT), is_current_text, ours);
    default: {
        bool at_end = strstr(file->name.text, ".table") && stat.size > WN_FILE_HEADER_SIZE;
        return test_bytes(dir, file->name, at_end ? stat.size - WN_FILE_HEADER_SIZE : 0,
                          WN_FILE_HEADER_SIZE, wn_is_file_header, ours);
    }
    }
}

winnow_status wn_listing_identify(const wn_dir *dir, wn_listing *listing) {
    for (size_t i = 0; i < listing->count; i++) {
        wn_listed_file *file = &listing->files[i];
        /* Filters are not synced, so a power cut can leave one without its magic number. */
        const wn_listed_file *table = file->type == WN_FILE_FILTER
                                          ? wn_listing_find(listing, WN_FILE_TABLE, file->number)
                                          : NULL;
        file->ours = file->named || (table && table->ours);
        winnow_status status = file->ours ? WINNOW_OK : examine(dir, file, &file->ours);
        /* It may have gone since the listing, or be a neighbour's that we may not read. */
        if (status && wn_error_cause() != ENOENT && wn_error_cause() != EACCES)
            return status;
    }
    return WINNOW_OK;
}

bool wn_listing_is_leveldb(const wn_listing *listing) {
    const wn_listed_file *current = wn_listing_find(listing, WN_FILE_CURRENT, 0);
    return current && !current->ours;
}

winnow_status wn_keep_leveldb_out(const wn_dir *dir) {
    wn_name name = wn_file_name(WN_FILE_CURRENT, 0);
    wn_stat stat;
    winnow_status status = wn_dir_stat(dir, name, &stat);
    if (status != WINNOW_CORRUPT)
        return status;
    status = wn_write_draft(dir, name, winnow_str(CURRENT_TEXT), true);
    return status ? status : wn_dir_publish(dir, name);
}
