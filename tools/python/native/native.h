/* winnow._native: the part of the Python package that touches C pointers.
 *
 * No Python code may crash the process. Four rules see to that:
 *  - The GIL guards every field that does not name another lock.
 *  - A method converts its arguments before it looks at its object, because a conversion can run
 *    Python code, which may close that object. So can making a tuple, a list or an exception.
 *  - The engine is given only `bytes`, which cannot change while the GIL is released.
 *  - No object here refers to a Python object, so the order of finalizers does not matter. */
#ifndef WINNOW_TOOLS_PYTHON_NATIVE_H
#define WINNOW_TOOLS_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
#include <winnow/winnow.h>

/* ---- Arguments and results (convert.c) ---- */

/* Marks a local reference that is released when it goes out of scope. */
#define OWNED __attribute__((cleanup(release_reference)))
static inline void release_reference(PyObject **reference) {
    Py_XDECREF(*reference);
}

#define METHOD(name, function, flags, doc)                                                         \
    { name, (PyCFunction)(void (*)(void))(function), flags, doc }
#define METH_NAMED (METH_VARARGS | METH_KEYWORDS)

/* Converters for "O&". The first two store a new reference in an OWNED variable; to_bound leaves
 * that NULL for None. to_options sets a list of (name, value) in a winnow_options. */
int to_bytes(PyObject *object, void *bytes);
int to_bound(PyObject *object, void *bytes);
int to_options(PyObject *pairs, void *options);

/* Turns put's `ttl` and `expires_at` into Unix milliseconds, or WINNOW_NEVER if both are None. */
bool to_expiry(PyObject *ttl, PyObject *expires_at, uint64_t *unix_ms);

static inline winnow_slice slice(PyObject *bytes) {
    return (winnow_slice){PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes)};
}

/* A pointer to the slice that lasts as long as the enclosing block, or NULL for no bytes. */
#define BOUND(bytes) ((bytes) ? (const winnow_slice[]){slice(bytes)} : NULL)

static inline PyObject *new_bytes(const void *data, size_t size) {
    return PyBytes_FromStringAndSize(data, (Py_ssize_t)size);
}

static inline PyObject *none_if(bool succeeded) {
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

/* Frees the report, and returns its rows as a list of (kind, dict). */
PyObject *take_rows(winnow_report *report);

/* The classes of winnow.errors. */
extern PyObject *errors_by_status, *closed_error;

/* Raises the exception for a status, and returns false. */
bool fail(winnow_status status, const char *message);

/* True for WINNOW_OK and WINNOW_NOT_FOUND. Otherwise raises, with the engine's message. */
bool check(winnow_status status);

/* ---- Lifetimes (handle.c) ---- */

typedef struct connection connection;

/* A database, a snapshot or an iterator. All zeros is a closed one. */
typedef struct handle {
    PyObject ob_base;
    connection *connection;
    winnow_snapshot *snapshot;
    winnow_cursor *cursor;
    struct handle *next, **link; /* in the connection's list, while it has one of the last two */
    size_t calls;                /* that are running without the GIL */
    bool open, is_database;
} handle;

/* Each raises and returns false on failure. */
bool handle_check(const handle *self);
bool handle_open_database(handle *self, const char *dir, const winnow_options *options);
bool handle_open_snapshot(handle *self, const handle *database);
bool handle_open_cursor(handle *self, const handle *reader, const winnow_slice *from,
                        const winnow_slice *to);

/* Gives back the snapshot or cursor, unless a call is using it. */
void handle_release(handle *self);

PyObject *handle_close(handle *self, PyObject *unused);
PyObject *handle_is_closed(handle *self, void *unused);
void handle_dealloc(handle *self);
void count_fork(void);

/* Between call_begin and call_end the GIL is released, and `db` and the handle's snapshot or cursor
 * stay open. call_begin raises if the handle is closed, and call_end checks the status. */
typedef struct {
    winnow_db *db;
    winnow_read read;
    handle *handle;
    PyThreadState *thread;
} engine_call;

bool call_begin(engine_call *call, handle *self);
bool call_end(engine_call *call, winnow_status status);

/* ---- Types and functions ---- */

extern PyTypeObject reader_type, database_type, iterator_type, batch_type, filter_type;

PyObject *iterator_open(handle *reader, PyObject *args);
PyObject *hash_key(PyObject *module, PyObject *key);
PyObject *build_filter(PyObject *module, PyObject *args);

#endif
