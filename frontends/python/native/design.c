/* Windows and filter design. The caller provides arrays that are large enough for the results. */
#include "native.h"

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

static PyObject *kaiser_beta(PyObject *Py_UNUSED(module), PyObject *attenuation)
{
    const double decibels = PyFloat_AsDouble(attenuation);
    return PyErr_Occurred() ? NULL : PyFloat_FromDouble(epi_kaiser_beta(decibels));
}

/* `taps` holds the window at the start. */
static PyObject *design_fir(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Py_buffer taps;
    PyObject *named;
    if (!PyArg_ParseTuple(arguments, "w*O!", &taps, &PyDict_Type, &named)) return NULL;
    const epi_fir_design *design =
        EPI_FIR_DESIGN(.band = INT32(band), .length = taps.len / taps.itemsize,
                       .edges = DATA(edges), .edge_count = INT32(edge_count),
                       .unscaled = INT32(unscaled), .window = taps.buf);
    PyObject *result = PyErr_Occurred() ? NULL : none_or_raise(epi_design_fir(design, taps.buf));
    PyBuffer_Release(&taps);
    return result;
}

/* Writes sections, or b and a, or zeros and poles, as the form is 's', 'b' or 'z'. Gives the count
 * of zeros and the gain, which only the last form sets. */
static PyObject *design_iir(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int form;
    Py_buffer first, second;
    PyObject *named;
    if (!PyArg_ParseTuple(arguments, "Cw*w*O!", &form, &first, &second, &PyDict_Type, &named))
        return NULL;
    const epi_iir_design *design =
        EPI_IIR_DESIGN(.family = INT32(family), .band = INT32(band), .order = INT32(order),
                       .edges = {REAL(low), REAL(high)}, .ripple = REAL(ripple),
                       .analog = INTEGER(analog));
    PyObject *result = NULL;
    if (!PyErr_Occurred()) {
        int32_t zero_count = 0;
        double gain = 0;
        const epi_status status =
            form == 's'   ? epi_design_sos(design, first.buf)
            : form == 'b' ? epi_design_ba(design, first.buf, second.buf)
                          : epi_design_zpk(design, first.buf, &zero_count, second.buf, &gain);
        result =
            status == EPI_OK ? Py_BuildValue("id", (int)zero_count, gain) : raise_status(status);
    }
    PyBuffer_Release(&first);
    PyBuffer_Release(&second);
    return result;
}

static PyObject *steady_state(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    Py_buffer state;
    PyObject *named;
    if (!PyArg_ParseTuple(arguments, "w*O!", &state, &PyDict_Type, &named)) return NULL;
    const epi_type type = INT32(is_complex) ? EPI_CF64 : EPI_F64;
    const epi_status status =
        DATA(sections)
            ? epi_sosfilt_zi(type, DATA(sections), INTEGER(section_count), state.buf)
            : epi_lfilter_zi(type, DATA(b), INTEGER(b_count), DATA(a), INTEGER(a_count), state.buf);
    PyBuffer_Release(&state);
    return PyErr_Occurred() ? NULL : none_or_raise(status);
}

PyMethodDef design_functions[] = {
    {"fill_window", fill_window, METH_VARARGS, NULL},
    {"fast_length", fast_length, METH_VARARGS, NULL},
    {"kaiser_beta", kaiser_beta, METH_O, NULL},
    {"design_fir", design_fir, METH_VARARGS, NULL},
    {"design_iir", design_iir, METH_VARARGS, NULL},
    {"steady_state", steady_state, METH_VARARGS, NULL},
    {0},
};
