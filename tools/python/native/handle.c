/* Who keeps a database open, and how it is closed while other threads use it.
 *
 * A database object, its snapshots and its iterators share one connection, which the last of them
 * closes. An explicit close refuses new calls, waits for the running ones, and takes the snapshots
 * and cursors away from their objects. */
#include "native.h"

#include <pthread.h>

struct connection {
    /* A call shares this lock, and gives it up before it takes the GIL again: at exit, a daemon
     * thread never returns from that. It is held exclusively only once `closed` is set, so a call
     * never waits for it. */
    pthread_rwlock_t lock;
    winnow_db *db; /* guarded by `lock` once `closed` is set */
    handle *readers;
    size_t handles;
    unsigned forks;
    bool closed;
};

static unsigned forks;

void count_fork(void) {
    forks++;
}

/* A child has neither its parent's threads nor sound locks, so it leaves the engine alone. */
static bool is_inherited(const connection *shared) {
    return shared->forks != forks;
}

static const char *why_closed(const handle *self) {
    if (!self->connection)
        return "this object was never opened";
    if (is_inherited(self->connection))
        return "the database was opened before a fork: open it again in this process";
    if (self->connection->closed)
        return "the database is closed";
    return self->open ? NULL : "this snapshot or iterator is closed";
}

bool handle_check(const handle *self) {
    const char *reason = why_closed(self);
    if (reason)
        PyErr_SetString(closed_error, reason);
    return !reason;
}

PyObject *handle_is_closed(handle *self, void *Py_UNUSED(unused)) {
    return PyBool_FromLong(why_closed(self) != NULL);
}

/* ---- Opening ---- */

static bool check_unused(const handle *self) {
    return !self->connection || fail(WINNOW_INVALID, "__init__ was called twice");
}

static void attach(handle *self, connection *shared) {
    self->connection = shared;
    self->open = true;
    shared->handles++;
    if (self->is_database)
        return;
    self->next = shared->readers;
    if (self->next)
        self->next->link = &self->next;
    self->link = &shared->readers;
    shared->readers = self;
}

bool handle_open_database(handle *self, const char *dir, const winnow_options *options) {
    if (!check_unused(self))
        return false;
    connection *shared = PyMem_Malloc(sizeof *shared);
    if (!shared)
        return fail(WINNOW_NO_MEMORY, "out of memory");
    *shared = (connection){.lock = PTHREAD_RWLOCK_INITIALIZER, .forks = forks};
    PyThreadState *thread = PyEval_SaveThread();
    winnow_status status = winnow_open(dir, options, &shared->db);
    PyEval_RestoreThread(thread);
    /* Another thread may have called __init__ meanwhile. */
    if (check(status) && check_unused(self)) {
        self->is_database = true;
        attach(self, shared);
        return true;
    }
    (void)winnow_close(shared->db);
    PyMem_Free(shared);
    return false;
}

/* These two read no file, and keep the GIL so that a close finds them in the list. */

bool handle_open_snapshot(handle *self, const handle *database) {
    if (!check_unused(self) || !handle_check(database) ||
        !check(winnow_snapshot_open(database->connection->db, &self->snapshot)))
        return false;
    attach(self, database->connection);
    return true;
}

bool handle_open_cursor(handle *self, const handle *reader, const winnow_slice *from,
                        const winnow_slice *to) {
    const winnow_read *read = WINNOW_READ(.snapshot = reader->snapshot, .from = from, .to = to);
    if (!handle_check(reader) ||
        !check(winnow_cursor_open(reader->connection->db, read, &self->cursor)))
        return false;
    attach(self, reader->connection);
    return true;
}

/* ---- Closing ---- */

static void detach(handle *self) {
    *self->link = self->next;
    if (self->next)
        self->next->link = self->link;
    self->link = NULL;
    winnow_cursor_close(self->cursor);
    winnow_snapshot_close(self->snapshot);
    self->cursor = NULL;
    self->snapshot = NULL;
}

void handle_release(handle *self) {
    if (self->link && self->calls == 0 && !is_inherited(self->connection))
        detach(self);
}

/* Any number of threads may be in here. Each returns only when the database is closed. */
static winnow_status disconnect(connection *shared) {
    shared->closed = true;
    PyThreadState *thread = PyEval_SaveThread();
    pthread_rwlock_wrlock(&shared->lock); /* waits for the running calls */
    pthread_rwlock_unlock(&shared->lock);
    PyEval_RestoreThread(thread);
    for (handle *reader = shared->readers; reader; reader = reader->next)
        detach(reader);

    thread = PyEval_SaveThread();
    pthread_rwlock_wrlock(&shared->lock);
    winnow_status status = winnow_close(shared->db);
    shared->db = NULL;
    pthread_rwlock_unlock(&shared->lock);
    PyEval_RestoreThread(thread);
    return status;
}

PyObject *handle_close(handle *self, PyObject *Py_UNUSED(unused)) {
    self->open = false;
    handle_release(self);
    if (self->is_database && !is_inherited(self->connection))
        return none_if(check(disconnect(self->connection)));
    Py_RETURN_NONE;
}

void handle_dealloc(handle *self) {
    connection *shared = self->connection;
    if (shared && !is_inherited(shared)) {
        if (self->link)
            detach(self);
        if (--shared->handles == 0) {
            PyObject *type, *value, *traceback;
            PyErr_Fetch(&type, &value, &traceback);
            if (!check(disconnect(shared)))
                PyErr_WriteUnraisable(NULL);
            PyErr_Restore(type, value, traceback);
            PyMem_Free(shared);
        }
    }
    Py_TYPE(self)->tp_free(self);
}

/* ---- Calls ---- */

bool call_begin(engine_call *call, handle *self) {
    if (!handle_check(self))
        return false;
    self->calls++;
    pthread_rwlock_rdlock(&self->connection->lock);
    call->db = self->connection->db;
    call->read = *WINNOW_READ(.snapshot = self->snapshot);
    call->handle = self;
    call->thread = PyEval_SaveThread();
    return true;
}

bool call_end(engine_call *call, winnow_status status) {
    handle *self = call->handle;
    pthread_rwlock_unlock(&self->connection->lock);
    PyEval_RestoreThread(call->thread);
    bool succeeded = check(status);
    self->calls--;
    if (!self->open)
        handle_release(self);
    return succeeded;
}
