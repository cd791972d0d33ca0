#include "admin/copy.h"

#include <errno.h>

#define COPY_SIZE WN_MIB
#define WHOLE_FILE UINT64_MAX

static winnow_status copy_bytes(const wn_file *from, const wn_file *to, uint64_t size) {
    winnow_buffer scratch = {0};
    winnow_status status = size == WHOLE_FILE ? wn_file_size(from, &size) : WINNOW_OK;
    for (uint64_t offset = 0; offset < size && !status; offset += COPY_SIZE) {
        winnow_slice bytes;
        status = wn_file_read(from, offset, wn_min(size - offset, COPY_SIZE), &scratch, &bytes);
        if (!status)
            status = wn_file_write(to, offset, bytes);
    }
    winnow_buffer_free(&scratch);
    return status;
}

winnow_status wn_copy_file(const wn_dir *from, const wn_dir *to, wn_name name, uint64_t size) {
    wn_file source;
    wn_file copy = {0};
    winnow_status status = wn_file_open(&source, from, name, WN_OPEN_READ);
    if (!status)
        status = wn_file_open(&copy, to, name, WN_OPEN_CREATE);
    if (!status)
        status = copy_bytes(&source, &copy, size);
    if (!status)
        status = wn_file_finish(&copy, true);
    wn_file_close(&copy);
    wn_file_close(&source);
    return status;
}

winnow_status wn_share_file(const wn_dir *from, const wn_dir *to, wn_name name) {
    if (from->fs->link(from->fs, from->handle, name.text, to->handle, name.text) == 0)
        return WINNOW_OK;
    /* A link that failed may exist all the same, and copying over it would empty the original. */
    int error = to->fs->remove(to->fs, to->handle, name.text);
    if (error && error != ENOENT)
        return wn_fail_io(to, name.text, "replace", error);
    return wn_copy_file(from, to, name, WHOLE_FILE);
}
