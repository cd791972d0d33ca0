/* Database and Batch: all that writes. */
#include "native.h"

/* The arguments of put, for a database and for a batch. */
static char *put_names[] = {"key", "value", "ttl", "expires_at", "sync", NULL};
static char *batch_put_names[] = {"key", "value", "ttl", "expires_at", NULL};
#define PUT_SIGNATURE "put($self, key, value, *, ttl=None, expires_at=None"

/* ---- Batch ---- */

typedef struct {
    PyObject ob_base;
    winnow_batch *batch;
    bool busy; /* a thread is writing it, without the GIL */
} batch_object;

static PyObject *batch_new(PyTypeObject *type, PyObject *args, PyObject *named) {
    OWNED PyObject *self = PyType_GenericNew(type, args, named);
    if (self && !(((batch_object *)self)->batch = winnow_batch_new()))
        return PyErr_NoMemory();
    return Py_XNewRef(self);
}

static void batch_dealloc(batch_object *self) {
    winnow_batch_free(self->batch);
    Py_TYPE(self)->tp_free(self);
}

static bool check_idle(const batch_object *self) {
    return !self->busy || fail(WINNOW_INVALID, "another thread is writing this batch");
}

static PyObject *batch_put(batch_object *self, PyObject *args, PyObject *named) {
    OWNED PyObject *key = NULL;
    OWNED PyObject *value = NULL;
    PyObject *ttl = Py_None, *expires_at = Py_None;
    uint64_t until;
    if (!PyArg_ParseTupleAndKeywords(args, named, "O&O&|$OO:put", batch_put_names, to_bytes, &key,
                                     to_bytes, &value, &ttl, &expires_at) ||
        !to_expiry(ttl, expires_at, &until) || !check_idle(self))
        return NULL;
    return none_if(check(winnow_batch_put_until(self->batch, slice(key), slice(value), until)));
}

static PyObject *batch_delete(batch_object *self, PyObject *object) {
    OWNED PyObject *key = NULL;
    return none_if(to_bytes(object, &key) && check_idle(self) &&
                   check(winnow_batch_delete(self->batch, slice(key))));
}

static PyObject *batch_delete_range(batch_object *self, PyObject *args) {
    OWNED PyObject *from = NULL;
    OWNED PyObject *to = NULL;
    return none_if(PyArg_ParseTuple(args, "O&O&", to_bound, &from, to_bound, &to) &&
                   check_idle(self) &&
                   check(winnow_batch_delete_range(self->batch, BOUND(from), BOUND(to))));
}

static PyObject *batch_expect(batch_object *self, PyObject *args) {
    OWNED PyObject *key = NULL;
    OWNED PyObject *value = NULL;
    return none_if(PyArg_ParseTuple(args, "O&O&:expect", to_bytes, &key, to_bound, &value) &&
                   check_idle(self) &&
                   check(winnow_batch_expect(self->batch, slice(key), BOUND(value))));
}

static PyObject *batch_clear(batch_object *self, PyObject *Py_UNUSED(unused)) {
    if (!check_idle(self))
        return NULL;
    winnow_batch_clear(self->batch);
    Py_RETURN_NONE;
}

static PyObject *batch_write(batch_object *self, PyObject *args) {
    handle *database;
    int sync;
    if (!PyArg_ParseTuple(args, "O!p", &database_type, &database, &sync) || !check_idle(self))
        return NULL;
    engine_call call;
    self->busy = true;
    bool written = call_begin(&call, database) &&
                   call_end(&call, winnow_write(call.db, self->batch, sync ? WINNOW_SYNC : 0));
    self->busy = false;
    return written ? batch_clear(self, NULL) : NULL;
}

static Py_ssize_t batch_length(batch_object *self) {
    return (Py_ssize_t)winnow_batch_count(self->batch);
}

static PyObject *batch_size(batch_object *self, void *Py_UNUSED(unused)) {
    return PyLong_FromSize_t(winnow_batch_size(self->batch));
}

static PyMethodDef batch_methods[] = {
    METHOD("put", batch_put, METH_NAMED, PUT_SIGNATURE ")\n--\n\n"),
    METHOD("delete", batch_delete, METH_O, "Delete the key, if it is there."),
    METHOD("expect", batch_expect, METH_VARARGS,
           "expect($self, key, value, /)\n--\n\n"
           "Commit only if the key then has this value or, for None, is absent."),
    METHOD("clear", batch_clear, METH_NOARGS, "Forget all writes and expectations."),
    METHOD("_delete_range", batch_delete_range, METH_VARARGS, NULL),
    METHOD("_write", batch_write, METH_VARARGS, NULL),
    {0},
};

PyTypeObject batch_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "winnow._native.Batch",
    .tp_basicsize = sizeof(batch_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = batch_new,
    .tp_dealloc = (destructor)batch_dealloc,
    .tp_as_sequence = &(PySequenceMethods){.sq_length = (lenfunc)batch_length},
    .tp_getset = (PyGetSetDef[]){{.name = "nbytes", .get = (getter)batch_size}, {0}},
    .tp_methods = batch_methods,
};

/* ---- Database ---- */

static int database_init(handle *self, PyObject *args, PyObject *Py_UNUSED(named)) {
    OWNED PyObject *dir = NULL;
    winnow_options *options = winnow_options_new();
    bool opened =
        check(options ? WINNOW_OK : WINNOW_NO_MEMORY) &&
        PyArg_ParseTuple(args, "O&O&", PyUnicode_FSConverter, &dir, to_options, options) &&
        handle_open_database(self, PyBytes_AS_STRING(dir), options);
    winnow_options_free(options);
    return opened ? 0 : -1;
}

static PyObject *database_put(handle *self, PyObject *args, PyObject *named) {
    OWNED PyObject *key = NULL;
    OWNED PyObject *value = NULL;
    PyObject *ttl = Py_None, *expires_at = Py_None;
    int sync = 0;
    uint64_t until;
    engine_call call;
    if (!PyArg_ParseTupleAndKeywords(args, named, "O&O&|$OOp:put", put_names, to_bytes, &key,
                                     to_bytes, &value, &ttl, &expires_at, &sync) ||
        !to_expiry(ttl, expires_at, &until) || !call_begin(&call, self))
        return NULL;
    unsigned flags = sync ? WINNOW_SYNC : 0;
    return none_if(
        call_end(&call, winnow_put_until(call.db, slice(key), slice(value), until, flags)));
}

static PyObject *database_delete(handle *self, PyObject *args, PyObject *named) {
    static char *names[] = {"key", "sync", NULL};
    OWNED PyObject *key = NULL;
    int sync = 0;
    engine_call call;
    return none_if(
        PyArg_ParseTupleAndKeywords(args, named, "O&|$p:delete", names, to_bytes, &key, &sync) &&
        call_begin(&call, self) &&
        call_end(&call, winnow_delete(call.db, slice(key), sync ? WINNOW_SYNC : 0)));
}

static PyObject *database_compact(handle *self, PyObject *args) {
    OWNED PyObject *from = NULL;
    OWNED PyObject *to = NULL;
    engine_call call;
    return none_if(PyArg_ParseTuple(args, "O&O&", to_bound, &from, to_bound, &to) &&
                   call_begin(&call, self) &&
                   call_end(&call, winnow_compact(call.db, BOUND(from), BOUND(to))));
}

static PyObject *database_checkpoint(handle *self, PyObject *path) {
    OWNED PyObject *dir = NULL;
    engine_call call;
    return none_if(PyUnicode_FSConverter(path, &dir) && call_begin(&call, self) &&
                   call_end(&call, winnow_checkpoint(call.db, PyBytes_AS_STRING(dir))));
}

static PyObject *database_refilter(handle *self, PyObject *pairs) {
    winnow_options *options = winnow_options_new();
    engine_call call;
    bool ok = check(options ? WINNOW_OK : WINNOW_NO_MEMORY) && to_options(pairs, options) &&
              call_begin(&call, self) &&
              call_end(&call, winnow_refilter(call.db, options, 0, NULL));
    winnow_options_free(options);
    return none_if(ok);
}

static PyObject *run(handle *self, winnow_status (*function)(winnow_db *)) {
    engine_call call;
    return none_if(call_begin(&call, self) && call_end(&call, function(call.db)));
}

static PyObject *database_sync(handle *self, PyObject *Py_UNUSED(unused)) {
    return run(self, winnow_sync);
}

static PyObject *database_flush(handle *self, PyObject *Py_UNUSED(unused)) {
    return run(self, winnow_flush);
}

static PyObject *database_settle(handle *self, PyObject *Py_UNUSED(unused)) {
    return run(self, winnow_settle);
}

static PyObject *database_check_health(handle *self, PyObject *Py_UNUSED(unused)) {
    return run(self, winnow_health);
}

static PyObject *rows_of(handle *self, winnow_status (*function)(winnow_db *, winnow_report **)) {
    winnow_report *report;
    engine_call call;
    bool ok = call_begin(&call, self) && call_end(&call, function(call.db, &report));
    return ok ? take_rows(report) : NULL;
}

static PyObject *database_stats(handle *self, PyObject *Py_UNUSED(unused)) {
    return rows_of(self, winnow_stats);
}

static PyObject *database_tables(handle *self, PyObject *Py_UNUSED(unused)) {
    return rows_of(self, winnow_tables);
}

static PyMethodDef database_methods[] = {
    METHOD("put", database_put, METH_NAMED,
           PUT_SIGNATURE ", sync=False)\n--\n\n"
                         "Store a value. It expires after ttl seconds, or at a Unix time."),
    METHOD("delete", database_delete, METH_NAMED,
           "delete($self, key, *, sync=False)\n--\n\nDelete the key, if it is there."),
    METHOD("sync", database_sync, METH_NOARGS, "Put every earlier write on the disk."),
    METHOD("flush", database_flush, METH_NOARGS, "Write the memtable out as tables."),
    METHOD("settle", database_settle, METH_NOARGS, "Wait until no background work is left."),
    METHOD("check_health", database_check_health, METH_NOARGS,
           "Raise the failure that has stopped writes, if there is one."),
    METHOD("checkpoint", database_checkpoint, METH_O,
           "Make a missing or empty directory a copy of the database."),
    METHOD("_compact", database_compact, METH_VARARGS, NULL),
    METHOD("_refilter", database_refilter, METH_O, NULL),
    METHOD("_stats", database_stats, METH_NOARGS, NULL),
    METHOD("_tables", database_tables, METH_NOARGS, NULL),
    {0},
};

PyTypeObject database_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "winnow._native.Database",
    .tp_base = &reader_type,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_init = (initproc)database_init,
    .tp_methods = database_methods,
};
