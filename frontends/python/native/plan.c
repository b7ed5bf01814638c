/* Making plans, and running them on arrays. */
#include "native.h"

static PyObject *plan_fft(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *context;
    epi_layout in = *EPI_LAYOUT(.repeats = true), out = *EPI_LAYOUT();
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

/* run_slots(plan, queue, *operands), with an operand for each slot. The caller has checked that
 * those which the plan writes are writable. */
static PyObject *run_slots(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                           Py_ssize_t count)
{
    const int slots = (int)count - 2;
    if (slots < 1 || slots > EPI_MAX_SLOTS)
        return PyErr_Format(PyExc_TypeError, "run_slots takes 1 to %d operands", EPI_MAX_SLOTS);
    const handle *plan = handle_read(arguments[0], HANDLE_PLAN);
    epi_queue *queue = plan ? read_queue(arguments[1]) : NULL;
    Py_buffer held[EPI_MAX_SLOTS];
    epi_view views[EPI_MAX_SLOTS];
    epi_run_desc desc = *EPI_RUN();
    bool ok = queue != NULL;
    int used = 0;
    for (; ok && used < slots; used++) {
        held[used].obj = NULL;
        desc.slot[used] = &views[used];
        ok = read_operand(arguments[2 + used], EPI_TYPE_DEFAULT, false, &held[used], &views[used]);
    }
    epi_status status = EPI_OK;
    if (ok) WITHOUT_GIL(status = epi_run(plan->object, queue, EPI_ALL_ROWS, &desc));
    PyObject *result = ok ? none_or_raise(status) : NULL;
    while (used--) PyBuffer_Release(&held[used]);
    return result;
}

/* Gives the bytes of the plan's tables, which are known once it is prepared. */
static PyObject *prepare_plan(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *plan;
    epi_queue *queue;
    int is_inverse, is_in_place;
    if (!PyArg_ParseTuple(arguments, "O&O&pp", as_plan, &plan, as_queue, &queue, &is_inverse,
                          &is_in_place))
        return NULL;
    const epi_direction direction = is_inverse ? EPI_INVERSE : EPI_FORWARD;
    const epi_placement placement = is_in_place ? EPI_IN_PLACE : EPI_OUT_OF_PLACE;
    epi_plan_info info = EPI_PLAN_INFO();
    epi_status status;
    WITHOUT_GIL(status = epi_prepare(plan->object, queue, direction, placement));
    if (status == EPI_OK) status = epi_plan_describe(plan->object, direction, placement, &info);
    return status == EPI_OK ? PyLong_FromLongLong(info.table_bytes) : raise_status(status);
}

static void append_text(void *whole, const char *text)
{
    PyObject **before = whole;
    if (!*before) return;
    PyObject *after = PyUnicode_FromFormat("%U%s", *before, text);
    Py_DECREF(*before);
    *before = after;
}

static PyObject *explain_plan(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const handle *plan;
    if (!PyArg_ParseTuple(arguments, "O&", as_plan, &plan)) return NULL;
    PyObject *text = PyUnicode_FromString("");
    const epi_status status = epi_plan_explain(plan->object, EPI_FORWARD, EPI_OUT_OF_PLACE, 0,
                                               append_text, (void *)&text);
    if (status == EPI_OK) return text;
    Py_XDECREF(text);
    return raise_status(status);
}

PyMethodDef plan_functions[] = {
    {"plan_fft", plan_fft, METH_VARARGS, NULL},
    {"run", FAST_FUNCTION(run), NULL},
    {"run_slots", FAST_FUNCTION(run_slots), NULL},
    {"prepare_plan", prepare_plan, METH_VARARGS, NULL},
    {"explain_plan", explain_plan, METH_VARARGS, NULL},
    {0},
};
