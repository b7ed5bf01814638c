/* Making streams, and feeding them. The caller lets one thread at a time use a stream. */
#include "native.h"

static PyObject *create_fir(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *context;
    epi_fir_desc desc = *EPI_FIR();
    Py_buffer taps;
    if (!PyArg_ParseTuple(arguments, "O&iiy*iLdd", as_context, &context, &desc.type, &desc.tap_type,
                          &taps, &desc.decimation, &desc.block, &desc.zero, &desc.gain))
        return NULL;
    desc.taps = taps.buf;
    desc.tap_count = taps.len / taps.itemsize;
    epi_stream *stream;
    epi_status status;
    WITHOUT_GIL(status = epi_stream_create_fir(context->object, &desc, &stream));
    PyBuffer_Release(&taps);
    return handle_create(status, HANDLE_STREAM, stream, context->is_on_host);
}

static PyObject *create_spectral(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *context;
    epi_spectral_desc desc = *EPI_SPECTRAL();
    Py_buffer window;
    if (!PyArg_ParseTuple(arguments, "O&iiy*LLdiLdd", as_context, &context, &desc.kind, &desc.type,
                          &window, &desc.hop, &desc.fft_length, &desc.rate, &desc.scaling,
                          &desc.detrend, &desc.zero, &desc.gain))
        return NULL;
    desc.window = window.buf;
    desc.segment = window.len / (int64_t)sizeof *desc.window;
    epi_stream *stream;
    epi_status status;
    WITHOUT_GIL(status = epi_stream_create_spectral(context->object, &desc, &stream));
    PyBuffer_Release(&window);
    return handle_create(status, HANDLE_STREAM, stream, context->is_on_host);
}

static PyObject *describe_stream(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const handle *stream = handle_read(capsule, HANDLE_STREAM);
    if (!stream) return NULL;
    epi_stream_info info = EPI_STREAM_INFO();
    const epi_status status = epi_stream_describe(stream->object, &info);
    if (status != EPI_OK) return raise_status(status);
    return Py_BuildValue("iLLLLL", (int)info.out_type, (long long)info.in_step,
                         (long long)info.out_step, (long long)info.latency,
                         (long long)info.consumed, (long long)info.produced);
}

static PyObject *stream_length(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *stream;
    long long in_count;
    if (!PyArg_ParseTuple(arguments, "O&L", as_stream, &stream, &in_count)) return NULL;
    int64_t out_count;
    const epi_status status = epi_stream_length(stream->object, in_count, &out_count);
    return status == EPI_OK ? PyLong_FromLongLong(out_count) : raise_status(status);
}

/* The arrays are packed, and have the stream's types. */
static epi_status feed(epi_stream *stream, epi_queue *queue, const Py_buffer *in,
                       const Py_buffer *out, int64_t *consumed, int64_t *produced)
{
    epi_stream_info info = EPI_STREAM_INFO();
    const epi_status status = epi_stream_describe(stream, &info);
    if (status != EPI_OK) return status;
    const epi_view *to = EPI_ARRAY(info.out_type, out->buf, out->len / out->itemsize);
    if (!in->obj) return epi_stream_flush(stream, queue, to, produced);
    return epi_stream_process(stream, queue,
                              EPI_ARRAY(info.in_type, in->buf, in->len / in->itemsize), to,
                              consumed, produced);
}

/* With no input, it flushes. */
static PyObject *feed_stream(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *context, *stream;
    Py_buffer out, in = {0};
    if (!PyArg_ParseTuple(arguments, "O&O&w*|y*", as_context, &context, as_stream, &stream, &out,
                          &in))
        return NULL;
    int64_t consumed = 0, produced = 0;
    epi_status status;
    WITHOUT_GIL(status = feed(stream->object, epi_context_queue(context->object), &in, &out,
                              &consumed, &produced));
    PyBuffer_Release(&in);
    PyBuffer_Release(&out);
    if (status != EPI_OK) return raise_status(status);
    return Py_BuildValue("LL", (long long)consumed, (long long)produced);
}

static PyObject *reset_stream(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const handle *stream = handle_read(capsule, HANDLE_STREAM);
    return stream ? none_or_raise(epi_stream_reset(stream->object)) : NULL;
}

PyMethodDef stream_functions[] = {
    {"create_fir", create_fir, METH_VARARGS, NULL},
    {"create_spectral", create_spectral, METH_VARARGS, NULL},
    {"describe_stream", describe_stream, METH_O, NULL},
    {"stream_length", stream_length, METH_VARARGS, NULL},
    {"feed_stream", feed_stream, METH_VARARGS, NULL},
    {"reset_stream", reset_stream, METH_O, NULL},
    {0},
};
