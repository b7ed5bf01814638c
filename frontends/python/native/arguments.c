/* Reading Python's arguments: tuples of integers, values by name, and operands as views. */
#include "native.h"

int read_integers(PyObject *tuple, int most, int64_t *values)
{
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count > most)
        PyErr_Format(PyExc_ValueError, "the array has %zd dimensions; the limit is %d", count,
                     most);
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        values[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
    return PyErr_Occurred() ? -1 : (int)count;
}

PyObject *tuple_of(int count, const int64_t *values)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

/* NULL if it is missing, or if an earlier argument was wrong. */
static PyObject *find_named(PyObject *named, const char *name)
{
    return PyErr_Occurred() ? NULL : PyDict_GetItemString(named, name);
}

int64_t named_integer(PyObject *named, const char *name)
{
    PyObject *value = find_named(named, name);
    return value ? PyLong_AsLongLong(value) : 0;
}

int32_t named_int32(PyObject *named, const char *name)
{
    const int64_t value = named_integer(named, name);
    if (value == (int32_t)value) return (int32_t)value;
    PyErr_Format(PyExc_OverflowError, "%s exceeds 32 bits", name);
    return 0;
}

double named_real(PyObject *named, const char *name)
{
    PyObject *value = find_named(named, name);
    return value ? PyFloat_AsDouble(value) : 0;
}

const void *named_data(PyObject *named, const char *name)
{
    PyObject *value = find_named(named, name);
    return value ? PyBytes_AsString(value) : NULL;
}

int named_integers(PyObject *named, const char *name, int most, int64_t *values)
{
    PyObject *value = find_named(named, name);
    return value ? read_integers(value, most, values) : 0;
}

static bool read_host_layout(const Py_buffer *array, epi_view *view)
{
    if (array->ndim > EPI_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "an array has %d dimensions; the limit is %d", array->ndim,
                     EPI_MAX_RANK);
        return false;
    }
    view->rank = array->ndim;
    for (int d = 0; d < array->ndim; d++) {
        view->shape[d] = array->shape[d];
        view->stride[d] = array->strides[d] / array->itemsize;
        if (array->shape[d] == 1 || array->strides[d] % array->itemsize == 0) continue;
        PyErr_SetString(PyExc_ValueError, "an array's strides must be whole elements");
        return false;
    }
    return true;
}

static bool read_device_array(PyObject *tuple, epi_view *view)
{
    PyObject *capsule, *offset, *shape, *strides;
    if (!PyArg_UnpackTuple(tuple, "view", 4, 4, &capsule, &offset, &shape, &strides)) return false;
    if (capsule == Py_None) {
        view->host = PyLong_AsVoidPtr(offset);
    } else {
        const handle *buffer = handle_read(capsule, HANDLE_BUFFER);
        if (!buffer) return false;
        view->buffer = buffer->object;
        view->offset = PyLong_AsLongLong(offset);
    }
    if (view->type) {
        view->rank = read_integers(shape, EPI_MAX_RANK, view->shape);
        read_integers(strides, EPI_MAX_RANK, view->stride);
    }
    return !PyErr_Occurred();
}

bool read_operand(PyObject *operand, epi_type type, bool is_written, Py_buffer *held,
                  epi_view *view)
{
    *view = *EPI_VIEW(.type = type);
    if (PyComplex_CheckExact(operand)) {
        *view = *EPI_CONSTANT(PyComplex_RealAsDouble(operand), PyComplex_ImagAsDouble(operand));
        return true;
    }
    if (PyTuple_CheckExact(operand)) {
        if (!read_device_array(operand, view)) return false;
    } else {
        if (PyObject_GetBuffer(operand, held, is_written ? PyBUF_STRIDED : PyBUF_STRIDED_RO) < 0)
            return false;
        view->host = held->buf;
        if (type && !read_host_layout(held, view)) return false;
    }
    if (type && view->rank == 0) {
        view->rank = 1;
        view->shape[0] = 1;
    }
    view->repeats = view->rank > 0;
    for (int d = 0; d < view->rank; d++) view->repeats &= view->stride[d] == 0;
    return true;
}
