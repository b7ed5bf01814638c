/* Making plans, and running them on arrays. */
#include "native.h"

static PyObject *plan_fft(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *context;
    epi_layout in = *EPI_LAYOUT(), out = *EPI_LAYOUT();
    epi_fft_desc desc = EPI_FFT(.in = &in, .out = &out);
    PyObject *n, *axes, *extent, *in_stride, *out_stride;
    if (!PyArg_ParseTuple(arguments, "O&iiid(LLL)OOOOO", as_context, &context, &desc.kind,
                          &desc.precision, &desc.scaling, &desc.factor, &desc.batch, &in.distance,
                          &out.distance, &axes, &n, &extent, &in_stride, &out_stride))
        return NULL;
    int64_t axis_list[EPI_MAX_RANK] = {0};
    desc.axis_count = read_integers(axes, EPI_MAX_RANK, axis_list);
    desc.rank = read_integers(n, EPI_MAX_RANK, desc.n);
    read_integers(extent, EPI_MAX_RANK, in.extent);
    read_integers(in_stride, EPI_MAX_RANK, in.stride);
    read_integers(out_stride, EPI_MAX_RANK, out.stride);
    if (PyErr_Occurred()) return NULL;
    for (int i = 0; i < desc.axis_count; i++) desc.axes[i] = (int32_t)axis_list[i];

    epi_plan *plan;
    epi_status status;
    WITHOUT_GIL(status = epi_plan_fft(context->object, &desc, &plan));
    return handle_create(status, HANDLE_PLAN, plan, context->is_on_host);
}

static PyObject *plan_convolution(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *context;
    epi_convolve_desc desc = *EPI_CONVOLVE();
    int correlates;
    PyObject *n, *filter_n;
    Py_buffer filter;
    if (!PyArg_ParseTuple(arguments, "O&piiLOOy*", as_context, &context, &correlates, &desc.type,
                          &desc.mode, &desc.batch, &n, &filter_n, &filter))
        return NULL;
    desc.filter = filter.buf;
    desc.rank = read_integers(n, EPI_MAX_PIPE_RANK, desc.n);
    PyObject *result = NULL;
    if (desc.rank >= 0 && read_integers(filter_n, EPI_MAX_PIPE_RANK, desc.filter_n) >= 0) {
        epi_plan *plan;
        epi_status status;
        WITHOUT_GIL(status = (correlates ? epi_plan_correlate : epi_plan_convolve)(context->object,
                                                                                   &desc, &plan));
        result = handle_create(status, HANDLE_PLAN, plan, context->is_on_host);
    }
    PyBuffer_Release(&filter);
    return result;
}

static PyObject *plan_analytic(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *context;
    int precision;
    long long n, batch;
    if (!PyArg_ParseTuple(arguments, "O&iLL", as_context, &context, &precision, &n, &batch))
        return NULL;
    epi_plan *plan;
    epi_status status;
    WITHOUT_GIL(status = epi_plan_analytic(context->object, precision, n, batch, &plan));
    return handle_create(status, HANDLE_PLAN, plan, context->is_on_host);
}

/* run(plan, is_inverse, x, out). The caller made the plan for these arrays' shapes and strides. */
static PyObject *run(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    if (count != 4) return PyErr_Format(PyExc_TypeError, "run takes 4 arguments");
    const handle *plan = handle_read(arguments[0], HANDLE_PLAN);
    const epi_direction direction = arguments[1] == Py_True ? EPI_INVERSE : EPI_FORWARD;
    Py_buffer in, out;
    if (!plan || PyObject_GetBuffer(arguments[2], &in, PyBUF_STRIDED_RO) < 0) return NULL;
    PyObject *result = NULL;
    if (PyObject_GetBuffer(arguments[3], &out, PyBUF_STRIDED) == 0) {
        epi_status status;
        WITHOUT_GIL(status = epi_exec_host(plan->object, direction, in.buf, out.buf));
        result = none_or_raise(status);
        PyBuffer_Release(&out);
    }
    PyBuffer_Release(&in);
    return result;
}

static PyObject *fill_window(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int kind, is_symmetric;
    double parameter;
    Py_buffer out;
    if (!PyArg_ParseTuple(arguments, "idpw*", &kind, &parameter, &is_symmetric, &out)) return NULL;
    const int64_t n = out.len / (int64_t)sizeof(double);
    epi_status status;
    WITHOUT_GIL(status = epi_window(kind, parameter, is_symmetric ? EPI_SYMMETRIC : EPI_PERIODIC,
                                    EPI_F64, n, out.buf));
    PyBuffer_Release(&out);
    return none_or_raise(status);
}

static PyObject *fast_length(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    long long n;
    int is_real;
    if (!PyArg_ParseTuple(arguments, "Lp", &n, &is_real)) return NULL;
    const int64_t length = epi_next_fast_len(n, is_real);
    return length ? PyLong_FromLongLong(length) : raise_status(EPI_ERROR_SIZE);
}

PyMethodDef plan_functions[] = {
    {"plan_fft", plan_fft, METH_VARARGS, NULL},
    {"plan_convolution", plan_convolution, METH_VARARGS, NULL},
    {"plan_analytic", plan_analytic, METH_VARARGS, NULL},
    {"run", FAST_FUNCTION(run), NULL},
    {"fast_length", fast_length, METH_VARARGS, NULL},
    {"fill_window", fill_window, METH_VARARGS, NULL},
    {0},
};
