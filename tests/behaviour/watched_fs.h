/* The real file system, with a function that sees each call first and may delay or refuse it. */
#ifndef WINNOW_TESTS_BEHAVIOUR_WATCHED_FS_H
#define WINNOW_TESTS_BEHAVIOUR_WATCHED_FS_H

#include "os/fs.h"
#include "support/database.h"

typedef enum {
    CALL_OPEN_DIRECT,
    CALL_LINK,
    CALL_SYNC,
    CALL_CHANGE /* any other call that a read-only file system would refuse */
} watched_call;

typedef struct watched_fs watched_fs;

/* Returns 0 to let the call through, or the errno value that it fails with. */
typedef int watcher(void *context, watched_call call);

struct watched_fs {
    wn_fs fs;
    watcher *watch;
    void *context;
};

/* `watched` must outlive every database opened with the options. */
winnow_options *watched_options(watched_fs *watched, const char *settings, watcher *watch,
                                void *context);
winnow_db *open_watched(watched_fs *watched, const char *dir, const char *settings, watcher *watch,
                        void *context);

#endif
