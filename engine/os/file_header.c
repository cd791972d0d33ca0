#include "os/file_header.h"

#include "base/hash.h"

#include <inttypes.h>

enum {
    MAGIC_SIZE = 8,
    CHECKED_SIZE = 12,
    CHECKSUM_SIZE = 8
};

static uint32_t header_checksum(const uint8_t *header) {
    return (uint32_t)wn_hash(wn_slice(header, CHECKED_SIZE));
}

void wn_file_header_store(uint8_t header[WN_FILE_HEADER_SIZE], const char *magic) {
    memcpy(header, magic, MAGIC_SIZE);
    wn_store32(header + MAGIC_SIZE, WN_FORMAT_VERSION);
    wn_store32(header + CHECKED_SIZE, header_checksum(header));
}

bool wn_is_file_header(winnow_slice bytes) {
    return bytes.size == WN_FILE_HEADER_SIZE &&
           memcmp(bytes.data, WN_MAGIC_WAL, MAGIC_SIZE - 1) == 0 &&
           wn_load32(wn_bytes(bytes) + CHECKED_SIZE) == header_checksum(bytes.data);
}

winnow_status wn_file_header_check(const uint8_t header[WN_FILE_HEADER_SIZE], const char *magic,
                                   const wn_file *file) {
    if (memcmp(header, magic, MAGIC_SIZE) != 0)
        return wn_fail_damaged(file->dir, file->name, "it lacks its magic number");
    uint32_t version = wn_load32(header + MAGIC_SIZE);
    if (version == 0 ||
        !wn_checksum_matches(wn_load32(header + CHECKED_SIZE), header_checksum(header)))
        return wn_fail(WINNOW_CORRUPT,
                       "%s/%s is damaged: its format version (%u) fails its checksum",
                       file->dir->path, file->name.text, version);
    if (version > WN_FORMAT_VERSION)
        return wn_fail(
            WINNOW_UNSUPPORTED, "%s/%s has format version %u, newer than winnow %s can read (%d)",
            file->dir->path, file->name.text, version, WINNOW_VERSION, WN_FORMAT_VERSION);
    return WINNOW_OK;
}

winnow_status wn_fail_unknown_field(const wn_dir *dir, wn_name name, uint64_t tag) {
    return wn_fail(WINNOW_UNSUPPORTED,
                   "%s/%s has a field (%" PRIu64 ") newer than winnow %s can read", dir->path,
                   name.text, tag, WINNOW_VERSION);
}

wn_encoder wn_small_file_begin(const char *magic) {
    uint8_t header[WN_FILE_HEADER_SIZE];
    wn_file_header_store(header, magic);
    wn_encoder contents = {0};
    wn_encode_raw(&contents, header, sizeof header);
    return contents;
}

uint64_t wn_small_file_end(wn_encoder *contents) {
    uint64_t sum = wn_hash(wn_buffer_slice(&contents->bytes));
    wn_encode_u64(contents, sum);
    return sum;
}

winnow_status wn_small_file_write(const wn_dir *dir, wn_name name, wn_encoder *contents, bool sync,
                                  uint64_t *checksum) {
    uint64_t sum = wn_small_file_end(contents);
    if (checksum)
        *checksum = sum;
    winnow_status status = contents->status;
    if (!status)
        status = wn_write_draft(dir, name, wn_buffer_slice(&contents->bytes), sync);
    winnow_buffer_free(&contents->bytes);
    return status;
}

static winnow_status read_small_file(const wn_file *file, const char *magic, wn_small_file *small) {
    uint64_t size = 0;
    winnow_status status = wn_file_size(file, &size);
    if (status)
        return status;
    if (size < WN_FILE_HEADER_SIZE + CHECKSUM_SIZE)
        return wn_fail_damaged(file->dir, file->name, "it ends early");
    winnow_slice all;
    status = wn_file_read(file, 0, size, &small->bytes, &all);
    if (!status)
        status = wn_file_header_check(all.data, magic, file);
    if (status)
        return status;
    size_t covered = size - CHECKSUM_SIZE;
    small->checksum = wn_load64(wn_bytes(all) + covered);
    if (!wn_checksum_matches(small->checksum, wn_hash(wn_slice(all.data, covered))))
        return wn_fail_damaged(file->dir, file->name, "it fails its checksum");
    small->body = wn_decoder_over(
        wn_slice(wn_bytes(all) + WN_FILE_HEADER_SIZE, covered - WN_FILE_HEADER_SIZE));
    return WINNOW_OK;
}

winnow_status wn_small_file_read(const wn_dir *dir, wn_name name, const char *magic,
                                 wn_small_file *small) {
    *small = (wn_small_file){0};
    wn_file file;
    winnow_status status = wn_file_open(&file, dir, name, WN_OPEN_READ);
    if (!status)
        status = read_small_file(&file, magic, small);
    wn_file_close(&file);
    return status;
}
