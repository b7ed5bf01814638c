/* Listing devices, and opening contexts. */
#include "native.h"

/* Those of epicycle.Device. */
static PyObject *device_fields(const epi_device_info *info)
{
    return Py_BuildValue("siNiK", info->backend, (int)info->index,
                         PyUnicode_FromFormat("%s", info->name), (int)info->kind,
                         (unsigned long long)info->memory_bytes);
}

static void append_device(void *list, const epi_device_info *info, const char *problem)
{
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *fields = problem || PyErr_Occurred() ? NULL : device_fields(info);
    if (fields) PyList_Append(list, fields);
    Py_XDECREF(fields);
    PyGILState_Release(state);
}

static PyObject *list_devices(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    PyObject *list = PyList_New(0);
    if (!list) return NULL;
    epi_status status;
    WITHOUT_GIL(status = epi_list_devices(NULL, append_device, list));
    if (status != EPI_OK) raise_status(status);
    if (PyErr_Occurred()) Py_CLEAR(list);
    return list;
}

static PyObject *open_context(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    epi_context_options options = EPI_CONTEXT_OPTIONS();
    if (!PyArg_ParseTuple(arguments, "si", &options.backend, &options.threads)) return NULL;
    epi_context *context;
    epi_device_info info = EPI_DEVICE_INFO();
    epi_status status;
    WITHOUT_GIL(status = epi_context_create(&options, &context));
    const bool is_on_host = status == EPI_OK && epi_context_device(context, &info) == EPI_OK &&
                            info.kind == EPI_DEVICE_HOST;
    return handle_create(status, HANDLE_CONTEXT, context, is_on_host);
}

static PyObject *describe_context(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const handle *context = handle_read(capsule, HANDLE_CONTEXT);
    if (!context) return NULL;
    epi_device_info info = EPI_DEVICE_INFO();
    const epi_status status = epi_context_device(context->object, &info);
    return status == EPI_OK ? device_fields(&info) : raise_status(status);
}

PyMethodDef device_functions[] = {
    {"list_devices", list_devices, METH_NOARGS, NULL},
    {"open_context", open_context, METH_VARARGS, NULL},
    {"describe_context", describe_context, METH_O, NULL},
    {0},
};
