#include "sstable/table.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

typedef struct {
    winnow_buffer stored, plain;
} scratch_buffers;

static winnow_status damaged(const wn_table *table, const char *what) {
    return wn_fail_damaged(table->env->dir, table->file.file.name, what);
}

static winnow_status read_frame(const wn_table *table, uint64_t offset, uint64_t end,
                                scratch_buffers *scratch, winnow_slice *contents) {
    winnow_slice frame;
    winnow_status status =
        wn_file_read(&table->file.file, offset, end - offset, &scratch->stored, &frame);
    if (status)
        return status;
    status = wn_frame_decode(frame, table->meta.number, offset, &scratch->plain, contents);
    return status == WINNOW_CORRUPT ? damaged(table, "its index or properties fail their checksum")
                                    : status;
}

static winnow_status load_properties(wn_table *table, winnow_slice bytes) {
    winnow_status status = wn_buffer_assign(&table->property_bytes, bytes);
    uint64_t unknown = 0;
    if (!status &&
        !wn_properties_decode(wn_buffer_slice(&table->property_bytes), &table->meta, &unknown))
        return damaged(table, "its properties are malformed");
    return unknown ? wn_fail_unknown_field(table->env->dir, table->file.file.name, unknown)
                   : status;
}

static winnow_status load_index(wn_table *table, winnow_slice bytes, uint64_t blocks_end) {
    uint64_t blocks = table->meta.blocks;
    if (blocks > bytes.size / 2)
        return damaged(table, "its index is malformed");
    winnow_status status = wn_integers_init(&table->offsets, blocks + 1, blocks_end);
    if (status)
        return status;
    table->maybe_cached = calloc(blocks / CHAR_BIT + 1, 1);
    winnow_slice *fences = table->maybe_cached ? calloc(blocks + 1, sizeof *fences) : NULL;
    if (!fences)
        return wn_no_memory();

    wn_decoder in = wn_decoder_over(bytes);
    uint64_t offset = 0;
    for (size_t block = 0; block < blocks && !in.failed; block++) {
        uint64_t size = wn_decode_varint(&in);
        wn_decoder_require(&in, size <= blocks_end - offset);
        offset += in.failed ? 0 : size;
        wn_integers_set(&table->offsets, block + 1, offset);
        fences[block] = wn_decode_string(&in, WINNOW_MAX_KEY_SIZE);
    }
    status = wn_decoder_done(&in) && offset == blocks_end
                 ? wn_fences_init(&table->index, table->env->order, fences, blocks)
                 : damaged(table, "its index is malformed");
    free(fences);
    return status;
}

static winnow_status load(wn_table *table) {
    wn_footer footer = {0};
    scratch_buffers scratch = {0};
    winnow_slice bytes = {0};
    winnow_status status = wn_file_size(&table->file.file, &table->meta.size);
    if (!status)
        status = wn_footer_read(&table->file.file, table->meta.number, table->meta.size, &footer);
    if (!status)
        status = read_frame(table, footer.properties_offset, table->meta.size - WN_FOOTER_SIZE,
                            &scratch, &bytes);
    if (!status)
        status = load_properties(table, bytes);
    if (!status)
        status = read_frame(table, footer.index_offset, footer.properties_offset, &scratch, &bytes);
    if (!status)
        status = load_index(table, bytes, footer.index_offset);
    table->meta.digest = footer.digest;
    winnow_buffer_free(&scratch.stored);
    winnow_buffer_free(&scratch.plain);
    return status;
}

winnow_status wn_table_open(const wn_table_env *env, uint64_t number, wn_table **table) {
    wn_table *opened = wn_alloc_lines(sizeof *opened);
    if (!opened)
        return wn_no_memory();
    opened->env = env;
    opened->meta.number = number;
    atomic_init(&opened->refs, 1);
    wn_pooled_file_init(&opened->file, env->dir, env->files, wn_file_name(WN_FILE_TABLE, number));
    winnow_status status = wn_pooled_file_acquire(&opened->file);
    if (!status) {
        status = load(opened);
        wn_pooled_file_release(&opened->file);
    }
    if (status)
        wn_table_release(opened);
    else
        *table = opened;
    return status;
}

wn_table *wn_table_retain(wn_table *table) {
    wn_refs_retain(&table->refs);
    return table;
}

void wn_table_release(wn_table *table) {
    if (!table || !wn_refs_release(&table->refs))
        return;
    wn_pooled_file_deinit(&table->file);
    wn_fences_deinit(&table->index);
    winnow_buffer_free(&table->property_bytes);
    wn_integers_deinit(&table->offsets);
    free((void *)table->maybe_cached);
    free(table);
}

winnow_status wn_table_read(wn_table *table, size_t block, size_t size, winnow_buffer *scratch,
                            winnow_slice *bytes) {
    winnow_status status = wn_pooled_file_acquire(&table->file);
    if (!status) {
        status =
            wn_file_read(&table->file.file, wn_block_offset(table, block), size, scratch, bytes);
        wn_pooled_file_release(&table->file);
    }
    if (status == WINNOW_CORRUPT || (status && wn_is_bad_sector(wn_error_cause())))
        atomic_store(&table->stats.unreadable, true);
    return status;
}

winnow_status wn_table_read_frames(wn_table *table, size_t first, size_t end,
                                   winnow_buffer *scratch, winnow_slice *frames) {
    return wn_table_read(table, first, wn_blocks_size(table, first, end), scratch, frames);
}

winnow_status wn_table_fail_block(wn_table *table, size_t block) {
    atomic_store(&table->stats.unreadable, true);
    return wn_fail(WINNOW_CORRUPT, "%s/%s is damaged: bad block at offset %" PRIu64,
                   table->env->dir->path, table->file.file.name.text,
                   wn_block_offset(table, block));
}

/* The bytes of the blocks [first, end). The last block carries the index and the rest. */
static uint64_t bytes_of_blocks(const wn_table *table, size_t first, size_t end) {
    if (first >= wn_min(end, table->index.count))
        return 0;
    return (end < table->index.count ? wn_block_offset(table, end) : table->meta.size) -
           wn_block_offset(table, first);
}

uint64_t wn_table_bytes_within(const wn_table *table, wn_bounds bounds) {
    return bytes_of_blocks(table, bounds.from ? wn_fences_find(&table->index, *bounds.from) : 0,
                           bounds.to ? wn_fences_find(&table->index, *bounds.to) : SIZE_MAX);
}

uint64_t wn_table_bytes_between(const wn_table *table, winnow_slice smallest,
                                winnow_slice largest) {
    return bytes_of_blocks(table, wn_fences_find(&table->index, smallest),
                           wn_fences_find(&table->index, largest) + 1);
}

size_t wn_table_memory(const wn_table *table) {
    return sizeof *table + table->property_bytes.capacity + wn_fences_memory(&table->index) +
           wn_integers_memory(&table->offsets, table->index.count + 1) +
           table->index.count / CHAR_BIT + 1;
}
