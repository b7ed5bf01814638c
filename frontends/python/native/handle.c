/* The library's objects as capsules, and what a fork does to them. */
#include "native.h"

#include <pthread.h>

static const char *const capsule_names[] = {"epicycle context", "epicycle plan",
                                            "epicycle stream",  "epicycle pipeline",
                                            "epicycle queue",   "epicycle buffer"};

static unsigned fork_count;

static void count_fork(void)
{
    fork_count++;
}

bool watch_forks(void)
{
    if (pthread_atfork(NULL, NULL, count_fork) == 0) return true;
    PyErr_NoMemory();
    return false;
}

static void destroy_object(handle_kind kind, void *object)
{
    switch (kind) {
    case HANDLE_CONTEXT: epi_context_destroy(object); break;
    case HANDLE_PLAN: epi_plan_destroy(object); break;
    case HANDLE_STREAM: epi_stream_destroy(object); break;
    case HANDLE_PIPELINE: epi_pipeline_destroy(object); break;
    case HANDLE_QUEUE: epi_queue_destroy(object); break;
    case HANDLE_BUFFER: epi_buffer_destroy(object); break;
    }
}

/* A child leaves its parent's objects alone: to destroy one may wait for a device, or for a lock
 * that a thread of the parent held. */
static void destroy_capsule(PyObject *capsule)
{
    handle *doomed = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    if (doomed->fork_count == fork_count) destroy_object(doomed->kind, doomed->object);
    PyMem_Free(doomed);
}

PyObject *handle_create(epi_status status, handle_kind kind, void *object, bool is_on_host)
{
    if (status != EPI_OK) return raise_status(status);
    handle *made = PyMem_Malloc(sizeof *made);
    PyObject *capsule =
        made ? PyCapsule_New(made, capsule_names[kind], destroy_capsule) : PyErr_NoMemory();
    if (made && capsule) {
        *made = (handle){kind, object, is_on_host, fork_count};
        return capsule;
    }
    PyMem_Free(made);
    destroy_object(kind, object);
    return NULL;
}

const handle *handle_read(PyObject *capsule, handle_kind kind)
{
    const handle *found = PyCapsule_GetPointer(capsule, capsule_names[kind]);
    if (!found || found->is_on_host || found->fork_count == fork_count) return found;
    PyErr_SetString(library_error, "this object is on a GPU that was opened before the process "
                                   "forked; start processes with multiprocessing's spawn method");
    return NULL;
}

epi_queue *read_queue(PyObject *capsule)
{
    const bool is_context = PyCapsule_IsValid(capsule, capsule_names[HANDLE_CONTEXT]);
    const handle *found = handle_read(capsule, is_context ? HANDLE_CONTEXT : HANDLE_QUEUE);
    if (!found) return NULL;
    return is_context ? epi_context_queue(found->object) : found->object;
}

int as_queue(PyObject *capsule, void *result)
{
    return (*(epi_queue **)result = read_queue(capsule)) != NULL;
}

int as_context(PyObject *capsule, void *result)
{
    return (*(const handle **)result = handle_read(capsule, HANDLE_CONTEXT)) != NULL;
}

int as_stream(PyObject *capsule, void *result)
{
    return (*(const handle **)result = handle_read(capsule, HANDLE_STREAM)) != NULL;
}

int as_pipeline(PyObject *capsule, void *result)
{
    return (*(const handle **)result = handle_read(capsule, HANDLE_PIPELINE)) != NULL;
}

int as_plan(PyObject *capsule, void *result)
{
    return (*(const handle **)result = handle_read(capsule, HANDLE_PLAN)) != NULL;
}

int as_buffer(PyObject *capsule, void *result)
{
    return (*(const handle **)result = handle_read(capsule, HANDLE_BUFFER)) != NULL;
}
