/* Making streams, and feeding them. The caller lets one thread at a time use a stream. */
#include "native.h"

epi_spectral_desc named_spectral_desc(PyObject *named)
{
    return *EPI_SPECTRAL(.kind = INT32(kind), .type = INT32(type), .scaling = INT32(scaling),
                         .segment = INTEGER(segment), .hop = INTEGER(hop),
                         .fft_length = INTEGER(fft_length), .window = DATA(window),
                         .rate = REAL(rate), .zero = REAL(zero), .gain = REAL(gain),
                         .detrend = INTEGER(detrend), .channels = INT32(channels), .planar = true);
}

static PyObject *create_fir(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *context;
    PyObject *named;
    if (!PyArg_ParseTuple(arguments, "O&O!", as_context, &context, &PyDict_Type, &named))
        return NULL;
    const epi_fir_desc *desc =
        EPI_FIR(.type = INT32(type), .tap_type = INT32(tap_type), .decimation = INT32(down),
                .taps = DATA(taps), .tap_count = INTEGER(tap_count), .block = INTEGER(block),
                .zero = REAL(zero), .gain = REAL(gain), .channels = INT32(channels),
                .planar = true);
    if (PyErr_Occurred()) return NULL;
    epi_stream *stream;
    epi_status status;
    WITHOUT_GIL(status = epi_stream_create_fir(context->object, desc, &stream));
    return handle_create(status, HANDLE_STREAM, stream, context->is_on_host);
}

static PyObject *create_spectral(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *context;
    PyObject *named;
    if (!PyArg_ParseTuple(arguments, "O&O!", as_context, &context, &PyDict_Type, &named))
        return NULL;
    const epi_spectral_desc desc = named_spectral_desc(named);
    if (PyErr_Occurred()) return NULL;
    epi_stream *stream;
    epi_status status;
    WITHOUT_GIL(status = epi_stream_create_spectral(context->object, &desc, &stream));
    return handle_create(status, HANDLE_STREAM, stream, context->is_on_host);
}

static PyObject *create_chain(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *pipeline;
    if (!PyArg_ParseTuple(arguments, "O&", as_pipeline, &pipeline)) return NULL;
    epi_stream *stream;
    epi_status status;
    WITHOUT_GIL(status = epi_pipeline_stream(pipeline->object, &stream));
    return handle_create(status, HANDLE_STREAM, stream, pipeline->is_on_host);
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

/* feed_stream(stream, queue, out, block). With a block of None, it flushes. */
static PyObject *feed_stream(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *stream;
    epi_queue *queue;
    PyObject *room, *block;
    if (!PyArg_ParseTuple(arguments, "O&O&OO", as_stream, &stream, as_queue, &queue, &room, &block))
        return NULL;
    epi_stream_info info = EPI_STREAM_INFO();
    epi_status status = epi_stream_describe(stream->object, &info);
    if (status != EPI_OK) return raise_status(status);

    Py_buffer held_out = {0}, held_in = {0};
    epi_view out, in;
    int64_t consumed = 0, produced = 0;
    PyObject *result = NULL;
    if (read_operand(room, info.out_type, true, &held_out, &out) &&
        (block == Py_None || read_operand(block, info.in_type, false, &held_in, &in))) {
        WITHOUT_GIL(status = block == Py_None
                                 ? epi_stream_flush(stream->object, queue, &out, &produced)
                                 : epi_stream_process(stream->object, queue, &in, &out, &consumed,
                                                      &produced));
        result =
            status == EPI_OK ? tuple_of(2, (int64_t[]){consumed, produced}) : raise_status(status);
    }
    PyBuffer_Release(&held_in);
    PyBuffer_Release(&held_out);
    return result;
}

static PyObject *set_taps(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *stream;
    epi_queue *queue;
    const char *taps;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "O&O&y#", as_stream, &stream, as_queue, &queue, &taps, &bytes))
        return NULL;
    epi_status status;
    WITHOUT_GIL(status = epi_stream_set_table(stream->object, queue, EPI_FIR_TAPS, taps));
    return none_or_raise(status);
}

static PyObject *save_stream(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *stream;
    epi_queue *queue;
    if (!PyArg_ParseTuple(arguments, "O&O&", as_stream, &stream, as_queue, &queue)) return NULL;
    int64_t bytes;
    epi_status status = epi_stream_state_size(stream->object, &bytes);
    if (status != EPI_OK) return raise_status(status);
    PyObject *state = PyBytes_FromStringAndSize(NULL, bytes);
    if (!state) return NULL;
    char *to = PyBytes_AsString(state);
    WITHOUT_GIL(status = epi_stream_save(stream->object, queue, to, bytes));
    if (status == EPI_OK) return state;
    Py_DECREF(state);
    return raise_status(status);
}

static PyObject *restore_stream(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *stream;
    epi_queue *queue;
    const char *state;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "O&O&y#", as_stream, &stream, as_queue, &queue, &state,
                          &bytes))
        return NULL;
    epi_status status;
    WITHOUT_GIL(status = epi_stream_restore(stream->object, queue, state, bytes));
    return none_or_raise(status);
}

static PyObject *reset_stream(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const handle *stream = handle_read(capsule, HANDLE_STREAM);
    return stream ? none_or_raise(epi_stream_reset(stream->object)) : NULL;
}

PyMethodDef stream_functions[] = {
    {"create_fir", create_fir, METH_VARARGS, NULL},
    {"create_spectral", create_spectral, METH_VARARGS, NULL},
    {"create_chain", create_chain, METH_VARARGS, NULL},
    {"set_taps", set_taps, METH_VARARGS, NULL},
    {"save_stream", save_stream, METH_VARARGS, NULL},
    {"restore_stream", restore_stream, METH_VARARGS, NULL},
    {"describe_stream", describe_stream, METH_O, NULL},
    {"stream_length", stream_length, METH_VARARGS, NULL},
    {"feed_stream", feed_stream, METH_VARARGS, NULL},
    {"reset_stream", reset_stream, METH_O, NULL},
    {0},
};
