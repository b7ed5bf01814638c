/* Queues, buffers and transfers, and the addresses of CUDA's memory. */
#include "native.h"

#include <epicycle/cuda.h>

/* On cuda it is the legacy default stream, where CuPy and PyTorch also work by default. */
static PyObject *create_queue(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const handle *context = handle_read(capsule, HANDLE_CONTEXT);
    if (!context) return NULL;
    epi_queue *queue;
    const epi_status status = epi_cuda_address_space(context->object)
                                  ? epi_cuda_adopt_stream(context->object, NULL, &queue)
                                  : epi_queue_create(context->object, &queue);
    return handle_create(status, HANDLE_QUEUE, queue, context->is_on_host);
}

static PyObject *finish_queue(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    epi_queue *queue = read_queue(capsule);
    if (!queue) return NULL;
    epi_status status;
    WITHOUT_GIL(status = epi_queue_finish(queue));
    return none_or_raise(status);
}

/* create_buffer(context, bytes[, address]). An address is that of another library's CUDA memory. */
static PyObject *create_buffer(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *context;
    long long bytes;
    PyObject *address = NULL;
    if (!PyArg_ParseTuple(arguments, "O&L|O", as_context, &context, &bytes, &address)) return NULL;
    void *pointer = address ? PyLong_AsVoidPtr(address) : NULL;
    if (PyErr_Occurred()) return NULL;
    epi_buffer *buffer;
    epi_status status;
    WITHOUT_GIL(
        status = address ? epi_cuda_adopt_memory(context->object, pointer, bytes, &buffer)
                         : epi_buffer_create(context->object, EPI_MEMORY_DEVICE, bytes, &buffer));
    return handle_create(status, HANDLE_BUFFER, buffer, context->is_on_host);
}

static PyObject *cuda_address(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const handle *buffer = handle_read(capsule, HANDLE_BUFFER);
    if (!buffer) return NULL;
    void *pointer;
    const epi_status status = epi_cuda_buffer_handle(buffer->object, &pointer);
    return status == EPI_OK ? PyLong_FromVoidPtr(pointer) : raise_status(status);
}

static PyObject *host_address(PyObject *Py_UNUSED(module), PyObject *array)
{
    Py_buffer held;
    if (PyObject_GetBuffer(array, &held, PyBUF_STRIDED_RO) < 0) return NULL;
    PyObject *address = PyLong_FromVoidPtr(held.buf);
    PyBuffer_Release(&held);
    return address;
}

/* transfer(queue, buffer, offset, packed_array, is_download) */
static PyObject *transfer(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    epi_queue *queue;
    const handle *buffer;
    long long offset;
    PyObject *array;
    int is_download;
    Py_buffer host;
    if (!PyArg_ParseTuple(arguments, "O&O&LOp", as_queue, &queue, as_buffer, &buffer, &offset,
                          &array, &is_download) ||
        PyObject_GetBuffer(array, &host, is_download ? PyBUF_WRITABLE : PyBUF_SIMPLE) < 0)
        return NULL;
    epi_status status;
    WITHOUT_GIL(status = is_download
                             ? epi_download(queue, host.buf, buffer->object, offset, host.len)
                             : epi_upload(queue, buffer->object, offset, host.buf, host.len));
    PyBuffer_Release(&host);
    return none_or_raise(status);
}

PyMethodDef memory_functions[] = {
    {"create_queue", create_queue, METH_O, NULL},
    {"finish_queue", finish_queue, METH_O, NULL},
    {"create_buffer", create_buffer, METH_VARARGS, NULL},
    {"cuda_address", cuda_address, METH_O, NULL},
    {"host_address", host_address, METH_O, NULL},
    {"transfer", transfer, METH_VARARGS, NULL},
    {0},
};
