/* Python's values to winnow's, and winnow's statuses and reports to Python's. */
#include "native.h"

#include <time.h>

PyObject *errors_by_status, *closed_error;

int to_bytes(PyObject *object, void *bytes) {
    PyObject **result = bytes;
    if (PyBytes_CheckExact(object))
        *result = Py_NewRef(object);
    else if (PyUnicode_Check(object))
        PyErr_SetString(PyExc_TypeError,
                        "keys and values are bytes, not str: write b'text', or call .encode()");
    else if (PyObject_CheckBuffer(object))
        *result = PyBytes_FromObject(object);
    else
        PyErr_Format(PyExc_TypeError, "keys and values are bytes, not %s",
                     Py_TYPE(object)->tp_name);
    return *result != NULL;
}

int to_bound(PyObject *object, void *bytes) {
    return object == Py_None || to_bytes(object, bytes);
}

int to_options(PyObject *pairs, void *options) {
    OWNED PyObject *all = PySequence_Tuple(pairs);
    bool ok = all != NULL;
    for (Py_ssize_t i = 0; ok && i < PyTuple_GET_SIZE(all); i++) {
        const char *name, *value;
        ok = PyArg_ParseTuple(PyTuple_GET_ITEM(all, i), "ss", &name, &value) &&
             check(winnow_options_set(options, name, value));
    }
    return ok;
}

bool to_expiry(PyObject *ttl, PyObject *expires_at, uint64_t *unix_ms) {
    *unix_ms = WINNOW_NEVER;
    if (ttl == Py_None && expires_at == Py_None)
        return true;
    if (ttl != Py_None && expires_at != Py_None)
        return fail(WINNOW_INVALID, "give ttl or expires_at, not both");
    double seconds = PyFloat_AsDouble(ttl != Py_None ? ttl : expires_at);
    if (PyErr_Occurred())
        return false;
    if (isnan(seconds))
        return fail(WINNOW_INVALID, "ttl and expires_at are seconds, not NaN");
    struct timespec now = {0};
    if (ttl != Py_None)
        clock_gettime(CLOCK_REALTIME, &now);
    double ms = (seconds + (double)now.tv_sec + (double)now.tv_nsec / 1e9) * 1e3;
    if (ms < 0x1p63)
        *unix_ms = ms > 0 ? (uint64_t)ms : 0;
    return true;
}

static PyObject *new_text(winnow_slice text) {
    return PyUnicode_DecodeUTF8(text.data, (Py_ssize_t)text.size, "replace");
}

static PyObject *new_value(const winnow_value *value) {
    switch (value->type) {
    case WINNOW_INTEGER:
        return PyLong_FromUnsignedLongLong(value->integer);
    case WINNOW_REAL:
        return PyFloat_FromDouble(value->real);
    case WINNOW_TEXT:
        return new_text(value->bytes);
    default:
        return new_bytes(value->bytes.data, value->bytes.size);
    }
}

static PyObject *new_row(const winnow_report *report, size_t row) {
    OWNED PyObject *values = PyDict_New();
    const winnow_value *value;
    for (size_t i = 0; values && (value = winnow_report_at(report, row, i)); i++) {
        OWNED PyObject *item = new_value(value);
        if (!item || PyDict_SetItemString(values, value->name, item) < 0)
            return NULL;
    }
    return Py_BuildValue("sO", winnow_report_kind(report, row), values);
}

PyObject *take_rows(winnow_report *report) {
    PyObject *rows = PyList_New(0);
    for (size_t i = 0; rows && i < winnow_report_rows(report); i++) {
        OWNED PyObject *row = new_row(report, i);
        if (!row || PyList_Append(rows, row) < 0)
            Py_CLEAR(rows);
    }
    winnow_report_free(report);
    return rows;
}

bool fail(winnow_status status, const char *message) {
    OWNED PyObject *text = new_text(winnow_str(message));
    PyObject *type = text ? PyTuple_GetItem(errors_by_status, status) : NULL;
    if (type)
        PyErr_SetObject(type, text);
    return false;
}

bool check(winnow_status status) {
    return status == WINNOW_OK || status == WINNOW_NOT_FOUND || fail(status, winnow_error());
}
