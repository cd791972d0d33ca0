#include "native.h"

#include <pthread.h>
#include <winnow/filter.h>

static PyObject *as_bytes(PyObject *Py_UNUSED(module), PyObject *object) {
    PyObject *bytes = NULL;
    return to_bytes(object, &bytes) ? bytes : NULL;
}

static PyObject *filter_kinds(void) {
    Py_ssize_t count = 0;
    while (winnow_filter_kind_name((winnow_filter_kind)count))
        count++;
    PyObject *names = PyTuple_New(count);
    for (Py_ssize_t i = 0; names && i < count; i++) {
        PyObject *name = PyUnicode_FromString(winnow_filter_kind_name((winnow_filter_kind)i));
        if (!name || PyTuple_SetItem(names, i, name) < 0)
            Py_CLEAR(names);
    }
    return names;
}

static PyMethodDef functions[] = {
    METHOD("as_bytes", as_bytes, METH_O, NULL),
    METHOD("hash_key", hash_key, METH_O, NULL),
    METHOD("build_filter", build_filter, METH_VARARGS, NULL),
    {0},
};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "winnow._native",
                                     .m_size = -1, .m_methods = functions};
    static bool counts_forks;
    if (!counts_forks && pthread_atfork(NULL, NULL, count_fork) != 0)
        return PyErr_NoMemory();
    counts_forks = true;

    OWNED PyObject *errors = PyImport_ImportModule("winnow.errors");
    if (!errors || !(errors_by_status = PyObject_GetAttrString(errors, "BY_STATUS")) ||
        !(closed_error = PyObject_GetAttrString(errors, "ClosedError")))
        return NULL;
    OWNED PyObject *kinds = filter_kinds();
    OWNED PyObject *module = kinds ? PyModule_Create(&definition) : NULL;
    bool ok = module && PyModule_AddObjectRef(module, "FILTER_KINDS", kinds) == 0 &&
              PyModule_AddStringConstant(module, "VERSION", winnow_version()) == 0;
    PyTypeObject *types[] = {&reader_type, &database_type, &iterator_type, &batch_type,
                             &filter_type};
    for (size_t i = 0; ok && i < sizeof types / sizeof *types; i++)
        ok = PyModule_AddType(module, types[i]) == 0;
    return ok ? Py_NewRef(module) : NULL;
}
