/* DLPack's capsules, in the layout of version 1 and in the earlier one that has no version. */
#include "native.h"

#include <stdlib.h>

#define READ_ONLY_FLAG 1u
#define PLAIN_NAME "dltensor"
#define VERSIONED_NAME "dltensor_versioned"

typedef struct tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t type_code, type_bits;
    uint16_t type_lanes;
    int64_t *shape, *strides; /* strides count elements, and may be NULL for a packed array */
    uint64_t byte_offset;
} tensor;

typedef struct plain_tensor {
    tensor array;
    void *owner;
    void (*deleter)(struct plain_tensor *self);
} plain_tensor;

typedef struct versioned_tensor {
    uint32_t major, minor;
    void *owner;
    void (*deleter)(struct versioned_tensor *self);
    uint64_t flags;
    tensor array;
} versioned_tensor;

/* A consumer renames the capsule, and must then call the deleter itself. */
static void delete_unless_used(PyObject *capsule)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (PyCapsule_IsValid(capsule, PLAIN_NAME)) {
        plain_tensor *held = PyCapsule_GetPointer(capsule, PLAIN_NAME);
        if (held->deleter) held->deleter(held);
    } else if (PyCapsule_IsValid(capsule, VERSIONED_NAME)) {
        versioned_tensor *held = PyCapsule_GetPointer(capsule, VERSIONED_NAME);
        if (held->deleter) held->deleter(held);
    }
    PyErr_Restore(type, value, traceback);
}

/* Consumes a capsule. Gives a new one that keeps the memory alive, and the array's description. */
static PyObject *import_tensor(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const bool is_versioned = PyCapsule_IsValid(capsule, VERSIONED_NAME);
    const char *name = is_versioned ? VERSIONED_NAME : PLAIN_NAME;
    void *held = PyCapsule_GetPointer(capsule, name);
    if (!held) return NULL;
    const versioned_tensor *versioned = is_versioned ? held : NULL;
    if (versioned && versioned->major != 1)
        return PyErr_Format(PyExc_BufferError, "DLPack %u is not supported", versioned->major);
    const tensor *array = versioned ? &versioned->array : &((plain_tensor *)held)->array;
    PyObject *owner = PyCapsule_New(held, name, delete_unless_used);
    if (!owner) return NULL;
    PyCapsule_SetName(capsule, is_versioned ? "used_" VERSIONED_NAME : "used_" PLAIN_NAME);
    return Py_BuildValue("NK(ii)(iii)NNi", owner,
                         (unsigned long long)(uintptr_t)array->data + array->byte_offset,
                         array->device_type, array->device_id, array->type_code, array->type_bits,
                         array->type_lanes, tuple_of(array->rank, array->shape),
                         tuple_of(array->strides ? array->rank : 0, array->strides),
                         versioned && versioned->flags & READ_ONLY_FLAG);
}

typedef struct exported {
    union {
        plain_tensor plain;
        versioned_tensor versioned;
    };
    PyObject *owner;
    int64_t shape[EPI_MAX_RANK], strides[EPI_MAX_RANK];
} exported;

/* Any thread may call a deleter, even after the interpreter has ended. */
static void release_exported(exported *self)
{
    if (Py_IsInitialized()) {
        const PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(self->owner);
        PyGILState_Release(state);
    }
    free(self);
}

static void delete_plain(plain_tensor *self)
{
    release_exported(self->owner);
}

static void delete_versioned(versioned_tensor *self)
{
    release_exported(self->owner);
}

/* Takes what import_tensor() gives, and then whether the capsule is to have a version. */
static PyObject *export_tensor(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *owner, *address, *shape, *strides;
    tensor array = {0};
    int is_read_only, is_versioned;
    if (!PyArg_ParseTuple(arguments, "OO(ii)(bbH)OOpp", &owner, &address, &array.device_type,
                          &array.device_id, &array.type_code, &array.type_bits, &array.type_lanes,
                          &shape, &strides, &is_read_only, &is_versioned))
        return NULL;
    exported *made = malloc(sizeof *made);
    if (!made) return PyErr_NoMemory();
    made->owner = Py_NewRef(owner);
    array.data = PyLong_AsVoidPtr(address);
    array.rank = read_integers(shape, EPI_MAX_RANK, array.shape = made->shape);
    read_integers(strides, EPI_MAX_RANK, array.strides = made->strides);
    if (is_versioned)
        made->versioned = (versioned_tensor){
            1, 0, made, delete_versioned, is_read_only ? READ_ONLY_FLAG : 0, array};
    else
        made->plain = (plain_tensor){array, made, delete_plain};
    PyObject *capsule =
        PyErr_Occurred()
            ? NULL
            : PyCapsule_New(made, is_versioned ? VERSIONED_NAME : PLAIN_NAME, delete_unless_used);
    if (!capsule) release_exported(made);
    return capsule;
}

PyMethodDef dlpack_functions[] = {
    {"import_tensor", import_tensor, METH_O, NULL},
    {"export_tensor", export_tensor, METH_VARARGS, NULL},
    {0},
};
