/* Filter: a loaded filter. It never changes, so threads need no lock to share it. */
#include "native.h"

#include <winnow/filter.h>

typedef struct {
    PyObject ob_base;
    winnow_filter *filter;
} filter_object;

static bool check_filter(winnow_filter_status status) {
    return status == WINNOW_FILTER_OK ||
           fail(status == WINNOW_FILTER_NO_MEMORY ? WINNOW_NO_MEMORY
                : status == WINNOW_FILTER_CORRUPT ? WINNOW_CORRUPT
                                                  : WINNOW_UNSUPPORTED,
                winnow_filter_status_text(status));
}

static bool to_hash(PyObject *object, uint64_t *hash) {
    OWNED PyObject *key = NULL;
    if (!to_bytes(object, &key))
        return false;
    *hash = winnow_filter_hash(slice(key).data, slice(key).size);
    return true;
}

PyObject *hash_key(PyObject *Py_UNUSED(module), PyObject *key) {
    uint64_t hash;
    return to_hash(key, &hash) ? PyLong_FromUnsignedLongLong(hash) : NULL;
}

static PyObject *saved_form(const winnow_filter *filter) {
    size_t size = winnow_filter_saved_size(filter);
    OWNED PyObject *saved = new_bytes(NULL, size);
    bool ok = saved && check_filter(winnow_filter_save(filter, PyBytes_AS_STRING(saved), size));
    return ok ? Py_NewRef(saved) : NULL;
}

PyObject *build_filter(PyObject *Py_UNUSED(module), PyObject *args) {
    winnow_filter_spec spec = WINNOW_FILTER_SPEC_INIT;
    const char *kind;
    PyObject *hashes;
    if (!PyArg_ParseTuple(args, "Ssdd", &hashes, &kind, &spec.bits_per_key, &spec.rate))
        return NULL;
    if (winnow_filter_kind_named(kind, &spec.kind))
        return none_if(fail(WINNOW_INVALID, "no such kind of filter; winnow.FILTER_KINDS has all"));
    winnow_filter *filter;
    PyThreadState *thread = PyEval_SaveThread();
    winnow_filter_status status = winnow_filter_build(
        &spec, slice(hashes).data, slice(hashes).size / sizeof(uint64_t), &filter);
    PyEval_RestoreThread(thread);
    if (status == WINNOW_FILTER_INVALID)
        return none_if(fail(WINNOW_INVALID, "this kind cannot reach that rate in 64 bits per key"));
    PyObject *saved = check_filter(status) ? saved_form(filter) : NULL;
    winnow_filter_free(filter);
    return saved;
}

static PyObject *filter_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(named)) {
    OWNED PyObject *saved = NULL;
    winnow_filter *filter;
    if (!PyArg_ParseTuple(args, "O&:Filter", to_bytes, &saved))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    winnow_filter_status status = winnow_filter_load(slice(saved).data, slice(saved).size, &filter);
    PyEval_RestoreThread(thread);
    /* A subclass's __del__ must never see an object without a filter. */
    PyObject *self = check_filter(status) ? type->tp_alloc(type, 0) : NULL;
    if (self)
        ((filter_object *)self)->filter = filter;
    else
        winnow_filter_free(filter);
    return self;
}

static void filter_dealloc(filter_object *self) {
    winnow_filter_free(self->filter);
    Py_TYPE(self)->tp_free(self);
}

static int filter_contains(filter_object *self, PyObject *key) {
    uint64_t hash;
    return to_hash(key, &hash) ? winnow_filter_contains(self->filter, hash) : -1;
}

static PyObject *filter_bytes(filter_object *self, PyObject *Py_UNUSED(unused)) {
    return saved_form(self->filter);
}

static PyObject *filter_stats(filter_object *self, PyObject *Py_UNUSED(unused)) {
    const winnow_filter *filter = self->filter;
    return Py_BuildValue("{ss sK sK sI sd}", "kind",
                         winnow_filter_kind_name(winnow_filter_kind_of(filter)), "keys",
                         (unsigned long long)winnow_filter_keys(filter), "bytes",
                         (unsigned long long)winnow_filter_bytes(filter), "k",
                         winnow_filter_k(filter), "predicted_rate", winnow_filter_rate(filter));
}

static PyMethodDef filter_methods[] = {
    METHOD("__bytes__", filter_bytes, METH_NOARGS, NULL),
    METHOD("stats", filter_stats, METH_NOARGS, "Its kind, keys, bytes, k and predicted_rate."),
    {0},
};

PyTypeObject filter_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "winnow._native.Filter",
    .tp_basicsize = sizeof(filter_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = filter_new,
    .tp_dealloc = (destructor)filter_dealloc,
    .tp_as_sequence = &(PySequenceMethods){.sq_contains = (objobjproc)filter_contains},
    .tp_methods = filter_methods,
};
