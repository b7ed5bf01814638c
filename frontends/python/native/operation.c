/* The table of signal operations, and applying one to arrays. */
#include "native.h"

static PyObject *describe_operation(int op)
{
    epi_op_info info = EPI_OP_INFO();
    const epi_status status = epi_op_describe(op, &info);
    if (status != EPI_OK) return raise_status(status);
    char result_types[8 * sizeof info.types];
    for (size_t type = 0; type < sizeof result_types; type++)
        result_types[type] = (char)(info.types >> type & 1 ? epi_op_result_type(op, type) : 0);
    return Py_BuildValue("iss(zzz)iy#", op, info.name, info.formula, info.input_name[0],
                         info.input_name[1], info.input_name[2], (int)info.input_count,
                         result_types, (Py_ssize_t)sizeof result_types);
}

static PyObject *list_operations(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    PyObject *list = PyList_New(epi_op_count());
    for (int op = 1; list && op <= epi_op_count(); op++) {
        PyObject *row = describe_operation(op);
        if (!row || PyList_SetItem(list, op - 1, row) < 0) Py_CLEAR(list);
    }
    return list;
}

/* apply(queue, op, scale, rounding, out_type, out, first_type, first_input, ...) */
static PyObject *apply(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    enum { SETTINGS = 4, MOST_OPERANDS = 1 + EPI_MAX_OPERANDS };
    const int operand_count = (int)(count - SETTINGS) / 2;
    if (operand_count < 1 || operand_count > MOST_OPERANDS)
        return PyErr_Format(PyExc_TypeError, "apply takes 1 to %d operands", MOST_OPERANDS);
    epi_queue *queue = read_queue(arguments[0]);
    if (!queue) return NULL;
    const epi_op op = (epi_op)PyLong_AsLong(arguments[1]);
    const long scale = PyLong_AsLong(arguments[2]);
    const epi_op_options *options =
        EPI_OP_OPTIONS(.scale = (int32_t)scale, .rounding = PyLong_AsLong(arguments[3]));
    if (options->scale != scale) PyErr_SetString(PyExc_OverflowError, "scale exceeds 32 bits");

    Py_buffer held[MOST_OPERANDS] = {0};
    epi_view views[MOST_OPERANDS];
    const epi_view *inputs[] = {&views[1], &views[2], &views[3]};
    bool ok = !PyErr_Occurred();
    for (int i = 0; ok && i < operand_count; i++)
        ok = read_operand(arguments[SETTINGS + 2 * i + 1],
                          (epi_type)PyLong_AsLong(arguments[SETTINGS + 2 * i]), i == 0, &held[i],
                          &views[i]);
    epi_status status = EPI_OK;
    if (ok)
        WITHOUT_GIL(status = epi_apply(queue, op, inputs, operand_count - 1, &views[0], options));
    PyObject *result = ok ? none_or_raise(status) : NULL;
    for (int i = 0; i < operand_count; i++) PyBuffer_Release(&held[i]);
    return result;
}

PyMethodDef operation_functions[] = {
    {"list_operations", list_operations, METH_NOARGS, NULL},
    {"apply", FAST_FUNCTION(apply), NULL},
    {0},
};
