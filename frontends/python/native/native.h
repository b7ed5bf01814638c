/* What the parts of the extension module epicycle._native share. _native.pyi lists its functions.
 * Arrays come through the buffer protocol, so one build serves every version of NumPy. */
#ifndef EPICYCLE_PYTHON_NATIVE_H
#define EPICYCLE_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <epicycle/epicycle.h>
#include <stdbool.h>

/* The library's messages are per thread, so one is still there when the GIL is back. */
#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *thread_state = PyEval_SaveThread();                                         \
        statement;                                                                                 \
        PyEval_RestoreThread(thread_state);                                                        \
    } while (0)

#define FAST_FUNCTION(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL

extern PyMethodDef device_functions[], plan_functions[], operation_functions[], stream_functions[];
extern PyObject *library_error;

/* Raises the exception that suits a failure, with the library's message. Gives NULL. */
PyObject *raise_status(epi_status status);

/* None, or the exception. */
PyObject *none_or_raise(epi_status status);

/* Reads a tuple of at most `most` integers. Gives their count, or -1 with an exception. */
int read_integers(PyObject *tuple, int most, int64_t *values);

/* ---- The library's objects, each in a capsule that destroys it ---- */

typedef enum handle_kind { HANDLE_CONTEXT, HANDLE_PLAN, HANDLE_STREAM } handle_kind;

typedef struct handle {
    handle_kind kind;
    void *object;
    bool is_on_host;
    unsigned fork_count; /* when it was made */
} handle;

bool watch_forks(void);

/* Takes over the object that a call of the library made, or raises that call's failure. */
PyObject *handle_create(epi_status status, handle_kind kind, void *object, bool is_on_host);

/* NULL, with an exception, for another kind of object, or one that a fork has made unusable. */
const handle *handle_read(PyObject *capsule, handle_kind kind);

/* For "O&" in PyArg_ParseTuple. They give a const handle *. */
int as_context(PyObject *capsule, void *result);
int as_stream(PyObject *capsule, void *result);

#endif
