/* winnow: an embeddable LSM-tree key-value engine.
 *
 * Ownership.  Arguments are borrowed for the length of the call, unless a call says otherwise.
 *             Calls that free or close accept NULL.
 * Threads.    Any number of threads may share a winnow_db or a winnow_snapshot. A cursor, batch,
 *             buffer or options object belongs to one thread at a time. A handle does not cross
 *             fork(): the child must neither use nor close it.
 * Errors.     Calls return a status; winnow_error() says what failed, in which file, and why.
 *             The library never prints, exits, aborts or raises a signal.
 * Durability. A write that returned WINNOW_OK survives the death of the process. With
 *             WINNOW_SYNC, or after winnow_sync or winnow_close, it survives a power cut. A write
 *             that failed may still take effect, whole. */
#ifndef WINNOW_WINNOW_H
#define WINNOW_WINNOW_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define WINNOW_API __attribute__((visibility("default")))
#else
#define WINNOW_API
#endif

/* ---- Basics ---- */

typedef enum {
    WINNOW_OK = 0,
    WINNOW_NOT_FOUND = 1,   /* no such key, or a cursor moved off the end; never a failure */
    WINNOW_INVALID = 2,     /* a bad argument or option, a passed limit, a write when read-only */
    WINNOW_IO = 3,          /* the system refused: a full disk, no such database, no permission */
    WINNOW_CORRUPT = 4,     /* a file is damaged or missing */
    WINNOW_LOCKED = 5,      /* another handle has the database open for writing */
    WINNOW_NO_MEMORY = 6,   /* an allocation failed */
    WINNOW_UNSUPPORTED = 7, /* a newer format version, or io=direct where it cannot work */
    WINNOW_CONFLICT = 8     /* an expectation of a batch failed, and nothing was written */
} winnow_status;

/* A few words for any status, such as "conflict". They are constant, so any thread may use them. */
WINNOW_API const char *winnow_status_text(winnow_status status);

/* This thread's last failure, as one line. Valid until the thread's next call into winnow. */
WINNOW_API const char *winnow_error(void);

/* The library's version, such as "0.1.0". */
WINNOW_API const char *winnow_version(void);

/* Limits, in bytes. Past one, a call returns WINNOW_INVALID. */
#define WINNOW_MAX_KEY_SIZE ((size_t)64 << 10)
#define WINNOW_MAX_VALUE_SIZE ((size_t)256 << 20)
#define WINNOW_MAX_BATCH_SIZE ((size_t)1 << 30)

/* Any bytes. `data` may be NULL when `size` is 0. */
typedef struct {
    const void *data;
    size_t size;
} winnow_slice;

/* The bytes of a C string, without its terminator. */
WINNOW_API winnow_slice winnow_str(const char *text);

/* Receives a value. Start it zeroed, and reuse it to spare allocations. */
typedef struct {
    void *data;
    size_t size, capacity;
} winnow_buffer;

/* Frees the bytes and zeroes the buffer. */
WINNOW_API void winnow_buffer_free(winnow_buffer *buffer);

typedef struct winnow_db winnow_db;
typedef struct winnow_options winnow_options;
typedef struct winnow_batch winnow_batch;
typedef struct winnow_snapshot winnow_snapshot;
typedef struct winnow_cursor winnow_cursor;
typedef struct winnow_report winnow_report;

/* Flags. Each call names those it takes, and refuses any other. */
#define WINNOW_SYNC 1U    /* return only when this write and all before it are on the disk */
#define WINNOW_DRY_RUN 2U /* predict, and change nothing */

/* ---- Options ---- */

/* Returns NULL when out of memory. */
WINNOW_API winnow_options *winnow_options_new(void);
WINNOW_API void winnow_options_free(winnow_options *options);

/* Sets one of the options that winnow_options_describe lists. WINNOW_INVALID changes nothing, and
 * winnow_error() says what would be right. */
WINNOW_API winnow_status winnow_options_set(winnow_options *options, const char *name,
                                            const char *value);

/* A key order other than memcmp's. Its functions are called from any thread, at the same time,
 * and must not call into the database. */
typedef struct {
    size_t size;      /* sizeof(winnow_comparator) */
    const char *name; /* 1 to 255 bytes; stored, and an open under another name is refused */
    void *context;    /* must outlive every database opened with it */
    int (*compare)(void *context, winnow_slice a, winnow_slice b);
    /* Filters need one of the next two, or they could hide a key; with neither they are off. */
    uint64_t (*hash)(void *context, winnow_slice key); /* equal for equal keys, in every run */
    int equal_keys_have_equal_bytes;
} winnow_comparator;

/* Copies the struct and the name. NULL restores bytewise order. */
WINNOW_API winnow_status winnow_options_set_comparator(winnow_options *options,
                                                       const winnow_comparator *comparator);

/* Later releases may add events. */
typedef enum {
    WINNOW_EVENT_FLUSH = 0,
    WINNOW_EVENT_COMPACTION = 1,
    WINNOW_EVENT_REFILTER = 2,
    WINNOW_EVENT_STALL = 3,
    WINNOW_EVENT_ERROR = 4
} winnow_event;

/* Called from any thread, winnow_open's included, once a change is visible. It may read from the
 * database and ask it for reports. It must not write, sync, flush, settle, compact, refilter or
 * close. */
typedef void winnow_logger(void *context, winnow_event event, const char *message);
WINNOW_API winnow_status winnow_options_set_logger(winnow_options *options, winnow_logger *logger,
                                                   void *context);

/* ---- Opening and closing ---- */

/* Copies the options; NULL means the defaults. A database is created only in a missing or empty
 * directory. One handle at a time may write. Any number opened with read_only=true, in any
 * process, each see the database as it was when they opened, and change no file. */
WINNOW_API winnow_status winnow_open(const char *dir, const winnow_options *options,
                                     winnow_db **db);

/* Syncs, stops its background work and frees the handle, even when it returns an error. No other
 * call on the handle may be running. With cursors or snapshots open it returns WINNOW_INVALID,
 * and nothing happens. It flushes a write-ahead log of over 1 MiB, which keeps opens quick. */
WINNOW_API winnow_status winnow_close(winnow_db *db);

/* ---- Writing ----
 * `flags` is 0 or WINNOW_SYNC. Readers may see a synced write just before its sync ends. After
 * WINNOW_IO or WINNOW_NO_MEMORY reads go on, and each later write first tries to make the
 * database whole again. On a full disk, writes that only delete go on. After WINNOW_CORRUPT writes
 * stay refused. */

WINNOW_API winnow_status winnow_put(winnow_db *db, winnow_slice key, winnow_slice value,
                                    unsigned flags);

/* A put that expires: from `unix_ms` (milliseconds since 1970) on, the key is absent, and its space
 * comes back unasked. A snapshot or cursor keeps the time at which it was opened. If the system's
 * clock steps back, an expired key may be seen again, but never an older value. If it jumps
 * forward, keys that expire by it may be gone for good. */
#define WINNOW_NEVER UINT64_MAX
WINNOW_API winnow_status winnow_put_until(winnow_db *db, winnow_slice key, winnow_slice value,
                                          uint64_t unix_ms, unsigned flags);

/* Deleting an absent key is no error. */
WINNOW_API winnow_status winnow_delete(winnow_db *db, winnow_slice key, unsigned flags);

/* Deletes [from, to) in one small write. NULL is unbounded. `from` after `to` is WINNOW_INVALID. */
WINNOW_API winnow_status winnow_delete_range(winnow_db *db, const winnow_slice *from,
                                             const winnow_slice *to, unsigned flags);

/* Puts every earlier write on the disk. */
WINNOW_API winnow_status winnow_sync(winnow_db *db);

/* WINNOW_OK, or the failure that has stopped writes and background work, with its message in
 * winnow_error(). It does not wait and changes nothing; only a write tries to recover. */
WINNOW_API winnow_status winnow_health(winnow_db *db);

/* A batch is a list of writes that take effect in order, all or none. It copies its keys and
 * values. A call that fails leaves the batch as it was. _new returns NULL when out of memory. */
WINNOW_API winnow_batch *winnow_batch_new(void);
WINNOW_API void winnow_batch_free(winnow_batch *batch);
WINNOW_API void winnow_batch_clear(winnow_batch *batch);
WINNOW_API winnow_status winnow_batch_put(winnow_batch *batch, winnow_slice key,
                                          winnow_slice value);
WINNOW_API winnow_status winnow_batch_put_until(winnow_batch *batch, winnow_slice key,
                                                winnow_slice value, uint64_t unix_ms);
WINNOW_API winnow_status winnow_batch_delete(winnow_batch *batch, winnow_slice key);
WINNOW_API winnow_status winnow_batch_delete_range(winnow_batch *batch, const winnow_slice *from,
                                                   const winnow_slice *to);

/* The batch commits only if `key` has this value just before it, or with NULL, only if `key` is
 * absent. Otherwise winnow_write returns WINNOW_CONFLICT. No other write comes between the check
 * and the commit, and the batch's own writes do not count. Like a get, the check may see a write
 * that is not yet on the disk: call winnow_sync before you tell anyone what a conflict showed. */
WINNOW_API winnow_status winnow_batch_expect(winnow_batch *batch, winnow_slice key,
                                             const winnow_slice *value);

/* How many writes it holds, and its bytes, with the expectations, as WINNOW_MAX_BATCH_SIZE counts
 * them. 0 for NULL. */
WINNOW_API size_t winnow_batch_count(const winnow_batch *batch);
WINNOW_API size_t winnow_batch_size(const winnow_batch *batch);

/* Commits a batch, which stays the caller's, unchanged. */
WINNOW_API winnow_status winnow_write(winnow_db *db, const winnow_batch *batch, unsigned flags);

/* ---- Reading ----
 * Reads never wait for a writer, a flush or a compaction. */

/* Pass NULL; or, in C, WINNOW_READ(.snapshot = s); or a local set to WINNOW_READ_INIT. */
typedef struct {
    size_t size;                     /* set by the macros; fields are only ever appended */
    const winnow_snapshot *snapshot; /* NULL reads the newest state */
    const winnow_slice *from, *to;   /* keys outside [from, to) are absent; NULL is unbounded */
} winnow_read;

#define WINNOW_READ_INIT                                                                           \
    { sizeof(winnow_read), NULL, NULL, NULL }
#define WINNOW_READ(...) (&(const winnow_read){.size = sizeof(winnow_read), __VA_ARGS__})

/* Copies the value into `value`, or only tests for the key if `value` is NULL. Unless the result
 * is WINNOW_OK, value->size is 0. */
WINNOW_API winnow_status winnow_get(winnow_db *db, const winnow_read *read, winnow_slice key,
                                    winnow_buffer *value);

/* Gets `count` keys as of one moment, faster than one by one. On WINNOW_OK, found[i] is WINNOW_OK
 * or WINNOW_NOT_FOUND. On an error every found[i] is that error. `values` may be NULL; no key may
 * lie in one of them. */
WINNOW_API winnow_status winnow_multi_get(winnow_db *db, const winnow_read *read, size_t count,
                                          const winnow_slice *keys, winnow_buffer *values,
                                          winnow_status *found);

/* A snapshot keeps the present state readable, and its space in use, until it is closed. */
WINNOW_API winnow_status winnow_snapshot_open(winnow_db *db, winnow_snapshot **snapshot);
WINNOW_API void winnow_snapshot_close(winnow_snapshot *snapshot);

/* A cursor sees the state as of its opening (or its snapshot, which it may outlive), whatever is
 * written later. It copies its bounds, and starts on no entry. */
WINNOW_API winnow_status winnow_cursor_open(winnow_db *db, const winnow_read *read,
                                            winnow_cursor **cursor);
WINNOW_API void winnow_cursor_close(winnow_cursor *cursor);

/* Every move returns WINNOW_OK, WINNOW_NOT_FOUND off the end, or an error. After the last two the
 * cursor is on no entry, and _next and _prev repeat that status until it is placed again. */
WINNOW_API winnow_status winnow_cursor_first(winnow_cursor *cursor);
WINNOW_API winnow_status winnow_cursor_last(winnow_cursor *cursor);
WINNOW_API winnow_status winnow_cursor_seek(winnow_cursor *cursor, winnow_slice key); /* >= key */
WINNOW_API winnow_status winnow_cursor_next(winnow_cursor *cursor);
WINNOW_API winnow_status winnow_cursor_prev(winnow_cursor *cursor);

/* Valid until the next move. Empty when the cursor is on no entry. */
WINNOW_API winnow_slice winnow_cursor_key(const winnow_cursor *cursor);
WINNOW_API winnow_slice winnow_cursor_value(const winnow_cursor *cursor);

/* When the entry expires. WINNOW_NEVER if it does not, or the cursor is on no entry. */
WINNOW_API uint64_t winnow_cursor_expiry(const winnow_cursor *cursor);

/* About how many bytes of tables hold [from, to). Reads no file; leaves out unflushed writes. */
WINNOW_API winnow_status winnow_approximate_size(winnow_db *db, const winnow_slice *from,
                                                 const winnow_slice *to, uint64_t *bytes);

/* ---- Shaping the tree ---- */

/* Writes the memtable out as tables, and waits for that. Every earlier write is then on the disk.
 */
WINNOW_API winnow_status winnow_flush(winnow_db *db);

/* Returns once no background work is left, filter rebuilds included. Does not flush. */
WINNOW_API winnow_status winnow_settle(winnow_db *db);

/* Flushes, then merges all that overlaps [from, to) into the last run, dropping dead data. */
WINNOW_API winnow_status winnow_compact(winnow_db *db, const winnow_slice *from,
                                        const winnow_slice *to);

/* Rebuilds every filter, and rewrites no table. Takes the filter options that are set in
 * `options` (which may be NULL), keeps the others, and remembers them. On a read-only handle the
 * filters change in memory only. Compaction waits meanwhile.
 * `flags` is 0 or WINNOW_DRY_RUN; `report` may be NULL. */
WINNOW_API winnow_status winnow_refilter(winnow_db *db, const winnow_options *options,
                                         unsigned flags, winnow_report **report);

/* ---- Reports ----
 * A report is a list of rows, each with a kind and named values; docs/reports.md lists them.
 * Later releases may add kinds and names. A report is immutable, may outlive its database, and
 * owns all that its calls return. A call that fails gives no report, unless it says otherwise. */

typedef enum {
    WINNOW_INTEGER = 0, /* in `integer`, and in `real` too */
    WINNOW_REAL = 1,    /* in `real`; always finite */
    WINNOW_TEXT = 2,    /* in `bytes`, followed by a NUL */
    WINNOW_BYTES = 3    /* in `bytes`: a key, which may hold anything */
} winnow_type;

typedef struct {
    const char *name;
    winnow_type type;
    uint64_t integer;
    double real;
    winnow_slice bytes;
} winnow_value;

WINNOW_API size_t winnow_report_rows(const winnow_report *report);
WINNOW_API void winnow_report_free(winnow_report *report);

/* These return NULL past the last row or value, and for a name that the row does not have. */
WINNOW_API const char *winnow_report_kind(const winnow_report *report, size_t row);
WINNOW_API const winnow_value *winnow_report_at(const winnow_report *report, size_t row,
                                                size_t index);
WINNOW_API const winnow_value *winnow_report_find(const winnow_report *report, size_t row,
                                                  const char *name);

/* Counters and sizes in total (row 0) and per level, and the options in force. A read-only
 * handle adds what a running writer had published when the handle opened. */
WINNOW_API winnow_status winnow_stats(winnow_db *db, winnow_report **report);

/* Every table with its filter and counters, newest run first. */
WINNOW_API winnow_status winnow_tables(winnow_db *db, winnow_report **report);

/* One lookup, step by step. WINNOW_OK whether or not the key is there. Moves no counter. */
WINNOW_API winnow_status winnow_explain(winnow_db *db, const winnow_read *read, winnow_slice key,
                                        winnow_report **report);

/* A seek to the first key within the read's bounds, run by run. WINNOW_OK even if there is none. */
WINNOW_API winnow_status winnow_explain_range(winnow_db *db, const winnow_read *read,
                                              winnow_report **report);

/* Every option with its default, the values it takes and its meaning. */
WINNOW_API winnow_status winnow_options_describe(winnow_report **report);

/* ---- Looking after a database ---- */

/* Makes `dir`, which must be missing or empty, a database with all that this handle can read now.
 * Writers go on meanwhile. Tables are hard-linked where possible, else copied. */
WINNOW_API winnow_status winnow_checkpoint(winnow_db *db, const char *dir);

/* Checks every file, also of a live database, and changes none. Damage is WINNOW_CORRUPT, with a
 * report that lists it. Key order is checked only if `options` has the database's comparator. */
WINNOW_API winnow_status winnow_verify(const char *dir, const winnow_options *options,
                                       winnow_report **report);

/* Makes a closed, damaged database open again with all that is readable, and moves the rest into
 * a side folder. The report says which key ranges may have lost writes or show older values. */
WINNOW_API winnow_status winnow_repair(const char *dir, const winnow_options *options,
                                       winnow_report **report);

/* Removes a closed database's own files, and the directory if that empties it. A missing
 * directory is no error. */
WINNOW_API winnow_status winnow_destroy(const char *dir, const winnow_options *options);

#ifdef __cplusplus
}
#endif

#endif
