/* Reader: what a database and a snapshot have in common. By itself, it is a snapshot. */
#include "native.h"

static int reader_init(handle *self, PyObject *args, PyObject *Py_UNUSED(named)) {
    handle *database;
    bool opened = PyArg_ParseTuple(args, "O!", &database_type, &database) &&
                  handle_open_snapshot(self, database);
    return opened ? 0 : -1;
}

/* 1 if the key is there, 0 if it is not, and -1 with an exception. */
static int look_up(handle *self, PyObject *object, winnow_buffer *value) {
    OWNED PyObject *key = NULL;
    engine_call call;
    if (!to_bytes(object, &key) || !call_begin(&call, self))
        return -1;
    winnow_status status = winnow_get(call.db, &call.read, slice(key), value);
    return call_end(&call, status) ? status == WINNOW_OK : -1;
}

static int reader_contains(handle *self, PyObject *key) {
    return look_up(self, key, NULL);
}

/* With no `fallback`, an absent key is a KeyError. */
static PyObject *value_or(handle *self, PyObject *key, PyObject *fallback) {
    winnow_buffer value = {0};
    int found = look_up(self, key, &value);
    PyObject *result = found > 0 ? new_bytes(value.data, value.size) : NULL;
    winnow_buffer_free(&value);
    if (found == 0 && !fallback)
        PyErr_SetObject(PyExc_KeyError, key);
    return found == 0 ? Py_XNewRef(fallback) : result;
}

static PyObject *reader_subscript(handle *self, PyObject *key) {
    return value_or(self, key, NULL);
}

static PyObject *reader_get(handle *self, PyObject *args, PyObject *named) {
    static char *names[] = {"key", "default", NULL};
    PyObject *key, *fallback = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, named, "O|O:get", names, &key, &fallback))
        return NULL;
    return value_or(self, key, fallback);
}

static PyObject *reader_multi_get(handle *self, PyObject *tuple) {
    if (!PyTuple_Check(tuple))
        return PyErr_Format(PyExc_TypeError, "the keys must be in a tuple");
    size_t count = (size_t)PyTuple_GET_SIZE(tuple);
    winnow_slice *keys = PyMem_Calloc(count, sizeof *keys);
    winnow_buffer *values = PyMem_Calloc(count, sizeof *values);
    winnow_status *found = PyMem_Calloc(count, sizeof *found);
    bool ok = (keys && values && found) || fail(WINNOW_NO_MEMORY, "out of memory");
    for (size_t i = 0; ok && i < count; i++) {
        char *data;
        Py_ssize_t size;
        ok = PyBytes_AsStringAndSize(PyTuple_GET_ITEM(tuple, i), &data, &size) == 0;
        if (ok)
            keys[i] = (winnow_slice){data, (size_t)size};
    }
    engine_call call;
    ok = ok && call_begin(&call, self) &&
         call_end(&call, winnow_multi_get(call.db, &call.read, count, keys, values, found));
    PyObject *results = ok ? PyList_New(0) : NULL;
    for (size_t i = 0; values && i < count; i++) {
        if (results) {
            OWNED PyObject *value =
                found[i] ? Py_NewRef(Py_None) : new_bytes(values[i].data, values[i].size);
            if (!value || PyList_Append(results, value) < 0)
                Py_CLEAR(results);
        }
        winnow_buffer_free(&values[i]);
    }
    PyMem_Free(keys);
    PyMem_Free(values);
    PyMem_Free(found);
    return results;
}

static PyObject *reader_explain(handle *self, PyObject *object) {
    OWNED PyObject *key = NULL;
    winnow_report *report;
    engine_call call;
    bool ok = to_bytes(object, &key) && call_begin(&call, self) &&
              call_end(&call, winnow_explain(call.db, &call.read, slice(key), &report));
    return ok ? take_rows(report) : NULL;
}

static PyMethodDef reader_methods[] = {
    METHOD("get", reader_get, METH_NAMED, "get($self, key, default=None)\n--\n\n"),
    METHOD("close", handle_close, METH_NOARGS, "Close it. A second call does nothing."),
    METHOD("_multi_get", reader_multi_get, METH_O, NULL),
    METHOD("_explain", reader_explain, METH_O, NULL),
    METHOD("_iterate", iterator_open, METH_VARARGS, NULL),
    {0},
};

PyTypeObject reader_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "winnow._native.Reader",
    .tp_basicsize = sizeof(handle),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_init = (initproc)reader_init,
    .tp_dealloc = (destructor)handle_dealloc,
    .tp_as_mapping = &(PyMappingMethods){.mp_subscript = (binaryfunc)reader_subscript},
    .tp_as_sequence = &(PySequenceMethods){.sq_contains = (objobjproc)reader_contains},
    .tp_getset = (PyGetSetDef[]){{.name = "closed", .get = (getter)handle_is_closed}, {0}},
    .tp_methods = reader_methods,
};
