/* A libcuda for tests, which runs kernels on the host and enforces CUDA's documented rules. One
 * lock covers all of its state, and is held while kernels run. */
#ifndef EPICYCLE_STANDIN_H
#define EPICYCLE_STANDIN_H

#include "kernel_state.h"

#include <cuda.h>
#include <stdbool.h>

/* An H100's limits, but for its memory, which must fit in the host's. */
#define MAX_BLOCK_THREADS 1024
#define MAX_BLOCK_Z 64
#define MAX_GRID_X 2147483647
#define MAX_GRID_YZ 65535
#define DEFAULT_SHARED_BYTES (48 * 1024)
#define MAX_SHARED_BYTES (227 * 1024)
#define MAX_ARGUMENT_BYTES 4096
#define MEMORY_BYTES ((size_t)4 << 30)
#define PAGE_BYTES 4096

/* For tests: if set, it is shown the source of each module that is loaded. */
extern void (*standin_source_observer)(const char *source);

#pragma GCC visibility push(hidden)

/* ---- context.c ---- */

/* Takes the lock. Fails unless the calling thread has a live context, with no fault, current. */
CUresult standin_enter(void);
CUresult standin_leave(CUresult result);
/* An entry point's body, which is evaluated under the lock if the thread may make the call. */
#define IN_CONTEXT(body)                                                                           \
    __extension__({                                                                                \
        CUresult entered = standin_enter();                                                        \
        standin_leave(entered == CUDA_SUCCESS ? (body) : entered);                                 \
    })

/* The same for a call that CUDA's capture modes count as potentially unsafe. */
#define UNSAFE(body)                                                                               \
    IN_CONTEXT(standin_check_unsafe(__func__) == CUDA_SUCCESS                                      \
                   ? (body)                                                                        \
                   : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)

/* The same for a call on a stream, whose handle becomes that of the stream itself. */
#define ON_STREAM(stream, body)                                                                    \
    IN_CONTEXT(standin_find_stream(&(stream)) ? (body) : CUDA_ERROR_INVALID_HANDLE)

CUcontext standin_current(void);

/* Says on standard error which rule was broken, and has the value `result`. */
__attribute__((format(printf, 2, 3))) CUresult standin_refuse(CUresult result, const char *format,
                                                              ...);

/* Keeps the first failure of queued work, which every later call in the context then returns. */
void standin_fault(CUresult result);
CUresult standin_fault_so_far(void);

/* ---- stream.c ---- */

/* Work waits in its stream until the host waits for it, so that a missing wait shows. It is the
 * first member of a block from malloc, which the stream frees. */
typedef struct standin_work {
    struct standin_work *next;
    CUresult (*run)(struct standin_work *work);
    bool is_captured; /* a graph owns it instead, and may run it many times */
} standin_work;

/* Replaces a default stream's handle with the current context's own. False if it is no stream. */
bool standin_find_stream(CUstream *stream);
CUcontext standin_context_of(CUstream stream);
bool standin_is_legacy(CUstream stream);
bool standin_waits_implicitly(CUstream stream, CUstream other);

/* Takes the work, even if it fails. */
CUresult standin_enqueue(CUstream stream, standin_work *work);
void standin_drop_streams(void);

/* ---- capture.c. A check that fails invalidates the captures that the call breaks ---- */

bool standin_is_capturing(CUstream stream);
CUresult standin_check_unsafe(const char *call);
/* Of one stream, or with NULL of all that the current context has. */
CUresult standin_check_uncaptured(CUstream stream, CUresult refusal, const char *call);
/* Takes the work and sets its is_captured, if the stream is being captured. */
CUresult standin_capture_work(CUstream stream, standin_work *work);

/* ---- memory.c ---- */

void standin_drop_memory(void);

/* ---- build.c ---- */

/* A handle of dlopen, or NULL if the source does not compile. It needs no lock. */
void *standin_build(const char *source);

/* ---- grid.c ---- */

typedef struct standin_grid {
    standin_kernel_state *kernel;
    standin_index blocks, threads;
    unsigned shared_bytes;
    void *arguments[STANDIN_MAX_ARGUMENTS];
} standin_grid;

CUresult standin_run_grid(standin_grid *grid);

#pragma GCC visibility pop

#endif
