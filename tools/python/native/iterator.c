/* Iterator: a cursor that copies entries out several at a time.
 *
 * Beside a busy thread, taking the GIL again costs a switch interval of 5 ms, which is too much for
 * each entry. The chunks start at one entry and double, so a short scan reads at most twice what it
 * uses. A chunk holds each key and value as a size and then bytes. */
#include "native.h"

enum {
    CHUNK_BYTES = 64 << 10 /* stays in the processor's cache */
};

typedef struct {
    handle handle;
    int reverse, keys, values;
    /* The rest belongs to the running call, if there is one. */
    size_t entries; /* in the last chunk */
    char *chunk;
    size_t taken, size, capacity;
    winnow_status status; /* of the last move */
    bool placed;
    bool uncopied; /* the cursor is on an entry for which there was no memory */
} iterator;

PyObject *iterator_open(handle *reader, PyObject *args) {
    OWNED PyObject *from = NULL;
    OWNED PyObject *to = NULL;
    OWNED PyObject *object = PyType_GenericAlloc(&iterator_type, 0);
    iterator *self = (iterator *)object;
    bool opened = self &&
                  PyArg_ParseTuple(args, "O&O&ppp", to_bound, &from, to_bound, &to, &self->reverse,
                                   &self->keys, &self->values) &&
                  handle_open_cursor(&self->handle, reader, BOUND(from), BOUND(to));
    return opened ? Py_NewRef(object) : NULL;
}

static void iterator_dealloc(iterator *self) {
    free(self->chunk);
    handle_dealloc(&self->handle);
}

static bool copy_entry(iterator *self) {
    winnow_slice parts[2] = {{"", 0}, {"", 0}};
    if (self->keys)
        parts[0] = winnow_cursor_key(self->handle.cursor);
    if (self->values)
        parts[1] = winnow_cursor_value(self->handle.cursor);
    size_t needed = self->size + 2 * sizeof(size_t) + parts[0].size + parts[1].size;
    if (needed > self->capacity) {
        size_t capacity = needed + Py_MIN(needed, CHUNK_BYTES);
        char *grown = realloc(self->chunk, capacity);
        if (!grown)
            return false;
        self->chunk = grown;
        self->capacity = capacity;
    }
    for (size_t i = 0; i < 2; i++) {
        char *at = mempcpy(self->chunk + self->size, &parts[i].size, sizeof(size_t));
        if (parts[i].size > 0)
            memcpy(at, parts[i].data, parts[i].size);
        self->size += sizeof(size_t) + parts[i].size;
    }
    return true;
}

/* A failure that follows some entries waits for the next call, when the cursor repeats it. */
static winnow_status fill_chunk(iterator *self) {
    winnow_cursor *cursor = self->handle.cursor;
    size_t wanted = Py_MAX(1, 2 * self->entries);
    self->taken = self->size = self->entries = 0;
    do {
        if (self->uncopied)
            self->status = WINNOW_OK;
        else if (self->placed)
            self->status = self->reverse ? winnow_cursor_prev(cursor) : winnow_cursor_next(cursor);
        else
            self->status = self->reverse ? winnow_cursor_last(cursor) : winnow_cursor_first(cursor);
        self->placed = true;
        self->uncopied = !self->status && !copy_entry(self);
    } while (!self->status && !self->uncopied && ++self->entries < wanted &&
             self->size < CHUNK_BYTES);
    return self->size > 0 ? WINNOW_OK : self->status;
}

static winnow_slice take(iterator *self) {
    winnow_slice part = {.data = self->chunk + self->taken + sizeof(size_t)};
    memcpy(&part.size, self->chunk + self->taken, sizeof(size_t));
    self->taken += sizeof(size_t) + part.size;
    return part;
}

static PyObject *iterator_next(iterator *self) {
    if (!handle_check(&self->handle))
        return NULL;
    if (self->handle.calls > 0)
        return none_if(fail(WINNOW_INVALID, "another thread is advancing this iterator"));
    if (self->taken == self->size && self->handle.cursor) {
        engine_call call;
        if (!call_begin(&call, &self->handle) || !call_end(&call, fill_chunk(self)))
            return NULL;
        if (self->status == WINNOW_NOT_FOUND)
            handle_release(&self->handle);
    }
    if (self->taken == self->size)
        return self->uncopied ? PyErr_NoMemory() : NULL;
    winnow_slice key = take(self);
    winnow_slice value = take(self);
    if (!self->keys || !self->values)
        return self->keys ? new_bytes(key.data, key.size) : new_bytes(value.data, value.size);
    OWNED PyObject *first = new_bytes(key.data, key.size);
    OWNED PyObject *second = first ? new_bytes(value.data, value.size) : NULL;
    return second ? PyTuple_Pack(2, first, second) : NULL;
}

static PyObject *iterator_enter(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return Py_NewRef(self);
}

static PyMethodDef iterator_methods[] = {
    METHOD("close", handle_close, METH_NOARGS, "Let go of the state that it reads."),
    METHOD("__enter__", iterator_enter, METH_NOARGS, NULL),
    METHOD("__exit__", handle_close, METH_VARARGS, NULL),
    METHOD("__class_getitem__", Py_GenericAlias, METH_O | METH_CLASS, NULL),
    {0},
};

PyTypeObject iterator_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "winnow.Iterator",
    .tp_basicsize = sizeof(iterator),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = (destructor)iterator_dealloc,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = (iternextfunc)iterator_next,
    .tp_methods = iterator_methods,
};
