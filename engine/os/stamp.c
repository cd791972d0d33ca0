#include "os/stamp.h"

#include "base/hash.h"

enum {
    MAGIC_SIZE = 8,
    STAMP_CHECKED_SIZE = 12,
    SEAL_SIZE = 8
};

static uint32_t stamp_checksum(const uint8_t *stamp) {
    return (uint32_t)wn_hash(wn_slice(stamp, STAMP_CHECKED_SIZE));
}

void wn_stamp_store(uint8_t stamp[WN_STAMP_SIZE], const char *magic) {
    memcpy(stamp, magic, MAGIC_SIZE);
    wn_store32(stamp + MAGIC_SIZE, WN_FORMAT_VERSION);
    wn_store32(stamp + STAMP_CHECKED_SIZE, stamp_checksum(stamp));
}

winnow_status wn_stamp_check(const uint8_t stamp[WN_STAMP_SIZE], const char *magic,
                             const wn_file *file) {
    if (memcmp(stamp, magic, MAGIC_SIZE) != 0)
        return wn_fail_damaged(file->dir, file->name, "it lacks its magic number");
    uint32_t version = wn_load32(stamp + MAGIC_SIZE);
    if (version == 0 ||
        !wn_checksum_matches(wn_load32(stamp + STAMP_CHECKED_SIZE), stamp_checksum(stamp)))
        return wn_fail(WINNOW_CORRUPT,
                       "%s/%s is damaged: its format version (%u) fails its checksum",
                       file->dir->path, file->name.text, version);
    if (version > WN_FORMAT_VERSION)
        return wn_fail(
            WINNOW_UNSUPPORTED, "%s/%s has format version %u, newer than winnow %s can read (%d)",
            file->dir->path, file->name.text, version, WINNOW_VERSION, WN_FORMAT_VERSION);
    return WINNOW_OK;
}

wn_encoder wn_sealed_begin(const char *magic) {
    uint8_t stamp[WN_STAMP_SIZE];
    wn_stamp_store(stamp, magic);
    wn_encoder contents = {0};
    wn_encode_raw(&contents, stamp, sizeof stamp);
    return contents;
}

winnow_status wn_sealed_write(const wn_dir *dir, wn_name name, wn_encoder *contents, bool sync,
                              uint64_t *checksum) {
    uint64_t seal = wn_hash(wn_buffer_slice(&contents->bytes));
    wn_encode_u64(contents, seal);
    if (checksum)
        *checksum = seal;
    winnow_status status = contents->status;
    if (!status)
        status = wn_write_draft(dir, name, wn_buffer_slice(&contents->bytes), sync);
    winnow_buffer_free(&contents->bytes);
    return status;
}

static winnow_status read_sealed(const wn_file *file, const char *magic, wn_sealed *sealed) {
    uint64_t size = 0;
    winnow_status status = wn_file_size(file, &size);
    if (status)
        return status;
    if (size < WN_STAMP_SIZE + SEAL_SIZE)
        return wn_fail_damaged(file->dir, file->name, "it ends early");
    winnow_slice all;
    status = wn_file_read(file, 0, size, &sealed->bytes, &all);
    if (!status)
        status = wn_stamp_check(all.data, magic, file);
    if (status)
        return status;
    size_t covered = size - SEAL_SIZE;
    sealed->checksum = wn_load64(wn_bytes(all) + covered);
    if (!wn_checksum_matches(sealed->checksum, wn_hash(wn_slice(all.data, covered))))
        return wn_fail_damaged(file->dir, file->name, "it fails its checksum");
    sealed->body =
        wn_decoder_over(wn_slice(wn_bytes(all) + WN_STAMP_SIZE, covered - WN_STAMP_SIZE));
    return WINNOW_OK;
}

winnow_status wn_sealed_read(const wn_dir *dir, wn_name name, const char *magic,
                             wn_sealed *sealed) {
    *sealed = (wn_sealed){0};
    wn_file file;
    winnow_status status = wn_file_open(&file, dir, name, WN_OPEN_READ);
    if (!status)
        status = read_sealed(&file, magic, sealed);
    wn_file_close(&file);
    return status;
}
