#include "behaviour/watched_fs.h"

#include "options/options.h"

static int ask(wn_fs *fs, watched_call call) {
    watched_fs *watched = (watched_fs *)fs;
    return watched->watch(watched->context, call);
}

static int watched_open(wn_fs *fs, wn_handle dir, const char *name, wn_open_mode mode,
                        wn_handle *opened) {
    int error = 0;
    if (mode != WN_OPEN_DIR && mode != WN_OPEN_READ && mode != WN_OPEN_READ_TO_LOCK)
        error = ask(fs, mode == WN_OPEN_READ_DIRECT ? CALL_OPEN_DIRECT : CALL_CHANGE);
    return error ? error : wn_posix_fs()->open(wn_posix_fs(), dir, name, mode, opened);
}

static int watched_write(wn_fs *fs, wn_handle file, uint64_t offset, const void *data,
                         size_t size) {
    int error = ask(fs, CALL_CHANGE);
    return error ? error : wn_posix_fs()->write(wn_posix_fs(), file, offset, data, size);
}

static int watched_sync(wn_fs *fs, wn_handle handle) {
    int error = ask(fs, CALL_SYNC);
    return error ? error : wn_posix_fs()->sync(wn_posix_fs(), handle);
}

static int watched_remove(wn_fs *fs, wn_handle dir, const char *name) {
    int error = ask(fs, CALL_CHANGE);
    return error ? error : wn_posix_fs()->remove(wn_posix_fs(), dir, name);
}

static int watched_rename(wn_fs *fs, wn_handle from_dir, const char *from, wn_handle to_dir,
                          const char *to) {
    int error = ask(fs, CALL_CHANGE);
    return error ? error : wn_posix_fs()->rename(wn_posix_fs(), from_dir, from, to_dir, to);
}

static int watched_link(wn_fs *fs, wn_handle from_dir, const char *from, wn_handle to_dir,
                        const char *to) {
    int error = ask(fs, CALL_LINK);
    return error ? error : wn_posix_fs()->link(wn_posix_fs(), from_dir, from, to_dir, to);
}

winnow_options *watched_options(watched_fs *watched, const char *settings, watcher *watch,
                                void *context) {
    *watched = (watched_fs){*wn_posix_fs(), watch, context};
    watched->fs.open = watched_open;
    watched->fs.write = watched_write;
    watched->fs.sync = watched_sync;
    watched->fs.remove = watched_remove;
    watched->fs.rename = watched_rename;
    watched->fs.link = watched_link;
    winnow_options *options = test_options(settings);
    options->config.fs = &watched->fs;
    return options;
}

winnow_db *open_watched(watched_fs *watched, const char *dir, const char *settings, watcher *watch,
                        void *context) {
    winnow_options *options = watched_options(watched, settings, watch, context);
    winnow_db *db = NULL;
    REQUIRE_OK(winnow_open(dir, options, &db));
    winnow_options_free(options);
    return db;
}
